#include "plan/comparison.hpp"

#include <fmt/format.h>

#include "event/block.hpp"
#include "plan/address.hpp"
#include "sys/cgroups.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

Condition compare_number(const Operand& operand, Relation relation, Value number) {
    const IntType type = operand.type;
    switch (relation) {
    case Relation::less:
        return in_range(operand, type.min(), number - 1);
    case Relation::at_most:
        return in_range(operand, type.min(), number);
    case Relation::greater:
        return in_range(operand, number + 1, type.max());
    case Relation::at_least:
        return in_range(operand, number, type.max());
    case Relation::unequal:
        return negation_of(in_range(operand, number, number));
    default:
        return in_range(operand, number, number);
    }
}

/// The same relation, seen from its other side.
Relation mirrored(Relation relation) {
    switch (relation) {
    case Relation::less:
        return Relation::greater;
    case Relation::at_most:
        return Relation::at_least;
    case Relation::greater:
        return Relation::less;
    case Relation::at_least:
        return Relation::at_most;
    default:
        return relation;
    }
}

Condition compare_text(const Operand& operand, Relation relation, const std::string& text) {
    const auto glob = [&](const std::string& pattern) {
        return Condition{.kind = Condition::Kind::glob, .operand = operand, .text = pattern};
    };
    if (relation != Relation::equal && relation != Relation::like)
        reject(operand.field.name + " is a string", "compare it with ==, != or ~");
    // As with --comm, a long name stands for what the kernel keeps of it.
    const size_t kept = operand.field.is_task_name ? comm_length : text.size();
    if (operand.field.display != Field::Display::rwbs_op)
        return relation == Relation::like ? glob(text) : equal_to(operand, text.substr(0, kept));
    std::vector<Condition> spellings;
    for (const std::string& pattern : rwbs_globs(text))
        spellings.push_back(glob(pattern));
    if (spellings.empty())
        reject(fmt::format("\"{}\" is not an operation", text),
               "use read, write, flush or discard");
    return any_of(std::move(spellings));
}

