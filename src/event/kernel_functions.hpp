// The kfunc: source.
#pragma once

#include "event/event.hpp"

namespace khist {

/// The traceable kernel functions that match. A site's offset is its BTF type id, or 0.
std::vector<Site> find_kernel_functions(const std::string& glob);
/// "kfunc:GLOB".
Call find_kernel_call(const std::string& source);

} // namespace khist
