#include "serve/channel.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>

namespace khist {
namespace {

/// Repeats send() or recv() until all is moved.
template <typename Byte, typename Call>
bool move_all(Call call, int channel, Byte* bytes, size_t size) {
    while (size > 0) {
        const ssize_t moved = call(channel, bytes, size, MSG_NOSIGNAL);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved <= 0)
            return false;
        bytes += moved;
        size -= static_cast<size_t>(moved);
    }
    return true;
}

} // namespace

bool send_knock(int channel, Exposition wanted) {
    return move_all(send, channel, &wanted, 1);
}

std::optional<Exposition> receive_knock(int channel) {
    Exposition wanted{};
    return move_all(recv, channel, &wanted, 1) ? std::optional(wanted) : std::nullopt;
}

bool send_page(int channel, std::string_view page) {
    const uint64_t size = page.size();
    return move_all(send, channel, reinterpret_cast<const char*>(&size), sizeof(size)) &&
           move_all(send, channel, page.data(), page.size());
}

std::optional<std::string> receive_page(int channel) {
    uint64_t size = 0;
    if (!move_all(recv, channel, reinterpret_cast<char*>(&size), sizeof(size)))
        return std::nullopt;
    std::string page(size, '\0');
    return move_all(recv, channel, page.data(), page.size()) ? std::optional(std::move(page))
                                                             : std::nullopt;
}

} // namespace khist
