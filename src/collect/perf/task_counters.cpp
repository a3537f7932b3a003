#include <algorithm>

#include "collect/perf/counters.hpp"
#include "collect/perf/refusal.hpp"
#include "collect/perf/threads.hpp"

namespace khist {
namespace {

class TaskCounters final : public Counters {
public:
    TaskCounters(const perf_event_attr& what, const std::set<uint32_t>& threads,
                 std::span<const RowFilter> rows)
        : starts_at_exec_(what.enable_on_exec != 0) {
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

private:
    bool starts_at_exec_;
    std::vector<CounterGroup> groups_;
};

/// A thread born while the counters open may have inherited all of them, some or none, and there
/// is no telling which. So this tries until none is.
std::unique_ptr<Counters> follow_processes(const perf_event_attr& what,
                                           std::span<const uint32_t> pids,
                                           std::span<const RowFilter> rows) {
    constexpr int attempts = 20;
    for (int attempt = 0; attempt < attempts; ++attempt) {
        const std::set<uint32_t> before = threads_of(pids);
        auto counters = std::make_unique<TaskCounters>(what, before, rows);
        const std::set<uint32_t> after = threads_of(pids);
        if (std::includes(before.begin(), before.end(), after.begin(), after.end()))
            return counters;
    }
    refuse_on_perf("keep up with the threads that this --pid starts");
}

} // namespace

std::unique_ptr<Counters> open_task_counters(perf_event_attr what, const Scope& scope,
                                             pid_t command, std::span<const RowFilter> rows) {
    if (scope.command) {
        what.inherit = 1;
        what.enable_on_exec = 1;
        return std::make_unique<TaskCounters>(what, std::set{static_cast<uint32_t>(command)}, rows);
    }
    if (scope.pids.empty())
        return std::make_unique<TaskCounters>(
            what, std::set<uint32_t>(scope.tids.begin(), scope.tids.end()), rows);
    what.inherit = 1;
    what.inherit_thread = 1;
    return follow_processes(what, scope.pids, rows);
}

} // namespace khist
