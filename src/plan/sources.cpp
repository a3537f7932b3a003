#include "plan/sources.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "bpf/plan.h"
#include "event/syscalls.hpp"
#include "plan/expression.hpp"
#include "plan/hints.hpp"
#include "plan/names.hpp"
#include "plan/presets.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

constexpr size_t most_listed_events = 128;

Probe probe_on(Event event, Probe::Role role) {
    const bool in_kernel = event.kind == Event::Kind::tracepoint || event.is_kernel_function() ||
                           event.kind == Event::Kind::profile;
    return {.event = std::move(event), .role = role, .may_interrupt = in_kernel};
}

/// One event. For a source of calls, that is their entry.
Event require_event(const SourceName& name, Catalog& catalog, bool or_preset = false) {
    if (find_preset(name.text) != nullptr || (name.names_calls() && !catalog.live()))
        reject(fmt::format("{} is a duration, with a start and an end of its own", name.text),
               fmt::format("use it alone, as in: khist latency {}", name.text));
    if (name.names_calls()) {
        Event event = name.at_exit ? catalog.find_calls(name).front().exit
                                   : catalog.find_entries(name).front().entry;
        if (event.shares_sites)
            fail(fmt::format("{} leaves by a tail call, so its return is seen only with its entry",
                             name.text),
                 fmt::format("use: khist latency '{}'", name.text));
        return event;
    }
    if (name.kind != SourceName::Kind::tracepoint && name.kind != SourceName::Kind::word)
        return catalog.find_source(name);
    if (auto event = catalog.find_event(name.text))
        return std::move(*event);
    reject_event(name, catalog, or_preset);
}

/// The tracepoints of a list of names and globs. A name without a group has that of the one before.
std::vector<Event> listed_events(const SourceName& list, Catalog& catalog) {
    std::set<std::string> names;
    std::string group;
    for (std::string item : split_list(list.text)) {
        item.insert(0, item.find(':') == std::string::npos ? group : "");
        group = item.substr(0, item.find(':') + 1);
        std::vector<std::string> matches =
            is_glob(item) ? catalog.event_names() : std::vector{item};
        std::erase_if(matches, [&](const std::string& name) { return !glob_matches(item, name); });
        if (matches.empty())
            reject(fmt::format("no event matches \"{}\"", item), "khist list shows the events");
        names.insert(matches.begin(), matches.end());
    }
    if (names.size() > most_listed_events)
        reject(fmt::format("{} is {} tracepoints, and khist takes at most {}", list.text,
                           names.size(), most_listed_events),
               "narrow the glob; for syscalls, use: khist 'syscall:*' --by func 10");
    std::vector<Event> events;
    events.reserve(names.size());
    for (const std::string& name : names)
        events.push_back(require_event({.text = name}, catalog));
    return events;
}

Vocabulary vocabulary_of(const Event& event, Use use) {
    return {.find = [&event, use](std::string_view name) { return find_name(event, name, use); },
            .reject_name =
                [&event](std::string_view name) {
                    const auto names = operand_names(event, Use::match);
                    reject(fmt::format("{} has no field \"{}\" to match on", event.name, name),
                           suggest(name, names, "it has " + join(names, ", ")));
                }};
}

Operand match_operand(const Event& event, const std::string& text, Use use) {
    Vocabulary words = vocabulary_of(event, use);
    words.keeps_addresses = true;
    return parse_operand(text, words);
}

Operand define(const PresetName& name, const Event& event, Catalog& catalog) {
    const std::vector<Field> arguments = catalog.find_arguments(event);
    Vocabulary words = vocabulary_of(event, Use::preset);
    words.find = [&](std::string_view word) {
        const auto argument = std::find_if(arguments.begin(), arguments.end(),
                                           [&](const Field& field) { return field.name == word; });
        return argument != arguments.end() ? field_operand(*argument)
                                           : find_name(event, word, Use::preset);
    };
    words.type = [&](const std::string& type) { return catalog.find_type(type); };
    words.checks_memory = false;
    Operand operand = parse_operand(name.expression, words);
    operand.field.name = name.name;
    operand.field.unit = name.unit;
    return operand;
}

Source preset_source(const Preset& preset, Catalog& catalog) {
    Source source{.at_end = preset.at_end,
                  .noted_as = preset.noted_as,
                  .note_applies = preset.note_applies,
                  .task_is_noted = preset.task_is_noted};
    for (const PresetProbe& wanted : preset.probes) {
        auto event = find_preset_event(preset, wanted, catalog);
        if (!event)
            continue;
        Probe probe = probe_on(std::move(*event), wanted.role);
        if (wanted.about)
            probe.about = {fmt::format("{}pid", wanted.about->prefix),
                           fmt::format("{}comm", wanted.about->prefix),
                           std::string(wanted.about->argument)};
        probe.gate = parse_filter(wanted.gate, vocabulary_of(probe.event, Use::preset));
        for (const std::string& name : split(wanted.match, " "))
            probe.match.push_back(match_operand(probe.event, name, Use::preset));
        for (const PresetName& name : wanted.names)
            probe.defined.push_back(define(name, probe.event, catalog));
        if (wanted.role == Probe::Role::note && preset.task_is_noted)
            probe.gate =
                all_of({probe.gate, in_range(task_operand(Operand::Origin::in_interrupt), 0, 0)});
        probe.ignores_lone_ends = preset.ends_alone;
        probe.repeat = wanted.repeat;
        probe.repeat_is_loss = wanted.repeat_is_loss;
        probe.else_cancels = wanted.else_cancels;
        probe.sole_end = true;
        source.probes.push_back(std::move(probe));
    }
    if (source.probes.empty())
        reject(fmt::format("a recording does not carry what latency {} needs", preset.name),
               "leave out --input");
    return source;
}

