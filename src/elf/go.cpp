#include "elf/go.hpp"

#include <cstring>

namespace khist {
namespace {

/// pcHeader in Go's runtime/symtab.go, on a 64-bit machine.
struct GoHeader {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size; // NOLINT(modernize-avoid-c-arrays)
    uint64_t functions, files, text_start;
    uint64_t names_at, units_at, files_at, values_at, functions_at;
};

/// The list of these ends with one more, which has only the end of the last function.
struct GoEntry {
    uint32_t text_offset, details_at;
};

struct GoDetails {
    uint32_t text_offset, name_at;
};

template <typename Record>
std::optional<Record> go_record(std::string_view table, uint64_t at) {
    if (at > table.size() || table.size() - at < sizeof(Record))
        return std::nullopt;
    Record record{};
    std::memcpy(&record, table.data() + at, sizeof record);
    return record;
}

} // namespace

bool is_go_program(const ElfFile& file) {
    return file.section(".go.buildinfo") != nullptr ||
           file.section(".note.go.buildid") != nullptr || file.section(".gopclntab") != nullptr;
}

std::vector<Function> go_functions(const ElfFile& file) {
    constexpr uint32_t since_1_18 = 0xfffffff0;
    constexpr uint32_t since_1_20 = 0xfffffff1;
    std::string_view table = file.contents(".gopclntab");
    if (table.empty())
        table = file.contents(".data.rel.ro.gopclntab");
    const auto header = go_record<GoHeader>(table, 0);
    const ElfFile::Section* text = file.section(".text");
    if (!header || (header->magic != since_1_18 && header->magic != since_1_20) ||
        header->pointer_size != 8 || header->names_at > table.size() || text == nullptr)
        return {};
    const uint64_t start = header->text_start != 0 ? header->text_start : text->header.sh_addr;
    const std::string_view names = table.substr(header->names_at);
    constexpr size_t longest_name = 4096;
    std::vector<Function> found;
    for (uint64_t i = 0; i < header->functions; ++i) {
        const uint64_t at = header->functions_at + i * sizeof(GoEntry);
        const auto entry = go_record<GoEntry>(table, at);
        const auto next = go_record<GoEntry>(table, at + sizeof(GoEntry));
        const auto details =
            entry ? go_record<GoDetails>(table, header->functions_at + entry->details_at)
                  : std::nullopt;
        if (!entry || !next || !details || details->name_at >= names.size() ||
            next->text_offset < entry->text_offset)
            return {};
        const std::string_view name = names.substr(details->name_at, longest_name);
        found.push_back({start + entry->text_offset, next->text_offset - entry->text_offset,
                         std::string(name.substr(0, name.find('\0')))});
    }
    return found;
}

} // namespace khist
