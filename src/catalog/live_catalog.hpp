// The events of the running kernel, and of the programs on this machine.
#pragma once

#include <sys/types.h>

#include <memory>

#include "event/catalog.hpp"

namespace khist {

/// With `pid`, files are looked for as that process sees them.
std::unique_ptr<Catalog> open_live_catalog(pid_t pid = 0);

} // namespace khist
