#include "sys/signals.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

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

} // namespace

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
    return Received{kind, number, info.ssi_code == SI_KERNEL && number != SIGHUP};
}

} // namespace khist
