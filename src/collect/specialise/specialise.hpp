// Specialising a linked BPF program for its read-only data.
//
// The verifier removes the branches that such data rules out, but keeps every load and every loop
// over it, which would double the instructions of an event. It also has to go through all the rest.
#pragma once

#include "collect/specialise/evaluate.hpp"

namespace khist {

struct LinkedProgram {
    std::vector<bpf_insn> code;
    std::vector<bpf_func_info> functions; ///< In order; the first is the main one.
};

/// Each level has the passes of those before it.
enum class Passes {
    none,
    /// Constant propagation with loop unrolling and branch folding, and then dead code elimination.
    evaluation,
    registers, ///< Register allocation again, with copy coalescing.
};

/// The program with its main function evaluated, and without the functions that it no longer
/// calls. A program that would grow too large is returned as it is.
LinkedProgram specialise(const LinkedProgram& program, const Constants& constants,
                         Passes passes = Passes::registers);

} // namespace khist
