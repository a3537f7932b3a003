// The names of users.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace khist {

/// The number itself where the user has no name.
std::string user_name(uint32_t uid);
std::optional<uint32_t> user_number(const std::string& name);

} // namespace khist
