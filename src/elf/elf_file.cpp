#include "elf/elf_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

namespace khist {

std::optional<uint64_t> CodeSegments::offset_of(uint64_t address) const {
    for (const GElf_Phdr& segment : segments_)
        if (address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    return std::nullopt;
}

std::optional<uint64_t> CodeSegments::address_at(uint64_t offset) const {
    for (const GElf_Phdr& segment : segments_)
        if (offset - segment.p_offset < segment.p_filesz)
            return offset - segment.p_offset + segment.p_vaddr;
    return std::nullopt;
}

Descriptor open_regular(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
        return {};
    return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

std::optional<ElfFile> ElfFile::open(const std::string& path) {
    return open(open_regular(path));
}

std::optional<ElfFile> ElfFile::open(Descriptor descriptor) {
    return open(std::move(descriptor), ELF_C_READ_MMAP);
}

std::optional<ElfFile> ElfFile::open_for_long(Descriptor descriptor) {
    return open(std::move(descriptor), ELF_C_READ);
}

std::optional<ElfFile> ElfFile::from_bytes(std::string_view bytes) {
    Descriptor memory(memfd_create("khist", MFD_CLOEXEC));
    if (std::cmp_not_equal(write(memory.get(), bytes.data(), bytes.size()), bytes.size()))
        return std::nullopt;
    return open(std::move(memory));
}

std::optional<ElfFile> ElfFile::open(Descriptor descriptor, Elf_Cmd how) {
    if (!descriptor)
        return std::nullopt;
    elf_version(EV_CURRENT);
    ElfFile file;
    file.descriptor_ = std::move(descriptor);
    file.elf_.reset(elf_begin(file.descriptor_.get(), how, nullptr));
    Elf* elf = file.handle();
    size_t names = 0;
    if (gelf_getehdr(elf, &file.header_) == nullptr || elf_getshdrstrndx(elf, &names) != 0 ||
        (file.header_.e_type != ET_EXEC && file.header_.e_type != ET_DYN))
        return std::nullopt;

    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
            file.segments_.add(segment);
    for (Elf_Scn* at = elf_nextscn(elf, nullptr); at != nullptr; at = elf_nextscn(elf, at))
        if (GElf_Shdr header; gelf_getshdr(at, &header) != nullptr)
            file.sections_.push_back({file.string_at(names, header.sh_name), header, at});
    return file;
}

bool ElfFile::native() const {
#ifdef __aarch64__
    constexpr int machine = EM_AARCH64;
#else
    constexpr int machine = EM_X86_64;
#endif
    return header_.e_machine == machine && header_.e_ident[EI_CLASS] == ELFCLASS64;
}

std::string_view ElfFile::bytes() const {
    size_t size = 0;
    const char* start = elf_rawfile(handle(), &size);
    return {start, size};
}

std::span<const uint8_t> ElfFile::code(uint64_t address, uint64_t size) const {
    const std::string_view all = bytes();
    const auto offset = segments_.offset_of(address);
    if (!offset || *offset > all.size() || size > all.size() - *offset)
        return {};
    return {reinterpret_cast<const uint8_t*>(all.data()) + *offset, size};
}

const ElfFile::Section* ElfFile::section(std::string_view name) const {
    for (const Section& candidate : sections_)
        if (candidate.name == name)
            return &candidate;
    return nullptr;
}

std::string_view ElfFile::contents(std::string_view section_name) const {
    const Section* found = section(section_name);
    const Elf_Data* data = found != nullptr ? elf_rawdata(found->handle, nullptr) : nullptr;
    if (data == nullptr || data->d_buf == nullptr)
        return {};
    return {static_cast<const char*>(data->d_buf), data->d_size};
}

std::string_view ElfFile::string_at(size_t table, size_t offset) const {
    const char* text = elf_strptr(handle(), table, offset);
    return text != nullptr ? text : "";
}

std::vector<ElfFile::Note> ElfFile::notes() const {
    std::vector<Note> found;
    for (const Section& candidate : sections_) {
        if (candidate.header.sh_type != SHT_NOTE)
            continue;
        Elf_Data* data = elf_getdata(candidate.handle, nullptr);
        GElf_Nhdr note;
        size_t owner = 0;
        size_t contents = 0;
        for (size_t at = 0; (at = gelf_getnote(data, at, &note, &owner, &contents)) != 0;) {
            const char* base = static_cast<const char*>(data->d_buf);
            const std::string_view padded(base + owner, note.n_namesz);
            found.push_back({padded.substr(0, padded.find('\0')),
                             note.n_type,
                             {base + contents, note.n_descsz}});
        }
    }
    return found;
}

std::vector<ElfFile::Entry> ElfFile::symbols(uint32_t table_type) const {
    std::vector<Entry> found;
    for (const Section& table : sections_) {
        if (table.header.sh_type != table_type)
            continue;
        Elf_Data* data = elf_getdata(table.handle, nullptr);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
            const std::string_view name = string_at(table.header.sh_link, symbol.st_name);
            found.push_back({name.substr(0, name.find('@')), symbol});
        }
    }
    return found;
}

std::string ElfFile::build_id() const {
    std::string id;
    for (const Note& note : notes())
        if (id.empty() && note.owner == "GNU" && note.type == NT_GNU_BUILD_ID)
            for (const char byte : note.contents)
                id += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return id;
}

std::vector<std::string_view> ElfFile::library_names(int64_t tag) const {
    const Section* dynamic = section(".dynamic");
    if (dynamic == nullptr)
        return {};
    Elf_Data* data = elf_getdata(dynamic->handle, nullptr);
    std::vector<std::string_view> names;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; ++i)
        if (entry.d_tag == tag)
            names.push_back(string_at(dynamic->header.sh_link, entry.d_un.d_val));
    return names;
}

} // namespace khist
