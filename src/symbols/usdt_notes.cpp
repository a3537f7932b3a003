#include "symbols/usdt_notes.hpp"

#include <unistd.h>

#include <cstring>

#include "sys/text.hpp"

namespace khist {

std::vector<std::optional<IntType>> parse_usdt_arguments(std::string_view description) {
    std::vector<std::optional<IntType>> types;
    // Only the word that begins an argument has an '@': an operand may have blanks of its own.
    for (const std::string& word : split(description, " ")) {
        const size_t at = word.find('@');
        if (at == std::string::npos)
            continue;
        const bool is_signed = word.starts_with('-');
        const std::string size = word.substr(0, at).substr(is_signed ? 1 : 0);
        if (size == "1" || size == "2" || size == "4" || size == "8")
            types.emplace_back(IntType{static_cast<uint32_t>(size[0] - '0'), is_signed});
        else
            types.emplace_back();
    }
    return types;
}

std::vector<UsdtNote> read_usdt_notes(const ElfFile& file) {
    constexpr uint32_t note_type = 3;
    constexpr size_t addresses = 3 * sizeof(uint64_t); // The probe, the base and the semaphore.
    std::vector<UsdtNote> found;
    for (const ElfFile::Note& note : file.notes()) {
        if (note.owner != "stapsdt" || note.type != note_type || note.contents.size() < addresses)
            continue;
        const std::vector<std::string> texts = split(note.contents.substr(addresses), {"\0", 1});
        if (texts.size() < 2)
            continue;
        UsdtNote probe{texts[0], texts[1], 0,
                       parse_usdt_arguments(texts.size() > 2 ? texts[2] : "")};
        std::memcpy(&probe.address, note.contents.data(), sizeof probe.address);
        std::memcpy(&probe.semaphore, note.contents.data() + 2 * sizeof(uint64_t),
                    sizeof probe.semaphore);
        found.push_back(std::move(probe));
    }
    return found;
}

bool semaphore_is_shadowed(const ElfFile& file, const UsdtNote& probe) {
    const auto page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    uint64_t mapped_end = 0;
    GElf_Phdr segment;
    for (int i = 0; probe.semaphore != 0 && gelf_getphdr(file.handle(), i, &segment) != nullptr;
         ++i) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0)
            continue;
        if (probe.semaphore - segment.p_vaddr < segment.p_filesz)
            return probe.semaphore - segment.p_vaddr + segment.p_offset < mapped_end;
        mapped_end = (segment.p_offset + segment.p_filesz + page - 1) / page * page;
    }
    return false;
}

} // namespace khist
