// Whether a probe on a function's first instruction counts each call once, and does no harm.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace khist {

/// Why it would not, to follow the function's name. Empty if it would. `code` is the whole
/// function.
std::string_view entry_obstacle(unsigned machine, std::span<const uint8_t> code,
                                bool kernel_knows_avx);

/// The same for the instruction that lies `offset` bytes into the function, where a loop is no
/// obstacle.
std::string_view instruction_obstacle(unsigned machine, std::span<const uint8_t> code,
                                      size_t offset, bool kernel_knows_avx);

/// Whether the kernel emulates the first instruction. It single-steps any other, which takes a
/// second trap.
bool is_emulated(unsigned machine, std::span<const uint8_t> code);

/// A Go function first checks that its stack has room, and begins again once it has. This is the
/// length of that check, which may be 0.
size_t go_stack_check_length(unsigned machine, std::span<const uint8_t> code);

} // namespace khist
