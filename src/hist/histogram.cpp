#include "hist/histogram.hpp"

#include <algorithm>
#include <cmath>

#include "bpf/fine.h"

namespace khist {
namespace {

constexpr auto index_below = [](const Counts::Entry& entry, size_t index) {
    return entry.index < index;
};

/// The least magnitude that khist_fine_magnitude() maps to `index`.
Value magnitude_low(uint32_t index) {
    const uint32_t shift = index < 64 ? 0 : index / 32 - 1;
    return Value{index - shift * 32} << shift;
}

template <typename Combine>
void merge_figure(std::optional<Value>& into, const std::optional<Value>& other, Combine combine) {
    into = into && other ? std::optional<Value>(combine(*into, *other)) : std::nullopt;
}

/// Nothing unless `later` has at least every count of `earlier`.
std::optional<Counts> growth(const Counts& earlier, const Counts& later) {
    for (const Counts::Entry& entry : earlier)
        if (later.at(entry.index) < entry.count)
            return std::nullopt;
    Counts added;
    for (Counts::Entry entry : later) {
        entry.count -= earlier.at(entry.index);
        added.add(entry);
    }
    return added;
}

void add_entry(Counts::Entry& into, const Counts::Entry& other) {
    into.count += other.count;
    into.empty_below = std::min(into.empty_below, other.empty_below);
    into.empty_above = std::min(into.empty_above, other.empty_above);
}

} // namespace

void Counts::add(const Entry& entry) {
    if (entry.count == 0)
        return;
    if (entries_.empty() || entries_.back().index < entry.index) {
        entries_.push_back(entry);
        return;
    }
    const auto place = std::lower_bound(entries_.begin(), entries_.end(), entry.index, index_below);
    if (place->index == entry.index)
        add_entry(*place, entry);
    else
        entries_.insert(place, entry);
}

void Counts::merge(const Counts& other) {
    // A long sum soon has every index that it will meet, and then nothing moves.
    const size_t known = entries_.size();
    size_t mine = 0;
    for (const Entry& entry : other.entries_) {
        while (mine < known && entries_[mine].index < entry.index)
            ++mine;
        if (mine < known && entries_[mine].index == entry.index)
            add_entry(entries_[mine], entry);
        else
            entries_.push_back(entry);
    }
    if (entries_.size() > known)
        std::inplace_merge(entries_.begin(), entries_.begin() + static_cast<ptrdiff_t>(known),
                           entries_.end(),
                           [](const Entry& a, const Entry& b) { return a.index < b.index; });
}

uint64_t Counts::at(size_t index) const {
    const auto place = std::lower_bound(entries_.begin(), entries_.end(), index, index_below);
    return place != entries_.end() && place->index == index ? place->count : 0;
}

uint64_t Counts::greatest() const {
    uint64_t most = 0;
    for (const Entry& entry : entries_)
        most = std::max(most, entry.count);
    return most;
}

Value fine_low(uint32_t index) {
    return index >= KHIST_FINE_ZERO ? magnitude_low(index - KHIST_FINE_ZERO)
                                    : -magnitude_low(KHIST_FINE_ZERO - index);
}

Value fine_high(uint32_t index) {
    return fine_low(index + 1) - 1;
}

uint32_t fine_index(Value value) {
    return static_cast<uint32_t>(khist_fine_index(static_cast<uint64_t>(value), value < 0));
}

Counts::Entry fine_entry(Value low, Value high, uint64_t count) {
    const uint32_t index = fine_index(low);
    return {index, count, static_cast<uint64_t>(low - fine_low(index)),
            static_cast<uint64_t>(fine_high(index) - high)};
}

Value fine_low(const Counts::Entry& entry) {
    return fine_low(entry.index) + entry.empty_below;
}

Value fine_high(const Counts::Entry& entry) {
    return fine_high(entry.index) - entry.empty_above;
}

void Histogram::add(Value value, size_t row, uint64_t times) {
    if (times == 0)
        return;
    if (count == 0 || (min && value < *min))
        min = value;
    if (count == 0 || (max && value > *max))
        max = value;
    if (sum)
        *sum += value * times;
    count += times;
    rows.add(static_cast<uint32_t>(row), times);
    fine.add(fine_entry(value, value, times));
}

void Histogram::merge(const Histogram& other) {
    if (other.inclusive)
        inclusive = inclusive.value_or(0) + *other.inclusive;
    if (other.count == 0) {
        // A backend that keeps no sum says so even while it has seen nothing.
        if (count == 0 && !other.sum)
            sum.reset();
        return;
    }
    if (count == 0) {
        const auto both = inclusive;
        *this = other;
        inclusive = both;
        return;
    }
    count += other.count;
    rows.merge(other.rows);
    if (fine.empty() || other.fine.empty())
        fine = {};
    else
        fine.merge(other.fine);
    merge_figure(sum, other.sum, std::plus<>());
    merge_figure(self, other.self, std::plus<>());
    merge_figure(outermost, other.outermost, std::plus<>());
    merge_figure(min, other.min, [](Value a, Value b) { return std::min(a, b); });
    merge_figure(max, other.max, [](Value a, Value b) { return std::max(a, b); });
}

std::optional<Histogram> Histogram::since(const Histogram& earlier) const {
    if (earlier.is_empty())
        return *this;
    std::optional<Counts> added_rows = growth(earlier.rows, rows);
    std::optional<Counts> added_fine = earlier.fine.empty() ? Counts() : growth(earlier.fine, fine);
    if (count < earlier.count || !added_rows || !added_fine)
        return std::nullopt;
    Histogram added{count - earlier.count, std::move(*added_rows), std::move(*added_fine), sum};
    if (inclusive)
        added.inclusive = *inclusive - std::min(*inclusive, earlier.inclusive.value_or(0));
    added.self = self;
    added.outermost = outermost;
    merge_figure(added.outermost, earlier.outermost, std::minus<>());
    merge_figure(added.sum, earlier.sum, std::minus<>());
    merge_figure(added.self, earlier.self, std::minus<>());
    if (min != earlier.min)
        added.min = min;
    if (max != earlier.max)
        added.max = max;
    return added;
}

std::optional<double> Histogram::mean() const {
    if (count == 0 || !sum)
        return std::nullopt;
    return static_cast<double>(*sum) / static_cast<double>(count);
}

std::optional<Value> Histogram::percentile(double percent) const {
    if (fine.empty())
        return std::nullopt;
    // In integers, since 99.9 / 100 * 1000 is above 999 in floating point.
    constexpr Value whole = 100'000'000'000;
    const Value share = std::llround(percent * 1e9);
    const auto rank = static_cast<uint64_t>((share * count + whole - 1) / whole);
    if (rank >= count && max)
        return max;
    if (rank <= 1 && min)
        return min;
    uint64_t seen = 0;
    const auto holder =
        std::find_if(fine.begin(), std::prev(fine.end()),
                     [&](const Counts::Entry& entry) { return (seen += entry.count) >= rank; });
    const Value low = std::max(fine_low(*holder), min.value_or(lowest_value));
    const Value high = std::min(fine_high(*holder), max.value_or(highest_value));
    return (low + high) / 2;
}

} // namespace khist
