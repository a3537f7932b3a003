// Turning the words of a key into names.
#pragma once

#include <functional>

#include "collect/step/meanings.hpp"
#include "plan/plan.hpp"

namespace khist {

/// What only a collector knows.
struct Namer {
    /// Names disks, kernel symbols, functions and users. Where it returns nothing, the
    /// number is shown.
    std::function<std::optional<std::string>(Field::Display, uint64_t)> number;
    const Meanings* meanings = nullptr;
    /// With this, a number that may be an address of the kernel's is shown as a hash.
    std::optional<uint64_t> address_secret;
};

/// Of 4 or 16 bytes in network order.
std::string ip_name(std::string_view bytes);

/// `words` holds Plan::key_words() words. A key with a hash whose meaning found no room on its way
/// here is the overflow key.
Key name_key(const Plan& plan, const unsigned long long* words, const Namer& namer);

/// Who an event was and what it shows, from all its words. The value and the time are left unset.
WorstEvent name_event(const Plan& plan, const unsigned long long* words, const Namer& namer);

} // namespace khist
