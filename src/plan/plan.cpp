#include "plan/plan.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "plan/binder.hpp"
#include "plan/leaks.hpp"
#include "plan/scope.hpp"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

Subject describe(const Request& request) {
    Subject subject{.source = request.source,
                    .value = request.durations ? "latency" : request.value,
                    .durations = request.durations,
                    .unit = request.durations ? Unit::ns : request.unit,
                    .filter = request.filter,
                    .details = describe_scope(request.scope)};
    subject.scale = make_scale(request.scale, subject.unit, request.durations);
    const auto add = [&](const char* name, const std::string& text) {
        if (!text.empty())
            subject.details[name] = text;
    };
    add("end", request.end);
    add("end-filter", request.end_filter);
    add("match", join(request.match, ","));
    add("keep", request.keep ? split(keep_names, " ").at(static_cast<size_t>(*request.keep)) : "");
    add("command", request.scope.command ? as_typed(request.command) : "");
    add("pending", request.pending ? "yes" : "");
    subject.has_worst = request.worst != 0;
    return subject;
}

/// Moves the early and the late parts to their places behind the key and the carried words.
void place_regions(Plan& plan) {
    const uint32_t early = plan.key_words() + plan.carried_words();
    const uint32_t late = early + plan.words_in(KeyPart::Region::early);
    if (late > KHIST_MAX_KEY_WORDS)
        reject(fmt::format("the keys, and what the end needs of the start, take more than {} bytes",
                           KHIST_MAX_KEY_WORDS * 8),
               "use fewer of them");
    const auto place = [&](std::vector<KeyPart>& parts) {
        for (KeyPart& part : parts)
            if (part.region != KeyPart::Region::key)
                part.first_word += part.region == KeyPart::Region::early ? early : late;
    };
    place(plan.shown);
    for (Probe& probe : plan.probes)
        place(probe.keys);
}

Plan bind_request(const Request& request, Source source, Catalog& catalog) {
    Plan plan{.subject = describe(request),
              .worst = request.worst,
              .held = !request.allocators.empty() ? Plan::Held::blocks
                      : request.pending           ? Plan::Held::starts
                                                  : Plan::Held::nothing,
              .is_compact = request.is_compact,
              .scope = request.scope,
              .max_keys = request.max_keys,
              .keeps_keys = request.keeps_keys,
              .hides_addresses = request.hides_addresses,
              .backend = request.backend,
              .attach = request.attach};
    Binder binder(source, catalog, request);
    binder.bind_value(plan);
    binder.bind_keys(plan);
    binder.bind_shown(plan);
    binder.bind_blocks();
    binder.bind_filters();
    binder.bind_scope();
    binder.bind_owners(plan);
    plan.probes = std::move(source.probes);
    for (Probe& probe : plan.probes) { // The types have done their work, and hold on to megabytes.
        probe.defined.clear();
        for (Field& field : probe.event.fields)
            field.c_type = nullptr;
    }
    place_regions(plan);
    return plan;
}

/// A plan that counts at one end of the calls, if that end has all that the request names.
std::optional<Plan> bind_one_end(const Request& request, Source source, Probe::Role role,
                                 Catalog& catalog) {
    std::erase_if(source.probes, [&](const Probe& probe) { return probe.role != role; });
    if (source.probes.front().event.shares_sites)
        return std::nullopt;
    for (Probe& probe : source.probes)
        probe = {.event = probe.event, .gate = probe.gate, .may_interrupt = probe.may_interrupt};
    try {
        return bind_request(request, std::move(source), catalog);
    } catch (const Error&) {
        return std::nullopt; // If the request is wrong, binding the pair will say how.
    }
}

/// Pairing costs twice as much as counting at one end, so it comes last.
Plan plan_call_values(const Request& request, const SourceName& name, Catalog& catalog) {
    const bool finished_calls = name.kind == SourceName::Kind::syscall || name.at_exit;
    if (!finished_calls)
        if (auto plan = bind_one_end(request, call_source(catalog.find_entries(name)),
                                     Probe::Role::start, catalog))
            return std::move(*plan);
    const Source source = find_source(request, name, catalog);
    auto plan = bind_one_end(request, source, Probe::Role::end, catalog);
    // The stack at a function's return is not that of its call.
    if (plan && (finished_calls || !has_stack(plan->parts())))
        return std::move(*plan);
    return bind_request(request, source, catalog);
}

