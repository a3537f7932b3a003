// trace-cmd's trace.dat, versions 6 and 7.
#pragma once

#include "recording/recording.hpp"
#include "sys/file.hpp"

namespace khist {

inline constexpr std::string_view trace_dat_magic = "\x17\x08\x44tracing";

/// `file` must be seekable. `path` names it in messages.
std::unique_ptr<Recording> open_trace_dat(Descriptor file, const std::string& path);

} // namespace khist
