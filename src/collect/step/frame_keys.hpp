// Keys that show one frame of a stack: `caller`, and the `func` of a sample.
#pragma once

#include "collect/step/meanings.hpp"
#include "plan/plan.hpp"

namespace khist {

/// Nothing if the meaning of a hash is not known. A sample's `func` is its whole stack, until
/// count_sampled_functions() has seen it.
std::optional<std::string> frame_name(const KeyPart& part, const unsigned long long* words,
                                      const Meanings& meanings);

/// How many keys to keep until then.
size_t most_named_keys(const Plan& plan);

/// Counts each sample under its innermost function, and inclusively under all in its stack. Other
/// plans' series stay as they are.
void count_sampled_functions(const Plan& plan, std::vector<Series>& series);

} // namespace khist
