// The connections of khist-http. One loop serves them all and never waits for any one of them.
#pragma once

#include <chrono>
#include <deque>
#include <list>

#include "serve/http/responder.hpp"
#include "sys/file.hpp"

namespace khist {

class Clients {
public:
    Clients(int listener, int channel);

    /// Waits for something to happen, and deals with it. False once khist has gone.
    bool serve();

private:
    using Clock = std::chrono::steady_clock;

    struct Client {
        enum class Stage { reading, asking, writing, leaving, done };

        Descriptor socket;
        Clock::time_point deadline;
        Stage stage = Stage::reading;
        std::string request;
        Reply reply;
        size_t sent = 0;

        void receive();
        void send();
    };

    struct LentPage {
        Page::weak_type page;
        Clock::time_point made;
        PageForm form;
    };

    void admit();
    void answer();
    Page fresh_page(PageForm form);

    int listener_, channel_;
    size_t most_clients_;
    std::list<Client> clients_;  ///< The oldest first.
    std::deque<LentPage> pages_; ///< The oldest first.
};

} // namespace khist
