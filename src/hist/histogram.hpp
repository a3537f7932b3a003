// The counts for one key.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hist/value.hpp"

namespace khist {

/// Sparse counts by index, in rising order. It holds no zero.
class Counts {
public:
    struct Entry {
        uint32_t index;
        uint64_t count;
        /// For a fine bucket: how many of its lowest and of its highest values are known to have
        /// no events.
        uint64_t empty_below = 0, empty_above = 0;
        bool operator==(const Entry&) const = default;
    };

    void add(const Entry& entry);
    void add(uint32_t index, uint64_t count) { add({index, count}); }
    void merge(const Counts& other);
    [[nodiscard]] uint64_t at(size_t index) const;
    [[nodiscard]] bool empty() const { return entries_.empty(); }
    /// The greatest count; 0 if there is none.
    [[nodiscard]] uint64_t greatest() const;
    [[nodiscard]] const Entry& front() const { return entries_.front(); }
    [[nodiscard]] const Entry& back() const { return entries_.back(); }
    [[nodiscard]] auto begin() const { return entries_.begin(); }
    [[nodiscard]] auto end() const { return entries_.end(); }

    bool operator==(const Counts&) const = default;

private:
    std::vector<Entry> entries_;
};

/// The inclusive bounds of a fine bucket: the inverse of khist_fine_index() in bpf/fine.h.
Value fine_low(uint32_t index);
Value fine_high(uint32_t index);
uint32_t fine_index(Value value);
/// Events whose values lie from `low` to `high`, which are in one fine bucket.
Counts::Entry fine_entry(Value low, Value high, uint64_t count);
/// The bounds of the values in a fine bucket, as far as they are known.
Value fine_low(const Counts::Entry& entry);
Value fine_high(const Counts::Entry& entry);

struct Histogram {
    uint64_t count = 0;
    Counts rows; ///< By row of the Scale.
    Counts fine; ///< By fine bucket. Empty while count > 0 where only rows are known.
    /// Nothing where unknown. It may pass 64 bits here; the formats then show it as unknown.
    std::optional<Value> sum = 0;
    std::optional<Value> min, max;  ///< Nothing where unknown or empty.
    std::optional<Value> self;      ///< For nested calls: the sum, less the probed calls inside.
    std::optional<Value> outermost; ///< And the sum, less the calls inside one with the same key.
    /// For the function of samples: those with it anywhere in their stack. `count` may then be 0.
    std::optional<uint64_t> inclusive;

    [[nodiscard]] bool is_empty() const { return count == 0 && inclusive.value_or(0) == 0; }
    /// The sum, in which recursive calls do not count their time twice.
    [[nodiscard]] std::optional<Value> total() const {
        return inclusive ? std::optional<Value>(*inclusive) : outermost ? outermost : sum;
    }
    /// Counts `times` events of one value, which lies in `row`.
    void add(Value value, size_t row, uint64_t times = 1);
    /// What is unknown in either, if it has events, is unknown in the result.
    void merge(const Histogram& other);
    /// What was added to `earlier` to make this one; nothing if it did not grow from that. An
    /// extreme that was not passed is unknown.
    [[nodiscard]] std::optional<Histogram> since(const Histogram& earlier) const;
    [[nodiscard]] std::optional<double> mean() const;
    /// Nearest-rank: exact where its fine bucket holds one value, else within 2%. `percent` is 0 to
    /// 100.
    [[nodiscard]] std::optional<Value> percentile(double percent) const;

    bool operator==(const Histogram&) const = default;
};

} // namespace khist
