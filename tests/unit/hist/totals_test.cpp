#include <doctest/doctest.h>

#include "hist/fail_if.hpp"
#include "hist/totals.hpp"
#include "sys/error.hpp"

using namespace khist;

TEST_CASE("keys past the limit share one series") {
    SeriesTable table(2, 1000);
    for (int pass = 0; pass < 2; ++pass)
        for (int i = 0; i < 1500; ++i)
            table.at(table.position({std::to_string(i), "x"})).add(i, 0);
    CHECK(table.position({"[overflow]", "[overflow]"}) == table.overflow_position());
    const std::vector<Series> series = table.take();
    REQUIRE(series.size() == 1001);
    for (const Series& one : series)
        REQUIRE(one.histogram.count == (is_overflow(one.key) ? 1000 : 2));
    CHECK(table.take().empty());
}

TEST_CASE("without keys there is always one series") {
    CHECK(SeriesTable(0, 10).take().size() == 1);
    CHECK(Totals(0, 10).tally().series.size() == 1);
}

TEST_CASE("totals add counts, losses and length") {
    Tally tally{.start = Nanoseconds(7), .length = Nanoseconds(2), .lost = {.dropped = 1}};
    tally.series.emplace_back().histogram.add(4, 0);
    Totals totals(0, 10);
    totals.add(tally);
    tally.start = Nanoseconds(9);
    tally.pending = Pending{3};
    totals.add(tally);
    const Tally sum = totals.tally();
    CHECK(sum.start.count() == 7);
    CHECK(sum.length.count() == 4);
    CHECK(sum.lost.dropped == 2);
    CHECK(sum.pending.value().count == 3);
    CHECK(sum.series.at(0).histogram.count == 2);
}

TEST_CASE("--fail-if tests all keys together") {
    const Subject subject{.value = "latency", .durations = true, .unit = Unit::ns};
    Tally tally;
    tally.series.emplace_back().histogram.add(1'000'000, 0, 9);
    tally.series.emplace_back().histogram.add(30'000'000, 0);
    CHECK(FailIf("p99>20ms", subject).check(tally).value() == "p99>20ms holds: p99 is 30 ms");
    for (const char* holds : {"count == 10", "sum>=39ms", "mean<4ms", "min<=1ms", "max!=0"})
        CHECK(FailIf(holds, subject).check(tally));
    for (const char* fails : {"count>10", "p50 > 2ms", "max<30ms"})
        CHECK_FALSE(FailIf(fails, subject).check(tally));
    for (const char* bad : {"", "p99", "p99>20", "p101>1s", "pnan>1s", "avg>1s", "count>1s"})
        CHECK_THROWS_AS(FailIf(bad, subject), Error);
    CHECK_THROWS_AS((void)FailIf("p99>1s", subject).check(Tally{}), Error);
    CHECK(FailIf("count<1", subject).check(Tally{}));
}
