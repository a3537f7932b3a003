// Cheaper places for the probes on functions' entries.
//
// A probe on an instruction that the kernel emulates takes one trap, and on any other two, of which
// the second is very dear in a virtual machine. Most functions reach an emulated instruction within
// a few plain ones. If nothing jumps in between, each call passes it exactly once.
#pragma once

#include "code/code_map.hpp"

namespace khist {

/// The instructions from an entry up to the first emulated one.
struct Prelude {
    uint32_t length = 0;
    uint32_t frame_size = 0;        ///< What it takes from the stack pointer.
    uint32_t changed_registers = 0; ///< A bit for each place in the kernel's struct pt_regs.
    bool writes_memory = false;     ///< Other than that frame.
};

/// Nothing unless the code begins with a prelude that is not empty and only computes. Only x86-64
/// code has one.
std::optional<Prelude> decode_prelude(unsigned machine, std::span<const uint8_t> code,
                                      bool may_end_at_call);

/// The prelude of each entry, where it is proved that no jump leads into it or to its end.
std::vector<std::optional<Prelude>> find_preludes(const ElfFile& file,
                                                  const FunctionTable& functions, CodeMap& code,
                                                  std::span<const uint64_t> entries);

} // namespace khist
