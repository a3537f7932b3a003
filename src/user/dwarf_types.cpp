#include "user/dwarf_types.hpp"

#include <dwarf.h>

namespace khist {
namespace {

constexpr int deepest_type = 16; // A damaged file may have a cycle.

std::optional<Dwarf_Word> number_of(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &number) == 0
               ? std::optional(number)
               : std::nullopt;
}

template <typename Visit>
void for_each_child(Dwarf_Die die, Visit visit) {
    for (int end = dwarf_child(&die, &die); end == 0; end = dwarf_siblingof(&die, &die))
        visit(die);
}

/// With those of anonymous members and of base classes.
void add_members(Dwarf_Die record, uint32_t first_bit, int depth,
                 const std::shared_ptr<const void>& owner, std::vector<CMember>& members) {
    if (depth > deepest_type || dwarf_peel_type(&record, &record) != 0)
        return;
    for_each_child(record, [&](Dwarf_Die child) {
        const auto type = type_of(child);
        const auto bytes = number_of(child, DW_AT_data_member_location);
        const bool is_placed = bytes || dwarf_hasattr(&child, DW_AT_data_member_location) ==
                                            0; // A virtual base is not.
        if ((dwarf_tag(&child) != DW_TAG_member && dwarf_tag(&child) != DW_TAG_inheritance) ||
            !type || !is_placed || dwarf_hasattr(&child, DW_AT_declaration) != 0)
            return;
        const Dwarf_Word bits = number_of(child, DW_AT_bit_size).value_or(0);
        Dwarf_Word bit =
            first_bit + bytes.value_or(0) * 8 + number_of(child, DW_AT_data_bit_offset).value_or(0);
        if (const auto from_top = number_of(child, DW_AT_bit_offset)) // As before DWARF 5.
            bit += number_of(child, DW_AT_byte_size).value_or(0) * 8 - *from_top - bits;
        if (const char* name = dwarf_diename(&child))
            members.push_back({name, static_cast<uint32_t>(bit), static_cast<uint32_t>(bits), false,
                               [type, owner] { return c_type_of(type, owner); }});
        else
            add_members(*type, static_cast<uint32_t>(bit), depth + 1, owner, members);
    });
}

void describe_integer(Dwarf_Die die, CType& type) {
    for_each_child(die, [&](Dwarf_Die child) {
        if (const char* name = dwarf_diename(&child))
            type.symbols.push_back({number_of(child, DW_AT_const_value).value_or(0), name});
    });
    if (auto underlying = type_of(die))
        dwarf_peel_type(&*underlying, &die);
    const Dwarf_Word encoding = number_of(die, DW_AT_encoding).value_or(DW_ATE_unsigned);
    if (encoding != DW_ATE_float && encoding != DW_ATE_complex_float)
        type.kind = CType::Kind::integer;
    type.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    type.is_char = type_name_of(die) == "char";
}

} // namespace

std::optional<Dwarf_Die> type_of(Dwarf_Die die) {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) == nullptr)
        return std::nullopt;
    return type;
}

bool is_pointer_tag(int tag) {
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

std::string type_name_of(std::optional<Dwarf_Die> type) {
    std::string stars;
    for (int depth = 0; type && depth < deepest_type; ++depth, type = type_of(*type)) {
        if (const char* name = dwarf_diename(&*type))
            return name + stars;
        if (is_pointer_tag(dwarf_tag(&*type)))
            stars += stars.empty() ? " *" : "*";
    }
    return "void" + stars;
}

CType c_type_of(std::optional<Dwarf_Die> declared, const std::shared_ptr<const void>& owner) {
    CType type{.name = type_name_of(declared)};
    Dwarf_Die die;
    if (!declared || dwarf_peel_type(&*declared, &die) != 0)
        return type;
    type.is_const = dwarf_tag(&*declared) == DW_TAG_const_type;
    Dwarf_Word size = 0;
    type.size = dwarf_aggregate_size(&die, &size) == 0 ? static_cast<uint32_t>(size) : 0;
    const int tag = dwarf_tag(&die);
    size_t dimensions = 0;
    if (tag == DW_TAG_array_type)
        for_each_child(die, [&](Dwarf_Die /*range*/) { ++dimensions; });
    if (is_pointer_tag(tag) || dimensions == 1) {
        type.kind = dimensions == 1 ? CType::Kind::array : CType::Kind::pointer;
        type.size = dimensions == 1 ? type.size : sizeof(void*);
        type.target = [target = type_of(die), owner] { return c_type_of(target, owner); };
    } else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
               tag == DW_TAG_union_type) {
        type.kind = CType::Kind::record;
        type.members = [die, owner] {
            std::vector<CMember> members;
            add_members(die, 0, 0, owner, members);
            return members;
        };
    } else if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) {
        describe_integer(die, type);
    }
    return type;
}

} // namespace khist
