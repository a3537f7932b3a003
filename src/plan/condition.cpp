#include "plan/condition.hpp"

#include <algorithm>

namespace khist {
namespace {

/// Joins the children, folding constants and nested lists of the same kind.
Condition combine(Condition::Kind kind, std::vector<Condition> children) {
    Condition combined{.kind = kind};
    for (Condition& child : children) {
        const bool is_list =
            child.kind == Condition::Kind::all || child.kind == Condition::Kind::any;
        if (child.kind == kind)
            std::move(child.children.begin(), child.children.end(),
                      std::back_inserter(combined.children));
        else if (is_list && child.children.empty())
            return std::move(child);
        else
            combined.children.push_back(std::move(child));
    }
    if (combined.children.size() == 1)
        return std::move(combined.children.front());
    return combined;
}

} // namespace

bool Condition::has(const std::function<bool(const Operand&)>& test) const {
    if (kind != Kind::all && kind != Kind::any && kind != Kind::negation)
        return operand.has(test);
    return std::any_of(children.begin(), children.end(),
                       [&](const Condition& child) { return child.has(test); });
}

Condition all_of(std::vector<Condition> children) {
    return combine(Condition::Kind::all, std::move(children));
}

Condition any_of(std::vector<Condition> children) {
    return combine(Condition::Kind::any, std::move(children));
}

Condition negation_of(Condition child) {
    if (child.kind == Condition::Kind::negation)
        return std::move(child.children.front());
    if (child.always())
        return any_of({});
    if (child.never())
        return {};
    Condition negation{.kind = Condition::Kind::negation};
    negation.children.push_back(std::move(child));
    return negation;
}

Condition in_range(Operand operand, Value low, Value high) {
    const IntType type = operand.type;
    low = std::max(low, type.min());
    high = std::min(high, type.max());
    if (low > high)
        return any_of({});
    if (operand.origin == Operand::Origin::constant)
        return low <= operand.constant() && operand.constant() <= high ? all_of({}) : any_of({});
    if (low == type.min() && high == type.max())
        return {};
    return {
        .kind = Condition::Kind::range, .operand = std::move(operand), .low = low, .high = high};
}

Condition equal_to(Operand operand, std::string text) {
    return {
        .kind = Condition::Kind::equals, .operand = std::move(operand), .text = std::move(text)};
}

} // namespace khist
