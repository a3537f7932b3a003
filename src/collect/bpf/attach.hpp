// Attaching a program to each kind of hook.
#pragma once

#include <linux/bpf.h>

#include "collect/bpf/hook.hpp"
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

/// What the program has to be loaded as.
ProgramType program_type(const Target& target);
void attach_program(bpf_program& program, const Target& target, Links& links);

/// A program that only returns, to find out quickly what the kernel takes. On failure, errno says
/// why.
Descriptor load_empty_program(ProgramType type, uint64_t attach_id = 0);

} // namespace khist
