// CTF's fields as khist's.
#pragma once

#include <babeltrace2/babeltrace.h>

#include "event/event.hpp"

namespace khist {

/// The integers, strings and arrays of integers in a structure, which may be null. Each field's
/// offset is the index of its member.
std::vector<Field> ctf_fields(const bt_field_class* structure);

/// Of an integer or enumeration, extended to 64 bits by its sign.
inline uint64_t ctf_integer(const bt_field* field) {
    return bt_field_class_type_is(bt_field_get_class_type(field),
                                  BT_FIELD_CLASS_TYPE_SIGNED_INTEGER) != 0
               ? static_cast<uint64_t>(bt_field_integer_signed_get_value(field))
               : bt_field_integer_unsigned_get_value(field);
}

} // namespace khist
