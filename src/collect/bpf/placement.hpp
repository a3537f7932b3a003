// The programs that a probe needs on a hook, and what each is attached to.
#pragma once

#include "collect/bpf/locator.hpp"

namespace khist {

/// Fails, with the reason, if the kernel lacks what the hook needs.
std::vector<Placement> place_probe(const Plan& plan, const Probe& probe, Hook hook,
                                   RunningKernel& kernel);
/// On the raw or the classic hook, by "group:name".
Placement place_on_tracepoint(const std::string& name, Hook hook, RunningKernel& kernel);

/// The function that decides whether seccomp lets a call through, and what it returns if so.
struct SeccompGate {
    std::string function;
    uint8_t permitted;
};
/// Nothing on a kernel without seccomp.
std::optional<SeccompGate> find_seccomp_gate(RunningKernel& kernel);

/// Whether it names a tracepoint's own arguments, which its record does not have.
bool reads_arguments(const Probe& probe);

} // namespace khist
