// The names of users.
#pragma once

#include <cstdint>
#include <string>

namespace khist {

/// The number itself where the user has no name.
std::string user_name(uint32_t uid);

} // namespace khist
