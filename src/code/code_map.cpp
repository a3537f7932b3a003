#include "code/code_map.hpp"

#include <dwarf.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "elf/names.hpp"

namespace khist {
namespace {

/// The indexes of the symbol versions that the file needs from glibc.
std::set<unsigned> glibc_versions(const ElfFile& file) {
    std::set<unsigned> indexes;
    const ElfFile::Section* section = file.section(".gnu.version_r");
    Elf_Data* data = section != nullptr ? elf_getdata(section->handle, nullptr) : nullptr;
    GElf_Verneed need;
    for (size_t at = 0; gelf_getverneed(data, static_cast<int>(at), &need) != nullptr;
         at += need.vn_next) {
        GElf_Vernaux version;
        for (size_t aux = at + need.vn_aux;
             gelf_getvernaux(data, static_cast<int>(aux), &version) != nullptr;
             aux += version.vna_next) {
            if (file.string_at(section->header.sh_link, version.vna_name).starts_with("GLIBC_"))
                indexes.insert(version.vna_other);
            if (static_cast<int>(version.vna_next) <= 0)
                break;
        }
        if (static_cast<int>(need.vn_next) <= 0)
            break;
    }
    return indexes;
}

} // namespace

CodeMap::CodeMap(const ElfFile& file, const FunctionTable& functions)
    : file_(file), functions_(functions), frames_(dwarf_getcfi_elf(file.handle()), dwarf_cfi_end) {
    read_unwind_extents();
    read_slots();
    for (const Function& function : functions.all())
        if (is_cold_part(function.symbol))
            cold_parts_.emplace(
                std::string_view(function.symbol).substr(0, function.symbol.find(".cold")),
                Extent{function.address, function.address + function.size});
}

void CodeMap::read_unwind_extents() {
    const ElfFile::Section* section = file_.section(".eh_frame");
    Elf_Data* data = section != nullptr ? elf_rawdata(section->handle, nullptr) : nullptr;
    if (data == nullptr || data->d_buf == nullptr)
        return;
    std::set<Dwarf_Off> usual; // The CIEs that give addresses as compilers do: 32 bits, relative.
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next = 0;
         dwarf_next_cfi(file_.header().e_ident, data, true, at, &next, &entry) == 0; at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            const Dwarf_CIE& cie = entry.cie;
            if (std::string_view(cie.augmentation).ends_with('R') &&
                cie.augmentation_data_size > 0 &&
                cie.augmentation_data[cie.augmentation_data_size - 1] ==
                    (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
                usual.insert(at);
        } else if (usual.contains(entry.fde.CIE_pointer) && entry.fde.end - entry.fde.start >= 8) {
            struct {
                int32_t distance;
                uint32_t size;
            } range{};
            std::memcpy(&range, entry.fde.start, sizeof range);
            const ptrdiff_t place = entry.fde.start - static_cast<const uint8_t*>(data->d_buf);
            const uint64_t start =
                section->header.sh_addr + static_cast<uint64_t>(place + range.distance);
            unwind_extents_[start] = start + range.size;
        }
    }
}

void CodeMap::read_slots() {
    const std::vector<ElfFile::Entry> symbols = file_.symbols(SHT_DYNSYM);
    const std::set<unsigned> glibc = glibc_versions(file_);
    const ElfFile::Section* versions = file_.section(".gnu.version");
    Elf_Data* version_data = versions != nullptr ? elf_getdata(versions->handle, nullptr) : nullptr;
    for (const ElfFile::Section& section : file_.sections()) {
        if (section.header.sh_type != SHT_RELA || (section.header.sh_flags & SHF_ALLOC) == 0)
            continue;
        Elf_Data* data = elf_getdata(section.handle, nullptr);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation) != nullptr; ++i) {
            const size_t index = GELF_R_SYM(relocation.r_info);
            const size_t type = GELF_R_TYPE(relocation.r_info);
            // Other relocations fill variables, which the program may point elsewhere.
            if (index >= symbols.size() ||
                (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT &&
                 type != R_AARCH64_JUMP_SLOT))
                continue;
            GElf_Versym version = 0;
            gelf_getversym(version_data, static_cast<int>(index), &version);
            const auto& [name, symbol] = symbols[index];
            const bool own =
                symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC;
            slots_[relocation.r_offset] = {{name, glibc.contains(version)},
                                           own ? symbol.st_value : 0};
        }
    }
}

