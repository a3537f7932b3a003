#include "plan/binder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "bpf/plan.h"
#include "plan/scope.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

bool reads_side(const Condition& condition, bool at_end) {
    const auto& children = condition.children;
    if (condition.kind == Condition::Kind::all || condition.kind == Condition::Kind::any ||
        condition.kind == Condition::Kind::negation)
        return std::any_of(children.begin(), children.end(),
                           [&](const Condition& child) { return reads_side(child, at_end); });
    return condition.operand.at_end == at_end;
}

/// The terms of a conjunction that need the end, or those that do not.
Condition terms_for(const Condition& condition, bool at_end) {
    std::vector<Condition> terms =
        condition.kind == Condition::Kind::all ? condition.children : std::vector{condition};
    std::erase_if(terms, [&](const Condition& term) { return reads_side(term, true) != at_end; });
    return all_of(std::move(terms));
}

bool has_open_length(const Field& field) {
    return words_of(field) > KHIST_MAX_KEY_WORDS / 2;
}

/// Fields of fixed size get what they need, and the other strings share the rest.
void lay_out(std::vector<KeyPart>& parts) {
    constexpr uint32_t short_name_words = 8; // Devices and interrupts; most others are paths.
    uint32_t fixed = 0;
    uint32_t open = 0;
    for (const KeyPart& part : parts) {
        const bool is_open = has_open_length(part.operand.field);
        fixed += is_open ? 0 : words_of(part.operand.field);
        open += is_open ? 1 : 0;
    }
    if (fixed + open * 4 > KHIST_MAX_KEY_WORDS)
        reject(fmt::format("the keys need more than {} bytes", KHIST_MAX_KEY_WORDS * 8),
               "use fewer of them");
    uint32_t next = 0;
    for (KeyPart& part : parts) {
        const Field& field = part.operand.field;
        part.first_word = next;
        part.words = words_of(field);
        if (has_open_length(field))
            part.words = std::min({part.words, (KHIST_MAX_KEY_WORDS - fixed) / open,
                                   field.name == "name" ? short_name_words : part.words});
        next += part.words;
    }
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
    const Condition exec = syscall_is(start.event, "execve*");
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
    auto operand = find_operand(probe.event, name, use, probe.about.has_value());
    if (operand && operand->origin == Operand::Origin::cpu && source_.cpu_at_end &&
        probe.role != Probe::Role::end)
        return std::nullopt;
    return operand;
}

Operand Binder::require(const Probe& probe, std::string_view name, Use use) const {
    if (auto operand = find(probe, name, use))
        return std::move(*operand);
    auto known = operand_names(probe.event, use);
    if (probe.role == Probe::Role::start) {
        if (auto operand = find(*ends_.front(), name, use)) {
            operand->at_end = true;
            return std::move(*operand);
        }
        for (const std::string& other : operand_names(ends_.front()->event, use))
            if (std::find(known.begin(), known.end(), other) == known.end())
                known.push_back(other);
    }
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
    for (Probe* probe : readers(first.at_end))
        probe->value = require(*probe, name, Use::value);
}

void Binder::bind_keys(const std::vector<std::string>& names, Plan& plan) {
    if (names.size() > KHIST_MAX_KEY_PARTS)
        reject(fmt::format("--by takes at most {} keys", +KHIST_MAX_KEY_PARTS));
    for (const std::string& name : names) {
        if (std::count(names.begin(), names.end(), name) > 1)
            reject(fmt::format("--by names {} twice", name), "name it once");
        plan.keys.push_back({require(*starts_.front(), name, Use::key)});
        plan.subject.keys.push_back({name, column_kind(plan.keys.back().operand)});
    }
    lay_out(plan.keys);
    for (size_t index = 0; index < names.size(); ++index) {
        const KeyPart& part = plan.keys[index];
        for (Probe* probe : readers(part.operand.at_end))
            probe->keys.push_back(
                {require(*probe, names[index], Use::key), part.first_word, part.words});
    }
}

Condition Binder::parse(const Probe& probe, const std::string& filter) const {
    return parse_filter(
        filter,
        {.operand = [&](std::string_view name) { return require(probe, name, Use::filter); },
         .disk = [&](const std::string& name) { return catalog_.find_disk(name); }});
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
