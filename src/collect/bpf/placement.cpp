#include "collect/bpf/placement.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "collect/bpf/architecture.hpp"
#include "collect/bpf/raw_table.hpp"
#include "collect/bpf/user_sites.hpp"
#include "event/syscalls.hpp"
#include "event/tracefs.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

using Placements = std::vector<Placement>;

/// A program for each function on the fentry hook, and otherwise one for all. `functions` has the
/// kernel's function for each of the event's sites.
Placements place_on_functions(const Event& event, Hook hook, std::vector<Site> functions,
                              RunningKernel& kernel) {
    if (hook == Hook::kprobe_multi && event.is_exit() && kernel.has_few_returns())
        hook = Hook::kprobe;
    Target target{.hook = hook, .name = event.name, .is_return = event.is_exit()};
    if (hook != Hook::fentry) {
        target.sites = std::move(functions);
        return {{target, event.sites}};
    }
    Placements placements;
    for (size_t index = 0; index < functions.size(); ++index) {
        target.name = functions[index].name;
        const auto id = kernel.types().function(target.name);
        if (!id)
            fail("the kernel's type information lacks " + target.name);
        target.id = *id;
        placements.push_back(
            {target, {event.sites.at(index)}, kernel.types().prototype(*id).parameters});
    }
    return placements;
}

Placements place_on_syscall_functions(const Probe& probe, Hook hook, RunningKernel& kernel) {
    const Event& event = probe.event;
    std::vector<Site> functions = event.sites;
    for (Site& site : functions)
        site.name = std::string(architecture.syscall_prefix) + kernel_name_of_syscall(site.name);
    Placements placements = place_on_functions(event, hook, std::move(functions), kernel);
    // A call that seccomp denies has an exit, but no entry, and never reaches its function.
    const bool counts_exits =
        event.is_exit() && (event.is_tracepoint || probe.role == Probe::Role::count);
    if (const auto gate = counts_exits ? find_seccomp_gate(kernel) : std::nullopt) {
        if (std::any_of(event.sites.begin(), event.sites.end(),
                        [](const Site& site) { return !site.has_number; }))
            fail("khist does not know this syscall's number");
        Placement denials = place_on_functions(event, hook, {{gate->function}}, kernel).front();
        denials.sites = event.sites;
        denials.is_at_seccomp = true;
        placements.push_back(std::move(denials));
    }
    return placements;
}

Placements place_on_syscall_tracepoints(const Event& event, Hook hook, RunningKernel& kernel) {
    const std::string end = event.is_exit() ? "sys_exit" : "sys_enter";
    if (hook != Hook::classic || shares_tracepoint(event)) {
        Placement shared = place_on_tracepoint("raw_syscalls:" + end,
                                               hook == Hook::raw ? hook : Hook::classic, kernel);
        shared.target.hook =
            hook == Hook::raw || event.sites.empty() ? shared.target.hook : Hook::raw_syscalls;
        shared.sites = event.sites;
        return {shared};
    }
    Placements placements;
    for (const Site& site : event.sites) {
        placements.push_back(place_on_tracepoint(
            fmt::format("syscalls:{}_{}", end, kernel_name_of_syscall(site.name)), hook, kernel));
        placements.back().sites = {site};
    }
    return placements;
}

Placements place_on_iterator(const Event& event, RunningKernel& kernel) {
    Placement stand_in = place_on_tracepoint(event.name, Hook::raw, kernel);
    Placement iterator = stand_in;
    iterator.target.hook = Hook::iterator;
    iterator.target.sites = {{iterator_of_tracepoint(event.name.substr(event.name.find(':') + 1))}};
    stand_in.stands_in = true;
    return {iterator, stand_in};
}

