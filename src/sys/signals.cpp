#include "sys/signals.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include "sys/error.hpp"

namespace khist {
namespace {

sigset_t block_signals(std::initializer_list<int> numbers) {
    sigset_t set;
    sigemptyset(&set);
    for (const int number : numbers)
        sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, nullptr);
    return set;
}

constexpr std::array end_signals{SIGINT, SIGQUIT, SIGTERM, SIGHUP};

/// After Ctrl-C the reader may be a pager that waits for a person. After any other signal to end, a
/// reader that takes nothing is not waited for.
bool was_told_to_end = false;

bool must_end() {
    sigset_t pending;
    sigpending(&pending);
    return was_told_to_end || std::any_of(end_signals.begin(), end_signals.end(), [&](int number) {
               return sigismember(&pending, number) == 1;
           });
}

bool wait_for_room(int descriptor) {
    constexpr int tick_ms = 100;
    constexpr int patience = 15;
    static bool gave_up = false;
    int ticks = 0;
    pollfd room{descriptor, POLLOUT, 0};
    for (int wait = 0; poll(&room, 1, wait) <= 0; wait = tick_ms)
        if ((gave_up = gave_up || (must_end() && ++ticks > patience)))
            return false;
    return true;
}

} // namespace

size_t write_fully(int descriptor, std::string_view text) {
    // A pipe with any room takes this much without blocking.
    const size_t most = lseek(descriptor, 0, SEEK_CUR) < 0 ? PIPE_BUF : text.size();
    size_t done = 0;
    while (done < text.size()) {
        if (!wait_for_room(descriptor)) {
            errno = ETIMEDOUT;
            break;
        }
        const ssize_t written =
            write(descriptor, text.data() + done, std::min(text.size() - done, most));
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            break;
        done += static_cast<size_t>(std::max<ssize_t>(written, 0));
    }
    return done;
}

void block_write_signals() {
    block_signals({SIGPIPE, SIGXFSZ});
}

Signals::Signals() {
    // A shell ignores SIGINT for a script's background jobs, and yet the script ends them with it.
    // So only an ignored SIGHUP stays ignored.
    struct sigaction hangup {};
    sigaction(SIGHUP, nullptr, &hangup);
    const int hangup_or_none = hangup.sa_handler == SIG_IGN ? SIGINT : SIGHUP;
    const sigset_t set =
        block_signals({SIGINT, SIGQUIT, SIGTERM, hangup_or_none, SIGUSR1, SIGCHLD});
    descriptor_ = Descriptor(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!descriptor_)
        fail_system(errno, "cannot watch for signals");
}

std::optional<Signals::Received> Signals::next(bool wait) {
    pollfd watched{descriptor(), POLLIN, 0};
    signalfd_siginfo info{};
    if (poll(&watched, 1, wait ? -1 : 0) <= 0 || read(descriptor(), &info, sizeof info) < 0)
        return std::nullopt;
    const auto number = static_cast<int>(info.ssi_signo);
    const auto kind = number == SIGUSR1   ? Received::Kind::report
                      : number == SIGCHLD ? Received::Kind::child
                                          : Received::Kind::end;
    const bool from_terminal = info.ssi_code == SI_KERNEL && number != SIGHUP;
    was_told_to_end = was_told_to_end || (kind == Received::Kind::end && !from_terminal);
    return Received{kind, number, from_terminal};
}

} // namespace khist
