// Where cgroups are mounted.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace khist {

/// A mount of cgroups.
struct CgroupTree {
    std::string top; ///< Its folder. Empty if none is mounted.
    /// For version 1, where each tree has its own controllers: the mount's options, which name
    /// them.
    std::vector<std::string> options;
};

/// The tree of version 2, or where there is none, the one of version 1 that best tells services
/// apart.
CgroupTree main_cgroup_tree();
/// The tree of version 1 that has the controller, or else the main one.
CgroupTree cgroup_tree_with(const std::string& controller);
/// The tree that holds a folder which find_cgroup() gave.
CgroupTree cgroup_tree_of(const std::string& folder);

/// The folder of a cgroup that is given as a folder, as /proc/PID/cgroup names it, or by the name
/// of its systemd unit. Rejects anything else.
std::string find_cgroup(const std::string& name);
/// 0 if there is no such folder.
uint64_t cgroup_id(const std::string& folder);

} // namespace khist
