// From argv to a subcommand and its settings.
#pragma once

#include <span>

#include "cli/settings.hpp"

namespace khist {

struct Invocation {
    int (*run)(const Settings& settings) = nullptr;
    Settings settings;
    std::string answer; ///< For --help and --version: what to print, with nothing to run.
};

bool is_subcommand(std::string_view word);
/// `words` does not include the program's name.
Invocation parse_command_line(std::span<const std::string> words);

} // namespace khist
