// The address that khist serve listens on.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sys/file.hpp"

namespace khist {

struct ListenAddress {
    std::string host = "127.0.0.1"; ///< A numeric IPv4 or IPv6 address.
    uint16_t port = 9747;           ///< 0 lets the kernel choose.

    [[nodiscard]] std::string text() const;
};

/// Rejects anything but "IPV4:PORT", "[IPV6]:PORT" and "localhost:PORT".
ListenAddress parse_listen_address(std::string_view text);

/// A listening socket that does not block. Fills in the port that the kernel chose.
Descriptor listen_on(ListenAddress& address);

} // namespace khist
