#include "user/usdt_notes.hpp"

#include <unistd.h>

#include <cstring>
#include <set>

#include "sys/text.hpp"
#include "user/usdt_arguments.hpp"

namespace khist {

Site usdt_site(const ElfFile& file, const UsdtNote& probe) {
    const auto distance = [&](std::string_view name) -> std::optional<int64_t> {
        std::set<uint64_t> addresses; // Static variables of different files may share a name.
        for (const uint32_t table : {uint32_t{SHT_SYMTAB}, uint32_t{SHT_DYNSYM}})
            for (const ElfFile::Entry& entry : file.symbols(table))
                if (entry.name == name && entry.symbol.st_shndx != SHN_UNDEF)
                    addresses.insert(entry.symbol.st_value);
        return addresses.size() == 1 ? std::optional<int64_t>(*addresses.begin() - probe.address)
                                     : std::nullopt;
    };
    const Assembler assembler =
        file.header().e_machine == EM_X86_64 ? Assembler::x86_64 : Assembler::arm64;
    Site site{.name = probe.provider + ':' + probe.name,
              .offset = file.segments().offset_of(probe.address).value_or(0),
              .arguments = parse_usdt_arguments(probe.arguments, assembler, distance)};
    GElf_Phdr segment;
    for (int i = 0; probe.semaphore != 0 && gelf_getphdr(file.handle(), i, &segment) != nullptr;
         ++i)
        if (segment.p_type == PT_LOAD && probe.semaphore - segment.p_vaddr < segment.p_filesz)
            site.semaphore = probe.semaphore - segment.p_vaddr + segment.p_offset;
    return site;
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
        UsdtNote probe{texts[0], texts[1], 0, texts.size() > 2 ? texts[2] : ""};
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
