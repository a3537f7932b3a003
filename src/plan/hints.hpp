// What to type instead, for those who come from other tools.
#pragma once

#include "event/catalog.hpp"

namespace khist {

/// khist's command for the job of a well-known tool, such as biolatency.
std::optional<std::string> command_for_tool(std::string_view name);

/// For a name that is no event's.
[[noreturn]] void reject_event(const SourceName& name, Catalog& catalog, bool or_preset);

} // namespace khist
