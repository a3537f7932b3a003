// What the readers share in making keys of recorded stacks.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "hist/report.hpp"
#include "symbols/stacks.hpp"

namespace khist {

inline uint64_t hash_of_frames(std::span<const uint64_t> addresses) {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(addresses.data()), addresses.size_bytes()});
}

/// Takes the frames that wrote the record off the inner end of a kernel stack.
std::string without_tracer_frames(std::string stack);

} // namespace khist
