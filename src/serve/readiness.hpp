// Telling systemd that the service is up.
#pragma once

namespace khist {

/// Does nothing unless systemd started khist and waits to be told.
void announce_readiness();

} // namespace khist
