// Lowering a probe to the struct that the per-event step reads.
#pragma once

#include <functional>

#include "bpf/plan.h"
#include "plan/plan.hpp"

namespace khist {

/// Says where a collector finds an operand: every member of khist_fetch but its type.
/// It throws if the collector cannot read that operand.
using Locate = std::function<khist_fetch(const Operand&)>;

/// Fills a zeroed `out`. frame_reach and max_depth are left for the collector to set.
/// Rejects a filter that needs more tests or globs than there is room for.
void encode_probe(const Plan& plan, const Probe& probe, const khist_sizes& sizes,
                  const Locate& locate, khist_probe& out);

} // namespace khist
