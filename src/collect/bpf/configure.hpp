// The read-only data of one program.
#pragma once

#include "collect/bpf/locator.hpp"

namespace khist {

/// What all programs of a run have in common.
struct RunFacts {
    const Plan& plan;
    khist_sizes sizes;
    Identity identity;
    pid_t command = 0;
};

/// One probe on one hook, ready to be loaded.
struct ProgramSpec {
    const Probe* probe;
    Hook hook;
    uint32_t target = 0; ///< See Locator.
    std::unique_ptr<khist_config> config;
};

/// The programs for all the plan's probes. Fails, with the reason, if the hook cannot serve them.
std::vector<ProgramSpec> configure_programs(const RunFacts& run, Hook chosen, LazyTypes& types);

} // namespace khist
