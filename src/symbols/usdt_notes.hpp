// The notes by which sys/sdt.h describes USDT probes.
#pragma once

#include "event/event.hpp"
#include "symbols/elf_file.hpp"

namespace khist {

struct UsdtNote {
    std::string provider, name;
    uint64_t address = 0;
    std::vector<std::optional<IntType>> arguments; ///< Nothing for one that is no integer.
};

/// One for each place where a probe fires.
std::vector<UsdtNote> read_usdt_notes(const ElfFile& file);

/// The types in a description such as "-4@%edi 8@[sp, 16]".
std::vector<std::optional<IntType>> parse_usdt_arguments(std::string_view description);

} // namespace khist
