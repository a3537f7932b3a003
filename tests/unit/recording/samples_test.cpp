#ifdef KHIST_RECORDINGS
#include <doctest/doctest.h>
#include <unistd.h>

#include <map>

#include "recording/recording.hpp"

using namespace khist;

namespace {

/// How many records each event has. They must come in the order of time.
std::map<std::string, size_t> count_records(Recording& recording) {
    std::vector<const Event*> events;
    for (const std::string& name : recording.event_names())
        events.push_back(recording.find_event(name));
    recording.keep_quiet();
    recording.select(events);
    std::map<std::string, size_t> counts;
    Nanoseconds latest{0};
    bool ordered = true;
    while (const Record* record = recording.next()) {
        ++counts[record->event->name];
        ++counts["all"];
        ordered &= record->time >= latest;
        latest = record->time;
    }
    CHECK(ordered);
    CHECK(recording.coverage().last == latest);
    return counts;
}

} // namespace

TEST_CASE("the sample traces have the records that their publishers' tools find") {
    if (access(KHIST_SHARED_TRACES, R_OK) != 0) {
        MESSAGE("skipped: the sample traces are absent");
        return;
    }
    struct Sample {
        std::string path;
        size_t all, switches;
    };
    for (const Sample& sample : std::vector<Sample>{
             {"tracedat/x86_64-5.15-v7-zstd.dat", 41400, 2255},
             {"tracedat/arm32-android-sched.dat", 45254, 617},
             {"tracedat/arm32-thermal-bprint.dat", 525, 0},
             {"tracedat/arm64-sched-switch.dat", 757, 755},
             {"ctf/kernel-arm32-3.10", 31556, 1052},
             {"ctf/kernel-bigendian-3.14", 14310, 2540},
             {"ctf/ust-cyg-profile", 4977, 0},
             {"text/atrace-slices.txt", 1042, 0},
             {"text/atrace-sched.txt", 116, 72},
             {"text/systrace.html", 10, 4},
             {"text/trace-cmd-report.txt", 2941, 1856},
         }) {
        CAPTURE(sample.path);
        auto counts = count_records(*open_recording(KHIST_SHARED_TRACES "/" + sample.path));
        CHECK(counts["all"] == sample.all);
        CHECK(counts["sched:sched_switch"] == sample.switches);
    }
    for (const std::string name : {"x86_64-5.15-v7-zstd.dat", "arm64-sched-switch.dat"})
        CHECK(open_recording(KHIST_SHARED_TRACES "/tracedat/" + name)
                  ->kallsyms()
                  .find(" schedule\n") != std::string::npos);
}
#endif
