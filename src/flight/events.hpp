// The tracepoints that the flight recorder keeps.
#pragma once

#include <set>
#include <span>

#include "plan/plan.hpp"

namespace khist {

/// Of the `available` "group:name"s: those that explain a delay, the plan's own, and those that
/// match `more`. Rejects a glob of `more` that matches none.
std::set<std::string> choose_events(std::span<const std::string> available, const Plan& plan,
                                    std::span<const std::string> more);

} // namespace khist
