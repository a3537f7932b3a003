// What an event's print format says about its fields.
#pragma once

#include "event/event.hpp"

struct tep_event;

namespace khist {

/// Sets `display` and `symbols`. With `trust_hex`, a field printed with %x is shown in hex.
/// A symbol's value is as the field's type has it, extended to 64 bits by that type's sign.
void apply_print_format(const tep_event& format, Event& event, bool trust_hex);

} // namespace khist
