#include "elf/functions.hpp"

#include <lzma.h>

#include <algorithm>
#include <tuple>

#include "elf/go.hpp"

namespace khist {
namespace {

/// MiniDebugInfo: a file with the symbols that stripping took, packed with xz into a section.
std::optional<ElfFile> open_packed_symbols(const ElfFile& file) {
    constexpr size_t most_bytes = 256 << 20;
    const std::string_view packed = file.contents(".gnu_debugdata");
    for (size_t room = packed.size() * 8; room != 0 && room <= most_bytes; room *= 2) {
        std::string bytes(room, 0);
        uint64_t memory_limit = most_bytes;
        size_t read = 0;
        size_t written = 0;
        const lzma_ret result = lzma_stream_buffer_decode(
            &memory_limit, 0, nullptr, reinterpret_cast<const uint8_t*>(packed.data()), &read,
            packed.size(), reinterpret_cast<uint8_t*>(bytes.data()), &written, bytes.size());
        if (result != LZMA_BUF_ERROR)
            return ElfFile::from_bytes({bytes.data(), written});
    }
    return std::nullopt;
}

} // namespace

FunctionTable::FunctionTable(const ElfFile& file, const std::optional<ElfFile>& debug) {
    add(file, SHT_DYNSYM, file.segments());
    add(file, SHT_SYMTAB, file.segments());
    if (debug)
        add(*debug, SHT_SYMTAB, file.segments());
    if (!debug && file.section(".symtab") == nullptr) {
        if (const auto packed = open_packed_symbols(file))
            add(*packed, SHT_SYMTAB, file.segments());
        for (Function& function : go_functions(file))
            if (file.segments().offset_of(function.address))
                functions_.push_back(std::move(function));
    }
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
