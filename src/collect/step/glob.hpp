// Glob patterns, as the kernel's event filters read them.
#pragma once

#include <string>

#include "bpf/plan.h"

namespace khist {

/// Rejects a pattern of more than KHIST_MAX_GLOB_LENGTH elements besides its stars.
khist_glob compile_glob(const std::string& pattern);

} // namespace khist
