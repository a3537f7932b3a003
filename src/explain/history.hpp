// What every CPU and every task did during the outlier.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "hist/value.hpp"

namespace khist::explain {

/// The kernel's priorities: lower wins. Deadline tasks are below 0, and real-time ones below this.
inline constexpr int64_t first_normal_priority = 100;
inline constexpr int64_t default_priority = 120;

struct Period {
    Nanoseconds start{0}, end{0};

    [[nodiscard]] Nanoseconds length() const { return end - start; }
    /// The part that lies in `other`, which may have no length.
    [[nodiscard]] Period within(const Period& other) const {
        const Nanoseconds first = std::max(start, other.start);
        return {first, std::max(first, std::min(end, other.end))};
    }
};

/// Of items that are in order and do not overlap: those that share time with the period.
template <typename Item>
std::span<const Item> during(const std::vector<Item>& items, const Period& period) {
    const auto first = std::partition_point(
        items.begin(), items.end(), [&](const Item& item) { return item.end <= period.start; });
    return {first, std::partition_point(first, items.end(),
                                        [&](const Item& item) { return item.start < period.end; })};
}

/// A task's stay on a CPU. The idle task is 0.
struct Turn : Period {
    uint32_t tid = 0;
    int64_t priority = default_priority; ///< The higher of those at its two ends.
    bool began_with_switch = false;      ///< Else it began before the recording did.
    bool displaced_real_time = false;    ///< It took the CPU from a real-time task that could run.
};

/// An interrupt, a timer's callback or a lock.
struct Episode : Period {
    std::string kind, name;
};

/// Where a task went to sleep. Any of it may be unknown, and is then empty.
struct Blockage {
    bool is_uninterruptible = false;
    std::string call;
    std::optional<uint64_t> descriptor;
    std::string file;
    std::string lock;                         ///< The kernel's lock that it waited for.
    std::shared_ptr<const std::string> stack; ///< Outermost first, joined by ';'.
};

/// Its call, from the stack where the recording has no event for that.
std::string call_of(const Blockage& blockage);

struct Wakeup {
    uint32_t cpu = 0, tid = 0;
    std::string handler; ///< The interrupt or timer that did it. Empty if the task itself did.
};

/// The state of a task.
struct Phase : Period {
    enum class State { running, runnable, asleep };
    State state = State::running;
    uint32_t cpu = 0; ///< That it had or waited for.
    std::shared_ptr<const Blockage> blockage;
    std::optional<Wakeup> wakeup; ///< What ended a sleep.
};

struct CpuHistory {
    std::vector<Turn> turns;
    std::vector<Episode> interrupts, locks;
};

struct TaskHistory {
    std::string comm;
    int64_t priority = default_priority;
    std::vector<Phase> phases;
    std::vector<Episode> locks;
};

/// It has only what shares time with the window, but that may begin earlier.
struct History {
    Period window;
    std::map<uint32_t, CpuHistory> cpus;
    std::map<uint32_t, TaskHistory> tasks;
    /// When the timers fired that give CPU time back: to cgroups, and to real-time tasks.
    std::vector<Nanoseconds> quota_refills, real_time_refills;

    [[nodiscard]] std::span<const Turn> turns(uint32_t cpu, const Period& period) const {
        const auto found = cpus.find(cpu);
        return found != cpus.end() ? during(found->second.turns, period) : std::span<const Turn>();
    }
    /// One without a past, if the recording does not show it.
    [[nodiscard]] const TaskHistory& task(uint32_t tid) const {
        static const TaskHistory unseen{"<...>"};
        const auto found = tasks.find(tid);
        return found != tasks.end() ? found->second : unseen;
    }
};

} // namespace khist::explain
