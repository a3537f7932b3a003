// Attaching a program to each kind of hook.
#pragma once

#include "collect/bpf/configure.hpp"
#include "sys/file.hpp"

struct bpf_link;
struct bpf_program;

namespace khist {

/// What keeps a program attached. The kernel detaches it when these close, even after SIGKILL.
struct Links {
    std::vector<Descriptor> descriptors;
    std::vector<std::unique_ptr<bpf_link, int (*)(bpf_link*)>> links;
};

/// Before loading: gives the program the type that its hook takes.
void prepare_program(bpf_program& program, const ProgramSpec& spec);
void attach_program(bpf_program& program, const ProgramSpec& spec, const Scope& scope,
                    Links& links);
/// For a program that was loaded for one raw tracepoint or function.
void attach_typed(bpf_program& program, Links& links);

} // namespace khist
