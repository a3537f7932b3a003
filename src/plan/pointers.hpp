// C's members, elements and casts, on operands whose types are known.
#pragma once

#include "plan/operand.hpp"

namespace khist {

inline constexpr size_t max_pointer_depth = 16;

/// A register or an argument that holds a value of this type, which as_integer() accepts.
Operand with_c_type(Operand operand, const CType& type);

// With `checked`, a bad address makes the expression unreadable. All of these reject what C would.

/// `operand->name` or `operand.name`: either serves for a pointer and for a struct.
Operand member_of(Operand operand, std::string_view name, bool checked = false);
/// The same for each name of a path such as "real_cred->uid.val".
Operand member_at(Operand operand, std::string_view path);
Operand indexed(Operand operand, Operand index, bool checked);
Operand cast_to(Operand operand, const CType& type);
/// The string that a pointer, or a number that holds one, points to.
Operand string_at(Operand pointer, bool checked);
/// An integer that lies `offset` bytes after an address of which no type is known.
Operand integer_at(Operand address, int64_t offset, IntType type, Operand::Memory memory = {});

/// The struct or union that an operand is or points to, if any.
std::optional<CType> record_of(const Operand& operand);

} // namespace khist
