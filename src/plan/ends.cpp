#include "plan/ends.hpp"

namespace khist {
namespace {

using Origin = Operand::Origin;

template <typename Expression>
EndsRead find_ends(const Expression& expression) {
    return {expression.has([](const Operand& node) {
                return node.inputs.empty() && node.origin != Origin::constant && !node.at_end;
            }),
            expression.has([](const Operand& node) { return node.at_end; }),
            expression.has([](const Operand& node) { return node.origin == Origin::duration; })};
}

Operand carry(Carried value, IntType type, std::vector<Carried>& carried) {
    carried.push_back(std::move(value));
    return {.origin = Origin::carried,
            .field = {.size = 8, .type = type},
            .at_end = true,
            .type = type,
            .number = carried.size() - 1};
}

} // namespace

EndsRead ends_read(const Operand& operand) {
    return find_ends(operand);
}

EndsRead ends_read(const Condition& condition) {
    return find_ends(condition);
}

Operand carry_to_end(Operand operand, std::vector<Carried>& carried) {
    if (const EndsRead read = ends_read(operand); read.start && !read.end && operand.is_integer()) {
        Operand stand_in = carry({operand}, operand.type, carried);
        stand_in.field = std::move(operand.field);
        return stand_in;
    }
    for (Operand& input : operand.inputs)
        input = carry_to_end(std::move(input), carried);
    return operand;
}

Condition carry_to_end(Condition condition, std::vector<Carried>& carried) {
    if (const EndsRead read = ends_read(condition); read.start && !read.end)
        return in_range(carry({.condition = std::move(condition)}, {1, false}, carried), 1, 1);
    for (Condition& child : condition.children)
        child = carry_to_end(std::move(child), carried);
    if (condition.kind > Condition::Kind::negation)
        condition.operand = carry_to_end(std::move(condition.operand), carried);
    return condition;
}

Condition terms_of(const Condition& condition, const std::function<bool(EndsRead)>& is_wanted) {
    std::vector<Condition> terms =
        condition.kind == Condition::Kind::all ? condition.children : std::vector{condition};
    std::erase_if(terms, [&](const Condition& term) { return !is_wanted(ends_read(term)); });
    return all_of(std::move(terms));
}

void read_at(Operand& operand, bool at_end) {
    operand.at_end = at_end;
    for (Operand& input : operand.inputs)
        read_at(input, at_end);
}

Operand duration_operand() {
    return {
        .origin = Origin::duration,
        .field = {.name = "latency", .storage = Field::Storage::none, .size = 8, .unit = Unit::ns},
        .at_end = true};
}

} // namespace khist
