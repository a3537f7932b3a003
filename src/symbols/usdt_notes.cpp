#include "symbols/usdt_notes.hpp"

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
        found.push_back(std::move(probe));
    }
    return found;
}

} // namespace khist
