#include "hist/report.hpp"

#include <algorithm>

namespace khist {

void Losses::merge(const Losses& other) {
    // A known loss stays in sight even where more may be unknown.
    const uint64_t known = missed.value_or(0) + other.missed.value_or(0);
    missed = known > 0 || (missed && other.missed) ? std::optional(known) : std::nullopt;
    unmatched += other.unmatched;
    dropped += other.dropped;
}

bool is_overflow(const Key& key) {
    return !key.empty() && std::all_of(key.begin(), key.end(), [](const std::string& value) {
        return value == overflow_key;
    });
}

Histogram combined(const Tally& tally) {
    Histogram all;
    for (const Series& series : tally.series)
        all.merge(series.histogram);
    return all;
}

} // namespace khist
