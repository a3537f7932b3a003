// Trace text: ftrace's trace file, trace-cmd report, perf script, atrace and systrace HTML.
#pragma once

#include "recording/recording.hpp"
#include "sys/file.hpp"

namespace khist {

/// `file` may be a pipe. `path` names it in messages.
std::unique_ptr<Recording> open_trace_text(Descriptor file, const std::string& path);

} // namespace khist
