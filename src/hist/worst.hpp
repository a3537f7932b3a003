// The events with the largest values, which --worst keeps beside a histogram.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "hist/value.hpp"

namespace khist {

struct WorstEvent {
    Value value = 0;
    Nanoseconds time{0};             ///< When it was counted, on the clock of Tally::start.
    std::string host;                ///< Only once it has been saved.
    std::optional<std::string> comm; ///< A recording may lack any of these.
    std::optional<uint32_t> pid, tid, cpu;
    std::vector<std::string> key;
    std::map<std::string, std::string> shown; ///< By the expressions of --show.
};

struct Worst {
    /// The list is the true largest events as far as this many, or all events if there are fewer.
    /// So a list that was not kept has 0, and a sum is as deep as its shallowest part.
    size_t depth = 0;
    std::vector<WorstEvent> events; ///< Greatest first.

    /// The list of no events, to which others can be added.
    static Worst of_nothing() { return {SIZE_MAX}; }
    void merge(const Worst& other);
    /// Makes it at most this deep.
    void cut(size_t most);
};

} // namespace khist
