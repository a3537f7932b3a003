// The fields that calls of every kind have.
#pragma once

#include "event/event.hpp"

namespace khist {

/// Every supported architecture passes this many integer arguments in registers.
inline constexpr uint32_t register_arguments = 6;

Field argument_field(std::string name, uint32_t number, IntType type, std::string type_name);
Field hook_field(std::string name, IntType type, std::string type_name);
/// `func`, whose values are named after the sites.
Field func_field(const std::vector<Site>& sites);
/// `frame`, which is hidden.
Field frame_field();

/// Keeps the fields that `others` has too, in the same place and of the same type.
void keep_common_fields(std::vector<Field>& fields, const std::vector<Field>& others);
/// Adds arg0 and so on, each of the type of the named argument in its place, if there is one.
void add_numbered_arguments(std::vector<Field>& fields, uint32_t count);

} // namespace khist