/// By its path, so that it still matches after a restart. A service has the cgroups below its own
/// too.
Condition is_in_cgroup(const Operand& task, Relation relation, std::string name) {
    CgroupReach reach =
        task.field.display == Field::Display::service ? CgroupReach::both : CgroupReach::itself;
    if (relation == Relation::like && name.ends_with("/*")) {
        reach = CgroupReach::below;
        name.pop_back();
    }
    if (is_glob(name) || (relation != Relation::equal && relation != Relation::like))
        reject("a cgroup is named in full",
               R"(write cgroup == "/a/b", or cgroup ~ "/a/*" for those below one)");
    const std::string top = main_cgroup_tree().top;
    const std::string folder = find_cgroup(name);
    if (cgroup_tree_of(folder).top != top)
        reject(fmt::format("{} is not under {}", name, top), "use --cgroup " + name);
    Operand test = task_operand(Operand::Origin::is_cgroup);
    test.field.name = task.field.name;
    test.field.formula = folder.substr(top.size());
    test.number = static_cast<uint64_t>(reach);
    test.of_current = task.of_current;
    test.at_end = task.at_end;
    return in_range(std::move(test), 1, 1);
}

/// Compares a number with a name that it is shown by, such as a disk's or a function's.
Condition compare_name(const Operand& operand, Relation relation, const std::string& name,
                       const NamedNumbers& numbers) {
    const Field& field = operand.field;
    if (field.display == Field::Display::disk && numbers.is_on_disk) {
        if (relation != Relation::equal)
            reject("a disk is named in full, after == or !=", "join several with ||");
        return numbers.is_on_disk(operand, name);
    }
    if (field.display == Field::Display::user) {
        const auto number =
            relation != Relation::like && numbers.user ? numbers.user(name) : std::nullopt;
        if (!number)
            reject(fmt::format("no user is named \"{}\"", name),
                   "give the name in full, or the number");
        return compare_number(operand, relation, *number);
    }
    std::vector<Condition> matches;
    std::vector<std::string> known;
    for (const Symbol& symbol : field.symbols) {
        known.push_back(symbol.name);
        if (relation == Relation::like ? glob_matches(name, symbol.name) : name == symbol.name)
            matches.push_back(compare_number(operand, relation, value_of(operand, symbol)));
    }
    if (matches.empty())
        reject(fmt::format("{} is a number, and has no value named \"{}\"", field.name, name),
               suggest(name, known, "compare it with a number, using == != < <= > >= or &"));
    return any_of(std::move(matches));
}

Operand negated_truth(Operand truth) {
    return computed(Operation::equal, std::move(truth), constant_operand(0));
}

Operand truth_of_range(const Condition& range) {
    const Operand& operand = range.operand;
    if (range.low == range.high)
        return operand.origin == Operand::Origin::computed && operand.type == IntType{1, false} &&
                       operand.operation >= Operation::less && range.low == 1
                   ? operand
                   : computed(Operation::equal, operand, constant_operand(range.low));
    const Operand distance =
        converted(computed(Operation::subtract, operand, constant_operand(range.low)), {});
    return computed(Operation::less, distance, constant_operand(range.high - range.low + 1));
}

} // namespace

Value value_of(const Operand& operand, const Symbol& symbol) {
    return operand.type.is_signed ? Value{static_cast<int64_t>(symbol.value)} : Value{symbol.value};
}

Condition compare(Operand left, Relation relation, Operand right) {
    if (right.origin == Operand::Origin::constant)
        return compare_number(left, relation, right.constant());
    if (left.origin == Operand::Origin::constant)
        return compare_number(right, mirrored(relation), left.constant());
    if (relation == Relation::greater || relation == Relation::at_most) {
        std::swap(left, right);
        relation = mirrored(relation);
    }
    const bool equates = relation == Relation::equal || relation == Relation::unequal;
    const Value wanted = relation == Relation::equal || relation == Relation::less ? 1 : 0;
    return in_range(
        computed(equates ? Operation::equal : Operation::less, std::move(left), std::move(right)),
        wanted, wanted);
}

Condition compare(const Operand& left, Relation relation, const std::string& text,
                  const NamedNumbers& numbers) {
    if (relation == Relation::unequal)
        return negation_of(compare(left, Relation::equal, text, numbers));
    if (left.origin == Operand::Origin::cgroup)
        return is_in_cgroup(left, relation, text);
    if (is_address(left.field)) {
        if (relation != Relation::equal)
            reject(left.field.name + " is an address", "compare it with == or !=");
        return has_address(left, text);
    }
    return left.field.kind == Field::Kind::text ? compare_text(left, relation, text)
                                                : compare_name(left, relation, text, numbers);
}

Condition is_set(Operand number) {
    // The kernel's own filters have this form, so the perf backend can take it.
    if (number.origin == Operand::Origin::computed && number.operation == Operation::bit_and &&
        number.inputs[1].origin == Operand::Origin::constant)
        return {.kind = Condition::Kind::bits,
                .operand = number.inputs[0],
                .mask = number.inputs[1].number};
    return negation_of(in_range(std::move(number), 0, 0));
}

Operand truth_of(const Condition& condition) {
    switch (condition.kind) {
    case Condition::Kind::all:
    case Condition::Kind::any: {
        const bool all = condition.kind == Condition::Kind::all;
        const Operand settled = constant_operand(all ? 0 : 1);
        Operand truth = constant_operand(all ? 1 : 0);
        for (size_t index = condition.children.size(); index-- > 0;)
            truth = all ? selected(truth_of(condition.children[index]), truth, settled)
                        : selected(truth_of(condition.children[index]), settled, truth);
        return truth;
    }
    case Condition::Kind::negation:
        return negated_truth(truth_of(condition.children.front()));
    case Condition::Kind::range:
        return truth_of_range(condition);
    case Condition::Kind::bits:
        return computed(
            Operation::less, constant_operand(0),
            computed(Operation::bit_and, condition.operand, constant_operand(condition.mask)));
    default:
        reject("a comparison of text can only be a filter, and not a number",
               "count by the text itself");
    }
}

} // namespace khist
