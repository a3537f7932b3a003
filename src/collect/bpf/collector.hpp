// The BPF backend.
#pragma once

#include <sys/types.h>

#include <memory>

#include "collect/collector.hpp"
#include "plan/plan.hpp"

namespace khist {

/// On the cheapest hook that serves the whole plan exactly. `command` is as for
/// open_live_collector().
std::unique_ptr<Collector> open_bpf_collector(const Plan& plan, pid_t command);

} // namespace khist
