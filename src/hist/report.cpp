#include "hist/report.hpp"

#include <algorithm>

namespace khist {
namespace {

bool holds_only(const Key& key, std::string_view value) {
    return !key.empty() && std::all_of(key.begin(), key.end(),
                                       [&](const std::string& one) { return one == value; });
}

} // namespace

void Losses::merge(const Losses& other) {
    // A known loss stays in sight even where more may be unknown.
    const uint64_t known = missed.value_or(0) + other.missed.value_or(0);
    missed = known > 0 || (missed && other.missed) ? std::optional(known) : std::nullopt;
    unmatched += other.unmatched;
    dropped += other.dropped;
    if (other.unreadable)
        unreadable = unreadable.value_or(0) + *other.unreadable;
}

bool is_overflow(const Key& key) {
    return holds_only(key, overflow_key);
}

bool is_other(const Key& key) {
    return holds_only(key, other_key);
}

uint64_t events_under(const Tally& tally, std::string_view value) {
    uint64_t events = 0;
    for (const Series& series : tally.series)
        if (std::find(series.key.begin(), series.key.end(), value) != series.key.end())
            events += series.histogram.count;
    return events;
}

Histogram combined(const Tally& tally) {
    Histogram all;
    for (const Series& series : tally.series)
        all.merge(series.histogram);
    return all;
}

} // namespace khist
