// The probes of `khist leaks`.
#pragma once

#include "plan/sources.hpp"

namespace khist {

/// Pairs whose `size` is that of the block that they allocate, and the probes that free blocks.
/// Each of the files defines malloc and free.
Source leak_source(const std::vector<std::string>& files, Catalog& catalog);

} // namespace khist
