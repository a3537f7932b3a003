#include "code/code_map.hpp"

#include <dwarf.h>

#include <algorithm>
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
    : file_(file), functions_(functions), frames_(dwarf_getcfi_elf(file.handle()), dwarf_cfi_end),
      unwind_extents_(file) {
    read_slots();
    for (const Function& function : functions.all())
        if (is_cold_part(function.symbol))
            cold_parts_.emplace(
                std::string_view(function.symbol).substr(0, function.symbol.find(".cold")),
                Extent{function.address, function.address + function.size});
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

std::optional<Extent> CodeMap::extent_holding(uint64_t address) const {
    for (const Function& function : functions_.holding(address))
        if (address - function.address < function.size)
            return Extent{function.address, function.address + function.size};
    return unwind_extents_.holding(address);
}

std::optional<bool> CodeMap::has_frame_at(uint64_t address) const {
    Dwarf_Frame* frame = nullptr;
    if (dwarf_cfi_addrframe(frames_.get(), address, &frame) != 0)
        return std::nullopt;
    const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
    Dwarf_Op* rule = nullptr;
    size_t length = 0;
    if (dwarf_frame_cfa(frame, &rule, &length) != 0 || length != 1 || rule->atom != DW_OP_bregx)
        return std::nullopt;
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
    return jump.kind == Branch::Kind::table_jump || has_frame_at(jump.address) == true;
}

bool CodeMap::is_stub(uint64_t address) const {
    return std::any_of(file_.sections().begin(), file_.sections().end(), [&](const auto& section) {
        return address - section.header.sh_addr < section.header.sh_size &&
               section.name.starts_with(".plt");
    });
}

Callee CodeMap::callee_of(const Branch& branch) const {
    std::optional<uint64_t> slot = branch.slot;
    if (branch.target) {
        if (!is_stub(*branch.target))
            return {.address = branch.target};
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
        return {};
    if (found->second.definition != 0)
        return {.address = found->second.definition};
    return {.import = found->second.import};
}

void CodeMap::add_callee(Body& body, const Branch& branch) const {
    const Callee callee = callee_of(branch);
    if (callee.address)
        body.callees.push_back(*callee.address);
    else if (callee.import)
        body.imports.push_back(*callee.import);
    else
        body.calls_unknown = true;
    if (branch.kind == Branch::Kind::call)
        return;
    body.tail_calls.push_back({branch, callee});
    // At a fixed address, a switch jumps straight through its table, as a tail call may.
    if (!branch.target && !branch.slot && file_.header().e_type == ET_EXEC)
        body.computed_jumps.push_back(branch.address);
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
                add_callee(body, branch);
            } else if (branch.target) {
                const auto part = extent_holding(*branch.target);
                if (!part)
                    return {.decoded = false};
                parts.push_back(*part);
            } else {
                body.computed_jumps.push_back(branch.address);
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
