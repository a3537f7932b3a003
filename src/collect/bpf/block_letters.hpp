// The letters by which this kernel's block events describe a request, in the field rwbs.
#pragma once

#include "bpf/config.h"
#include "event/kernel_types.hpp"

namespace khist {

/// Fills in what the kernel side needs to work them out from a request's flags.
void describe_block_letters(const KernelTypes& types, khist_kernel& out);

} // namespace khist
