#include "serve/address.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <cerrno>
#include <charconv>
#include <optional>

#include <fmt/format.h>

#include "sys/error.hpp"

namespace khist {
namespace {

union SocketAddress {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
};

bool is_v6(const std::string& host) {
    return host.find(':') != std::string::npos;
}

std::optional<SocketAddress> socket_address(const ListenAddress& address) {
    const char* const host = address.host.c_str();
    if (is_v6(address.host)) {
        SocketAddress six{.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(address.port)}};
        return inet_pton(AF_INET6, host, &six.v6.sin6_addr) == 1 ? std::optional(six)
                                                                 : std::nullopt;
    }
    SocketAddress four{.v4 = {.sin_family = AF_INET, .sin_port = htons(address.port)}};
    return inet_pton(AF_INET, host, &four.v4.sin_addr) == 1 ? std::optional(four) : std::nullopt;
}

const char* bind_remedy(int code) {
    if (code == EADDRINUSE)
        return "stop what listens there, or set another port in `listen`";
    if (code == EACCES)
        return "a port below 1024 needs root or CAP_NET_BIND_SERVICE";
    return "set `listen` to an address of this machine";
}

} // namespace

std::string ListenAddress::text() const {
    return is_v6(host) ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

ListenAddress parse_listen_address(std::string_view text) {
    const size_t colon = std::min(text.rfind(':'), text.size());
    const std::string_view host = text.substr(0, colon);
    const std::string_view port = text.substr(std::min(colon + 1, text.size()));
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    ListenAddress address;
    if (host != "localhost")
        address.host = bracketed ? host.substr(1, host.size() - 2) : host;
    const auto parsed = std::from_chars(port.begin(), port.end(), address.port);
    if (parsed.ec != std::errc{} || parsed.ptr != port.end() || bracketed != is_v6(address.host) ||
        !socket_address(address))
        reject(
            fmt::format("listen = \"{}\" is not an IP address and a port", text),
            "write \"127.0.0.1:9747\" or \"[::1]:9747\", or \"0.0.0.0:9747\" for all interfaces");
    return address;
}

Descriptor listen_on(ListenAddress& address) {
    SocketAddress where = socket_address(address).value();
    socklen_t size = is_v6(address.host) ? sizeof(where.v6) : sizeof(where.v4);
    Descriptor listener(socket(where.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int yes = 1;
    if (!listener || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) != 0 ||
        bind(listener.get(), &where.any, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
        getsockname(listener.get(), &where.any, &size) != 0) {
        const int code = errno;
        fail_system(code, "cannot listen on " + address.text(), bind_remedy(code));
    }
    address.port = ntohs(is_v6(address.host) ? where.v6.sin6_port : where.v4.sin_port);
    return listener;
}

} // namespace khist
