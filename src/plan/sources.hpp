// From SOURCE, WHAT or START END to probes that have their events, roles and matches.
#pragma once

#include "plan/plan.hpp"

namespace khist {

struct Source {
    std::vector<Probe> probes; ///< Without scopes, filters, keys and values.
    std::string_view at_end;   ///< The names that mean the end's, separated by spaces.
    std::string_view noted_as; ///< See Preset, as for the next two.
    std::string_view note_applies;
    bool task_is_noted = false;
    bool is_one_event = false; ///< START and END are the same.
};

/// A start and an end for each call.
Source call_source(const std::vector<Call>& calls);

/// For calls, the probes are always pairs, whether or not the request needs both ends.
Source find_source(const Request& request, const SourceName& name, Catalog& catalog);
/// Holds where an end of `syscall:` belongs to a call that is wanted.
Condition syscall_is(const Event& event, bool (*is_wanted)(const std::string& name));

} // namespace khist
