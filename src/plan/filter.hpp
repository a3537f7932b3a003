// The parser of the kernel's event-filter language.
#pragma once

#include <functional>

#include "plan/condition.hpp"

namespace khist {

inline constexpr size_t max_filter_bytes = 4095;
inline constexpr size_t max_filter_comparisons = 128;
inline constexpr size_t max_filter_depth = 32;

struct FilterNames {
    /// Throws for a name that it does not know.
    std::function<Operand(std::string_view name)> operand;
    std::function<std::optional<uint32_t>(const std::string& name)> disk;
};

/// A blank filter always holds. Any error is a rejection with a caret under its place.
Condition parse_filter(std::string_view text, const FilterNames& names);

} // namespace khist
