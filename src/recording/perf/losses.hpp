// What a perf.data says that it lost, and when.
#pragma once

#include "recording/perf/sample.hpp"

namespace khist::perf_data {

/// Finds ReadSoFar::silences. A CPU tells of a loss only once its buffer has room again, so the
/// silence reaches back to its last sample.
class Silences {
public:
    /// These take the records in the order in which they were written.
    void add_sample(const Stamp& stamp) { last_of(stamp.cpu) = stamp.time; }
    void add_loss(const Stamp& stamp, ReadSoFar& coverage) {
        coverage.silences.emplace(Nanoseconds(last_of(stamp.cpu)), Nanoseconds(stamp.time));
    }

private:
    uint64_t& last_of(uint32_t cpu) {
        if (last_ == nullptr || cpu != cpu_)
            last_ = &last_by_cpu_[cpu_ = cpu];
        return *last_;
    }

    std::unordered_map<uint32_t, uint64_t> last_by_cpu_;
    uint32_t cpu_ = 0;
    uint64_t* last_ = nullptr; ///< Of cpu_, since a CPU's records come in long runs.
};

/// Since Linux 6.0, perf ends a file with each event's own count of its losses. That repeats what
/// the LOST records have said, and adds the losses that no later record followed.
class LossTotals {
public:
    void add_reported(uint64_t lost) { reported_ += lost; }
    void add_final(uint64_t lost) { final_ += lost; }
    /// What only the final counts tell of. It is given once.
    uint64_t take_unreported() {
        const uint64_t told = std::exchange(reported_, std::max(reported_, final_));
        return reported_ - told;
    }

private:
    uint64_t reported_ = 0, final_ = 0;
};

} // namespace khist::perf_data
