#include "collect/step/glob.hpp"

#include <bitset>

#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {
namespace {

using ByteSet = std::bitset<256>;

/// Takes "[...]" off the front of `rest`, unless it has no closing bracket.
bool take_class(std::string_view& rest, ByteSet& bytes) {
    const bool inverted = rest.starts_with("[!") || rest.starts_with("[^");
    const size_t first = inverted ? 2 : 1;
    const size_t close = rest.find(']', first + 1); // A ']' that comes first is a member.
    if (close == std::string_view::npos)
        return false;
    for (size_t at = first; at < close; ++at) {
        const auto low = static_cast<unsigned char>(rest[at]);
        if (rest[at + 1] == '-' && at + 2 < close)
            at += 2;
        for (size_t byte = low; byte <= static_cast<unsigned char>(rest[at]); ++byte)
            bytes.set(byte);
    }
    if (inverted)
        bytes.flip();
    rest.remove_prefix(close + 1);
    return true;
}

/// Takes one element other than a star, and returns the bytes that it matches.
ByteSet take_element(std::string_view& rest) {
    ByteSet bytes;
    if (rest[0] == '[' && take_class(rest, bytes))
        return bytes;
    if (rest[0] == '?')
        bytes.set();
    else if (rest[0] == '\\' && rest.size() > 1)
        rest.remove_prefix(1);
    bytes.set(static_cast<unsigned char>(rest[0]));
    rest.remove_prefix(1);
    return bytes;
}

} // namespace

khist_glob compile_glob(const std::string& pattern) {
    khist_glob glob{};
    glob.final = 1;
    for (std::string_view rest = pattern; !rest.empty();) {
        if (rest[0] == '*') {
            glob.stars |= glob.final;
            rest.remove_prefix(1);
            continue;
        }
        if (glob.final >> KHIST_MAX_GLOB_LENGTH != 0)
            reject(fmt::format("the glob \"{}\" has more than {} characters besides its stars",
                               pattern, +KHIST_MAX_GLOB_LENGTH),
                   "shorten it with a *");
        glob.final <<= 1;
        const ByteSet bytes = take_element(rest);
        for (size_t byte = 0; byte < bytes.size(); ++byte)
            glob.accepts[byte] |= bytes[byte] ? glob.final : 0;
    }
    return glob;
}

} // namespace khist
