#include "event/block.hpp"

#include <unistd.h>

#include <array>
#include <climits>

#include <fmt/format.h>

#include "sys/file.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

struct BlockOperation {
    uint64_t number;
    std::string_view name;
    /// rwbs is an F for a flush beforehand, the operation's letters, and then flags.
    std::string_view rwbs_globs;
};

constexpr std::array<BlockOperation, 6> operations{{
    {0, "read", "R* FR*"},
    {1, "write", "W* FW*"},
    {2, "flush", "F FF* FS*"},
    {3, "discard", "D D[!E]* FD FD[!E]*"},
    {5, "secure_erase", "DE* FDE*"},
    {9, "write_zeroes", ""},
}};

} // namespace

std::vector<Symbol> block_operations() {
    std::vector<Symbol> symbols;
    symbols.reserve(operations.size());
    for (const BlockOperation& operation : operations)
        symbols.push_back({operation.number, std::string(operation.name)});
    return symbols;
}

std::string_view operation_of_rwbs(std::string_view rwbs) {
    for (const BlockOperation& operation : operations)
        if (is_one_of(std::string(rwbs), operation.rwbs_globs))
            return operation.name;
    return "other";
}

std::vector<std::string> rwbs_globs(std::string_view name) {
    for (const BlockOperation& operation : operations)
        if (operation.name == name)
            return split(operation.rwbs_globs, " ");
    return {};
}

std::optional<std::string> disk_name(uint64_t device) {
    const std::string link = fmt::format("/sys/dev/block/{}:{}", device >> kernel_minor_bits,
                                         device % (1U << kernel_minor_bits));
    std::array<char, PATH_MAX> buffer{};
    if (readlink(link.c_str(), buffer.data(), buffer.size() - 1) < 0)
        return std::nullopt;
    const std::string target = buffer.data();
    return target.substr(target.rfind('/') + 1);
}

std::optional<uint32_t> disk_number(const std::string& name) {
    const auto text = read_file("/sys/class/block/" + name.substr(name.rfind('/') + 1) + "/dev");
    const auto numbers = split(text.value_or(""), ":");
    if (numbers.size() != 2)
        return std::nullopt;
    return std::stoul(numbers[0]) << kernel_minor_bits | std::stoul(numbers[1]);
}

} // namespace khist
