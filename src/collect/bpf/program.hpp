// Loading programs from the skeleton.
#pragma once

#include "bpf/config.h"
#include "collect/bpf/attach.hpp"
#include "collect/bpf/maps.hpp"

struct khist_bpf;

namespace khist {

/// A program that is ready to be loaded.
struct ProgramSpec {
    /// Those of bpf/kernel/khist.bpf.c.
    enum class Function { step, fork, exec, observe, idle };

    Function function = Function::step;
    Target target;
    std::unique_ptr<khist_config> config;
    bool counts_its_misses = true; ///< An event for which the kernel skips it is lost.
};

/// A program in the kernel, attached for as long as this lives.
class Program {
public:
    /// Fails with a reason that users can read; KHIST_VERIFIER_LOG=1 shows developers the kernel's.
    Program(const ProgramSpec& spec, const SharedMaps& maps);

    /// How often the kernel did not run it. This needs no privilege.
    [[nodiscard]] uint64_t misses() const;
    void set_attached(bool attached);

private:
    std::unique_ptr<khist_bpf, void (*)(khist_bpf*)> skeleton_;
    bpf_program* program_ = nullptr;
    Target target_;
    Descriptor statistics_;
    Links links_;
};

/// A program that is attached to nothing, and that khist runs itself.
class Question {
public:
    /// Those of bpf/kernel/khist.bpf.c.
    enum class Function { identify, name_address };

    Question(Function function, const SharedMaps& maps, const khist_config& config);
    [[nodiscard]] uint32_t ask(uint64_t argument = 0) const;

private:
    std::unique_ptr<khist_bpf, void (*)(khist_bpf*)> skeleton_;
    bpf_program* program_;
};

} // namespace khist
