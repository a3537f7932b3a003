#include "collect/live_clock.hpp"

#include <poll.h>

#include <cerrno>

#include <utility>

#include "sys/error.hpp"

namespace khist {

Nanoseconds monotonic_now() {
    return std::chrono::steady_clock::now().time_since_epoch();
}

void LiveClock::start() {
    began_ = monotonic_now();
    began_on_wall_ = std::chrono::system_clock::now().time_since_epoch();
}

std::optional<int> LiveClock::sleep(std::optional<Nanoseconds> deadline,
                                    std::span<const int> descriptors) const {
    std::vector<pollfd> watched;
    for (const int descriptor : descriptors)
        watched.push_back({descriptor, POLLIN, 0});
    for (;;) {
        const Nanoseconds elapsed = monotonic_now() - began_;
        const auto left = std::max(deadline.value_or(elapsed) - elapsed, Nanoseconds{0}).count();
        const timespec timeout{left / std::nano::den, left % std::nano::den};
        const int ready =
            ppoll(watched.data(), watched.size(), deadline ? &timeout : nullptr, nullptr);
        if (ready == 0)
            return std::nullopt;
        if (ready < 0 && errno != EINTR)
            fail_system(errno, "cannot wait for events");
        for (const pollfd& entry : watched)
            if (entry.revents != 0)
                return entry.fd;
    }
}

void LiveClock::rest(bool resting) {
    const Nanoseconds now = elapsed();
    rested_ += now - resting_since_.value_or(now);
    resting_since_ = resting ? std::optional(now) : std::nullopt;
}

Tally LiveClock::lap() {
    rest(resting_since_.has_value());
    const Nanoseconds elapsed = monotonic_now() - began_;
    Tally tally;
    tally.start = began_on_wall_ + last_lap_;
    tally.length = elapsed - last_lap_ - std::exchange(rested_, {});
    last_lap_ = elapsed;
    return tally;
}

} // namespace khist
