// Rows over time, in bounded memory: the data of the page's heat map.
#pragma once

#include <map>

#include "render/buffer.hpp"
#include "render/ranking.hpp"

namespace khist {

class Timeline {
public:
    Timeline(const Subject& subject, size_t max_keys);

    /// Tallies may come in any order. Those of the same time share a column.
    void add(const Tally& tally);
    [[nodiscard]] size_t columns() const { return all_.columns.size(); }
    /// For heat_map.js, with these keys in their order. Columns are joined until it fits its
    /// budget.
    [[nodiscard]] std::string json(const std::vector<Series>& keys, const Worst& worst) const;

private:
    /// The events of one key in one column.
    struct Events {
        Counts bands;
        std::optional<Value> sum = 0, max;

        void merge(const Events& other);
    };

    struct Column {
        Nanoseconds start = Nanoseconds::max(), end = Nanoseconds::min();
        std::map<size_t, Events> keys; ///< By their numbers.

        void cover(Nanoseconds from, Nanoseconds to);
    };

    /// Columns of one width.
    struct Strip {
        Nanoseconds width{0};
        std::map<int64_t, Column> columns; ///< By how many widths they lie after the origin.
        size_t cells = 0;                  ///< Of all keys in all columns.

        Events& at(Column& column, size_t key);
        void halve();
    };

    /// What the columns of the page are told relative to.
    struct Frame {
        Nanoseconds start;
        size_t first_band;
    };

    static std::string strip_json(Strip strip, Frame frame, size_t budget);
    void write_bands(Buffer& out, const Counts& bands) const;
    void write_marks(Buffer& out, const Worst& worst, const std::vector<Series>& keys,
                     Frame frame) const;

    const Subject* subject_;
    size_t max_keys_, rows_per_band_;
    Nanoseconds origin_{0};
    /// All events under the number 0, and those of each key, whose columns may be wider.
    Strip all_, keyed_;
    std::map<Key, size_t> numbers_;
    /// Without --worst, the greatest value is known only to lie in this stretch.
    struct Peak {
        Value value;
        Stretch stretch;
        Key key;
    };
    std::optional<Peak> peak_;
};

} // namespace khist
