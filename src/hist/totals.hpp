// Adding up histograms by key, within a bound on keys.
#pragma once

#include <unordered_map>

#include "hist/report.hpp"

namespace khist {

/// Histograms by key. Keys past `max_keys` share one whose every value is overflow_key.
class SeriesTable {
public:
    SeriesTable(size_t columns, size_t max_keys);

    /// Where the key's histogram is. The position holds until take().
    size_t position(Key key);
    size_t overflow_position();
    Histogram& at(size_t position) { return series_[position].histogram; }

    [[nodiscard]] const std::vector<Series>& series() const { return series_; }
    /// Empties the table. With no columns, the result always has exactly one series.
    std::vector<Series> take();

private:
    struct KeyHash {
        size_t operator()(const Key& key) const;
    };

    size_t columns_;
    size_t max_keys_;
    std::vector<Series> series_;
    std::unordered_map<Key, size_t, KeyHash> positions_;
};

/// The sum of the successive tallies of one run.
class Totals {
public:
    Totals(size_t columns, size_t max_keys);

    /// Adds counts, losses and length. The start is the first tally's, and pending the last's.
    void add(const Tally& tally);
    [[nodiscard]] Tally tally() const;

private:
    SeriesTable table_;
    std::optional<Tally> header_;
};

} // namespace khist
