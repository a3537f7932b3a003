#include "cli/progress.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "collect/live_clock.hpp"

namespace khist {

Progress::Progress(bool wanted) : began_(monotonic_now()) {
    const char* no_color = std::getenv("NO_COLOR");
    if (!wanted || isatty(STDERR_FILENO) == 0 || (no_color != nullptr && *no_color != '\0'))
        return;
    timer_ = Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
    const itimerspec each_second{.it_interval = {1, 0}, .it_value = {1, 0}};
    timerfd_settime(timer_.get(), 0, &each_second, nullptr);
}

void Progress::update(double share) {
    uint64_t ticks = 0;
    if (!timer_ || read(timer_.get(), &ticks, sizeof ticks) < 0 || share <= 0)
        return;
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;
    constexpr double bar_width = 30;
    share = std::min(share, 1.0);
    const double spent = std::chrono::duration<double>(monotonic_now() - began_).count();
    const std::string line = fmt::format("[{:.<30}] {:3.0f}%, {:.0f} s left",
                                         std::string(static_cast<size_t>(share * bar_width), '='),
                                         share * 100, std::round(spent / share - spent));
    shown_ = std::max(shown_, line.size());
    std::fputs(fmt::format("\r{:{}}", line, shown_).c_str(), stderr);
}

void Progress::clear() {
    // Two more columns, for the ^C that the terminal echoes.
    if (shown_ != 0)
        std::fputs(fmt::format("\r{:{}}\r", "", std::exchange(shown_, 0) + 2).c_str(), stderr);
}

} // namespace khist
