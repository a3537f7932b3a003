// The kfunc: source.
#pragma once

#include "event/event.hpp"

namespace khist {

/// The names of the traceable kernel functions that match a list of names and globs, sorted.
std::vector<std::string> find_kernel_functions(const std::string& list);
/// "kfunc:LIST". Each function is a site, even where several have one name.
Call find_kernel_call(const std::string& source);

} // namespace khist
