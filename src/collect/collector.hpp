// What counts events: the perf, BPF and replay backends.
#pragma once

#include <span>

#include "hist/report.hpp"

namespace khist {

/// The first value that reached Plan::break_at.
struct Outlier {
    Value value = 0;
    Nanoseconds time{0}; ///< CLOCK_MONOTONIC when it was counted.
    uint32_t cpu = 0;
    uint32_t tid = 0; ///< Of the task it is about, as the kernel's trace numbers it.
};

/// How a collector counts, for reports and for -v.
struct Method {
    std::string backend;
    std::string attach;
    std::vector<std::string> passed_over; ///< Why each cheaper way was not taken.
};

/// A collector runs on its own clock: a live one on the machine's, a replay on the recording's.
/// Its constructor does all that can fail or take time; its destructor may wait for the kernel.
class Collector {
public:
    enum class Wake { deadline, interrupted, threshold, end };

    virtual ~Collector() = default;

    [[nodiscard]] virtual Method method() const = 0;
    /// Begins to count. The clock starts at 0.
    virtual void start() = 0;
    /// Counts until the clock reaches `deadline`, one of `descriptors` is readable, a value
    /// reaches the threshold, or the events end. A live collector needs to be waited on nearly all
    /// the time, since this is where it makes room for more keys.
    virtual Wake wait(std::optional<Nanoseconds> deadline, std::span<const int> descriptors) = 0;
    /// All that was counted since the last call. With `last`, counting stops first.
    virtual Tally take(bool last) = 0;

    /// Takes the probes off their hooks, so that they cost nothing, or puts them back. The time
    /// between is no part of a tally's length. A collector that cannot do this goes on counting.
    virtual void rest(bool /*resting*/) {}
    /// After Wake::threshold.
    [[nodiscard]] virtual std::optional<Outlier> outlier() const { return std::nullopt; }
    /// How much of a recording has been read, from 0 to 1, where that is known.
    [[nodiscard]] virtual std::optional<double> progress() const { return std::nullopt; }
};

} // namespace khist
