// What `disk == NAME` means for an event.
#pragma once

#include "event/catalog.hpp"
#include "plan/condition.hpp"

namespace khist {

/// `device` is the event's dev_t. Rejects a disk that is unknown, or for which it never fires.
Condition is_on_disk(const Event& event, const Operand& device, const std::string& name,
                     Catalog& catalog);

} // namespace khist
