// The counters of one histogram, on all the CPUs or threads of its scope.
#pragma once

#include "collect/perf/counter_group.hpp"

namespace khist {

class Counters {
public:
    virtual ~Counters() = default;

    virtual void start() = 0;
    virtual void stop() = 0;
    /// Adds each row's count since the start to its element of `totals`.
    virtual void add_counts(std::span<uint64_t> totals) const = 0;

    /// When one of these is readable, and several times a second, call adapt().
    [[nodiscard]] virtual std::vector<int> changes() const = 0;
    virtual void adapt() = 0;
    /// Whether some events may have gone uncounted since the last call. Warns of the cause.
    virtual bool had_gap() = 0;
};

/// On the scope's CPUs, and in its cgroup. They follow CPUs that go offline and come back.
std::unique_ptr<Counters> open_cpu_counters(const perf_event_attr& what, const Scope& scope,
                                            std::vector<RowFilter> rows);

/// On the scope's command, processes or threads. Refuses events of which they are sure to miss
/// some.
std::unique_ptr<Counters> open_task_counters(perf_event_attr what, const Plan& plan, pid_t command,
                                             std::span<const RowFilter> rows);

} // namespace khist
