// Saving an instance's buffers as a trace.dat, version 6, as trace-cmd.dat.v6(5) describes it.
//
// libtracecmd has no writer, and `trace-cmd extract -B` also empties the top-level buffer and
// turns its events off.
#pragma once

#include <set>

#include "flight/new_file.hpp"

namespace khist {

/// `instance` is the folder of a stopped instance, which this drains. `events` are "group:name".
void write_trace_dat(const NewFile& file, const std::string& instance,
                     const std::set<std::string>& events);

} // namespace khist