Plan plan_request(const Request& request, Catalog& catalog) {
    if (!request.allocators.empty())
        return bind_request(request, leak_source(request.allocators, catalog), catalog);
    const SourceName name = parse_source(request.source);
    return !request.durations && name.names_calls()
               ? plan_call_values(request, name, catalog)
               : bind_request(request, find_source(request, name, catalog), catalog);
}

void set_break(const std::string& text, Plan& plan) {
    if (!plan.subject.has_values())
        reject("--break-at needs a VALUE to watch", "name one after " + plan.subject.source);
    const IntType type{8, plan.is_signed};
    const Value value = parse_number("--break-at", text, plan.subject.unit, plan.subject.durations);
    if (value > type.max())
        reject(fmt::format("no value can reach --break-at {}", text), "give a lower one");
    plan.break_at = std::max(value, type.min());
}

} // namespace

bool Probe::reads(const std::function<bool(const Operand&)>& test) const {
    const auto has = [&](const std::optional<Operand>& operand) {
        return operand && operand->has(test);
    };
    const auto carries = [&](const Carried& one) {
        return has(one.operand) || one.condition.has(test);
    };
    return gate.has(test) || scope.has(test) || filter.has(test) || pair_filter.has(test) ||
           duration_filter.has(test) || std::any_of(carried.begin(), carried.end(), carries) ||
           has(value) || has(frame) || has(func) || std::any_of(match.begin(), match.end(), has) ||
           std::any_of(keys.begin(), keys.end(),
                       [&](const KeyPart& part) { return has(part.operand); });
}

bool Plan::is_timed() const {
    return std::any_of(probes.begin(), probes.end(), [](const Probe& probe) {
        return probe.reads(
            [](const Operand& operand) { return operand.origin == Operand::Origin::duration; });
    });
}

uint32_t Plan::carried_words() const {
    size_t most = 0;
    for (const Probe& probe : probes)
        most = std::max(most, probe.carried.size());
    return static_cast<uint32_t>(most) + (is_timed() ? 1 : 0);
}

std::vector<KeyPart> Plan::parts() const {
    std::vector<KeyPart> all = keys;
    all.insert(all.end(), shown.begin(), shown.end());
    return all;
}

uint32_t Plan::words_in(KeyPart::Region region) const {
    uint32_t first = UINT32_MAX;
    uint32_t end = 0;
    for (const Probe& probe : probes) {
        for (const KeyPart& part : probe.keys) {
            first = std::min(first, part.region == region ? part.first_word : first);
            end = std::max(end, part.region == region ? part.end() : end);
        }
    }
    return end - std::min(first, end);
}

bool Plan::shows_secrets() const {
    const std::vector<KeyPart> all = parts();
    const bool of_kernel =
        probes.front().event.is_in_kernel() && !probes.front().event.is_syscall();
    const auto is_secret = [&](const Operand& operand) {
        const Field& field = operand.field;
        const bool is_address =
            field.display == Field::Display::hex || field.display == Field::Display::kernel_symbol;
        if (!operand.is_integer())
            return operand.memory.is_string || operand.memory.is_user || field.may_fail;
        return operand.origin == Operand::Origin::file ||
               (of_kernel && is_address && operand.type.bytes == 8);
    };
    return std::any_of(all.begin(), all.end(),
                       [&](const KeyPart& part) { return is_secret(part.operand); }) ||
           std::any_of(probes.begin(), probes.end(),
                       [&](const Probe& probe) { return probe.value && is_secret(*probe.value); });
}

bool Plan::nests() const {
    return subject.durations && std::any_of(probes.begin(), probes.end(), [](const Probe& probe) {
               return probe.repeat == Probe::Repeat::nest;
           });
}

Plan make_plan(const Request& request, Catalog& catalog) {
    if (const Scope& scope = request.scope;
        scope.children && (scope.pids.empty() || !scope.tids.empty()))
        reject("--children goes with --pid alone", "give -p PID, and no --tid");
    if (!request.show.empty() && request.worst == 0)
        reject("--show adds to the events that --worst lists", "add --worst 10");
    if (request.worst != 0 && !request.durations && request.value.empty())
        reject(fmt::format("--worst needs a VALUE to rank the events of {} by", request.source),
               fmt::format("khist list {} shows its fields", request.source));
    Plan plan = plan_request(request, catalog);
    if (request.break_at)
        set_break(*request.break_at, plan);
    return plan;
}

} // namespace khist
