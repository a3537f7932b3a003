// From the names that users type to operands.
#pragma once

#include "plan/operand.hpp"

namespace khist {

/// Where a name is used decides what it may be, and what `comm` and `tid` mean.
enum class Use { value, key, filter, match, preset };

/// Nothing if the event has no such name. An event's own field wins over a task key. `about_other`
/// says that the event is about a task other than the running one.
std::optional<Operand> find_name(const Event& event, std::string_view name, Use use,
                                 bool about_other = false);
/// The names that find_name() knows.
std::vector<std::string> operand_names(const Event& event, Use use);

} // namespace khist
