// The stages that an outlier went through, and where.
#pragma once

#include <algorithm>
#include <deque>

#include "explain/explanation.hpp"
#include "explain/trace.hpp"
#include "plan/presets.hpp"

namespace khist::explain {

struct Span {
    Stage stage = Stage::run;
    Nanoseconds start{0}, end{0};
    std::optional<uint32_t> cpu; ///< The one that it had or waited for; none while asleep.
    bool is_cpu_wait = false;    ///< The schedule stage, or such a wait within cyclictest's run.
    bool is_restrained = false;  ///< The task would not have run even on a free CPU.
};

struct Timeline {
    std::deque<Span> spans; ///< In order, and not overlapping.
    std::string comm;
    std::vector<std::string> notes, missing;

    /// Calls visit(span, shared time) for each span that shares time with `from` to `to`.
    template <typename Visit>
    void overlaps(Nanoseconds from, Nanoseconds to, Visit visit) const {
        auto span = std::partition_point(spans.begin(), spans.end(),
                                         [&](const Span& earlier) { return earlier.end <= from; });
        for (; span != spans.end() && span->start < to; ++span)
            visit(*span, std::min(to, span->end) - std::max(from, span->start));
    }
};

/// For a delay of the marker's task.
Timeline follow_task(Trace& trace, const Marker& marker);
/// For a block request, whose marker has a length.
Timeline follow_request(Trace& trace, const Marker& marker);

/// "1.5 ms"
inline std::string readable(Nanoseconds time) {
    return humanize(time.count(), Unit::ns);
}

} // namespace khist::explain
