// The read-only data of each program.
#pragma once

#include <sys/types.h>

#include "collect/bpf/choice.hpp"
#include "collect/bpf/program.hpp"
#include "collect/bpf/user_sites.hpp"

namespace khist {

/// What all programs of a run have in common.
struct RunFacts {
    const Plan& plan;
    const SharedMaps& maps;
    khist_sizes sizes;
    RunningKernel& kernel;
    ProbeCosts costs;
};

/// In the order in which to attach them. Fails, with the reason, if the hook cannot serve the
/// probes.
std::vector<ProgramSpec> configure_programs(const RunFacts& run, const ProbeGroup& group,
                                            Hook hook);

/// The two programs that keep track of a command's descendants, on the raw or the classic hook.
std::vector<ProgramSpec> configure_family(const RunFacts& run, pid_t command, Hook hook);

} // namespace khist
