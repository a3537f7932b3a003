// The kfunc: source.
#pragma once

#include "event/event.hpp"
#include "event/kernel_types.hpp"
#include "event/source_name.hpp"

namespace khist {

/// The names of the traceable kernel functions that match a list of names and globs, sorted.
std::vector<std::string> find_kernel_functions(const std::string& list);
/// "kfunc:LIST". Each function is a site, even where several have one name.
Call find_kernel_call(const SourceName& source);

/// Arguments after one that is no integer are left out: which register holds them is not simple.
std::vector<Field> argument_fields(const std::vector<Parameter>& parameters);

} // namespace khist
