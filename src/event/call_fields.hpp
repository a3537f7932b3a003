// The fields that calls of every kind have.
#pragma once

#include "event/event.hpp"

namespace khist {

/// Every supported architecture passes this many integer arguments in registers.
inline constexpr uint32_t register_arguments = 6;

inline Field hook_field(std::string name, Field::Storage storage, IntType type,
                        std::string type_name) {
    const bool pointer = type_name.ends_with('*');
    return {.name = std::move(name),
            .type_name = std::move(type_name),
            .storage = storage,
            .size = 8,
            .type = type,
            .display = pointer ? Field::Display::hex : Field::Display::plain};
}

inline Field argument_field(std::string name, uint32_t number, IntType type,
                            std::string type_name) {
    Field field = hook_field(std::move(name), Field::Storage::argument, type, std::move(type_name));
    field.offset = number;
    return field;
}

inline Field result_field(IntType type, std::string type_name) {
    return hook_field("ret", Field::Storage::result, type, std::move(type_name));
}

/// `func`, whose values are named after the sites.
inline Field func_field(const std::vector<Site>& sites) {
    Field field = hook_field("func", Field::Storage::function, {4, false}, "name");
    field.display = Field::Display::symbols;
    for (const Site& site : sites)
        field.symbols.push_back({site.func, site.name});
    return field;
}

/// `frame`, which is hidden.
inline Field frame_field() {
    Field field = hook_field("frame", Field::Storage::frame, {}, "u64");
    field.hidden = true;
    return field;
}

/// "s32", "u64" and so on.
inline std::string short_type_name(IntType type) {
    return (type.is_signed ? 's' : 'u') + std::to_string(type.bytes * 8);
}

/// Lets expressions follow an argument or a result that is a pointer. Only a `const char *` that is
/// not named like a buffer is a string.
Field with_declared_type(Field field, const CType& type);
/// Keeps the fields that `others` has too, in the same place and of the same type.
void keep_common_fields(std::vector<Field>& fields, const std::vector<Field>& others);
/// Adds arg0 and so on, each of the type of the named argument in its place, if there is one.
void add_numbered_arguments(std::vector<Field>& fields, uint32_t count);

} // namespace khist
