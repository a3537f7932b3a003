// How block events name devices and operations.
#pragma once

#include "event/event.hpp"

namespace khist {

/// The kernel's dev_t is major << 20 | minor, unlike user space's.
inline constexpr unsigned kernel_minor_bits = 20;

/// The names of the kernel's enum req_op.
std::vector<Symbol> block_operations();
/// The same names, from an event's rwbs letters.
std::string_view operation_of_rwbs(std::string_view rwbs);
/// Globs for the rwbs letters of an operation; none for an unknown name.
std::vector<std::string> rwbs_globs(std::string_view name);

/// The names of this machine's disks.
std::optional<std::string> disk_name(uint64_t device);
std::optional<uint32_t> disk_number(const std::string& name);

} // namespace khist
