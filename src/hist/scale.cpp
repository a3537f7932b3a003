#include "hist/scale.hpp"

#include <algorithm>
#include <climits>

#include <fmt/format.h>

#include "bpf/fine.h"
#include "sys/error.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

constexpr unsigned default_power = 4;
constexpr unsigned default_duration_power = 2;
constexpr Value default_max = 1 << 20;

void check_edge_count(std::string_view option, Value edges, const std::string& remedy) {
    if (edges > KHIST_MAX_EDGES)
        reject(fmt::format("{} makes {} rows, and the limit is {}", option, edges + 1,
                           KHIST_MAX_EDGES + 1),
               remedy);
}

Scale checked_power_scale(const ScaleOptions& options, Unit unit, bool durations) {
    const Value usual = durations ? default_duration_power : default_power;
    const Value power = options.power ? parse_number("--power", *options.power) : usual;
    if (power < 2 || power > UINT_MAX)
        reject(fmt::format("--power: {} is out of range", power),
               fmt::format("it must be 2 or higher, up to {}", UINT_MAX));
    std::optional<Value> max;
    if (options.max || !durations)
        max = options.max ? parse_number("--max", *options.max, unit, durations) : default_max;
    if (max && *max < 0)
        reject("--max must not be negative", "for rows below 0, use --buckets or --linear");
    return power_scale(static_cast<unsigned>(power), max);
}

Scale listed_scale(std::string_view text, Unit unit, bool durations) {
    const std::vector<std::string> words = split(text, " ,\t\r\n");
    if (words.empty())
        reject("--buckets has no edges", "list some, as in -b \"10 50 100\"");
    check_edge_count("--buckets", words.size(), "list fewer edges");
    Scale scale{.kind = Scale::Kind::buckets};
    for (size_t i = 0; i < words.size(); ++i) {
        scale.edges.push_back(parse_number("--buckets", words[i], unit, durations));
        if (i > 0 && scale.edges[i] <= scale.edges[i - 1])
            reject(fmt::format("--buckets: {} follows {}", words[i], words[i - 1]),
                   "the edges must increase");
    }
    return scale;
}

Scale linear_scale(std::string_view text, Unit unit, bool durations) {
    const std::vector<std::string> words = split(text, ":");
    if (words.size() != 3 || std::count(text.begin(), text.end(), ':') != 2)
        reject(fmt::format("--linear: '{}' is not MIN:MAX:STEP", text),
               durations ? "write it like 0:10ms:500us" : "write it like 0:1500:100");
    const Value min = parse_number("--linear", words[0], unit, durations);
    const Value max = parse_number("--linear", words[1], unit, durations);
    const Value step = parse_number("--linear", words[2], unit, durations);
    if (step <= 0)
        reject(fmt::format("--linear: the step is {}", words[2]), "it must be above 0");
    if (max <= min)
        reject(fmt::format("--linear: MAX is {} and MIN is {}", words[1], words[0]),
               "MAX must be above MIN");
    check_edge_count("--linear", (max - min + step - 1) / step + 1,
                     "use a larger step or a narrower range");
    Scale scale{.kind = Scale::Kind::linear};
    for (Value edge = min; edge < max; edge += step)
        scale.edges.push_back(edge);
    scale.edges.push_back(max);
    return scale;
}

} // namespace

size_t Scale::row_of(Value value) const {
    return static_cast<size_t>(std::upper_bound(edges.begin(), edges.end(), value) - edges.begin());
}

std::optional<Value> Scale::low(size_t row) const {
    return row == 0 ? std::nullopt : std::optional(edges[row - 1]);
}

std::optional<Value> Scale::high(size_t row) const {
    return row == edges.size() ? std::nullopt : std::optional(edges[row] - 1);
}

Scale power_scale(unsigned power, std::optional<Value> max) {
    Scale scale{.power = power, .edges = {0}};
    for (Value edge = 1; edge <= max.value_or(INT64_MAX); edge *= power)
        scale.edges.push_back(edge);
    // perf-stat-hist's banner, too, has the last edge and not what was typed.
    if (max)
        scale.max = scale.edges.back();
    return scale;
}

Scale make_scale(const ScaleOptions& options, Unit unit, bool durations) {
    std::vector<std::string> given;
    if (options.buckets)
        given.emplace_back("-b (--buckets)");
    if (options.linear)
        given.emplace_back("--linear");
    if (options.power || options.max)
        given.emplace_back(options.power ? "-P (--power)" : "-m (--max)");
    if (given.size() > 1)
        reject(join(given, " and ") + " each set the rows", "use either one");
    if (durations)
        unit = Unit::ns;
    if (!options.buckets && !options.linear)
        return checked_power_scale(options, unit, durations);
    Scale scale = options.buckets ? listed_scale(*options.buckets, unit, durations)
                                  : linear_scale(*options.linear, unit, durations);
    // The first row would end below every 64-bit number.
    if (scale.edges.front() == lowest_value)
        reject("no value lies below the first edge, -2^63", "start the rows higher");
    return scale;
}

} // namespace khist
