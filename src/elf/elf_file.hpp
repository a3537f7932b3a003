// An ELF file, opened for reading.
#pragma once

#include <gelf.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "sys/file.hpp"

namespace khist {

/// Where a file's code lies in its address space.
class CodeSegments {
public:
    void add(const GElf_Phdr& segment) { segments_.push_back(segment); }
    [[nodiscard]] const std::vector<GElf_Phdr>& all() const { return segments_; }
    [[nodiscard]] std::optional<uint64_t> offset_of(uint64_t address) const;
    [[nodiscard]] std::optional<uint64_t> address_at(uint64_t offset) const;

private:
    std::vector<GElf_Phdr> segments_;
};

/// What it returns points into the file, and lasts as long as this object.
class ElfFile {
public:
    struct Section {
        std::string_view name;
        GElf_Shdr header;
        Elf_Scn* handle;
    };
    struct Note {
        std::string_view owner;
        uint32_t type;
        std::string_view contents;
    };
    struct Entry {
        std::string_view name; ///< Without its version.
        GElf_Sym symbol;
    };

    /// Nothing unless this is an ELF program, library or debug file.
    static std::optional<ElfFile> open(Descriptor descriptor);
    /// For one that stays open long. It is read and not mapped, since touching a mapped file that
    /// has been truncated ends the program.
    static std::optional<ElfFile> open_for_long(Descriptor descriptor);
    static std::optional<ElfFile> from_bytes(std::string_view bytes);
    static std::optional<ElfFile> open(const std::string& path);

    [[nodiscard]] Elf* handle() const { return elf_.get(); }
    [[nodiscard]] const GElf_Ehdr& header() const { return header_; }
    /// Whether it is 64-bit code for the processor that khist was built for.
    [[nodiscard]] bool native() const;
    [[nodiscard]] std::string_view bytes() const;
    [[nodiscard]] const CodeSegments& segments() const { return segments_; }
    /// Empty unless all of it is in the file.
    [[nodiscard]] std::span<const uint8_t> code(uint64_t address, uint64_t size) const;

    [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
    [[nodiscard]] const Section* section(std::string_view name) const;
    /// Empty if there is no such section.
    [[nodiscard]] std::string_view contents(std::string_view section_name) const;
    [[nodiscard]] std::string_view string_at(size_t table, size_t offset) const;
    [[nodiscard]] std::vector<Note> notes() const;
    /// A whole table, in order: SHT_SYMTAB or SHT_DYNSYM.
    [[nodiscard]] std::vector<Entry> symbols(uint32_t table_type) const;
    /// In hex; empty if there is none.
    [[nodiscard]] std::string build_id() const;
    /// The names in the dynamic section that have this tag: DT_SONAME or DT_NEEDED.
    [[nodiscard]] std::vector<std::string_view> library_names(int64_t tag) const;

private:
    ElfFile() = default;
    static std::optional<ElfFile> open(Descriptor descriptor, Elf_Cmd how);

    Descriptor descriptor_;
    std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
    GElf_Ehdr header_{};
    CodeSegments segments_;
    std::vector<Section> sections_;
};

/// Opens nothing but a regular file: a path that a traced process chose may be a pipe or a device.
Descriptor open_regular(const std::string& path);

} // namespace khist
