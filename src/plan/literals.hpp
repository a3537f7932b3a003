// Numbers and type suffixes, as expressions write them.
#pragma once

#include "plan/operand.hpp"

namespace khist {

/// A leading 0 means octal, as in the kernel's filters.
Value parse_constant(std::string_view text, Unit unit);
/// "u8" to "s64".
std::optional<IntType> short_type(std::string_view text);
/// OPERAND:TYPE takes the stored bytes as that type.
Operand retyped(Operand operand, IntType wanted);

} // namespace khist
