// The names of syscalls on any architecture, for raw_syscalls events.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace khist {

/// `machine` is as `uname -m` has it. Nothing if the machine or the number is unknown.
std::optional<std::string> recorded_syscall_name(const std::string& machine, uint64_t number);

} // namespace khist
