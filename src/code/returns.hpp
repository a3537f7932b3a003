// How a function's return can be seen without harm to the program.
//
// A return probe replaces the return address on the stack. An unwinder that meets the false address
// ends the program, and so does a return on another stack than the kernel expects. A plain probe on
// each return instruction is harmless, but costs more and does not see a tail call leave.
#pragma once

#include "code/code_map.hpp"

namespace khist {

struct ReturnProbes {
    bool hijack = false;                ///< A return probe does no harm.
    std::vector<uint64_t> instructions; ///< Else the addresses to probe.
    std::string obstacle; ///< Else why neither will do, to follow the function's name.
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
    ReturnPlanner(const ElfFile& file, const FunctionTable& functions, bool kernel_is_safe);

    ReturnProbes plan(uint64_t address);

private:
    CodeMap& code();
    [[nodiscard]] Risk risk_by_name(uint64_t address) const;
    Risk risk_by_callees(uint64_t address);

    const ElfFile& file_;
    const FunctionTable& functions_;
    bool kernel_is_safe_;
    Risk ceiling_; ///< Of the functions that are not known by name.
    std::optional<CodeMap> code_;
};

} // namespace khist
