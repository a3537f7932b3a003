// Pairing and the table of starts, on made-up events. s8 says what an event is, and u32 is its
// match.
#include <doctest/doctest.h>

#include <map>
#include <random>

#include "tests/unit/collect_step/machine.hpp"

using namespace khist;

namespace {

enum Kind : __u64 { start = 1, other, end };

struct Happening {
    __u64 time;
    Kind kind;
    __u64 match = 0, number = 0; ///< The number is u64.
};

Request pairs(std::optional<Keep> keep = std::nullopt, const std::string& filter = "") {
    return {.durations = true,
            .end = "sample:event",
            .filter = "s8 == 1" + filter,
            .end_filter = "s8 == 3",
            .match = {"u32"},
            .keep = keep};
}

Tally run(const Request& request, const std::vector<Happening>& events, __u32 starts = 1024) {
    Machine machine(request, [&](khist_sizes& sizes) { sizes.start_mask = starts - 1; });
    Store& store = machine.open_store();
    for (const Happening& event : events) {
        machine.env.now = event.time;
        machine.env.record = {event.kind, event.match, 0, event.number};
        machine.step();
    }
    return last_tally(store, Nanoseconds(events.back().time));
}

std::vector<Value> durations(const Tally& tally) {
    std::vector<Value> found;
    for (const Counts::Entry& entry : combined(tally).fine)
        found.insert(found.end(), entry.count, fine_low(entry));
    return found;
}

} // namespace

TEST_CASE("an event that is neither start nor end leaves the start alone") {
    CHECK(
        (durations(run(pairs(), {{10, start}, {20, other}, {35, end}})) == std::vector<Value>{25}));
}

TEST_CASE("--keep says which of several starts count, and without it none does") {
    const std::vector<Happening> nested{{0, start}, {10, start}, {20, start},
                                        {40, end},  {50, end},   {60, end}};
    CHECK((durations(run(pairs(Keep::nested), nested)) == std::vector<Value>{20, 40, 60}));
    CHECK((durations(run(pairs(Keep::first), nested)) == std::vector<Value>{40}));
    CHECK((durations(run(pairs(Keep::last), nested)) == std::vector<Value>{20}));
    const Tally unsure = run(pairs(), nested);
    CHECK(durations(unsure).empty());
    CHECK(unsure.lost.unmatched == 3);

    const Histogram all = combined(run(pairs(Keep::nested), nested));
    CHECK((all.sum == 120 && all.self == 60 && all.outermost == 60));
}

TEST_CASE("an end whose start came before the run is no loss") {
    const Tally tally =
        run(pairs(),
            {{5, end, 1}, {6, end, 2}, {10, start, 1}, {12, end, 1}, {20, start, 3}, {29, other}});
    CHECK(tally.under_way == 2);
    CHECK(tally.lost.unmatched == 0);
    CHECK(tally.pending.value_or(Pending{}).count == 1);
    CHECK(tally.pending.value_or(Pending{}).oldest == Nanoseconds(9));
}

TEST_CASE("a name means the start's field in every term of a filter") {
    const std::vector<Happening> events{{0, start, 1, 1}, {1, start, 2, 2}, {2, start, 3, 2},
                                        {10, end, 1, 5},  {21, end, 2, 77}, {32, end, 3, 1}};
    const auto with = [&](const std::string& filter) {
        return durations(run(pairs({}, " && " + filter), events));
    };
    CHECK((with("u64 == 1") == std::vector<Value>{10}));
    CHECK((with("(u64 == 1 || end.u64 == 77)") == std::vector<Value>{10, 20}));
    CHECK((with("end.u64 - u64 == 75") == std::vector<Value>{20}));
    CHECK((with("latency >= 20") == std::vector<Value>{20, 30}));
}

TEST_CASE("a crowded table of starts measures each pair rightly, or counts it as dropped") {
    std::mt19937_64 random(4);
    for (const size_t in_flight : {20U, 200U}) {
        std::vector<Happening> events;
        std::vector<__u64> open;
        uint64_t started = 0;
        for (__u64 time = 0; time < 5000 || !open.empty(); ++time) {
            if (time < 5000 && open.size() < in_flight) {
                events.push_back({time, start, open.emplace_back(time), time});
                ++started;
                continue;
            }
            std::swap(open[random() % open.size()], open.back());
            events.push_back({time, end, open.back(), time});
            open.pop_back();
        }
        // Only a pair that has met another's start can fail this filter.
        const Tally tally = run(pairs({}, " && latency == end.u64 - u64"), events, 64);
        CHECK(combined(tally).count + tally.lost.dropped == started);
        CHECK((tally.lost.dropped != 0) == (in_flight > 64));
        CHECK(tally.pending.value_or(Pending{1}).count == 0);
    }
}
