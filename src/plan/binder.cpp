#include "plan/binder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "bpf/plan.h"
#include "event/syscalls.hpp"
#include "plan/scope.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

bool is_read_at_end(const Operand& operand) {
    return operand.at_end;
}

bool is_read_at_start(const Operand& operand) {
    return operand.inputs.empty() && operand.origin != Operand::Origin::constant && !operand.at_end;
}

bool reads_side(const Condition& condition, bool at_end) {
    return condition.has(at_end ? is_read_at_end : is_read_at_start);
}

/// The terms of a conjunction that need the end, or those that do not.
Condition terms_for(const Condition& condition, bool at_end) {
    std::vector<Condition> terms =
        condition.kind == Condition::Kind::all ? condition.children : std::vector{condition};
    std::erase_if(terms, [&](const Condition& term) { return reads_side(term, true) != at_end; });
    return all_of(std::move(terms));
}

KeyColumn::Kind column_kind(const Operand& operand) {
    const Field& field = operand.field;
    if (is_stack(operand))
        return KeyColumn::Kind::stack;
    const bool number = field.kind == Field::Kind::integer &&
                        field.display == Field::Display::plain && field.symbols.empty();
    return number ? KeyColumn::Kind::number : KeyColumn::Kind::text;
}

bool matches_its_task(const Probe& probe) {
    return probe.about ||
           std::any_of(probe.match.begin(), probe.match.end(),
                       [](const Operand& key) { return key.origin == Operand::Origin::thread; });
}

/// An exec can bring its task into the scope, as the command's own does. Its start is then taken
/// as filtered out, so that its end is no loss.
void excuse_execs(Probe& start) {
    const Condition exec = syscall_is(start.event, replaces_program);
    start.filter = all_of({any_of({negation_of(exec), start.scope}), start.filter});
    start.scope = any_of({start.scope, exec});
}

} // namespace

Binder::Binder(Source& source, Catalog& catalog, std::string source_name)
    : source_(source), catalog_(catalog), source_name_(std::move(source_name)) {
    for (Probe& probe : source.probes) {
        if (probe.role == Probe::Role::end)
            ends_.push_back(&probe);
        else if (probe.role == Probe::Role::start || probe.role == Probe::Role::count)
            starts_.push_back(&probe);
    }
}

std::vector<Probe*> Binder::readers(bool at_end) const {
    return at_end ? ends_ : starts_;
}

std::optional<Operand> Binder::find(const Probe& probe, std::string_view name, Use use) const {
    auto operand = find_name(probe.event, name, use, probe.about.has_value());
    if (operand && operand->origin == Operand::Origin::cpu && source_.cpu_at_end &&
        probe.role != Probe::Role::end)
        return std::nullopt;
    return operand;
}

Vocabulary Binder::vocabulary(const Probe& probe, Use use) const {
    const auto find_at_either_end = [this, &probe, use](std::string_view name) {
        auto operand = find(probe, name, use);
        if (!operand && probe.role == Probe::Role::start &&
            (operand = find(*ends_.front(), name, use)))
            operand->at_end = true;
        return operand;
    };
    return {.find = find_at_either_end,
            .reject_name = [this, &probe, use](std::string_view name) { reject_name(probe, name, use); },
            .numbers = {.disk = [this](const std::string& name) { return catalog_.find_disk(name); }}};
}

Operand Binder::require(const Probe& probe, std::string_view text, Use use) const {
    return parse_operand(text, vocabulary(probe, use));
}

void Binder::reject_name(const Probe& probe, std::string_view name, Use use) const {
    auto known = operand_names(probe.event, use);
    if (probe.role == Probe::Role::start)
        for (const std::string& other : operand_names(ends_.front()->event, use))
            if (std::find(known.begin(), known.end(), other) == known.end())
                known.push_back(other);
    const std::string listing = known.empty() ? "it has none" : "it has " + join(known, ", ");
    const std::string nearest = suggest(name, known, "");
    reject(fmt::format("{} has no field \"{}\"{}", source_name_, name,
                       probe.role == Probe::Role::end ? " at its end" : ""),
           nearest.empty() ? listing : fmt::format("{} ({})", nearest, listing));
}

