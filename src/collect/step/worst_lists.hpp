// User space's side of bpf/worst.h.
#pragma once

#include "collect/step/key_names.hpp"
#include "collect/step/tables.hpp"

namespace khist {

/// The worst events of a bank that is at rest, with times on the clock of khist_now(). It empties
/// the bank's lists.
Worst drain_worst(const Plan& plan, const Tables& tables, uint32_t bank, const Namer& namer);

} // namespace khist
