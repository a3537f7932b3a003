// CTF, as LTTng writes it for the kernel and for user space.
#pragma once

#include "recording/recording.hpp"

namespace khist {

/// Reads every trace in or below the folder as one.
std::unique_ptr<Recording> open_ctf(const std::string& folder);

} // namespace khist
