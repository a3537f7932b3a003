#include <doctest/doctest.h>

#include <random>

#include <fmt/format.h>

#include "hist/scale.hpp"
#include "sys/error.hpp"

using namespace khist;

namespace {

std::string edges_of(const ScaleOptions& options, bool durations = false) {
    std::string text;
    for (const Value edge : make_scale(options, Unit::none, durations).edges)
        text += (text.empty() ? "" : " ") + to_string(edge);
    return text;
}

} // namespace

TEST_CASE("options make the edges that perf-stat-hist makes") {
    CHECK(edges_of({}) == "0 1 4 16 64 256 1024 4096 16384 65536 262144 1048576");
    CHECK(edges_of({.power = "10", .max = "999"}) == "0 1 10 100");
    CHECK(edges_of({.max = "0"}) == "0");
    CHECK(edges_of({.buckets = "-10,0 1K"}) == "-10 0 1024");
    CHECK(edges_of({.linear = "0:25:10"}) == "0 10 20 25");
}

TEST_CASE("durations have no maximum, and their edges need units") {
    const Scale scale = make_scale({}, Unit::ns, true);
    CHECK_FALSE(scale.max);
    CHECK((scale.edges.back() == Value{1} << 62));
    CHECK(edges_of({.buckets = "0 1us 1ms"}, true) == "0 1000 1000000");
    CHECK_THROWS_AS(edges_of({.buckets = "10"}, true), Error);
    CHECK_THROWS_AS(edges_of({.max = "10"}, true), Error);
}

TEST_CASE("wrong scales are rejected") {
    for (const ScaleOptions& bad : std::vector<ScaleOptions>{{.power = "1"},
                                                             {.max = "-1"},
                                                             {.power = "2", .buckets = "1"},
                                                             {.max = "2", .buckets = "1"},
                                                             {.buckets = "1", .linear = "0:2:1"},
                                                             {.buckets = " "},
                                                             {.buckets = "1 5 5"},
                                                             {.buckets = "5 1"},
                                                             {.linear = "0:10"},
                                                             {.linear = "0::10:1"},
                                                             {.linear = "0:10:0"},
                                                             {.linear = "5:5:1"},
                                                             {.linear = "0:4095:1"},
                                                             {.linear = "0:0xffffffffffffffff:1"}})
        CHECK_THROWS_AS(edges_of(bad), Error);
    CHECK(make_scale({.linear = "0:4094:1"}, Unit::none, false).rows() == 4096);
}

TEST_CASE("a value's row contains it, on every scale") {
    std::mt19937_64 random(1);
    for (int round = 0; round < 200; ++round) {
        const std::string a = std::to_string(random() % 50 + 2);
        const std::string b = std::to_string(random() % 1000 + 60);
        const std::vector<ScaleOptions> kinds{{.power = a, .max = "0xffffffffffffffff"},
                                              {.buckets = fmt::format("-{1},0,{0},{1}", a, b)},
                                              {.linear = fmt::format("-{1}:{1}:{0}", a, b)}};
        const Scale scale = make_scale(kinds[random() % kinds.size()], Unit::none, false);
        std::vector<Value> values{lowest_value, -1, 0, Value{1} << 32, INT64_MAX, highest_value};
        for (const Value edge : scale.edges)
            values.insert(values.end(), {edge - 1, edge, edge + 1});
        for (const Value value : values) {
            const size_t row = scale.row_of(value);
            REQUIRE(row < scale.rows());
            REQUIRE((scale.low(row).value_or(value) <= value));
            REQUIRE((scale.high(row).value_or(value) >= value));
        }
    }
}
