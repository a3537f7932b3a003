#include "elf/functions.hpp"

#include <algorithm>
#include <tuple>

namespace khist {

FunctionTable::FunctionTable(const ElfFile& file, const std::optional<ElfFile>& debug) {
    add(file, SHT_DYNSYM, file.segments());
    add(file, SHT_SYMTAB, file.segments());
    if (debug)
        add(*debug, SHT_SYMTAB, file.segments());
    const auto rank = [](const Function& function) {
        return std::tuple(function.local, function.symbol.find_first_not_of('_'),
                          function.symbol.size(), std::string_view(function.symbol));
    };
    std::sort(functions_.begin(), functions_.end(), [&](const Function& a, const Function& b) {
        return a.address != b.address ? a.address < b.address : rank(a) < rank(b);
    });
    const auto same = [](const Function& a, const Function& b) {
        return a.address == b.address && a.symbol == b.symbol;
    };
    functions_.erase(std::unique(functions_.begin(), functions_.end(), same), functions_.end());
}

void FunctionTable::add(const ElfFile& file, uint32_t table_type, const CodeSegments& code) {
    for (const auto& [name, symbol] : file.symbols(table_type)) {
        const int type = GELF_ST_TYPE(symbol.st_info);
        // mold names its linkage stubs, such as setjmp$plt, as if they were functions.
        const bool stub = name.find("$plt") != std::string_view::npos;
        if (!stub && (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF &&
            !name.empty() && code.offset_of(symbol.st_value))
            functions_.push_back({symbol.st_value, symbol.st_size, std::string(name),
                                  type == STT_GNU_IFUNC,
                                  GELF_ST_BIND(symbol.st_info) == STB_LOCAL});
    }
}

std::span<const Function> FunctionTable::holding(uint64_t address) const {
    const auto end = std::partition_point(functions_.begin(), functions_.end(),
                                          [&](const Function& f) { return f.address <= address; });
    auto first = end;
    uint64_t size = 1;
    while (first != functions_.begin() && first[-1].address == end[-1].address)
        size = std::max(size, (--first)->size);
    if (first == end || address - first->address >= size)
        return {};
    return {first, end};
}

} // namespace khist
