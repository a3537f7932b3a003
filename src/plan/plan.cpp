#include "plan/plan.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "plan/binder.hpp"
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
    add("keep", request.keep == Keep::last ? "last" : "");
    add("command", request.scope.command ? join(request.command, " ") : "");
    return subject;
}

Plan bind(const Request& request, Source source, Catalog& catalog) {
    Plan plan{.subject = describe(request),
              .scope = request.scope,
              .max_keys = request.max_keys,
              .backend = request.backend,
              .attach = request.attach};
    Binder binder(source, catalog, request.source);
    if (!request.value.empty())
        binder.bind_value(request.value, plan);
    binder.bind_keys(request.by, plan);
    binder.bind_filters(request.filter, request.end_filter);
    binder.bind_scope(request.scope);
    plan.probes = std::move(source.probes);
    return plan;
}

/// The probes of one role, made to count by themselves.
Source one_end(Source source, Probe::Role role) {
    std::erase_if(source.probes, [&](const Probe& probe) { return probe.role != role; });
    for (Probe& probe : source.probes)
        probe = {.event = probe.event, .gate = probe.gate, .may_interrupt = probe.may_interrupt};
    return source;
}

bool uses(const Plan& plan, Probe::Role role) {
    return std::any_of(plan.probes.begin(), plan.probes.end(), [&](const Probe& probe) {
        return probe.role == role && (probe.value || !probe.keys.empty() || !probe.filter.always());
    });
}

/// A value of a call needs no pairing where one end of the call has all that the request names.
Plan plan_call_values(const Request& request, const Source& source, Catalog& catalog) {
    Plan paired = bind(request, source, catalog);
    const bool finished_calls = request.source.starts_with("syscall:");
    if (!finished_calls && !uses(paired, Probe::Role::end))
        return bind(request, one_end(source, Probe::Role::start), catalog);
    // A stack at the return is not the stack of the call.
    const bool stacks =
        std::any_of(paired.subject.keys.begin(), paired.subject.keys.end(),
                    [](const KeyColumn& key) { return key.kind == KeyColumn::Kind::stack; });
    if (stacks && !finished_calls)
        return paired;
    try {
        return bind(request, one_end(source, Probe::Role::end), catalog);
    } catch (const Error&) {
        return paired;
    }
}

void set_break(const std::string& text, Plan& plan) {
    const IntType type{8, plan.is_signed};
    const Value value = parse_number("--break-at", text, plan.subject.unit, plan.subject.durations);
    if (value > type.max())
        reject(fmt::format("no value can reach --break-at {}", text), "give a lower one");
    plan.break_at = std::max(value, type.min());
}

} // namespace

Plan make_plan(const Request& request, Catalog& catalog) {
    const Source source = find_source(request, catalog);
    const Event& first = source.probes.front().event;
    const bool profile = !request.durations && first.kind == Event::Kind::profile;
    if (profile && !request.value.empty())
        reject(fmt::format("{} counts samples, and takes no VALUE", request.source),
               "say what to count them by, as in --by comm");
    if (!profile && !request.durations && request.value.empty()) {
        auto names = operand_names(first, Use::value);
        if (source.probes.size() > 1)
            names.emplace_back("ret");
        reject(fmt::format("{} needs a VALUE to count", request.source),
               "name one of " + join(names, ", "));
    }
    Plan plan = !request.durations && source.probes.size() > 1
                    ? plan_call_values(request, source, catalog)
                    : bind(request, source, catalog);
    if (request.break_at)
        set_break(*request.break_at, plan);
    return plan;
}

} // namespace khist
