#include <algorithm>

#include <fmt/format.h>

#include "collect/perf/counters.hpp"
#include "collect/perf/refusal.hpp"
#include "collect/perf/task_watch.hpp"
#include "collect/perf/threads.hpp"
#include "sys/machine.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

/// A task loses its counters part-way through its exit, and then still frees memory, closes files,
/// sends packets and so on. Only what it does on behalf of its own code is sure to be over by then.
bool can_fire_in_exit(const Event& event) {
    return !event.is_syscall() &&
           !is_one_of(event.name, "exceptions:page_fault_user signal:signal_deliver "
                                  "sched:sched_process_exec");
}

/// During a switch of tasks, the counters of one have stopped and those of the next not started.
bool can_fire_between_tasks(const Event& event) {
    return is_one_of(event.name, "tlb:* x86_fpu:* msr:* xen:* hyperv:* lock:* preemptirq:*");
}

class TaskCounters final : public Counters {
public:
    TaskCounters(const perf_event_attr& what, const Plan& plan, const std::set<uint32_t>& threads,
                 std::span<const RowFilter> rows)
        : starts_at_exec_(what.enable_on_exec != 0),
          exits_matter_(can_fire_in_exit(plan.probes.front().event)),
          misses_new_threads_(!plan.scope.pids.empty() && what.inherit == 0),
          watch_(watch_tasks(what, plan.scope, threads)) {
        for (const uint32_t thread : threads)
            if (auto group = CounterGroup::open(what, {.thread = static_cast<int>(thread)}, rows))
                groups_.push_back(std::move(*group));
        if (groups_.empty())
            fail("none of the tasks to count exists", "check their numbers with ps");
    }

    void start() override {
        if (starts_at_exec_)
            return;
        for (CounterGroup& group : groups_)
            group.enable();
    }

    void stop() override {
        for (CounterGroup& group : groups_)
            group.disable();
    }

    void add_counts(std::span<uint64_t> totals) const override {
        for (const CounterGroup& group : groups_)
            group.add_counts(totals);
    }

    [[nodiscard]] std::vector<int> changes() const override { return watch_.descriptors(); }

    void adapt() override { watch_.update(); }

    bool had_gap() override {
        watch_.update();
        const std::optional<uint32_t> exited = watch_.take_exit();
        if (!watch_.lasting_loss().empty())
            warn_once(said_lasting_loss_, watch_.lasting_loss());
        else if (misses_new_threads_ && watch_.saw_new_thread())
            warn_once(said_lasting_loss_, "before Linux 5.13, perf counters do not pass to the "
                                          "thread that the process started");
        else if (exited && exits_matter_)
            warn_once(
                said_exit_,
                fmt::format("task {} exited, and lost its counters part-way through", *exited));
        else
            return false;
        return true;
    }

private:
    static TaskWatch watch_tasks(const perf_event_attr& what, const Scope& scope,
                                 const std::set<uint32_t>& threads) {
        auto cheaper = TaskWatch::among_all(scope);
        return cheaper ? std::move(*cheaper) : TaskWatch::of_threads(threads, what);
    }

    static void warn_once(bool& said, const std::string& cause) {
        if (!std::exchange(said, true))
            note(cause + ", so an unknown number of events may be missed; --comm, --cgroup and the "
                         "BPF backend miss none");
    }

    bool starts_at_exec_, exits_matter_, misses_new_threads_;
    TaskWatch watch_; ///< Open before the counters, so that it hears of every loss of them.
    std::vector<CounterGroup> groups_;
    bool said_lasting_loss_ = false, said_exit_ = false;
};

/// A thread born while the counters open may have inherited all of them, some or none, and there
/// is no telling which. So this tries until none is.
std::unique_ptr<Counters> follow_processes(const perf_event_attr& what, const Plan& plan,
                                           std::span<const RowFilter> rows) {
    constexpr int attempts = 20;
    for (int attempt = 0; attempt < attempts; ++attempt) {
        const std::set<uint32_t> before = threads_of(plan.scope.pids);
        auto counters = std::make_unique<TaskCounters>(what, plan, before, rows);
        const std::set<uint32_t> after = threads_of(plan.scope.pids);
        if (std::includes(before.begin(), before.end(), after.begin(), after.end()))
            return counters;
    }
    refuse_on_perf("keep up with the threads that this --pid starts");
}

void refuse_sure_losses(const Event& event, const Scope& scope) {
    if (can_fire_between_tasks(event))
        refuse_on_perf("count " + event.name +
                           " exactly for --pid, --tid or a command, as it misses a switch of tasks",
                       "use --comm (with -a for a command), or the BPF backend");
    if (scope.command && can_fire_in_exit(event))
        refuse_on_perf("count " + event.name + " exactly for a command, as it misses a task's exit",
                       "use -a with --comm or --cgroup, or the BPF backend");
}

} // namespace

std::unique_ptr<Counters> open_task_counters(perf_event_attr what, const Plan& plan, pid_t command,
                                             std::span<const RowFilter> rows) {
    const Scope& scope = plan.scope;
    refuse_sure_losses(plan.probes.front().event, scope);
    if (scope.command) {
        what.inherit = 1;
        what.enable_on_exec = 1;
        return std::make_unique<TaskCounters>(what, plan, std::set{static_cast<uint32_t>(command)},
                                              rows);
    }
    if (scope.pids.empty())
        return std::make_unique<TaskCounters>(
            what, plan, std::set<uint32_t>(scope.tids.begin(), scope.tids.end()), rows);
    // An older kernel would pass the counters to child processes too.
    if (kernel_is_at_least(5, 13))
        what.inherit = what.inherit_thread = 1;
    return follow_processes(what, plan, rows);
}

} // namespace khist
