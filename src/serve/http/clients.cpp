#include "serve/http/clients.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <vector>

#include "serve/channel.hpp"
#include "sys/error.hpp"

namespace khist {
namespace {

using namespace std::chrono_literals;

// Together these bound the memory, in the kernel too, whatever clients do.
constexpr size_t client_limit = 512;
constexpr size_t longest_request = 8192;
constexpr int send_buffer = 128 * 1024;
constexpr size_t most_pages = 4;

constexpr auto time_to_ask = 10s;
constexpr auto time_to_read = 60s;
constexpr auto time_to_read_in_a_crowd = 1s;

bool would_block() {
    return errno == EAGAIN || errno == EINTR;
}

bool has_blank_line(std::string_view text) {
    return text.find("\n\r\n") != std::string_view::npos ||
           text.find("\n\n") != std::string_view::npos;
}

} // namespace

Clients::Clients(int listener, int channel) : listener_(listener), channel_(channel) {
    most_clients_ = std::min(client_limit, raise_descriptor_limit() / 2);
}

void Clients::Client::receive() {
    std::array<char, longest_request> block{};
    const ssize_t got = recv(socket.get(), block.data(), block.size() - request.size(), 0);
    if (got == 0 || (got < 0 && !would_block()))
        stage = Stage::done;
    if (got <= 0 || stage == Stage::leaving)
        return;
    request.append(block.data(), static_cast<size_t>(got));
    // A head that is cut off here gets an error for its answer.
    if (request.size() == longest_request || has_blank_line(request))
        stage = Stage::asking;
}

void Clients::Client::send() {
    for (;;) {
        const bool in_head = sent < reply.head.size();
        const std::string_view rest =
            in_head      ? std::string_view(reply.head).substr(sent)
            : reply.page ? std::string_view(*reply.page).substr(sent - reply.head.size())
                         : std::string_view();
        if (rest.empty())
            break;
        const ssize_t put = ::send(socket.get(), rest.data(), rest.size(),
                                   MSG_NOSIGNAL | (in_head && reply.page ? MSG_MORE : 0));
        if (put < 0) {
            stage = would_block() ? stage : Stage::done;
            return;
        }
        sent += static_cast<size_t>(put);
    }
    // Closing with input unread would reset the connection and cut the reply short.
    shutdown(socket.get(), SHUT_WR);
    reply = {};
    stage = Stage::leaving;
}

void Clients::admit() {
    // A newcomer lasts a few rounds, and so is heard, before a flood can push it out.
    for (size_t round = 0; round <= most_clients_ / 4; ++round) {
        Descriptor socket(accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (!socket)
            return;
        setsockopt(socket.get(), SOL_SOCKET, SO_SNDBUF, &send_buffer, sizeof(send_buffer));
        if (clients_.size() >= most_clients_) {
            // One that is being answered goes last, unless such clients are the crowd.
            const auto middle = std::next(clients_.begin(), static_cast<long>(most_clients_ / 2));
            const auto idle = std::find_if(clients_.begin(), middle, [](const Client& client) {
                return client.stage != Client::Stage::writing;
            });
            clients_.erase(idle == middle ? clients_.begin() : idle);
        }
        clients_.push_back({std::move(socket), Clock::now() + time_to_ask});
    }
}

Page Clients::fresh_page(PageForm form) {
    std::erase_if(pages_, [](const LentPage& lent) { return lent.page.expired(); });
    while (pages_.size() >= most_pages) {
        if (Clock::now() - pages_.front().made < time_to_read_in_a_crowd) {
            const auto alike =
                std::find_if(pages_.rbegin(), pages_.rend(),
                             [&](const LentPage& lent) { return lent.form == form; });
            if (alike != pages_.rend())
                return alike->page.lock();
            break; // There are only four forms, so this adds at most three pages.
        }
        const Page oldest = pages_.front().page.lock();
        for (Client& client : clients_)
            if (client.reply.page == oldest)
                client = {.stage = Client::Stage::done};
        pages_.pop_front();
    }
    std::optional<std::string> text =
        send_knock(channel_, form.exposition) ? receive_page(channel_) : std::nullopt;
    if (!text)
        fail("khist has gone"); // The client gets status 500.
    Page page =
        std::make_shared<const std::string>(form.is_gzipped ? gzipped(*text) : std::move(*text));
    pages_.push_back({page, Clock::now(), form});
    return page;
}

void Clients::answer() {
    // All these requests came before the page is made, so one page in each form does for them all.
    std::map<PageForm, Page> made;
    for (Client& client : clients_) {
        if (client.stage != Client::Stage::asking)
            continue;
        client.reply = respond(client.request, [&](PageForm form) {
            Page& page = made[form];
            return page ? page : page = fresh_page(form);
        });
        client.request.clear();
        client.stage = Client::Stage::writing;
        client.deadline = Clock::now() + time_to_read;
        client.send();
    }
}

bool Clients::serve() {
    std::vector<pollfd> watched{{channel_, POLLIN, 0}, {listener_, POLLIN, 0}};
    for (const Client& client : clients_) {
        const short wanted = client.stage == Client::Stage::writing ? POLLOUT : POLLIN;
        watched.push_back({client.socket.get(), wanted, 0});
    }
    constexpr int tick_ms = 1000;
    if (poll(watched.data(), watched.size(), clients_.empty() ? -1 : tick_ms) < 0 && errno != EINTR)
        fail_system(errno, "cannot wait for clients");
    if (watched[0].revents != 0)
        return false;

    auto entry = watched.begin() + 2;
    for (Client& client : clients_) {
        if (entry++->revents == 0)
            continue;
        if (client.stage == Client::Stage::writing)
            client.send();
        else
            client.receive();
    }
    answer();
    clients_.remove_if([now = Clock::now()](const Client& client) {
        return client.stage == Client::Stage::done || client.deadline < now;
    });
    if (watched[1].revents != 0)
        admit();
    return true;
}

} // namespace khist
