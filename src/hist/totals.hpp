// Adding up histograms by key, within a bound on keys.
#pragma once

#include "hist/report.hpp"

namespace khist {

/// Histograms by key. Keys past `max_keys` share one whose every value is overflow_key.
class SeriesTable {
public:
    SeriesTable(size_t columns, size_t max_keys);

    /// Where the key's histogram is. The position holds until take().
    size_t position(const Key& key);
    size_t position(Key&& key);
    size_t overflow_position();
    Histogram& at(size_t position) { return series_[position].histogram; }

    [[nodiscard]] const std::vector<Series>& series() const { return series_; }
    /// Empties the table. With no columns, the result always has exactly one series.
    std::vector<Series> take();
    /// The series that have events. Their keys stay, with empty histograms.
    std::vector<Series> take_counts();

private:
    /// An open-addressed index into series_, so that each key is stored once.
    struct Slot {
        uint32_t hash = 0;
        uint32_t position = 0; ///< From 1; 0 in a free slot.
    };

    template <typename AnyKey>
    size_t find_or_add(AnyKey&& key);
    void grow();

    size_t columns_;
    size_t max_keys_;
    std::vector<Series> series_;
    std::vector<Slot> slots_;
    std::optional<size_t> overflow_;
};

/// The sum of the successive tallies of one run.
class Totals {
public:
    Totals(size_t columns, size_t max_keys);

    /// Adds counts, losses and length. The start is the first tally's, and pending the last's.
    void add(const Tally& tally);
    /// Keeps only the time and the losses, for a next tally that takes the place of the others.
    void forget_events();
    [[nodiscard]] Tally tally() const;

private:
    SeriesTable table_;
    std::optional<Tally> header_;
};

} // namespace khist
