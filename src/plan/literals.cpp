#include "plan/literals.hpp"

#include <charconv>

#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {

Value parse_constant(std::string_view text, Unit unit) {
    if (text.size() < 2 || text[0] != '0' || std::isdigit(text[1]) == 0)
        return parse_number("a comparison", text, unit);
    uint64_t number = 0;
    const auto parsed = std::from_chars(text.begin(), text.end(), number, 8);
    if (parsed.ec != std::errc{} || parsed.ptr != text.end())
        reject(fmt::format("{} is not an octal number", text),
               "drop the leading 0 for a decimal one");
    return number;
}

std::optional<IntType> short_type(std::string_view text) {
    for (const uint32_t bytes : {1U, 2U, 4U, 8U})
        for (const bool is_signed : {false, true})
            if (text == fmt::format("{}{}", is_signed ? 's' : 'u', bytes * 8))
                return IntType{bytes, is_signed};
    return std::nullopt;
}

Operand retyped(Operand operand, IntType wanted) {
    if (!operand.is_integer() || is_stack(operand))
        reject(operand.field.name + " is not an integer field", "leave out the type");
    if (operand.origin != Operand::Origin::field)
        return converted(std::move(operand), wanted);
    // A wider type adds nothing to the bytes that are there.
    operand.type = wanted.bytes <= operand.field.size
                       ? wanted
                       : IntType{operand.field.size, wanted.is_signed && operand.type.is_signed};
    operand.field.display = Field::Display::plain;
    operand.field.symbols.clear();
    operand.field.c_type = nullptr;
    return operand;
}

} // namespace khist
