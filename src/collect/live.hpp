// Choosing a backend for the running kernel.
#pragma once

#include <sys/types.h>

#include <memory>

#include "collect/collector.hpp"
#include "plan/plan.hpp"

namespace khist {

/// The cheapest collector that serves the plan exactly, ready to start. Where the plan's scope is
/// a command, `command` is its process, which has been forked and waits to exec.
std::unique_ptr<Collector> open_live_collector(const Plan& plan, pid_t command = 0);

} // namespace khist
