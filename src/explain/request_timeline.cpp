#include <map>

#include <fmt/format.h>

#include "explain/timeline.hpp"

namespace khist::explain {
namespace {

/// khist's own reading of the clock and the trace's differ by the time between two hooks.
constexpr Nanoseconds hook_distance = std::chrono::microseconds(200);

struct Issue {
    Nanoseconds time;
    std::string description;
};

struct DeviceLoad {
    uint64_t issued = 0, completed = 0;
};

std::string describe_request(const Trace& trace) {
    const uint64_t device = trace.number("dev");
    return fmt::format(
        "The request: {} of {} sectors at sector {} of device {}:{}, issued by {} (tid {}).",
        trace.text("rwbs"), trace.number("nr_sector"), trace.number("sector"), device >> 20,
        device & 0xfffff, trace.comm(), trace.record().tid);
}

} // namespace

Timeline follow_request(Trace& trace, const Marker& marker) {
    const Nanoseconds start = marker.time - marker.length.value_or(Nanoseconds(0));
    Timeline timeline{.spans = {{Stage::device, start, marker.time, marker.cpu}}};
    // The request is the one whose issue and completion lie nearest to the delay's two ends.
    std::map<std::pair<uint64_t, uint64_t>, Issue> candidates;
    std::map<uint64_t, DeviceLoad> loads;
    Nanoseconds best = 2 * hook_distance;
    std::optional<std::pair<uint64_t, std::string>> found;
    while (trace.next(marker.time + hook_distance)) {
        const bool issue = trace.happening() == Happening::request_issue;
        const Nanoseconds time = trace.record().time;
        if ((!issue && trace.happening() != Happening::request_complete) ||
            time < start - hook_distance)
            continue;
        // A flush has no sector: it is issued with 0 and completed with -1.
        const std::pair key(trace.number("dev"),
                            trace.number("nr_sector") == 0 ? 0 : trace.number("sector"));
        ++(issue ? loads[key.first].issued : loads[key.first].completed);
        if (issue && time <= start + hook_distance)
            candidates[key] = {time, describe_request(trace)};
        if (const auto candidate = candidates.find(key); !issue && candidate != candidates.end()) {
            const Nanoseconds distance =
                abs(candidate->second.time - start) + abs(time - marker.time);
            if (distance < best) {
                best = distance;
                found = {key.first, candidate->second.description};
            }
        }
    }
    if (!found) {
        timeline.missing.emplace_back("The request itself is not in the recording.");
        return timeline;
    }
    const DeviceLoad& load = loads[found->first];
    timeline.notes = {
        found->second,
        fmt::format("Meanwhile the device was given {} other requests and completed {}.",
                    load.issued - 1, load.completed - 1)};
    return timeline;
}

} // namespace khist::explain
