// What comparing means for each type of operand.
#pragma once

#include "plan/condition.hpp"

namespace khist {

enum class Relation { equal, unequal, less, at_most, greater, at_least, like };

/// What the names of this machine's things stand for. Either may reject a name, or be empty.
struct NamedNumbers {
    std::function<Condition(const Operand& device, const std::string& name)> is_on_disk;
    std::function<std::optional<uint32_t>(const std::string& name)> user;
};

/// Two numbers.
Condition compare(Operand left, Relation relation, Operand right);
/// A text or an address with one that was typed, or a number with a name that it is shown by.
Condition compare(const Operand& left, Relation relation, const std::string& text,
                  const NamedNumbers& numbers);
/// The value of one of the field's symbols.
Value value_of(const Operand& operand, const Symbol& symbol);

/// Holds where the number is not 0.
Condition is_set(Operand number);
/// 1 where the condition holds, else 0. Rejects one that compares text.
Operand truth_of(const Condition& condition);

} // namespace khist