/// A new process also returns from the call that made it, though it never made that call.
Condition not_a_new_child(const Event& exit) {
    const Field* ret = exit.field("ret");
    if (ret == nullptr)
        return {};
    return negation_of(all_of({in_range(field_operand(*ret), 0, 0), syscall_is(exit, makes_task)}));
}

Probe call_probe(const Call& call, Probe::Role role) {
    Probe probe = probe_on(role == Probe::Role::start ? call.entry : call.exit, role);
    const auto on_both = [&](std::string_view name) -> std::optional<Operand> {
        if (!call.nests || call.entry.field(name) == nullptr || call.exit.field(name) == nullptr)
            return std::nullopt;
        return field_operand(*probe.event.field(name));
    };
    probe.frame = on_both("frame");
    if (const auto func = on_both("func"); func && func->field.kind == Field::Kind::integer)
        probe.func = func;
    for (const std::string& name : call.match)
        probe.match.push_back(match_operand(probe.event, name, Use::preset));
    if (call.match.empty())
        probe.match.push_back(task_operand(Operand::Origin::thread));
    probe.gate = not_a_new_child(probe.event);
    probe.repeat = call.nests ? Probe::Repeat::nest : Probe::Repeat::replace;
    probe.sole_end = true;
    return probe;
}

Source pair_source(const Request& request, const SourceName& name, Catalog& catalog) {
    const SourceName end_name = parse_source(request.end);
    if (end_name.kind == SourceName::Kind::word && name.names_calls() && catalog.live() &&
        find_preset(end_name.text) == nullptr)
        reject(fmt::format("{} is no event, and a duration takes no VALUE", request.end),
               "for a value, leave out latency, as in: khist syscall:read count 10");
    if (request.match.empty() && !request.keep)
        if (const auto calls = catalog.find_calls_between(name, end_name); !calls.empty())
            return call_source(calls);
    Probe start = probe_on(require_event(name, catalog), Probe::Role::start);
    Probe end = probe_on(require_event(end_name, catalog), Probe::Role::end);
    if (request.match.size() > KHIST_MAX_MATCH_PARTS)
        reject(fmt::format("--match takes at most {} keys", +KHIST_MAX_MATCH_PARTS));
    for (const std::string& key : request.match) {
        const auto names = split(key, "=");
        if (names.empty() || names.size() > 2)
            reject(fmt::format("--match cannot read \"{}\"", key), "write KEY or KEY=END_KEY");
        start.match.push_back(match_operand(start.event, names.front(), Use::match));
        end.match.push_back(match_operand(end.event, names.back(), Use::match));
        if (start.match.back().field.kind != end.match.back().field.kind)
            reject(fmt::format("--match {} compares a number with a string or an array", key),
                   "match fields of one kind");
    }
    if (request.match.empty())
        start.match = end.match = {task_operand(Operand::Origin::thread)};
    // A start that a dead thread left must not meet the end of a new thread with its number.
    for (size_t key = 0; key < start.match.size() && catalog.live(); ++key)
        if (start.match[key].origin == Operand::Origin::thread &&
            end.match[key].origin == Operand::Origin::thread &&
            start.match.size() < KHIST_MAX_MATCH_PARTS)
            for (Probe* probe : {&start, &end})
                probe->match.push_back(task_operand(Operand::Origin::birth));
    constexpr std::array repeats{Probe::Repeat::keep_first, Probe::Repeat::replace,
                                 Probe::Repeat::nest};
    start.repeat =
        request.keep ? repeats.at(static_cast<size_t>(*request.keep)) : Probe::Repeat::keep_neither;
    if (request.keep == Keep::nested) {
        end.repeat = start.repeat;
        end.sole_end = start.sole_end = true;
    }
    const bool is_one_event = name.text == end_name.text && name.at_exit == end_name.at_exit;
    end.expects_lone_ends = is_one_event;
    // From one event to its next, the end has to be seen before the start replaces it.
    return {.probes = {std::move(end), std::move(start)}, .is_one_event = is_one_event};
}

} // namespace

Condition syscall_is(const Event& event, bool (*is_wanted)(const std::string& name)) {
    const Field* func = event.field("func");
    std::vector<Condition> calls;
    for (const Site& site : event.sites)
        if (event.is_syscall() && func != nullptr && is_wanted(site.name))
            calls.push_back(in_range(field_operand(*func), site.func, site.func));
    return any_of(std::move(calls));
}

Source call_source(const std::vector<Call>& calls) {
    Source source;
    for (const Call& call : calls)
        for (const Probe::Role role : {Probe::Role::start, Probe::Role::end})
            source.probes.push_back(call_probe(call, role));
    return source;
}

Source find_source(const Request& request, const SourceName& name, Catalog& catalog) {
    if (!request.end.empty())
        return pair_source(request, name, catalog);
    if (!request.match.empty() || request.keep)
        reject("--match and --keep go with START END", "name two events, or drop the option");
    if (name.names_calls())
        return call_source(catalog.find_calls(name));
    if (const Preset* preset = find_preset(name.text);
        preset != nullptr && (request.durations || !request.value.empty()))
        return preset_source(*preset, catalog);
    const bool is_list = name.kind == SourceName::Kind::tracepoint &&
                         (is_glob(name.text) || name.text.find(',') != std::string::npos);
    Source source;
    for (Event& event : is_list ? listed_events(name, catalog)
                                : std::vector{require_event(name, catalog, request.durations)})
        source.probes.push_back(probe_on(std::move(event), Probe::Role::count));
    if (request.durations)
        reject(fmt::format("{} is one event, and a duration needs two", request.source),
               "name the END too, or a WHAT, as in: khist latency syscall:read 10");
    return source;
}

} // namespace khist
