// The tree of a filter, with its names resolved. It drives every backend.
#pragma once

#include "plan/operand.hpp"

namespace khist {

struct Condition {
    enum class Kind {
        all,      ///< Of the children. With none, it always holds.
        any,      ///< Of the children. With none, it never holds.
        negation, ///< Of the one child.
        range,    ///< low <= operand <= high. The bounds lie within the operand's type.
        bits,     ///< operand & mask is not 0.
        equals,   ///< The operand is `text`.
        glob, ///< The operand matches `text`: * ? [...] [!...] and \ as in the kernel's filters.
    };

    Kind kind = Kind::all;
    std::vector<Condition> children;
    Operand operand;
    Value low = 0, high = 0;
    uint64_t mask = 0;
    std::string text;

    [[nodiscard]] bool always() const { return kind == Kind::all && children.empty(); }
    [[nodiscard]] bool never() const { return kind == Kind::any && children.empty(); }
    /// Whether `test` holds for any operand in it, or for a part of one.
    [[nodiscard]] bool has(const std::function<bool(const Operand&)>& test) const;
};

Condition all_of(std::vector<Condition> children);
Condition any_of(std::vector<Condition> children);
Condition negation_of(Condition child);
/// Bounds are cut to the operand's type; the result may be a constant.
Condition in_range(Operand operand, Value low, Value high);
Condition equal_to(Operand operand, std::string text);

} // namespace khist
