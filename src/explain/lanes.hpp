// The outlier as a timeline, whatever it is drawn with.
#pragma once

#include "explain/explanation.hpp"

namespace khist::explain {

struct Slice : Period {
    /// A stage, "throttled", "task", "idle", a task's state, or the kind of an Episode.
    std::string kind;
    std::string name;
    std::string detail;
    std::string stack; ///< Outermost first, joined by ';'.
};

/// Its slices are in order, and do not overlap.
struct Row {
    std::string name;
    std::vector<Slice> slices;
};

/// The stages, a task or a CPU. Interrupts and locks have rows below the first.
struct Lane {
    std::string name;
    std::vector<Row> rows;
};

/// A wakeup, between the first rows of two lanes.
struct Arrow {
    Nanoseconds time{0};
    size_t from = 0, to = 0;
};

struct Lanes {
    std::vector<Lane> lanes;
    std::vector<Arrow> arrows;
    /// Slices no longer than this were left out, to keep to the limit. Nothing if none were.
    std::optional<Nanoseconds> left_out;
};

/// Times count from the start of the outlier, and lie within it.
Lanes lay_out_lanes(const Explanation& explanation, size_t most_slices);

} // namespace khist::explain
