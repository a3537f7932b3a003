#include "user/addresses.hpp"

#include <charconv>

#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {

std::optional<TypedAddress> parse_address(const std::string& pattern) {
    const size_t plus = pattern.rfind('+');
    TypedAddress typed{plus == std::string::npos ? "" : pattern.substr(0, plus)};
    std::string_view digits = std::string_view(pattern).substr(plus + 1);
    const bool is_hex = digits.starts_with("0x");
    digits.remove_prefix(is_hex ? 2 : 0);
    const char* end = digits.data() + digits.size();
    const auto result = std::from_chars(digits.data(), end, typed.number, is_hex ? 16 : 10);
    if (result.ec != std::errc() || result.ptr != end || (typed.symbol.empty() && !is_hex))
        return std::nullopt;
    return typed;
}

Extent check_instruction_at(const UserFile& file, const CodeMap& code, uint64_t address) {
    const unsigned machine = file.elf.header().e_machine;
    const auto whole = code.extent_holding(address);
    if (!whole || file.elf.code(whole->start, whole->end - whole->start).empty())
        reject(
            fmt::format("no function of {} is known to hold the address {:#x}", file.name, address),
            fmt::format("give one that objdump -d {} shows", file.location.path));
    const auto is_whole_instructions = [&](uint64_t end) {
        return end == whole->start ||
               decode_branches(machine, file.elf.code(whole->start, end - whole->start),
                               whole->start);
    };
    const auto source_at = [&](uint64_t place) {
        return fmt::format("use uprobe:{}:{:#x}", file.name, place);
    };
    if (address != whole->start && !is_whole_instructions(whole->end))
        fail(fmt::format("khist cannot tell whether an instruction begins at {:#x}", address),
             source_at(whole->start) + ", where its function does");
    uint64_t start = address;
    while (!is_whole_instructions(start))
        --start;
    if (start != address)
        reject(fmt::format("{:#x} is in the middle of an instruction", address), source_at(start));
    return *whole;
}

} // namespace khist
