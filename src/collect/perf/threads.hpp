// The threads of processes, and the numbers that the kernel's filters know khist's own by.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

namespace khist {

/// The threads that these processes have now. All numbers are in khist's namespace.
std::set<uint32_t> threads_of(std::span<const uint32_t> pids);

/// The threads that khist has now, by their numbers in the first pid namespace.
std::vector<uint32_t> own_global_threads();

} // namespace khist
