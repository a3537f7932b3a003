// The parts of a request that are not simply options.
#pragma once

#include "cli/settings.hpp"

namespace khist {

/// Moves the operands into the request, and returns SECONDS unless that is 0 or absent.
std::optional<Nanoseconds> read_operands(Settings& settings);
/// Says whether the command is the scope, and finds the cgroup.
void settle_scope(Settings& settings);

} // namespace khist
