// The instructions by which machine code changes course.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace khist {

struct Branch {
    enum class Kind {
        call,
        jump,
        table_jump, ///< Through the table of a switch statement.
        back,       ///< A return.
    };

    Kind kind;
    uint64_t address;
    std::optional<uint64_t> target; ///< Where the instruction itself says it.
    std::optional<uint64_t> slot;   ///< Or the fixed address that the target is read from.
    bool is_conditional = false;
    uint64_t next = 0; ///< The address of the instruction after it.
};

/// Whether this build has a decoder for the ELF machine.
bool can_decode(unsigned machine);

/// The branches in `code`, which lies at `address`. Nothing unless it is instructions throughout.
std::optional<std::vector<Branch>> decode_branches(unsigned machine, std::span<const uint8_t> code,
                                                   uint64_t address);

} // namespace khist
