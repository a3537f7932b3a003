#include "serve/readiness.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>

#include "sys/error.hpp"
#include "sys/file.hpp"

namespace khist {

// The protocol is one datagram, which sd_notify(3) documents as stable. Loading libsystemd for it
// would slow the start of every command.
void announce_readiness() {
    const char* variable = std::getenv("NOTIFY_SOCKET");
    const std::string_view path = variable != nullptr ? variable : "";
    if (path.empty())
        return;
    sockaddr_un address{.sun_family = AF_UNIX};
    const size_t length = path.copy(address.sun_path, sizeof address.sun_path);
    if (path.starts_with('@')) // An abstract name.
        address.sun_path[0] = '\0';
    constexpr std::string_view message = "READY=1";
    const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (sendto(sender.get(), message.data(), message.size(), 0,
               reinterpret_cast<const sockaddr*>(&address),
               static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length)) < 0)
        fail_system(errno, "cannot tell systemd at " + std::string(path) + " that khist is ready",
                    "unset NOTIFY_SOCKET unless systemd set it for khist");
}

} // namespace khist
