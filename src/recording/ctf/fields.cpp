#include "recording/ctf/fields.hpp"

#include <algorithm>
#include <bit>

namespace khist {
namespace {

bool class_is(const bt_field_class* declared, bt_field_class_type type) {
    return bt_field_class_type_is(bt_field_class_get_type(declared), type) != 0;
}

/// The labels of an enumeration that stand for one value.
std::vector<Symbol> ctf_symbols(const bt_field_class* declared, bool is_signed) {
    std::vector<Symbol> symbols;
    for (uint64_t index = 0; index < bt_field_class_enumeration_get_mapping_count(declared);
         ++index) {
        const bt_field_class_enumeration_mapping* mapping = nullptr;
        uint64_t low = 0, high = 0;
        if (is_signed) {
            const auto* own =
                bt_field_class_enumeration_signed_borrow_mapping_by_index_const(declared, index);
            const auto* range = bt_integer_range_set_signed_borrow_range_by_index_const(
                bt_field_class_enumeration_signed_mapping_borrow_ranges_const(own), 0);
            mapping = bt_field_class_enumeration_signed_mapping_as_mapping_const(own);
            low = static_cast<uint64_t>(bt_integer_range_signed_get_lower(range));
            high = static_cast<uint64_t>(bt_integer_range_signed_get_upper(range));
        } else {
            const auto* own =
                bt_field_class_enumeration_unsigned_borrow_mapping_by_index_const(declared, index);
            const auto* range = bt_integer_range_set_unsigned_borrow_range_by_index_const(
                bt_field_class_enumeration_unsigned_mapping_borrow_ranges_const(own), 0);
            mapping = bt_field_class_enumeration_unsigned_mapping_as_mapping_const(own);
            low = bt_integer_range_unsigned_get_lower(range);
            high = bt_integer_range_unsigned_get_upper(range);
        }
        if (low == high)
            symbols.push_back({low, bt_field_class_enumeration_mapping_get_label(mapping)});
    }
    return symbols;
}

bool describe_integer(const bt_field_class* declared, Field& field) {
    if (!class_is(declared, BT_FIELD_CLASS_TYPE_INTEGER))
        return false;
    const uint64_t bits = bt_field_class_integer_get_field_value_range(declared);
    field.size = std::bit_ceil(static_cast<uint32_t>(bits + 7) / 8);
    field.type = {field.size, class_is(declared, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)};
    field.type_name = (field.type.is_signed ? "s" : "u") + std::to_string(bits);
    return true;
}

bool describe_member(const bt_field_class* declared, Field& field) {
    if (describe_integer(declared, field)) {
        if (class_is(declared, BT_FIELD_CLASS_TYPE_ENUMERATION)) {
            field.symbols = ctf_symbols(declared, field.type.is_signed);
            field.display = Field::Display::symbols;
        } else if (bt_field_class_integer_get_preferred_display_base(declared) ==
                   BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL) {
            field.display = Field::Display::hex;
        }
        return true;
    }
    field.storage = Field::Storage::data_loc;
    if (class_is(declared, BT_FIELD_CLASS_TYPE_STRING)) {
        field.kind = Field::Kind::text;
        field.type_name = "string";
        field.type = {1, false};
        return true;
    }
    if (!class_is(declared, BT_FIELD_CLASS_TYPE_ARRAY) ||
        !describe_integer(bt_field_class_array_borrow_element_field_class_const(declared), field))
        return false;
    field.kind = Field::Kind::array;
    if (class_is(declared, BT_FIELD_CLASS_TYPE_STATIC_ARRAY)) {
        const uint64_t length = bt_field_class_array_static_get_length(declared);
        field.storage = Field::Storage::record;
        field.size *= static_cast<uint32_t>(length);
        field.type_name += "[" + std::to_string(length) + "]";
    } else {
        field.type_name += "[]";
    }
    return true;
}

} // namespace

std::vector<Field> ctf_fields(const bt_field_class* structure) {
    std::vector<Field> fields;
    const uint64_t members =
        structure != nullptr ? bt_field_class_structure_get_member_count(structure) : 0;
    for (uint32_t index = 0; index < members; ++index) {
        const auto* member =
            bt_field_class_structure_borrow_member_by_index_const(structure, index);
        Field field{.name = bt_field_class_structure_member_get_name(member), .offset = index};
        // The length of a sequence.
        field.hidden = field.name.starts_with('_') && field.name.ends_with("_length");
        if (describe_member(bt_field_class_structure_member_borrow_field_class_const(member),
                            field))
            fields.push_back(std::move(field));
    }
    return fields;
}

} // namespace khist
