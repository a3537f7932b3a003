// Which hooks to try for an event, in which order, and why not the others.
#pragma once

#include "collect/bpf/kernel.hpp"
#include "plan/plan.hpp"

namespace khist {

/// The probes on one event, or on the two ends of one call. They go on the same hook, since only
/// that settles the order in which they run.
using ProbeGroup = std::vector<const Probe*>;

std::vector<ProbeGroup> group_probes(const Plan& plan);

struct HookChoice {
    std::optional<Hook> hook;
    std::vector<std::string> passed_over; ///< "HOOK: why not".
    std::string refusal;                  ///< Why the last one that was tried failed.
};

/// Calls `attach` with one hook after another, until it returns no reason for having failed.
/// `auto` takes the exact hook that costs the whole machine least, and one that may skip events
/// only where no other is left.
HookChoice choose_hook(const Plan& plan, const ProbeGroup& group, RunningKernel& kernel,
                       const std::function<std::string(Hook)>& attach);

} // namespace khist
