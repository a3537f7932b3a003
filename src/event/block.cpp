#include "event/block.hpp"

#include <array>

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
    {1, "write", "W W[!Z]* FW FW[!Z]*"},
    {2, "flush", "F FF* FS*"},
    {3, "discard", "D D[!E]* FD FD[!E]*"},
    {5, "secure_erase", "DE* FDE*"},
    {9, "write_zeroes", "WZ* FWZ*"},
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

} // namespace khist
