// khist-http, as khist serve sees it.
#pragma once

#include <string_view>

#include "serve/account.hpp"
#include "serve/channel.hpp"
#include "sys/file.hpp"

namespace khist {

class HttpProcess {
public:
    /// Returns once the program runs as `account` and answers on `listener`.
    HttpProcess(Descriptor listener, Account account);
    HttpProcess(const HttpProcess&) = delete;
    HttpProcess& operator=(const HttpProcess&) = delete;
    ~HttpProcess();

    /// Readable when a page is wanted, or the program has ended.
    [[nodiscard]] int descriptor() const { return channel_.get(); }
    // These fail if the program has ended.
    Exposition accept_request();
    void answer(std::string_view page);

private:
    void end() const;

    Descriptor channel_;
    pid_t pid_ = 0;
};

} // namespace khist
