#include "top/history.hpp"

#include "hist/totals.hpp"

namespace khist {

void History::add(Tally tally) {
    constexpr size_t most_reports = 200;
    constexpr size_t most_series = 200'000; // In all of them.
    tallies_.push_back(std::move(tally));
    size_t series = 0;
    for (const Tally& kept : tallies_)
        series += kept.series.size();
    if (tallies_.size() > most_reports || (tallies_.size() > window && series > most_series))
        tallies_.pop_front();

    const size_t first =
        tallies_.size() - std::min(tallies_.size(), recent_.subject.is_snapshot() ? 1 : window);
    if (first > 0) // The heat map needs only the rows.
        for (Series& old : tallies_[first - 1].series)
            old.histogram.fine = {};
    Totals totals(recent_.subject.keys.size(), max_keys_);
    for (size_t index = first; index < tallies_.size(); ++index)
        totals.add(tallies_[index]);
    recent_.tally = totals.tally();
}

std::vector<Counts> History::rows_over_time(const std::optional<Key>& key) const {
    std::vector<Counts> columns(tallies_.size());
    for (size_t index = 0; index < tallies_.size(); ++index)
        for (const Series& series : tallies_[index].series)
            if (!key || series.key == *key)
                columns[index].merge(series.histogram.rows);
    return columns;
}

} // namespace khist
