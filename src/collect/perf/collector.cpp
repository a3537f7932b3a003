#include "collect/perf/collector.hpp"

#include <algorithm>

#include "collect/live_clock.hpp"
#include "collect/perf/counters.hpp"
#include "collect/perf/other_programs.hpp"
#include "collect/perf/refusal.hpp"
#include "collect/perf/threads.hpp"
#include "sys/file.hpp"
#include "sys/machine.hpp"

namespace khist {
namespace {

bool follows_tasks(const Scope& scope) {
    return scope.command || !scope.pids.empty() || !scope.tids.empty();
}

void refuse_other_jobs(const Plan& plan) {
    const Probe& probe = plan.probes.front();
    const Event& event = probe.event;
    if (plan.subject.durations)
        refuse_on_perf("measure durations");
    if (!plan.keys.empty())
        refuse_on_perf("split a histogram with --by");
    if (plan.worst != 0)
        refuse_on_perf("keep single events for --worst");
    if (plan.scope.children)
        refuse_on_perf("follow --children");
    if (plan.break_at)
        refuse_on_perf("stop at a value with --break-at");
    if (plan.pairs())
        refuse_on_perf("join the start of a call to its end, as " + plan.subject.source + " needs");
    const bool has_counter = event.kind == Event::Kind::tracepoint || event.is_syscall();
    if (plan.probes.size() != 1 || !has_counter || event.id == 0 || !probe.gate.always() ||
        !probe.value)
        refuse_on_perf("count " + plan.subject.source + ", which is not a single tracepoint");
    if (event.name.starts_with("sched:sched_stat_"))
        refuse_on_perf("count " + event.name + ", whose counters add up times and not events");
}

void refuse_other_scopes(const Plan& plan) {
    const Scope& scope = plan.scope;
    const auto kinds = {scope.command, !scope.pids.empty(), !scope.tids.empty(),
                        scope.cgroup.has_value()};
    if (std::count(kinds.begin(), kinds.end(), true) > 1)
        refuse_on_perf("combine two of --pid, --tid, --cgroup and a command");
    if (scope.by_task() && plan.probes.front().about)
        refuse_on_perf("limit " + plan.subject.source + " to the task that it is about");
}

std::vector<RowFilter> filters_on_this_machine(const Plan& plan) {
    FilterSetting setting{.global_pids = !child_pid_namespace(),
                          .cpus = cpu_numbers("possible").back() + 1,
                          .test_cpu = follows_tasks(plan.scope)};
    if (!follows_tasks(plan.scope) && plan.probes.front().event.is_syscall())
        setting.own_threads = own_global_threads();
    std::vector<RowFilter> filters = row_filters(plan, setting);
    // A group needs a leader, and a filter that nothing passes should fail where others would.
    if (filters.empty())
        filters.push_back({0, "common_pid<0"});
    return filters;
}

class PerfCollector final : public Collector {
public:
    PerfCollector(const Plan& plan, pid_t command)
        : rows_(filters_on_this_machine(plan)), reported_(rows_.size()) {
        raise_descriptor_limit();
        const perf_event_attr what{.type = PERF_TYPE_TRACEPOINT,
                                   .config = plan.probes.front().event.id};
        counters_ = follows_tasks(plan.scope) ? open_task_counters(what, plan, command, rows_)
                                              : open_cpu_counters(what, plan.scope, rows_);
        others_.emplace(what, plan.probes.front().event.name);
    }

    [[nodiscard]] Method method() const override { return {.backend = "perf"}; }

    void start() override {
        clock_.start();
        counters_->start();
        others_->look();
    }

    Wake wait(std::optional<Nanoseconds> deadline, std::span<const int> descriptors) override {
        std::vector<int> watched(descriptors.begin(), descriptors.end());
        const std::vector<int> changes = counters_->changes();
        watched.insert(watched.end(), changes.begin(), changes.end());
        for (;;) {
            constexpr std::chrono::milliseconds between_looks(100);
            const Nanoseconds next =
                std::min(deadline.value_or(Nanoseconds::max()), clock_.elapsed() + between_looks);
            const std::optional<int> ready = clock_.sleep(next, watched);
            if (ready ? std::find(changes.begin(), changes.end(), ready) == changes.end()
                      : next == deadline)
                return ready ? Wake::interrupted : Wake::deadline;
            others_->look();
            counters_->adapt();
        }
    }

    // Counters are never reset, so no event can fall between two reports.
    Tally take(bool last) override {
        if (last)
            counters_->stop();
        Tally tally = clock_.lap();
        std::vector<uint64_t> totals(rows_.size());
        counters_->add_counts(totals);
        if (const bool hidden = others_->were_there(); counters_->had_gap() || hidden)
            tally.lost.missed = std::nullopt;
        Histogram histogram{.sum = std::nullopt};
        for (size_t i = 0; i < rows_.size(); ++i) {
            histogram.rows.add(rows_[i].row, totals[i] - reported_[i]);
            histogram.count += totals[i] - reported_[i];
        }
        reported_ = std::move(totals);
        tally.series.push_back({{}, std::move(histogram)});
        return tally;
    }

private:
    std::vector<RowFilter> rows_;
    std::vector<uint64_t> reported_;
    std::unique_ptr<Counters> counters_;
    std::optional<OtherPrograms> others_;
    LiveClock clock_;
};

} // namespace

void check_perf_plan(const Plan& plan) {
    refuse_other_jobs(plan);
    refuse_other_scopes(plan);
}

std::unique_ptr<Collector> open_perf_collector(const Plan& plan, pid_t command) {
    return std::make_unique<PerfCollector>(plan, command);
}

} // namespace khist
