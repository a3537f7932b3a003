// Choosing a backend for the running kernel.
#pragma once

#include <sys/types.h>

#include <memory>

#include "collect/collector.hpp"
#include "plan/plan.hpp"

namespace khist {

struct LiveChoice {
    std::unique_ptr<Collector> collector;
    std::string why_not_bpf; ///< Empty unless perf counters stand in for BPF unasked.
};

/// Fails if the backend that the plan names could serve it on no machine. Needs no privilege.
void check_backend(const Plan& plan);

/// The cheapest collector that serves the plan exactly, ready to start. Where the plan's scope is
/// a command, `command` is its process, which has been forked and waits to exec.
LiveChoice choose_live_collector(const Plan& plan, pid_t command = 0);

/// The same, with a note to the user where perf counters stand in.
std::unique_ptr<Collector> open_live_collector(const Plan& plan, pid_t command = 0);

} // namespace khist
