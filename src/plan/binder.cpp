#include "plan/binder.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "bpf/plan.h"
#include "event/syscalls.hpp"
#include "plan/disk_filter.hpp"
#include "plan/ends.hpp"
#include "plan/pointers.hpp"
#include "plan/scanner.hpp"
#include "plan/scope.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"
#include "sys/users.hpp"

namespace khist {
namespace {

bool matches_its_task(const Probe& probe) {
    return probe.about ||
           std::any_of(probe.match.begin(), probe.match.end(),
                       [](const Operand& key) { return key.origin == Operand::Origin::thread; });
}

bool is_used_note(const Probe& probe) {
    return probe.role == Probe::Role::note && !probe.keys.empty();
}

/// An exec can bring its task into the scope, as the command's own does. Its start is then taken
/// as filtered out, so that its end is no loss.
void excuse_execs(Probe& start) {
    const Condition exec = syscall_is(start.event, replaces_program);
    start.filter = all_of({any_of({negation_of(exec), start.scope}), start.filter});
    start.scope = any_of({start.scope, exec});
}

} // namespace

Binder::Binder(Source& source, Catalog& catalog, const Request& request)
    : source_(source), catalog_(catalog), request_(request) {
    std::vector<Probe*> starts;
    std::vector<Probe*> ends;
    for (Probe& probe : source.probes) {
        if (probe.role == Probe::Role::end)
            ends.push_back(&probe);
        else if (probe.role == Probe::Role::start || probe.role == Probe::Role::count)
            starts.push_back(&probe);
    }
    for (size_t index = 0; index < std::max(starts.size(), ends.size()); ++index)
        pairs_.push_back({starts[std::min(index, starts.size() - 1)],
                          ends.empty() ? nullptr : ends[std::min(index, ends.size() - 1)],
                          index < starts.size(), index < ends.size()});
}

const std::vector<Field>& Binder::arguments_of(const Event& event) const {
    const auto [known, is_new] = arguments_.try_emplace(event.name);
    if (is_new)
        known->second = catalog_.find_arguments(event);
    return known->second;
}

bool Binder::means_end(std::string_view name) const {
    return is_one_of(std::string(name), source_.at_end);
}

bool Binder::has_one_task() const {
    return std::all_of(source_.probes.begin(), source_.probes.end(), [](const Probe& probe) {
        return matches_its_task(probe) || !probe.block.empty();
    });
}

std::optional<Operand> Binder::find_other(const Probe& probe, std::string_view name) const {
    for (const Operand& defined : probe.defined)
        if (defined.field.name == name)
            return defined;
    if (const Field* func = probe.event.field("func");
        name == "event" && func != nullptr && func->storage == Field::Storage::function)
        return field_operand(*func);
    if (name == "event") {
        Operand which = constant_operand(&probe - source_.probes.data());
        which.field.name = name;
        which.field.display = Field::Display::symbols;
        for (const Probe& each : source_.probes)
            which.field.symbols.push_back({which.field.symbols.size(), each.event.name});
        return which;
    }
    if (const auto task =
            name == "curtask" ? catalog_.find_type("struct task_struct") : std::nullopt) {
        Operand pointer = with_c_type(task_operand(Operand::Origin::task), pointer_to(*task));
        pointer.of_current = true;
        return pointer;
    }
    // Loading the kernel's types takes a while, and most words that come here are no names at all.
    if (name != Scanner(name).identifier() || name == "latency" || error_named(name))
        return std::nullopt;
    for (const Field& argument : arguments_of(probe.event))
        if (argument.name == name)
            return field_operand(argument);
    return std::nullopt;
}

std::optional<Operand> Binder::find_at(const Pair& pair, bool at_end, std::string_view name,
                                       Use use) const {
    const Probe* probe = at_end ? pair.end : pair.start;
    auto operand = probe != nullptr ? find_name(probe->event, name, use, probe->about.has_value())
                                    : std::nullopt;
    // A name that one end has as a field is not the other's argument.
    const Probe* other = at_end ? pair.start : pair.end;
    if (!operand && probe != nullptr && (other == nullptr || !find_name(other->event, name, use)))
        operand = find_other(*probe, name);
    if (!operand || (!at_end && means_end(name)))
        return std::nullopt;
    if (source_.task_is_noted && use == Use::filter && names_task(*operand))
        reject(fmt::format("a filter of {} cannot test its task", request_.source),
               "use --comm, --pid or --cgroup");
    read_at(*operand, at_end);
    if (name == request_.value && request_.unit != Unit::none)
        operand->field.unit = request_.unit;
    return operand;
}

std::optional<Operand> Binder::find_for_end(const Pair& pair, std::string_view name,
                                            Use use) const {
    if (auto own = find_at(pair, true, name, use))
        return own;
    const auto pointer = find_at(pair, false, name, use);
    if (!pointer || !pointer->field.c_type)
        return std::nullopt;
    Operand carried = cast_to(*pointer, pointer->field.c_type());
    carried.at_end = true;
    return carried;
}

Vocabulary Binder::vocabulary(const Pair& pair, Use use, bool for_end) const {
    const auto find = [this, &pair, use, for_end](std::string_view name) -> std::optional<Operand> {
        auto operand = find_at(pair, for_end, name, use);
        // By the end of a syscall, the kernel has paged in the memory that an argument points to.
        if (operand && operand->field.points_to_user && operand->field.c_type &&
            pair.start->event.is_syscall() && !pair.start->event.is_tracepoint && !request_.pending)
            return find_at(pair, true, name, use).value_or(*operand);
        if (operand || pair.end == nullptr)
            return operand;
        if (!for_end && (operand = find_at(pair, true, name, use)))
            return operand;
        if (name.starts_with("start."))
            return find_at(pair, false, name.substr(name.find('.') + 1), use);
        if (name.starts_with("end."))
            return find_for_end(pair, name.substr(name.find('.') + 1), use);
        return name == "latency" ? std::optional(duration_operand()) : std::nullopt;
    };
    return {.find = find,
            .reject_name = [this, &pair, use, for_end](
                               std::string_view name) { reject_name(pair, name, use, for_end); },
            .type = [this](const std::string& name) { return catalog_.find_type(name); },
            .numbers = {.is_on_disk =
                            [this, &pair](const Operand& device, const std::string& name) {
                                return is_on_disk((device.at_end ? pair.end : pair.start)->event,
                                                  device, name, catalog_);
                            },
                        .user = user_number},
            .keeps_addresses = use == Use::value};
}

void Binder::reject_name(const Pair& pair, std::string_view name, Use use, bool for_end) const {
    std::vector<std::string> known;
    for (const Probe* probe : {for_end ? nullptr : pair.start, pair.end})
        for (const std::string& one :
             probe != nullptr ? operand_names(probe->event, use) : std::vector<std::string>{})
            if (std::find(known.begin(), known.end(), one) == known.end())
                known.push_back(one);
    if (!source_.noted_as.empty() && name == source_.noted_as)
        reject(fmt::format("{} is known only as a key", name),
               fmt::format("use it by itself, as in: --by {0},{0}.pid", name));
    for (const Probe* probe : {pair.start, pair.end})
        for (const Operand& defined : probe != nullptr ? probe->defined : std::vector<Operand>{})
            known.push_back(defined.field.name);
    for (const Field& argument : arguments_of(pair.start->event))
        if (std::find(known.begin(), known.end(), argument.name) == known.end())
            known.push_back(argument.name);
    const std::string listing = known.empty() ? "it has none" : "it has " + join(known, ", ");
    Suggestion remedy = suggest(name, known, "");
    remedy.assign(remedy.empty() ? listing : fmt::format("{} ({})", remedy.c_str(), listing));
    reject(fmt::format("{} has no field \"{}\"{}",
                       pair.end == nullptr ? pair.start->event.name : request_.source, name,
                       for_end ? " at its end" : ""),
           remedy);
}

CType Binder::record_at(const std::string& text) const {
    return parse_record(text, vocabulary(pairs_.front(), Use::key));
}

void Binder::bind_value(Plan& plan) {
    const std::string& text = request_.value;
    for (Pair& pair : pairs_) {
        Operand value = request_.durations ? duration_operand()
                        : text.empty()     ? constant_operand(0)
                                           : parse_operand(text, vocabulary(pair, Use::value));
        if (value.field.kind == Field::Kind::text)
            reject(
                fmt::format("{} is a string, and VALUE is an integer", text),
                fmt::format("count by it: khist {} 10", as_typed({request_.source, "--by", text})));
        if (value.field.kind == Field::Kind::array)
            reject(fmt::format("{} is an array, and VALUE is an integer", text),
                   fmt::format("name an element, such as {}[0]", text));
        if (!request_.durations && value.field.unit == Unit::bytes && request_.unit == Unit::none)
            plan.subject.unit = Unit::bytes;
        plan.is_signed = plan.is_signed || value.type.is_signed;
        if (pair.end == nullptr)
            pair.start->value = std::move(value);
        else if (value = carry_to_end(std::move(value), pair.carried); pair.sets_end)
            pair.end->value = std::move(value);
    }
}

void Binder::bind_filters(Pair& pair) {
    const Condition filter = parse_filter(request_.filter, vocabulary(pair, Use::filter));
    pair.start->filter = terms_of(filter, [](EndsRead read) { return !read.end; });
    if (pair.end == nullptr)
        return;
    const Condition late =
        all_of({terms_of(filter, [](EndsRead read) { return read.end; }),
                parse_filter(request_.end_filter, vocabulary(pair, Use::filter, true))});
    Condition of_pair = carry_to_end(
        terms_of(late, [](EndsRead read) { return read.start && !read.duration; }), pair.carried);
    Condition of_duration =
        carry_to_end(terms_of(late, [](EndsRead read) { return read.duration; }), pair.carried);
    if (!source_.note_applies.empty() &&
        std::any_of(source_.probes.begin(), source_.probes.end(), is_used_note)) {
        pair.end->note_condition = pair.carried.size();
        pair.carried.push_back(
            {.condition = parse_filter(source_.note_applies, vocabulary(pair, Use::filter))});
    }
    if (!pair.sets_end && pair.carried.size() != pairs_.front().carried.size())
        reject(fmt::format("the starts of {} differ in the types of their fields", request_.source),
               "compare fields of the start and of the end in separate terms, joined by &&");
    if (pair.sets_start)
        pair.start->carried = pair.carried;
    if (!pair.sets_end)
        return;
    pair.end->filter = terms_of(late, [](EndsRead read) { return !read.start && !read.duration; });
    pair.end->pair_filter = std::move(of_pair);
    pair.end->duration_filter = std::move(of_duration);
}

void Binder::bind_filters() {
    for (Pair& pair : pairs_)
        bind_filters(pair);
    // With one event for both ends, the filters say which is which. The rest are neither.
    if (source_.is_one_event)
        for (Probe& probe : source_.probes)
            probe.gate = all_of({probe.gate, std::exchange(probe.filter, {})});
}

void Binder::bind_scope() {
    const Scope& scope = request_.scope;
    const Condition start_cpus = means_end("cpu") ? Condition{} : cpu_scope(scope);
    const bool one_task = has_one_task();
    if (source_.task_is_noted && request_.pending && scope.by_task())
        reject(fmt::format("the task of {} is known only at its end, and --pending is about what "
                           "has not ended",
                           request_.source),
               "choose by address or port, as in -f 'sport == 443'");
    for (Probe& probe : source_.probes) {
        if (probe.role == Probe::Role::end) {
            probe.scope = one_task ? task_scope(scope, probe) : Condition{};
            probe.needs_note = source_.task_is_noted && scope.by_task();
            if (means_end("cpu"))
                probe.filter = all_of({cpu_scope(scope), probe.filter});
        } else if (probe.role == Probe::Role::note) {
            probe.scope = task_scope(scope, probe);
            probe.end_sees_scope = true;
        } else if (source_.task_is_noted) {
            probe.scope = probe.role == Probe::Role::start ? start_cpus : Condition{};
        } else if (probe.role != Probe::Role::cancel && probe.block.empty()) {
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
    std::vector<KeyPart> task_keys = plan.parts();
    std::erase_if(task_keys, [](const KeyPart& part) { return !names_task(part.operand); });
    const bool needs_task = !task_keys.empty() || plan.scope.by_task();
    for (Probe& probe : source_.probes) {
        if (probe.role != Probe::Role::own || !needs_task)
            continue;
        probe.keys = task_keys;
        std::erase_if(probe.keys, [](const KeyPart& part) { return part.operand.at_end; });
        for (const Pair& pair : pairs_)
            pair.start->has_owner = true;
    }
    std::erase_if(source_.probes, [&](const Probe& probe) {
        if (probe.role == Probe::Role::note)
            return !is_used_note(probe) && !(source_.task_is_noted && needs_task);
        return probe.role == Probe::Role::own && !needs_task;
    });
}

} // namespace khist
