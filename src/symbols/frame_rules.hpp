// A file's unwind information, as the rules that bpf/unwind.h follows.
#pragma once

#include <elfutils/libdw.h>

#include "bpf/frames.h"
#include "elf/locate.hpp"

namespace khist {

/// The rule for code that has no unwind information.
khist_rule frame_pointer_rule();
/// Whether following the frame pointer finds the same caller as the rule does.
bool keeps_frame_pointer(const khist_rule& rule);

class FrameRules {
public:
    /// It refers to both arguments.
    FrameRules(const ElfFile& file, const Location& location);
    khist_rule at(uint64_t address);

private:
    Dwarf_CFI* debug_frames();

    const ElfFile& file_;
    const Location& location_;
    std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> frames_;
    bool has_sought_debug_frames_ = false;
    std::optional<ElfFile> debug_;
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
};

} // namespace khist
