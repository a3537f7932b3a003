// LTTng's kernel events under the names that the kernel itself gives them.
#pragma once

#include "event/event.hpp"

namespace khist {

/// "irq:softirq_entry" for "irq_softirq_entry". A name that has a provider stays as it is.
std::string usual_event_name(const std::string& lttng_name);

/// Renames an event's fields. `rwbs`, which LTTng records as bits, becomes text.
void use_usual_fields(Event& event);

/// The letters that the kernel has for those bits.
std::string rwbs_letters(uint64_t bits);

} // namespace khist
