#include "event/call_fields.hpp"

#include <algorithm>

#include "sys/text.hpp"

namespace khist {

Field with_declared_type(Field field, const CType& type) {
    if (type.kind != CType::Kind::pointer)
        return field;
    const bool is_buffer =
        type.is_string() && (!type.target().is_const || !type.target().is_char ||
                             is_one_of(field.name, "*buf* *data* page *msg_ptr optval"));
    field.c_type = [known = is_buffer ? pointer_to(integer_c_type({1, false}, "u8")) : type] {
        return known;
    };
    return field;
}

void keep_common_fields(std::vector<Field>& fields, const std::vector<Field>& others) {
    std::erase_if(fields, [&](const Field& field) {
        return std::none_of(others.begin(), others.end(), [&](const Field& other) {
            return other.name == field.name && other.offset == field.offset &&
                   other.type == field.type;
        });
    });
    for (Field& field : fields)
        for (const Field& other : others)
            if (other.name == field.name && other.type_name != field.type_name)
                field.c_type = nullptr;
}

void add_numbered_arguments(std::vector<Field>& fields, uint32_t count) {
    const std::vector<Field> named = fields;
    for (uint32_t number = 0; number < count; ++number) {
        Field field = argument_field({}, number, {}, "u64");
        for (const Field& candidate : named)
            if (candidate.storage == Field::Storage::argument && candidate.offset == number)
                field = candidate;
        field.name = "arg" + std::to_string(number);
        // Some functions name their own arguments arg2 and so on, counting from 1.
        if (std::none_of(named.begin(), named.end(),
                         [&](const Field& other) { return other.name == field.name; }))
            fields.push_back(std::move(field));
    }
}

} // namespace khist
