// How a function's return can be seen without harm to the program.
//
// A return probe replaces the return address on the stack. An unwinder that meets the false address
// ends the program, and so does a return on another stack than the kernel expects. A plain probe on
// each return instruction is harmless, but costs more. A function that leaves by a tail call ends
// where its callee does, so that one's return is probed in turn.
#pragma once

#include "code/code_map.hpp"

namespace khist {

struct ReturnProbes {
    struct Place {
        uint64_t address;
        bool hijacks = false;   ///< It takes a return probe, and not a plain one.
        bool has_result = true; ///< False at a jump to code whose return cannot be seen safely.
    };

    std::vector<Place> places;
    bool is_shared = false; ///< Other functions pass some of them too.
    bool reenters = false;  ///< Its tail calls may lead back to it, in the same frame.
    std::string obstacle;   ///< Why there are none, to follow the function's name.
};

class ReturnPlanner {
public:
    /// The chance that the stack is unwound or switched while a function is on it.
    enum class Risk {
        none,
        /// By pthread_cancel, which survives a false address, or by a library that throws through a
        /// C program's code, which few do.
        slight,
        real,
    };

    /// See seccomp_sees_return_probes() for a kernel on which no return probe is safe.
    ReturnPlanner(const ElfFile& file, const FunctionTable& functions, CodeMap& code,
                  bool kernel_is_safe);

    ReturnProbes plan(uint64_t address);

private:
    [[nodiscard]] Risk risk_by_name(uint64_t address) const;
    Risk risk_by_callees(uint64_t address);
    Risk risk_of(uint64_t address);
    bool reenters(uint64_t address);
    ReturnProbes place_probes(uint64_t address);
    bool may_hijack(const Callee& callee);
    /// Nothing if the stack is not known at one of the tail calls.
    std::optional<ReturnProbes> follow(uint64_t address);

    const ElfFile& file_;
    const FunctionTable& functions_;
    CodeMap& code_;
    bool kernel_is_safe_;
    Risk ceiling_; ///< Of the functions that are not known by name.
};

} // namespace khist
