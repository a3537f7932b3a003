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

    /// When this is readable, call adapt(). Negative if there is nothing to watch.
    [[nodiscard]] virtual int changes() const { return -1; }
    virtual void adapt() {}
    /// Whether some events may have gone uncounted since the last call.
    virtual bool had_gap() { return false; }
};

/// On the scope's CPUs, and in its cgroup. They follow CPUs that go offline and come back.
std::unique_ptr<Counters> open_cpu_counters(const perf_event_attr& what, const Scope& scope,
                                            std::vector<RowFilter> rows);

/// On the scope's command, processes or threads.
std::unique_ptr<Counters> open_task_counters(perf_event_attr what, const Scope& scope,
                                             pid_t command, std::span<const RowFilter> rows);

} // namespace khist
