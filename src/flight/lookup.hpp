// Looking up the outlier's task in /proc and in its cgroups.
#pragma once

#include "explain/circumstances.hpp"

namespace khist {

/// Empty if the task has gone, or if khist's pid namespace does not number it as the trace does.
explain::Circumstances look_up_task(uint32_t tid, bool with_files);

} // namespace khist
