// Where the probes on user functions go, and what they cost there.
#pragma once

#include <thread>

#include "collect/bpf/program.hpp"
#include "plan/plan.hpp"

namespace khist {

/// The probe's sites. Each has taken its shortcut, if all that the plan reads is still the same
/// there. KHIST_MOVE_PROBES=0 leaves them at their entries, for tests and for measuring.
std::vector<Site> cheapest_sites(const Plan& plan, const Probe& probe);

/// For -v: how many of the plan's functions have no cheap place. Empty if none.
std::string describe_dear_entries(const Plan& plan);

/// In nanoseconds, on this machine.
struct ProbeCosts {
    uint32_t half_a_call = 0; ///< Of its two traps, one half lies within its duration.
    uint32_t step = 0;        ///< What single-stepping an instruction adds.
};

/// Times probes on khist's own code, if the plan has self times of user functions. Removing them
/// waits for the kernel, so `remover` becomes a thread that does it.
ProbeCosts measure_probe_costs(const Plan& plan, const SharedMaps& maps, std::jthread& remover);

} // namespace khist
