#include <doctest/doctest.h>

#include "explain/marker.hpp"

using namespace khist::explain;
using namespace std::chrono_literals;

TEST_CASE("khist's marker carries the outlier's own time, CPU and thread") {
    const std::string text = format_marker({5s, 3, 812, 2ms, "uprobe:./a b:f\n", "2 ms"});
    const Marker marker = parse_marker(text, {9s, 0, 1}).value_or(Marker{});
    CHECK(marker.time == 5s);
    CHECK(marker.cpu == 3);
    CHECK(marker.tid == 812);
    CHECK(marker.length == 2ms);
    CHECK(marker.source == "uprobe:./a b:f\\x0a");
    CHECK(marker.reading == "2 ms");
}

TEST_CASE("cyclictest's marker is where and when it was written") {
    const Marker marker =
        parse_marker("hit latency threshold (1663 > 1200)\n", {9s, 1, 188}).value_or(Marker{});
    CHECK(marker.time == 9s);
    CHECK(marker.tid == 188);
    CHECK_FALSE(marker.length);
}

TEST_CASE("other text, and a marker that was cut short, are no marker") {
    CHECK_FALSE(parse_marker("B|812|draw", {}));
    CHECK_FALSE(parse_marker("khist outlier: time_ns=5 length_ns=2 cpu=3", {}));
}
