// How block events name operations.
#pragma once

#include "event/event.hpp"

namespace khist {

/// The names of the kernel's enum req_op.
std::vector<Symbol> block_operations();
/// The same names, from an event's rwbs letters.
std::string_view operation_of_rwbs(std::string_view rwbs);
/// Globs for the rwbs letters of an operation; none for an unknown name.
std::vector<std::string> rwbs_globs(std::string_view name);

} // namespace khist
