// Where functions begin and end according to their unwind information, which stripping keeps.
#pragma once

#include "elf/elf_file.hpp"

namespace khist {

struct Extent {
    uint64_t start, end;
    [[nodiscard]] bool holds(uint64_t address) const { return address >= start && address < end; }
};

class UnwindExtents {
public:
    explicit UnwindExtents(const ElfFile& file);
    [[nodiscard]] std::optional<Extent> holding(uint64_t address) const;

private:
    std::vector<Extent> extents_;
};

} // namespace khist
