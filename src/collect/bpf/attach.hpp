// Attaching a program to each kind of hook.
#pragma once

#include <linux/bpf.h>

#include "collect/bpf/configure.hpp"
#include "collect/bpf/return_probe.hpp"
#include "sys/file.hpp"

struct bpf_link;
struct bpf_program;

namespace khist {

/// What keeps a program attached. The kernel detaches it when these close, even after SIGKILL.
struct Links {
    std::vector<std::unique_ptr<ReturnProbe>> definitions; ///< First, so that they go last.
    std::vector<Descriptor> descriptors;
    std::vector<std::unique_ptr<bpf_link, int (*)(bpf_link*)>> links;
};

struct ProgramType {
    bpf_prog_type program;
    bpf_attach_type attach{};
};

/// What the program has to be loaded as. Fails if the kernel has no such hook.
ProgramType program_type(const ProgramSpec& spec);
void attach_program(bpf_program& program, const ProgramSpec& spec, const Scope& scope,
                    Links& links);
/// For a program that was loaded for one raw tracepoint or function.
void attach_typed(bpf_program& program, Links& links);

} // namespace khist
