#include "collect/choose/live.hpp"

#include <csignal>

#include <fmt/format.h>

#include "collect/bpf/collector.hpp"
#include "collect/perf/collector.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"

namespace khist {
namespace {

/// A scope that nothing can ever be in would give an empty report that looks like an idle system.
void check_scope(const Scope& scope) {
    for (const uint32_t tid : scope.tids)
        if (kill(static_cast<pid_t>(tid), 0) != 0 && errno == ESRCH)
            reject(fmt::format("there is no thread {}", tid), "ps -eL lists them");
    for (const uint32_t number : scope.pids) {
        const auto pid = static_cast<pid_t>(number);
        if (kill(pid, 0) != 0 && errno == ESRCH)
            reject(fmt::format("there is no process {}", pid), "ps -e lists them");
        if (tgkill(pid, pid, 0) != 0 && errno == ESRCH)
            reject(fmt::format("{} is a thread, not a process", pid),
                   "use --tid, or give its process's pid");
    }
    for (const CpuRange& range : scope.cpus)
        if (const uint32_t last = cpu_numbers("possible").back(); range.last > last)
            reject(fmt::format("there is no CPU {}", range.last),
                   fmt::format("this machine's are 0 to {}", last));
}

} // namespace

void check_backend(const Plan& plan) {
    if (plan.backend != Backend::perf)
        return;
    if (plan.attach != Attach::automatic)
        reject("--attach names a BPF hook, and the perf backend has none", "drop one of the two");
    check_perf_plan(plan);
}

LiveChoice choose_live_collector(const Plan& plan, pid_t command) {
    check_scope(plan.scope);
    check_backend(plan);
    if (plan.backend == Backend::perf)
        return {.collector = open_perf_collector(plan, command)};
    try {
        return {.collector = open_bpf_collector(plan, command)};
    } catch (const Error& without_bpf) {
        if (without_bpf.status() != Status::failed || plan.backend == Backend::bpf ||
            plan.attach != Attach::automatic)
            throw;
        try {
            check_perf_plan(plan);
            return {open_perf_collector(plan, command), without_bpf.what()};
        } catch (const Error&) {
            throw without_bpf; // Its remedy is the one that makes everything work.
        }
    }
}

std::unique_ptr<Collector> open_live_collector(const Plan& plan, pid_t command) {
    LiveChoice choice = choose_live_collector(plan, command);
    if (!choice.why_not_bpf.empty())
        note(fmt::format("counting with perf counters, so sum, mean, min, max and percentiles are "
                         "unknown ({})",
                         choice.why_not_bpf));
    return std::move(choice.collector);
}

} // namespace khist
