// Numbers, edges and --fail-if, as typed. The first byte chooses the unit.
#include <algorithm>
#include <cstdlib>

#include "bpf/fine.h"
#include "hist/fail_if.hpp"
#include "sys/error.hpp"

using namespace khist;

namespace {

void expect(bool holds) {
    if (!holds)
        std::abort();
}

template <typename Parse>
void unless_rejected(Parse parse) {
    try {
        parse();
    } catch (const Error& error) {
        expect(error.status() == Status::usage);
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    if (size == 0)
        return 0;
    const auto unit = static_cast<Unit>(data[0] % 6);
    const bool durations = unit == Unit::ns;
    const std::string text(data + 1, data + size);

    expect(parse_seconds(text).value_or(Nanoseconds(0)).count() >= 0);
    unless_rejected([&] {
        const Value value = parse_number("-m", text, unit, durations);
        expect(parse_number("-m", to_string(value)) == value);
        expect(!humanize(value, unit).empty());
    });
    for (const ScaleOptions& options :
         {ScaleOptions{.power = text}, ScaleOptions{.max = text}, ScaleOptions{.buckets = text},
          ScaleOptions{.linear = text}})
        unless_rejected([&] {
            const std::vector<Value> edges = make_scale(options, unit, durations).edges;
            expect(!edges.empty() && edges.size() <= KHIST_MAX_EDGES);
            expect(edges.front() > lowest_value && edges.back() <= highest_value);
            expect(std::adjacent_find(edges.begin(), edges.end(), std::greater_equal<>()) ==
                   edges.end());
        });
    unless_rejected([&] {
        Tally tally;
        tally.series.emplace_back().histogram.add(1000, 0, 3);
        const FailIf condition(text, {.value = "v", .durations = durations, .unit = unit});
        expect(!condition.check(tally).value_or("does not hold").empty());
    });
    return 0;
}