std::optional<CodeMap::Extent> CodeMap::extent_holding(uint64_t address) const {
    for (const Function& function : functions_.holding(address))
        if (address - function.address < function.size)
            return Extent{function.address, function.address + function.size};
    auto after = unwind_extents_.upper_bound(address);
    if (after == unwind_extents_.begin() || address >= (--after)->second)
        return std::nullopt;
    return Extent{after->first, after->second};
}

/// Whether the function has more on the stack there than it had when it was called.
bool CodeMap::has_frame_at(uint64_t address) const {
    Dwarf_Frame* frame = nullptr;
    if (dwarf_cfi_addrframe(frames_.get(), address, &frame) != 0)
        return false;
    const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
    Dwarf_Op* rule = nullptr;
    size_t length = 0;
    if (dwarf_frame_cfa(frame, &rule, &length) != 0 || length != 1 || rule->atom != DW_OP_bregx)
        return false;
    const bool x86 = file_.header().e_machine == EM_X86_64;
    const Dwarf_Word stack_pointer = x86 ? 7 : 31;
    const Dwarf_Word at_entry = x86 ? 8 : 0;
    return rule->number != stack_pointer || rule->number2 != at_entry;
}

/// Tells a jump to another part of the function from a tail call, which leaves no frame.
bool CodeMap::stays_inside(const Branch& jump) const {
    if (jump.kind == Branch::Kind::call || jump.slot || (jump.target && is_stub(*jump.target)))
        return false;
    if (jump.target)
        if (const auto names = functions_.holding(*jump.target); !names.empty())
            return is_cold_part(names.front().symbol);
    return jump.kind == Branch::Kind::table_jump || has_frame_at(jump.address);
}

bool CodeMap::is_stub(uint64_t address) const {
    return std::any_of(file_.sections().begin(), file_.sections().end(), [&](const auto& section) {
        return address - section.header.sh_addr < section.header.sh_size &&
               section.name.starts_with(".plt");
    });
}

void CodeMap::add_callee(Body& body, const Branch& branch) const {
    std::optional<uint64_t> slot = branch.slot;
    if (branch.target) {
        if (!is_stub(*branch.target)) {
            body.callees.push_back(*branch.target);
            return;
        }
        // Stubs differ in length from linker to linker; each begins with a jump through its slot.
        constexpr uint64_t longest_stub = 24;
        for (uint64_t size = 1; size <= longest_stub && !slot; ++size)
            if (const auto stub = decode_branches(file_.header().e_machine,
                                                  file_.code(*branch.target, size), *branch.target);
                stub && !stub->empty())
                slot = stub->front().slot;
    }
    const auto found = slot ? slots_.find(*slot) : slots_.end();
    if (found == slots_.end())
        body.calls_unknown = true;
    else if (found->second.definition != 0)
        body.callees.push_back(found->second.definition);
    else
        body.imports.push_back(found->second.import);
}

Body CodeMap::read_body(uint64_t address) const {
    const auto whole = extent_holding(address);
    if (!whole)
        return {.decoded = false};
    Body body;
    std::vector<Extent> parts = {*whole};
    // Only a switch's table may lead to the cold part, so look for it by name as well.
    for (const Function& alias : functions_.holding(address))
        if (cold_parts_.count(alias.symbol) == 1)
            parts.push_back(cold_parts_.find(alias.symbol)->second);
    for (size_t i = 0; i < parts.size(); ++i) {
        const auto [start, end] = parts[i];
        const auto branches =
            decode_branches(file_.header().e_machine, file_.code(start, end - start), start);
        if (!branches)
            return {.decoded = false};
        for (const Branch& branch : *branches) {
            const auto holds_target = [&](const Extent& part) {
                return part.holds(*branch.target);
            };
            if (branch.kind == Branch::Kind::back) {
                body.returns.push_back(branch.address);
            } else if (branch.target && std::any_of(parts.begin(), parts.end(), holds_target)) {
                // A call into its own middle is a retpoline, whose return is really a jump.
                if (branch.kind == Branch::Kind::call && *branch.target != whole->start)
                    return {.decoded = false};
            } else if (!stays_inside(branch)) {
                body.tail_calls |= branch.kind != Branch::Kind::call;
                add_callee(body, branch);
            } else if (branch.target) {
                const auto part = extent_holding(*branch.target);
                if (!part)
                    return {.decoded = false};
                parts.push_back(*part);
            }
        }
    }
    return body;
}

const Body& CodeMap::body(uint64_t address) {
    const auto [entry, added] = bodies_.try_emplace(address);
    if (added)
        entry->second = read_body(address);
    return entry->second;
}

} // namespace khist
