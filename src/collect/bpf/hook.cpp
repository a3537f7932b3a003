#include "collect/bpf/hook.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "sys/error.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

using Kind = Event::Kind;

/// Each function needs a program of its own.
constexpr size_t most_fentry_functions = 16;

/// Why fentry cannot give what the classic hook gives, whatever the kernel does.
std::string fentry_objection(const Probe& probe) {
    const Event& event = probe.event;
    if (event.is_kernel_function())
        return event.sites.size() > most_fentry_functions
                   ? fmt::format("it takes at most {} functions", most_fentry_functions)
                   : "";
    if (!event.is_syscall() || event.sites.size() != 1)
        return "it serves single syscalls and kernel functions";
    if (event.name.starts_with("syscalls:sys_exit_"))
        return "a syscall's function does not see every exit that the tracepoint sees";
    if (is_one_of(event.sites[0].name, "rt_sigreturn time gettimeofday getcpu"))
        return "this syscall's function is not called exactly when its tracepoint fires";
    return {};
}

/// Why fentry might count less than another hook here.
std::string fentry_doubt(const Probe& probe) {
    if (probe.event.kind == Kind::syscall_exit && probe.role == Probe::Role::count)
        return "it does not see calls that were under way, or that seccomp denied";
    const auto preempts = kernel_preempts();
    if (preempts.value_or(true))
        return fmt::format("it skips events under kernel preemption, which {}",
                           preempts ? "is on" : "may be on");
    return {};
}

/// The raw hook runs for every syscall, so it pays only for those that can be a large share of all.
std::string raw_doubt(const Probe& probe) {
    const Event& event = probe.event;
    // On older kernels, a syscall's classic hook has no registers to begin a stack from.
    if (!event.is_syscall() || event.sites.size() != 1 || has_stack(probe.keys) ||
        is_one_of(event.sites[0].name, "read write pread64 pwrite64 readv writev sendto recvfrom "
                                       "sendmsg recvmsg sendmmsg recvmmsg"))
        return {};
    return "it would add to the cost of every other syscall";
}

/// A preset may need the kernel's own objects, and only the raw hook gets those.
std::string classic_objection(const Probe& probe) {
    const auto& fields = probe.event.fields;
    const bool supplied = std::any_of(fields.begin(), fields.end(), [](const Field& field) {
        return field.storage == Field::Storage::supplied;
    });
    if (probe.event.kind == Kind::tracepoint && (supplied || probe.about))
        return fmt::format("the record of {} lacks what this duration needs", probe.event.name);
    return {};
}

std::string first_objection(const Plan& plan, std::string (*object)(const Probe&)) {
    for (const Probe& probe : plan.probes)
        if (std::string objection = object(probe); !objection.empty())
            return objection;
    return {};
}

} // namespace

std::string hook_name(Hook hook) {
    constexpr std::array names{"fentry", "raw", "classic", "kprobe", "uprobe", "usdt", "timer"};
    return names.at(static_cast<size_t>(hook));
}

bool has_kprobes() {
    return access("/sys/bus/event_source/devices/kprobe", F_OK) == 0;
}

bool counts_misses(Hook hook) {
    if (hook == Hook::classic)
        return kernel_is_at_least(6, 7);
    if (hook == Hook::raw)
        return kernel_is_at_least(6, 1);
    return hook != Hook::kprobe && hook != Hook::timer;
}

Hook hook_for(const Event& event, Hook chosen) {
    switch (event.kind) {
    case Kind::uprobe_entry:
    case Kind::uprobe_exit:
        return Hook::uprobe;
    case Kind::usdt:
        return Hook::usdt;
    case Kind::profile:
        return Hook::timer;
    default:
        return event.is_kernel_function() && chosen == Hook::classic ? Hook::kprobe : chosen;
    }
}

std::vector<HookChoice> hook_choices(const Plan& plan) {
    const bool has_choice =
        std::any_of(plan.probes.begin(), plan.probes.end(), [](const Probe& probe) {
            return hook_for(probe.event, Hook::raw) == Hook::raw;
        });
    if (!has_choice && plan.attach != Attach::automatic)
        reject(fmt::format("{} has only one hook", plan.subject.source), "drop --attach");
    const HookChoice classic{Hook::classic, first_objection(plan, classic_objection)};
    if (!has_choice || plan.attach == Attach::classic)
        return {classic};
    const bool functions = plan.probes.front().event.is_kernel_function();
    HookChoice fentry{Hook::fentry, first_objection(plan, fentry_objection)};
    if (plan.probes.size() == 2 && plan.probes[0].event.name == plan.probes[1].event.name &&
        plan.probes[0].event.kind == plan.probes[1].event.kind)
        fentry.objection = "it runs the programs on one function in no set order";
    if (plan.attach == Attach::fentry)
        return {fentry};
    if (plan.attach == Attach::raw)
        return {{Hook::raw, functions ? "it serves tracepoints" : ""}};
    // Without kprobes, counts that say what they missed are better than none.
    if (fentry.objection.empty() && (!functions || has_kprobes()))
        fentry.objection = first_objection(plan, fentry_doubt);
    if (functions)
        return {fentry, classic};
    // One probe that is better off on the raw hook takes the others there too.
    const bool wants_raw = std::any_of(plan.probes.begin(), plan.probes.end(),
                                       [](const Probe& probe) { return raw_doubt(probe).empty(); });
    return {fentry, {Hook::raw, wants_raw ? "" : raw_doubt(plan.probes.front())}, classic};
}

} // namespace khist
