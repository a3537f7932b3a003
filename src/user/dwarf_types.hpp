// C types from DWARF.
#pragma once

#include <elfutils/libdw.h>

#include <memory>

#include "event/c_type.hpp"

namespace khist {

std::optional<Dwarf_Die> type_of(Dwarf_Die die);
bool is_pointer_tag(int tag);
/// As the source has it, near enough.
std::string type_name_of(std::optional<Dwarf_Die> type);
/// Nothing stands for void. The result keeps `owner`, which must keep the DWARF open.
CType c_type_of(std::optional<Dwarf_Die> declared, const std::shared_ptr<const void>& owner);

} // namespace khist
