// The table of functions that every Go program carries, even a stripped one.
#pragma once

#include "elf/functions.hpp"

namespace khist {

bool is_go_program(const ElfFile& file);

/// By address. Empty unless Go 1.18 or later built the file.
std::vector<Function> go_functions(const ElfFile& file);

} // namespace khist
