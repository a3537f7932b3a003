// The sources that sample: profile: and counter:.
#pragma once

#include "event/event.hpp"
#include "event/source_name.hpp"

namespace khist {

Event profile_event(const SourceName& source);
Event counter_event(const SourceName& source);
std::vector<std::string> counter_names();

} // namespace khist
