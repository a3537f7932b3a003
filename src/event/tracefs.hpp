// Where the running kernel describes its tracepoints.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace khist {

/// Where tracefs is. Mounts it if need be, and fails with the remedy if that cannot be done.
std::string tracefs_path();
/// By "group:name".
std::optional<uint64_t> tracepoint_id(std::string name);

} // namespace khist
