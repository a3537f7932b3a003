// Scopes as conditions.
#pragma once

#include "plan/plan.hpp"

namespace khist {

/// Whether the task that the probe's event is about is in scope. An interrupt is no task's.
Condition task_scope(const Scope& scope, const Probe& probe);
Condition cpu_scope(const Scope& scope);

/// The scope as Subject::details has it.
std::map<std::string, std::string> describe_scope(const Scope& scope);

} // namespace khist
