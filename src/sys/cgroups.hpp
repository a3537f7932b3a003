// Cgroups of version 2, by path and by id.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

namespace khist {

/// The folder of a cgroup that is given as a folder, or as /proc/PID/cgroup names it.
/// Rejects anything else.
std::string find_cgroup(const std::string& path);
uint64_t cgroup_id(const std::string& folder);

/// Every cgroup's path from the root, as /proc/PID/cgroup has it, by id.
std::unordered_map<uint64_t, std::string> cgroup_paths();

} // namespace khist
