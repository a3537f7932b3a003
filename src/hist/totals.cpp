#include "hist/totals.hpp"

#include <utility>

namespace khist {
namespace {

constexpr size_t first_slots = 16;

uint32_t hash_of(const Key& key) {
    uint64_t hash = 0;
    for (const std::string& value : key)
        hash = (hash ^ std::hash<std::string>()(value)) * 0x9e3779b97f4a7c15;
    return static_cast<uint32_t>(hash >> 32);
}

} // namespace

SeriesTable::SeriesTable(size_t columns, size_t max_keys)
    : columns_(columns), max_keys_(max_keys), slots_(first_slots) {}

template <typename AnyKey>
size_t SeriesTable::find_or_add(AnyKey&& key) {
    const uint32_t hash = hash_of(key);
    const size_t mask = slots_.size() - 1;
    size_t slot = hash & mask;
    for (; slots_[slot].position != 0; slot = (slot + 1) & mask)
        if (slots_[slot].hash == hash && series_[slots_[slot].position - 1].key == key)
            return slots_[slot].position - 1;
    if (columns_ == 0 || is_overflow(key) || series_.size() - (overflow_ ? 1 : 0) >= max_keys_)
        return overflow_position();
    series_.push_back({std::forward<AnyKey>(key), {}});
    slots_[slot] = {hash, static_cast<uint32_t>(series_.size())};
    if (series_.size() * 2 > slots_.size())
        grow();
    return series_.size() - 1;
}

void SeriesTable::grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots_.size() * 2));
    const size_t mask = slots_.size() - 1;
    for (const Slot& entry : old) {
        if (entry.position == 0)
            continue;
        size_t slot = entry.hash & mask;
        while (slots_[slot].position != 0)
            slot = (slot + 1) & mask;
        slots_[slot] = entry;
    }
}

size_t SeriesTable::position(const Key& key) {
    return find_or_add(key);
}

size_t SeriesTable::position(Key&& key) {
    return find_or_add(std::move(key));
}

size_t SeriesTable::overflow_position() {
    if (!overflow_) {
        overflow_ = series_.size();
        series_.push_back({Key(columns_, std::string(overflow_key)), {}});
    }
    return *overflow_;
}

std::vector<Series> SeriesTable::take() {
    if (columns_ == 0)
        overflow_position();
    overflow_.reset();
    std::fill(slots_.begin(), slots_.end(), Slot{});
    return std::exchange(series_, {});
}

std::vector<Series> SeriesTable::take_counts() {
    std::vector<Series> taken;
    for (Series& series : series_)
        if (series.histogram.count != 0)
            taken.push_back({series.key, std::exchange(series.histogram, {})});
    return taken;
}

Totals::Totals(size_t columns, size_t max_keys) : table_(columns, max_keys) {
    if (columns == 0)
        table_.overflow_position();
}

void Totals::add(const Tally& tally) {
    if (!header_)
        header_ = Tally{.start = tally.start, .worst = Worst::of_nothing()};
    header_->length += tally.length;
    header_->lost.merge(tally.lost);
    header_->under_way += tally.under_way;
    header_->pending = tally.pending;
    header_->worst.merge(tally.worst);
    for (const Series& series : tally.series)
        table_.at(table_.position(series.key)).merge(series.histogram);
}

void Totals::forget_events() {
    table_.take();
    if (header_)
        header_->worst = Worst::of_nothing();
}

Tally Totals::tally() const {
    Tally sum = header_.value_or(Tally{});
    sum.series = table_.series();
    return sum;
}

} // namespace khist
