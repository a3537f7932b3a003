// Facts about the running kernel and khist's place in it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace khist {

/// The numbers in the kernel's list of "online" or "possible" CPUs.
std::vector<uint32_t> cpu_numbers(const std::string& state);

bool kernel_is_at_least(unsigned major, unsigned minor);
/// Whether kernel code can be preempted, where the kernel says.
std::optional<bool> kernel_preempts();

bool kernel_is_real_time();
/// Of the whole machine.
size_t thread_count();

/// For when the kernel has refused something: fails with the remedy if lockdown is the cause.
void fail_if_locked_down();

/// The inode that names khist's pid namespace, unless that is the first one.
std::optional<uint32_t> child_pid_namespace();

std::string host_name();

/// The parent of every process.
std::map<uint32_t, uint32_t> parents_of_processes();

} // namespace khist
