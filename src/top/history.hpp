// The last reports of one request, for `khist top`.
#pragma once

#include <deque>

#include "hist/report.hpp"

namespace khist {

class History {
public:
    /// The figures are those of this many reports together.
    static constexpr size_t window = 10;

    /// `header` has all but the tally.
    History(Report header, size_t max_keys) : recent_(std::move(header)), max_keys_(max_keys) {}

    void add(Tally tally);
    [[nodiscard]] const Report& recent() const { return recent_; }
    /// The rows of each report that is kept, oldest first: those of one key, or else of all.
    [[nodiscard]] std::vector<Counts> rows_over_time(const std::optional<Key>& key) const;

private:
    Report recent_;
    size_t max_keys_;
    std::deque<Tally> tallies_;
};

} // namespace khist
