// Rows over time, in bounded memory: the data of the page's heat map.
#pragma once

#include <map>

#include "render/ranking.hpp"

namespace khist {

class Timeline {
public:
    explicit Timeline(const Subject& subject);

    /// Tallies may come in any order. Those of the same time share a column.
    void add(const Tally& tally);
    [[nodiscard]] size_t columns() const { return columns_.size(); }
    /// For page.js. Columns are joined until it fits in `budget` bytes.
    [[nodiscard]] std::string json(size_t budget) const;

private:
    struct Column {
        Nanoseconds start = Nanoseconds::max(), end = Nanoseconds::min();
        Counts bands;
        void cover(Nanoseconds from, Nanoseconds to);
    };

    void halve();
    [[nodiscard]] std::string json() const;

    const Subject* subject_;
    size_t rows_per_band_;
    Nanoseconds origin_{0}, width_{0};
    std::map<int64_t, Column> columns_; ///< By how many widths they lie after the origin.
};

} // namespace khist
