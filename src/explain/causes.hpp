// Why a runnable task did not run.
//
// No tracepoint tells of throttling. It shows in what the scheduler chose while the task was
// runnable, and in the timer that gave its time back just before it ran.
#pragma once

#include "explain/circumstances.hpp"
#include "explain/timeline.hpp"

namespace khist::explain {

/// A time in which a task would not have run even on a free CPU.
struct Restraint : Period {
    Cause cause;
};

/// In order, for a task that waited for `cpu` all through `wait`.
std::vector<Restraint> find_restraints(const History& history, uint32_t tid, uint32_t cpu,
                                       const Period& wait, const Circumstances& circumstances);

/// Splits the waits for a CPU where the task was restrained, and may add notes.
std::vector<Cause> find_causes(const History& history, uint32_t tid,
                               const Circumstances& circumstances, Timeline& timeline);

} // namespace khist::explain
