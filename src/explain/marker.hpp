// The line in a trace that marks an outlier: khist's own, or cyclictest's.
#pragma once

#include <cstdint>

#include "hist/value.hpp"

namespace khist::explain {

struct Marker {
    Nanoseconds time{0}; ///< When the delay ended, on the trace's clock.
    uint32_t cpu = 0;
    uint32_t tid = 0;
    /// How long it was. Without it, the delay began with the task's last wakeup.
    std::optional<Nanoseconds> length;
    std::string source;  ///< What khist measured; empty for cyclictest.
    std::string reading; ///< What was measured, for people.
};

/// khist writes its marker a little after the outlier, from another task, so the text says it all.
std::string format_marker(const Marker& marker);

/// `written` has the time, CPU and thread of the record that holds the text.
std::optional<Marker> parse_marker(std::string_view text, Marker written);

} // namespace khist::explain
