// The clock of a live collector.
#pragma once

#include <span>

#include "hist/report.hpp"

namespace khist {

/// CLOCK_MONOTONIC, which is also what BPF programs read.
Nanoseconds monotonic_now();

class LiveClock {
public:
    void start();
    [[nodiscard]] Nanoseconds elapsed() const { return monotonic_now() - began_; }
    /// Sleeps until `deadline`, counted from start(), or until a descriptor is readable. Returns
    /// the first such descriptor; nothing means the deadline.
    [[nodiscard]] std::optional<int> sleep(std::optional<Nanoseconds> deadline,
                                           std::span<const int> descriptors) const;
    /// A time of monotonic_now(), on the clock of Tally::start.
    [[nodiscard]] Nanoseconds on_wall(Nanoseconds time) const {
        return began_on_wall_ + time - began_;
    }
    /// See Collector::rest().
    void rest(bool resting);
    /// An empty tally that spans the time since the last one.
    Tally lap();

private:
    Nanoseconds began_{0}, began_on_wall_{0}, last_lap_{0};
    Nanoseconds rested_{0}; ///< Since the last lap, and before `resting_since_`.
    std::optional<Nanoseconds> resting_since_;
};

} // namespace khist
