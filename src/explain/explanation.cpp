#include "explain/explanation.hpp"

#include <fmt/format.h>

#include "explain/causes.hpp"
#include "explain/chain.hpp"
#include "explain/chronicler.hpp"
#include "explain/locks.hpp"
#include "explain/occupants.hpp"
#include "sys/error.hpp"

namespace khist::explain {
namespace {

struct FoundMarker {
    Marker marker;
    uint32_t instance = 0;
    std::string writer;
    uint64_t count = 0;
    Circumstances circumstances;
};

/// The last one; khist's own before cyclictest's.
FoundMarker find_marker(const std::string& path) {
    Trace trace(path, std::nullopt);
    FoundMarker found;
    while (trace.next()) {
        const Record& record = trace.record();
        const std::string_view text = trace.recording().text("buf");
        if (found.circumstances.read_marker(text))
            continue;
        const auto marker = parse_marker(text, {record.time, record.cpu, record.tid});
        if (!marker)
            continue;
        ++found.count;
        if (!marker->source.empty() || found.marker.source.empty())
            found = {*marker, record.instance, marker->source.empty() ? trace.comm() : "",
                     found.count};
    }
    if (found.count == 0)
        fail(trace.recording().facts().path + " has no marker of an outlier",
             "record one with khist's --break-at and --save, or with cyclictest -b LIMIT "
             "--tracemark");
    return found;
}

/// Whatever else the recording shows, all of a run-queue wait is the schedule stage.
void fit_to_run_queue(Timeline& timeline, const Marker& marker, Nanoseconds start) {
    std::erase_if(timeline.spans, [](const Span& span) { return span.stage != Stage::schedule; });
    if (timeline.spans.empty())
        timeline.spans.push_back({Stage::schedule, start, marker.time, marker.cpu, true});
    timeline.spans.front().start = start;
    timeline.spans.back().end = marker.time;
}

Timeline make_timeline(Trace& trace, const Marker& marker) {
    if (!marker.length)
        return follow_task(trace, marker);
    const Story story = story_of(marker.source);
    if (story == Story::request)
        return follow_request(trace, marker);
    const Nanoseconds start = marker.time - *marker.length;
    // These are no task's doing: the time went by on the marker's CPU.
    if (marker.tid == 0 || story == Story::handler) {
        while (trace.next(marker.time)) {
        }
        return {.spans = {{Stage::run, start, marker.time, marker.cpu}}};
    }
    Timeline timeline = follow_task(trace, marker);
    if (story == Story::cpu_wait)
        fit_to_run_queue(timeline, marker, start);
    return timeline;
}

std::optional<std::string> late_start(const Marker& marker, const Timeline& timeline,
                                      Nanoseconds complete_since) {
    const Nanoseconds start = marker.length            ? marker.time - *marker.length
                              : timeline.spans.empty() ? marker.time
                                                       : timeline.spans.front().start;
    if (complete_since <= start)
        return std::nullopt;
    if (complete_since >= marker.time)
        return "The buffer begins too late: the recording is not complete for any of the delay.";
    return fmt::format(
        "The buffer begins too late: events are missing from the first {} of the delay.",
        readable(complete_since - start));
}

template <typename Item>
std::vector<Item> longest_first(std::vector<Item> items) {
    std::stable_sort(items.begin(), items.end(),
                     [](const Item& a, const Item& b) { return a.total > b.total; });
    return items;
}

History read_history(Trace& trace, const Marker& marker, const Timeline& timeline) {
    History history{
        {timeline.spans.empty() ? marker.time : timeline.spans.front().start, marker.time}};
    trace.rewind();
    Chronicler chronicler(history);
    while (trace.next(marker.time))
        chronicler.follow(trace);
    chronicler.finish();
    return history;
}

std::vector<Episode> course_of(const Timeline& timeline) {
    std::vector<Episode> course;
    for (const Span& span : timeline.spans) {
        const std::string name(name_of(span.stage).name);
        if (span.end > span.start)
            course.push_back({{span.start, span.end},
                              span.is_restrained ? "throttled" : name,
                              span.is_restrained ? name + ": throttled" : name});
    }
    return course;
}

std::vector<StageAccount> account_for(Trace& trace, const Marker& marker, const Timeline& timeline,
                                      History& history) {
    trace.rewind();
    Occupants occupants(timeline);
    Locks locks(timeline, marker.tid, history);
    // A lock that was held at the marker is seen to have been only when it is released.
    while (trace.next(marker.time + std::chrono::seconds(1))) {
        occupants.follow(trace);
        locks.follow(trace);
    }
    occupants.finish();

    std::map<Stage, Nanoseconds> lengths;
    for (const Span& span : timeline.spans)
        lengths[span.stage] += span.end - span.start;
    std::vector<StageAccount> stages;
    stages.reserve(lengths.size());
    for (const auto& [stage, length] : lengths)
        stages.push_back(
            {stage, length, longest_first(occupants.of(stage)), longest_first(locks.of(stage))});
    return stages;
}

} // namespace

const StageAccount* Explanation::largest() const {
    const auto found = std::max_element(
        stages.begin(), stages.end(),
        [](const StageAccount& a, const StageAccount& b) { return a.length < b.length; });
    return found == stages.end() ? nullptr : &*found;
}

Explanation explain_recording(const std::string& path) {
    const FoundMarker found = find_marker(path);
    const Marker& marker = found.marker;
    Trace trace(path, found.instance);
    Timeline timeline = make_timeline(trace, marker);
    if (const auto late = late_start(marker, timeline, trace.complete_since()))
        timeline.missing.insert(timeline.missing.begin(), *late);
    if (found.count > 1)
        timeline.notes.push_back(fmt::format("This is the last of {} markers.", found.count));
    if (marker.source.empty())
        timeline.notes.emplace_back(
            "cyclictest's own figure ends where it reads the clock; the run "
            "stage goes on until it has written its marker.");
    if (!marker.length && !marker.source.empty())
        timeline.notes.emplace_back(
            "The value is no time, so the stages lead from the task's last wakeup to the event.");
    Explanation explanation{marker, timeline.comm.empty() ? found.writer : timeline.comm};
    History& history = explanation.history = read_history(trace, marker, timeline);
    explanation.causes = find_causes(history, marker.tid, found.circumstances, timeline);
    if (std::any_of(timeline.spans.begin(), timeline.spans.end(),
                    [](const Span& span) { return span.stage == Stage::sleep; }))
        explanation.chain = follow_wakeups(history, marker.tid, found.circumstances);
    explanation.course = course_of(timeline);
    explanation.stages = account_for(trace, marker, timeline, history);
    explanation.notes = std::move(timeline.notes);
    explanation.missing = std::move(timeline.missing);
    return explanation;
}

} // namespace khist::explain