/// The places of a USDT probe share a program if the arguments that it reads lie alike in them.
Placements place_in_file(const Plan& plan, const Probe& probe, Hook hook) {
    const Event& event = probe.event;
    const Scope& scope = plan.scope;
    const Target target{.hook = hook,
                        .name = event.name,
                        .is_return = event.is_exit(),
                        .file = event.file,
                        .pid = scope.pids.size() == 1 && scope.tids.empty() && !scope.children
                                   ? static_cast<int>(scope.pids[0])
                                   : -1};
    std::vector<size_t> used;
    probe.reads([&](const Operand& operand) {
        if (hook == Hook::usdt && operand.field.storage == Field::Storage::argument)
            used.push_back(operand.field.offset);
        return false;
    });
    Placements placements;
    for (const Site& site : cheapest_sites(plan, probe)) {
        const auto alike =
            std::find_if(placements.begin(), placements.end(), [&](const Placement& other) {
                return other.sites.front().has_go_arguments == site.has_go_arguments &&
                       other.sites.front().reenters == site.reenters &&
                       std::all_of(used.begin(), used.end(), [&](size_t number) {
                           return other.sites.front().arguments.at(number) ==
                                  site.arguments.at(number);
                       });
            });
        Placement& placement =
            alike != placements.end() ? *alike : placements.emplace_back(Placement{target});
        placement.sites.push_back(site);
        placement.target.sites.push_back(site);
    }
    // A call that an exception ends has no result.
    if (event.landing && probe.role == Probe::Role::end && probe.frame &&
        !probe.reads([](const Operand& operand) {
            return operand.origin == Operand::Origin::field &&
                   operand.field.storage == Field::Storage::result;
        })) {
        Placement& landing = placements.emplace_back(Placement{target, event.sites});
        landing.is_landing = true;
        landing.target.file = event.landing->file;
        landing.target.sites = {{event.name, event.landing->offset, 0, false}};
    }
    return placements;
}

} // namespace

bool reads_arguments(const Probe& probe) {
    return probe.event.kind == Event::Kind::tracepoint && probe.reads([](const Operand& operand) {
        return operand.origin == Operand::Origin::field &&
               operand.field.storage == Field::Storage::argument;
    });
}

std::optional<SeccompGate> find_seccomp_gate(RunningKernel& kernel) {
    for (const SeccompGate& gate :
         {SeccompGate{"__seccomp_permit_syscall", 1}, SeccompGate{"__secure_computing", 0}})
        if (kernel.types().function(gate.function))
            return gate;
    if (kernel.types().find("struct seccomp_filter"))
        fail("khist cannot see which calls seccomp denies in this kernel");
    return std::nullopt;
}

Placement place_on_tracepoint(const std::string& name, Hook hook, RunningKernel& kernel) {
    Placement placement{{.hook = hook, .name = name}};
    const std::string own_name = name.substr(name.find(':') + 1);
    const auto id = hook == Hook::raw ? std::optional<uint64_t>(kernel.types().tracepoint(own_name))
                                      : tracepoint_id(name);
    if (!id)
        fail(hook == Hook::raw ? "the kernel's type information lacks " + own_name
                               : "this kernel has no tracepoint " + name);
    placement.target.id = *id;
    if (hook == Hook::raw)
        placement.parameters =
            kernel.types().tracepoint_parameters(own_name).value_or(std::vector<Parameter>{});
    return placement;
}

std::vector<Placement> place_probe(const Plan& plan, const Probe& probe, Hook hook,
                                   RunningKernel& kernel) {
    const Event& event = probe.event;
    if (event.is_syscall())
        return is_on_function(hook) ? place_on_syscall_functions(probe, hook, kernel)
                                    : place_on_syscall_tracepoints(event, hook, kernel);
    if (event.is_kernel_function())
        return place_on_functions(event, hook, event.sites, kernel);
    if (hook == Hook::timer)
        return {{{.hook = hook, .name = event.name, .sampling = event.sampling}}};
    if (hook == Hook::uprobe || hook == Hook::usdt)
        return place_in_file(plan, probe, hook);
    // The classic hook is slow to remove, which adds up in a list.
    const bool needs_no_record =
        reads_arguments(probe) || (!plan.pairs() && plan.probes.size() > 1);
    if (hook != Hook::classic && find_raw_event(event.name) == nullptr && !needs_no_record)
        fail(fmt::format("only the record has the fields of {}", event.name));
    return hook == Hook::iterator ? place_on_iterator(event, kernel)
                                  : Placements{place_on_tracepoint(event.name, hook, kernel)};
}

} // namespace khist
