#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "bpf/fine.h"
#include "hist/histogram.hpp"

using namespace khist;

namespace {

/// Of any size and either sign.
Value any_value(std::mt19937_64& random) {
    const uint64_t bits = random() >> (random() % 64);
    return random() % 4 == 0 ? -Value{bits / 2} - 1 : Value{bits};
}

Value magnitude(Value value) {
    return value < 0 ? -value : value;
}

} // namespace

TEST_CASE("fine buckets tile the 64-bit numbers") {
    const uint32_t first = fine_index(lowest_value);
    CHECK((fine_low(first) == lowest_value));
    CHECK((fine_high(KHIST_FINE_BUCKETS - 1) == highest_value));
    for (uint32_t index = first; index < KHIST_FINE_BUCKETS; ++index) {
        REQUIRE(fine_index(fine_low(index)) == index);
        REQUIRE(fine_index(fine_high(index)) == index);
    }
    std::mt19937_64 random(2);
    for (int round = 0; round < 20000; ++round) {
        const Value value = any_value(random);
        REQUIRE((fine_low(fine_index(value)) <= value && value <= fine_high(fine_index(value))));
    }
}

TEST_CASE("percentiles are nearest-rank within 2%, and merging loses nothing") {
    std::mt19937_64 random(3);
    for (int round = 0; round < 100; ++round) {
        std::vector<Value> values(random() % 300 + 1);
        Histogram whole;
        std::vector<Histogram> parts(4);
        for (Value& value : values) {
            value = round % 2 == 0 ? any_value(random) : Value{random() % 5000};
            whole.add(value, value < 100 ? 0 : 1);
            parts[random() % parts.size()].add(value, value < 100 ? 0 : 1);
        }
        Histogram merged;
        for (const Histogram& part : parts)
            merged.merge(part);
        REQUIRE((merged == whole));
        std::sort(values.begin(), values.end());
        for (const size_t permille : {1U, 250U, 500U, 900U, 990U, 999U, 1000U}) {
            const Value truth = values[(values.size() * permille + 999) / 1000 - 1];
            const Value found = whole.percentile(static_cast<double>(permille) / 10).value();
            REQUIRE((magnitude(found - truth) * 50 <= magnitude(truth)));
            REQUIRE((values.front() <= found && found <= values.back()));
        }
    }
}

TEST_CASE("p99.9 of a thousand is the 999th") {
    Histogram histogram;
    histogram.add(300, 0, 999);
    histogram.add(1'000'000, 0);
    CHECK((histogram.percentile(99.9) < 310));
    CHECK((histogram.percentile(99.91) == 1'000'000));
}

TEST_CASE("what one part does not know, the sum does not know") {
    Histogram known;
    known.add(5, 1);
    Histogram rows_only{.count = 2, .sum = std::nullopt};
    rows_only.rows.add(1, 2);
    known.merge(Histogram{.sum = std::nullopt});
    CHECK((known.sum == 5));
    known.merge(rows_only);
    CHECK(known.rows.at(1) == 3);
    CHECK_FALSE((known.sum || known.min || known.max || known.mean() || known.percentile(50)));
}
