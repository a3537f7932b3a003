// uprobe:FILE:0xADDRESS and uprobe:FILE:SYMBOL+OFFSET.
#pragma once

#include "code/code_map.hpp"
#include "user/user_file.hpp"

namespace khist {

struct TypedAddress {
    std::string symbol; ///< Empty where the number is the whole address.
    uint64_t number = 0;
};

std::optional<TypedAddress> parse_address(const std::string& pattern);

/// The function that holds the address. Refuses an address at which no instruction begins, since a
/// probe there would corrupt the program.
Extent check_instruction_at(const UserFile& file, const CodeMap& code, uint64_t address);

} // namespace khist
