// Finding the files in which a program's malloc may lie.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace khist {

// Both give paths as the first process sees them, and reject a program that has no malloc.

std::vector<std::string> allocators_of_processes(const std::vector<uint32_t>& pids);
/// For a program that is yet to start, and those that it may run. It may be empty, for any program.
std::vector<std::string> allocators_of_command(const std::string& program);

} // namespace khist
