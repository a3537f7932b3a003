#include "user/signatures.hpp"

#include <dwarf.h>

#include "user/dwarf_types.hpp"

namespace khist {
namespace {

enum class Passing { integer, floating, other };

Passing classify(Dwarf_Die declared, Declared& result) {
    result.name = type_name_of(declared);
    result.die = declared;
    Dwarf_Die type;
    if (dwarf_peel_type(&declared, &type) != 0)
        return Passing::other;
    if (dwarf_tag(&type) == DW_TAG_enumeration_type)
        if (auto underlying = type_of(type);
            !underlying || dwarf_peel_type(&*underlying, &type) != 0)
            return Passing::other;
    if (is_pointer_tag(dwarf_tag(&type)))
        return Passing::integer;

    Dwarf_Attribute attribute;
    Dwarf_Word encoding = 0;
    const int bytes = dwarf_bytesize(&type);
    if (dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding) != 0)
        return Passing::other;
    if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
        return Passing::floating;
    if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)
        return Passing::other;
    result.type = {static_cast<uint32_t>(bytes),
                   encoding == DW_ATE_signed || encoding == DW_ATE_signed_char};
    return Passing::integer;
}

Signature signature_of(Dwarf_Die function) {
    Signature signature;
    if (const auto type = type_of(function)) {
        Declared result;
        const Passing passing = classify(*type, result);
        // A structure may be returned through a hidden first argument.
        if (passing == Passing::other)
            return {};
        if (passing == Passing::integer)
            signature.result = result;
    }
    signature.lacks_result = !signature.result;

    Dwarf_Die child;
    for (int end = dwarf_child(&function, &child); end == 0;
         end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
            break;
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        Declared argument;
        if (const char* name = dwarf_diename(&child))
            argument.parameter = name;
        const auto type = type_of(child);
        const Passing passing = type ? classify(*type, argument) : Passing::other;
        if (passing == Passing::other)
            break;
        if (passing == Passing::integer)
            signature.arguments.push_back(argument);
    }
    return signature;
}

} // namespace

Signatures::Signatures(const ElfFile& file)
    : dwarf_(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr), dwarf_end) {}

void Signatures::index_unit_of(uint64_t address) {
    Dwarf_Die unit;
    bool found = dwarf_addrdie(dwarf_.get(), address, &unit) != nullptr;
    // clang writes no index of addresses.
    for (Dwarf_CU* at = nullptr;
         !found && dwarf_get_units(dwarf_.get(), at, &at, nullptr, nullptr, &unit, nullptr) == 0;)
        found = dwarf_haspc(&unit, address) > 0;
    // An assembler declares every function as having no arguments and no result.
    if (!found || dwarf_srclang(&unit) == DW_LANG_Mips_Assembler ||
        !indexed_units_.insert(dwarf_dieoffset(&unit)).second)
        return;

    std::vector<Dwarf_Die> scopes = {unit};
    while (!scopes.empty()) {
        Dwarf_Die die = scopes.back();
        scopes.pop_back();
        for (int end = dwarf_child(&die, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
            const int tag = dwarf_tag(&die);
            if (tag == DW_TAG_namespace)
                scopes.push_back(die);
            Dwarf_Addr base = 0;
            Dwarf_Addr low = 0;
            Dwarf_Addr high = 0;
            if (tag == DW_TAG_subprogram)
                for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &low, &high)) > 0;)
                    functions_.emplace(low, die);
        }
    }
}

Signature Signatures::at(uint64_t address) {
    if (dwarf_ && !functions_.contains(address))
        index_unit_of(address);
    const auto found = functions_.find(address);
    return found == functions_.end() ? Signature{} : signature_of(found->second);
}

} // namespace khist
