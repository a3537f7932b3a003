// What khist serve and khist-http say to each other, over a pair of sockets.
//
// khist-http sends one byte once it is ready, and then one for each page that it wants, which names
// the page's format. khist answers the latter with the page's length and the page. It reads nothing
// else, so whoever takes over khist-http learns only what /metrics shows. Each ends when the other
// has gone.
#pragma once

#include <unistd.h>

#include <optional>
#include <string>

namespace khist {

// The descriptors that khist-http starts with.
inline constexpr int http_listener = STDIN_FILENO;
inline constexpr int http_channel = STDOUT_FILENO;

enum class Exposition : char { text, protobuf };

// These return false or nothing if the other side has gone.
bool send_knock(int channel, Exposition wanted = Exposition::text);
std::optional<Exposition> receive_knock(int channel);
bool send_page(int channel, std::string_view page);
std::optional<std::string> receive_page(int channel);

} // namespace khist
