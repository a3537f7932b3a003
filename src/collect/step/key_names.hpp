// Turning the words of a key into names.
#pragma once

#include <functional>

#include "plan/plan.hpp"

namespace khist {

/// Names what only a collector can: disks, kernel symbols, functions, users, cgroups and stacks.
/// Where it returns nothing, the number is shown.
using NameNumber = std::function<std::optional<std::string>(Field::Display, uint64_t)>;

/// `words` holds Plan::key_words() words.
Key name_key(const Plan& plan, const unsigned long long* words, const NameNumber& name_number);

} // namespace khist
