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

} // namespace khist
