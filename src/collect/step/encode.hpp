// Lowering a probe to the struct that the per-event step reads.
#pragma once

#include "collect/step/ops.hpp"
#include "plan/plan.hpp"

namespace khist {

/// Fills the writer's probe, which starts out zeroed. frame_reach and max_depth are left for the
/// collector to set. Rejects a filter that needs more tests or globs than there is room for.
void encode_probe(const Plan& plan, const Probe& probe, const khist_sizes& sizes, OpWriter& ops);

} // namespace khist
