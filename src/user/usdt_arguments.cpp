#include "user/usdt_arguments.hpp"

#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "sys/text.hpp"

namespace khist {
namespace {

std::optional<int64_t> parse_integer(const std::string& text) {
    char* end = nullptr;
    const auto number = static_cast<int64_t>(std::strtoull(text.c_str(), &end, 0));
    return !text.empty() && *end == '\0' ? std::optional(number) : std::nullopt;
}

constexpr uint32_t x86_instruction_pointer = 16;

/// Its place in struct pt_regs, by any of its names.
std::optional<uint32_t> x86_register(std::string_view text) {
    // clang-format off
    constexpr std::array<std::string_view, 20> names{
        "r15 r15[dwb]", "r14 r14[dwb]", "r13 r13[dwb]", "r12 r12[dwb]", "[re]bp bp bpl", "[re]bx b[xlh]",
        "r11 r11[dwb]", "r10 r10[dwb]", "r9 r9[dwb]", "r8 r8[dwb]", "[re]ax a[xlh]", "[re]cx c[xlh]",
        "[re]dx d[xlh]", "[re]si si sil", "[re]di di dil", "", "rip", "", "", "[re]sp sp spl"};
    // clang-format on
    text = trim(text);
    for (uint32_t place = 0; place < names.size() && text.starts_with('%'); ++place)
        if (is_one_of(std::string(text.substr(1)), names.at(place)))
            return place;
    return std::nullopt;
}

/// Numbers and at most one symbol, with signs between them. A symbol makes the address one that
/// counts from the probe.
bool add_x86_displacement(std::string text, ArgumentPlace& place, const SymbolDistance& distance) {
    for (size_t at = 1; (at = text.find('-', at)) != std::string::npos; at += 2)
        text.insert(at, "+");
    bool has_symbol = false;
    for (const std::string& term : split(text, "+")) {
        auto number = parse_integer(term);
        if (!number && !std::exchange(has_symbol, true))
            number = distance(term);
        if (!number)
            return false;
        place.displacement += *number;
    }
    if (!has_symbol || place.base == x86_instruction_pointer)
        return has_symbol || place.base != x86_instruction_pointer;
    if (place.base && place.index)
        return false;
    place.index = place.base ? place.base : place.index;
    place.base = x86_instruction_pointer;
    return true;
}

/// $5, %eax or DISPLACEMENT(BASE,INDEX,SCALE).
bool parse_x86(const std::string& text, ArgumentPlace& place, const SymbolDistance& distance) {
    if (text.starts_with('$'))
        return add_x86_displacement(text.substr(1), place,
                                    [](std::string_view) { return std::nullopt; });
    if (text.starts_with('%')) {
        place.shift = is_one_of(text, "%[abcd]h") ? 8 : 0;
        return (place.base = x86_register(text)).has_value();
    }
    place.in_memory = true;
    const size_t open = text.find('(');
    if (open != std::string::npos) {
        const auto parts = split(' ' + text.substr(open + 1), ",)");
        const auto scale = parts.size() > 2 ? parse_integer(parts[2]) : 1;
        place.base = x86_register(parts[0]);
        place.index = parts.size() > 1 ? x86_register(parts[1]) : std::nullopt;
        place.scale = static_cast<uint32_t>(scale.value_or(0));
        if ((!place.base && parts[0] != " ") || (!place.index && parts.size() > 1) || !scale)
            return false;
    }
    return add_x86_displacement(text.substr(0, open), place, distance);
}

std::optional<uint32_t> arm64_register(const std::string& text) {
    constexpr uint32_t stack_pointer = 31;
    if (text == "sp")
        return stack_pointer;
    const auto number =
        is_one_of(text, "[xw][0-9]*") ? parse_integer(text.substr(1)) : std::nullopt;
    return number && *number < stack_pointer ? std::optional<uint32_t>(*number) : std::nullopt;
}

/// 5, x0, [BASE], [BASE, 16] or [BASE, INDEX, lsl 3].
bool parse_arm64(const std::string& text, ArgumentPlace& place) {
    const auto parts = split(text, "[], #");
    place.in_memory = text.starts_with('[');
    if (parts.empty() || is_one_of(text, "[xw]zr"))
        return !parts.empty();
    place.base = arm64_register(parts[0]);
    if (parts.size() == 1 && place.base)
        return true;
    if (const auto number = parse_integer(parts.back());
        number && parts.size() == (place.base ? 2 : 1)) {
        place.displacement = *number;
        return true;
    }
    const auto shift = parts.size() == 4 && parts[2] == "lsl" ? parse_integer(parts[3])
                       : parts.size() == 2                    ? std::optional<int64_t>(0)
                                                              : std::nullopt;
    if (!shift || *shift < 0 || *shift > 4 || !parts[1].starts_with('x'))
        return false;
    place.index = arm64_register(parts[1]);
    place.scale = 1U << *shift;
    return place.base && place.index;
}

} // namespace

std::vector<std::optional<ArgumentPlace>> parse_usdt_arguments(std::string_view description,
                                                               Assembler assembler,
                                                               const SymbolDistance& distance) {
    // Only the word that begins an argument has an '@': an operand may have blanks of its own.
    std::vector<std::string> arguments;
    for (const std::string& word : split(description, " ")) {
        if (word.find('@') != std::string::npos)
            arguments.push_back(word);
        else if (!arguments.empty())
            arguments.back() += ' ' + word;
    }
    std::vector<std::optional<ArgumentPlace>> places;
    for (const std::string& argument : arguments) {
        const size_t at = argument.find('@');
        const auto size = static_cast<int16_t>(parse_integer(argument.substr(0, at)).value_or(0));
        ArgumentPlace place{.type = {static_cast<uint32_t>(size < 0 ? -size : size), size < 0}};
        const std::string operand = argument.substr(at + 1);
        const bool is_known = place.type.bytes <= 8 && std::has_single_bit(place.type.bytes) &&
                              (assembler == Assembler::x86_64 ? parse_x86(operand, place, distance)
                                                              : parse_arm64(operand, place));
        places.push_back(is_known ? std::optional(place) : std::nullopt);
    }
    return places;
}

} // namespace khist
