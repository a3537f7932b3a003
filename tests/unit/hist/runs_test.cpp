#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "hist/runs.hpp"

using namespace khist;

TEST_CASE("spans agree with a set of single numbers") {
    std::mt19937 random(6);
    Spans spans;
    std::vector<bool> known(2000);
    for (int round = 0; round < 400; ++round) {
        const auto begin = static_cast<int64_t>(random() % 1980);
        const auto end = begin + static_cast<int64_t>(random() % 20);
        REQUIRE(spans.overlap(begin, end) ==
                std::count(known.begin() + begin, known.begin() + end, true));
        spans.add(begin, end);
        std::fill(known.begin() + begin, known.begin() + end, true);
        REQUIRE(spans.size() == std::count(known.begin(), known.end(), true));
    }
}

TEST_CASE("increments are by key where they can be, and always add up") {
    Report report{.subject = {.keys = {{"comm"}}}, .cumulative = true};
    report.tally.series = {{{"a"}, {}}};
    Histogram& histogram = report.tally.series[0].histogram;
    Increments increments;
    histogram.add(5, 0, 2);
    CHECK(combined(increments.of(report)).count == 2);

    histogram.add(9, 1);
    const Series added = increments.of(report).series.at(0);
    CHECK(added.key.at(0) == "a");
    CHECK((added.histogram.count == 1 && added.histogram.sum == 9 && added.histogram.max == 9));
    CHECK_FALSE(added.histogram.min);

    histogram.add(9, 1, 4);
    report.tally.series[0].key = {"b"};
    const Series moved = increments.of(report).series.at(0);
    CHECK(moved.key.at(0) == "[other]");
    CHECK(moved.histogram.count == 4);
}
