// The one table of options. Parsing, help, completion and serve's configuration derive from it.
#pragma once

#include <span>

#include "cli/settings.hpp"

namespace khist {

/// The subcommands, as bits.
enum Usage : unsigned {
    for_values = 1U << 0,
    for_latency = 1U << 1,
    for_list = 1U << 2,
    for_check = 1U << 3,
    for_report = 1U << 4,
    for_explain = 1U << 5,
    for_serve = 1U << 6,
    for_leaks = 1U << 7,
    for_overview = 1U << 8,
    for_top = 1U << 9,
    for_sources = for_values | for_latency,
    for_runs = for_sources | for_leaks,
    for_output = for_runs | for_report,
    for_all = (1U << 10) - 1,
};

struct Option {
    char letter; ///< Or 0.
    std::string_view name;
    std::string_view argument; ///< Empty for a flag.
    unsigned usage;
    std::string_view help;
    /// Null for the options that main deals with.
    void (*apply)(Settings& settings, const std::string& value);
};

std::span<const Option> options();

/// Rejects a name that is unknown, or that means nothing to this subcommand.
const Option& find_option(std::string_view name, unsigned usage);

} // namespace khist
