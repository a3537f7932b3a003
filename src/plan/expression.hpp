// The parser of expressions: the kernel's language of event filters, with C's operands.
#pragma once

#include "plan/comparison.hpp"

namespace khist {

inline constexpr size_t max_expression_bytes = 4095;
inline constexpr size_t max_comparisons = 128;
inline constexpr size_t max_nesting = 32;

/// What the words of an expression mean.
struct Vocabulary {
    std::function<std::optional<Operand>(std::string_view name)> find;
    /// For a name that `find` does not know. It must throw.
    std::function<void(std::string_view name)> reject_name;
    /// For casts, by a name such as "struct sock". It may be empty.
    std::function<std::optional<CType>(const std::string& name)> type;
    NamedNumbers numbers;
    /// Whether a bad address makes the expression unreadable. Otherwise what lies there is 0.
    bool checks_memory = true;
    /// Whether a pointer to characters is a number, unless it is compared or has :str after it.
    bool keeps_addresses = false;
};

// An error is a rejection with a caret under its place, unless the text is only a name.

/// A blank filter always holds.
Condition parse_filter(std::string_view text, const Vocabulary& words);
/// A number, a text or an array.
Operand parse_operand(std::string_view text, const Vocabulary& words);
/// The struct that an expression is, or points to.
CType parse_record(std::string_view text, const Vocabulary& words);

} // namespace khist
