// The events of the running kernel, and of the programs on this machine.
#pragma once

#include <sys/types.h>

#include <memory>

#include "event/catalog.hpp"

namespace khist {

/// With `pid`, files are looked for as that process sees them.
std::unique_ptr<Catalog> open_live_catalog(pid_t pid = 0);

/// Where tracefs is. Mounts it if need be, and fails with the remedy if that cannot be done.
std::string tracefs_path();
/// By "group:name".
std::optional<uint64_t> tracepoint_id(std::string name);

} // namespace khist
