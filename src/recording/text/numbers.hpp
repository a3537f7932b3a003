// Numbers as trace text prints them.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace khist {

constexpr bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

constexpr bool is_word_byte(char byte) {
    return is_digit(byte) || byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/// The whole of `text`, in `base` unless it starts with 0x. A negative number wraps round.
inline std::optional<uint64_t> printed_number(std::string_view text, int base = 10) {
    const bool negative = text.starts_with('-');
    text.remove_prefix(negative ? 1 : 0);
    if (text.starts_with("0x")) {
        text.remove_prefix(2);
        base = 16;
    }
    uint64_t value = 0;
    const char* end = text.data() + text.size();
    const std::from_chars_result result = std::from_chars(text.data(), end, value, base);
    if (result.ec != std::errc() || result.ptr != end || (negative && value > uint64_t{1} << 63))
        return std::nullopt;
    return negative ? 0 - value : value;
}

} // namespace khist