void Binder::bind_value(const std::string& name, Plan& plan) {
    const Operand first = require(*starts_.front(), name, Use::value);
    if (first.field.kind == Field::Kind::text)
        reject(fmt::format("{} is a string, and VALUE is an integer", name),
               fmt::format("count another field with --by {}", name));
    if (first.field.kind == Field::Kind::array)
        reject(fmt::format("{} is an array, and VALUE is an integer", name),
               fmt::format("name an element, such as {}[0]", name));
    plan.is_signed = first.type.is_signed;
    for (Probe* probe : readers(first.has(is_read_at_end)))
        probe->value = require(*probe, name, Use::value);
}

void Binder::bind_keys(const std::vector<std::string>& names, Plan& plan) {
    if (names.size() > KHIST_MAX_KEY_PARTS)
        reject(fmt::format("--by takes at most {} keys", +KHIST_MAX_KEY_PARTS));
    std::vector<Operand> operands;
    for (const std::string& name : names) {
        if (std::count(names.begin(), names.end(), name) > 1)
            reject(fmt::format("--by names {} twice", name), "name it once");
        operands.push_back(require(*starts_.front(), name, Use::key));
        plan.subject.keys.push_back({name, column_kind(operands.back())});
    }
    plan.keys = lay_out_key(std::move(operands));
    for (size_t index = 0; index < names.size(); ++index) {
        for (Probe* probe : readers(plan.keys[index].operand.has(is_read_at_end))) {
            probe->keys.push_back(plan.keys[index]);
            probe->keys.back().operand = require(*probe, names[index], Use::key);
        }
    }
}

Condition Binder::parse(const Probe& probe, const std::string& filter) const {
    return parse_filter(filter, vocabulary(probe, Use::filter));
}

void Binder::bind_filters(const std::string& filter, const std::string& end_filter) {
    const Condition late = terms_for(parse(*starts_.front(), filter), true);
    // A term that reads both ends is possible only where the end still has all the fields.
    const bool all_at_end = reads_side(late, false);
    for (Probe* start : starts_)
        start->filter = all_at_end ? Condition{} : terms_for(parse(*start, filter), false);
    for (Probe* end : ends_)
        end->filter = all_of({all_at_end ? parse(*end, filter) : late, parse(*end, end_filter)});
}

void Binder::bind_scope(const Scope& scope) {
    const Condition start_cpus = source_.cpu_at_end ? Condition{} : cpu_scope(scope);
    const bool one_task =
        std::all_of(source_.probes.begin(), source_.probes.end(), matches_its_task);
    for (Probe& probe : source_.probes) {
        if (probe.role == Probe::Role::end) {
            probe.scope = one_task ? task_scope(scope, probe) : Condition{};
            if (source_.cpu_at_end)
                probe.filter = all_of({cpu_scope(scope), probe.filter});
        } else if (probe.role != Probe::Role::cancel) {
            probe.scope = all_of({start_cpus, task_scope(scope, probe)});
            // A task may move to another CPU, and nested calls must all be on their stack.
            probe.end_sees_scope =
                one_task && start_cpus.always() && probe.repeat != Probe::Repeat::nest;
            if (probe.role == Probe::Role::start && scope.pids.empty() && scope.tids.empty())
                excuse_execs(probe);
        }
    }
}

void Binder::bind_owners(const Plan& plan) {
    std::vector<KeyPart> task_keys = plan.keys;
    std::erase_if(task_keys, [](const KeyPart& part) { return !names_task(part.operand); });
    const auto owns = [](const Probe& probe) { return probe.role == Probe::Role::own; };
    if (task_keys.empty() && !plan.scope.by_task()) {
        std::erase_if(source_.probes, owns);
        return;
    }
    for (Probe& probe : source_.probes) {
        if (!owns(probe))
            continue;
        probe.keys = task_keys;
        for (Probe* start : starts_)
            start->has_owner = true;
    }
}

} // namespace khist
