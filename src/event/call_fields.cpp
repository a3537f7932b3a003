#include "event/call_fields.hpp"

#include <algorithm>

namespace khist {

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
