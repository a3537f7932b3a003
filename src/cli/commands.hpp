// The subcommands. Each returns the exit status, or throws.
#pragma once

#include "cli/settings.hpp"

namespace khist {

int run_histogram(const Settings& given); ///< Values and durations.
int run_leaks(const Settings& given);
int run_overview(const Settings& settings);
int run_top(const Settings& given);
int run_list(const Settings& settings);
int run_check(const Settings& settings);
int run_report(const Settings& settings);
int run_explain(const Settings& settings);
int run_serve(const Settings& settings);

} // namespace khist
