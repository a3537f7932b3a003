// The command to type after a refusal.
#pragma once

#include <vector>

#include "sys/error.hpp"

namespace khist {

/// The error's message. A refusal that names no command of its own ends in one: the same command
/// with its slip corrected, or else the one that shows the help.
std::string with_next_command(const Error& error, std::vector<std::string> words);

} // namespace khist
