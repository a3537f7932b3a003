// User space's side of bpf/kernel/cgroup.h.
#pragma once

#include "bpf/config.h"
#include "bpf/store.h"
#include "collect/bpf/kernel.hpp"
#include "sys/cgroups.hpp"

namespace khist {

void describe_cgroups(RunningKernel& kernel, const std::optional<std::string>& scope,
                      khist_cgroups& out);
/// The members that lead from a task to its cgroup in that tree.
std::string path_to_cgroup(RunningKernel& kernel, const CgroupTree& tree);
/// What khist_hash_cgroup() gives for a path with these names.
uint64_t hash_of_cgroup(std::vector<std::string> names);
/// For KHIST_NOTICE_CGROUP.
std::string cgroup_path(const khist_notice& notice, std::string_view names);

} // namespace khist
