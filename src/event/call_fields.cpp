#include "event/call_fields.hpp"

#include <algorithm>

namespace khist {

Field argument_field(std::string name, uint32_t number, IntType type, std::string type_name) {
    Field field = hook_field(std::move(name), type, std::move(type_name));
    field.storage = Field::Storage::argument;
    field.offset = number;
    return field;
}

Field hook_field(std::string name, IntType type, std::string type_name) {
    const bool pointer = type_name.ends_with('*');
    return {.name = std::move(name),
            .type_name = std::move(type_name),
            .storage = Field::Storage::supplied,
            .size = 8,
            .type = type,
            .display = pointer ? Field::Display::hex : Field::Display::plain};
}

Field func_field(const std::vector<Site>& sites) {
    Field field = hook_field("func", {4, false}, "name");
    field.display = Field::Display::symbols;
    for (const Site& site : sites)
        field.symbols.push_back({site.func, site.name});
    return field;
}

Field frame_field() {
    Field field = hook_field("frame", {}, "u64");
    field.hidden = true;
    return field;
}

void keep_common_fields(std::vector<Field>& fields, const std::vector<Field>& others) {
    std::erase_if(fields, [&](const Field& field) {
        return std::none_of(others.begin(), others.end(), [&](const Field& other) {
            return other.name == field.name && other.offset == field.offset &&
                   other.type == field.type;
        });
    });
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
