// Trace text: ftrace's trace file, trace-cmd report, perf script, atrace and systrace HTML.
#pragma once

#include "input/input.hpp"
#include "recording/recording.hpp"

namespace khist {

std::unique_ptr<Recording> open_trace_text(std::unique_ptr<Input> input);

} // namespace khist
