#include "collect/step/bank.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <utility>

namespace khist {

size_t Bank::cells_in_use() const {
    return std::min<size_t>(load_shared(tables_.control().cells_taken[number_]), sizes_.cells);
}

khist_cell& Bank::cell(size_t index) const {
    return tables_.entry<khist_cell>(KHIST_CELLS, number_ * sizes_.cells + index);
}

khist_cell& Bank::reserve_at(size_t slot) const {
    return tables_.entry<khist_cell>(KHIST_RESERVES, number_ * (sizes_.reserves + 1) + slot);
}

khist_tally* Bank::tallies(size_t lane) const {
    return reinterpret_cast<khist_tally*>(&tables_.lane(lane) + 1) + number_ * KHIST_FINE_SLOTS;
}

__u64& Bank::order_of(khist_cell& reserve) const {
    return khist_after_key(&reserve, sizes_.key_words)[sizes_.nested_words];
}

std::string_view Bank::words_of(const khist_cell& cell) const {
    return {reinterpret_cast<const char*>(&cell + 1), size_t{sizes_.key_words} * 8};
}

uint64_t Bank::events(const std::vector<size_t>& lanes) const {
    uint64_t events = 0;
    if (sizes_.key_words == 0) {
        for (const size_t lane : lanes)
            for (size_t fine = 0; fine < KHIST_FINE_BUCKETS; ++fine)
                events += load_shared(tallies(lane)[fine].count);
        return events;
    }
    const size_t used = cells_in_use();
    for (size_t index = 0; index < used; ++index)
        events += load_shared(cell(index).tally.count);
    for (size_t slot = 0; used == sizes_.cells && slot <= sizes_.reserves; ++slot)
        events += load_shared(reserve_at(slot).tally.count);
    return events;
}

std::vector<size_t> Bank::claimed_slots() const {
    const size_t claimed = load_shared(tables_.control().reserves_taken[number_]);
    std::vector<std::pair<__u64, size_t>> found;
    for (size_t slot = 0; found.size() < claimed && slot < sizes_.reserves; ++slot)
        if (const __u64 order = load_shared(order_of(reserve_at(slot))))
            found.emplace_back(order, slot);
    std::sort(found.begin(), found.end());
    std::vector<size_t> slots(found.size());
    std::transform(found.begin(), found.end(), slots.begin(),
                   [](const auto& one) { return one.second; });
    return slots;
}

std::vector<std::string_view> Bank::keys() const {
    std::vector<std::string_view> keys;
    for (const size_t slot : claimed_slots())
        keys.push_back(words_of(reserve_at(slot)));
    return keys;
}

void Bank::reserve(std::string_view words) {
    std::array<__u64, KHIST_MAX_KEY_WORDS> key{};
    std::memcpy(key.data(), words.data(), words.size());
    const __u64 tag = khist_key_tag(&sizes_, key.data());
    __u64& taken = tables_.control().reserves_taken[number_];
    for (__u64 attempt = 0; attempt < KHIST_RESERVE_TRIES && taken < sizes_.most_reserves;
         ++attempt) {
        khist_cell& found = reserve_at(khist_reserve_slot(tag, attempt, sizes_.reserves));
        if (found.place == 0) {
            found.place = tag;
            std::memcpy(&found + 1, words.data(), words.size());
            order_of(found) = ++taken;
        }
        if (found.place == tag)
            return;
    }
}

/// Adds all but the row and the fine bucket. Returns the latter, for a tally that lies in one.
Counts::Entry Bank::add_tally(Histogram& histogram, const khist_tally& tally) const {
    const Value origin = IntType{8, plan_.is_signed}.min();
    const Value min = origin + ~tally.lowest;
    const Value max = origin + tally.highest;
    // The sum is kept modulo 2^64. It is known if only one such number lies between its bounds.
    const Value least_sum = min * tally.count;
    if (histogram.sum && (max - min) * tally.count >> 64 == 0)
        *histogram.sum += least_sum + (tally.sum - static_cast<uint64_t>(least_sum));
    else
        histogram.sum.reset();
    histogram.min = std::min(histogram.min.value_or(min), min);
    histogram.max = std::max(histogram.max.value_or(max), max);
    histogram.count += tally.count;
    return fine_entry(min, max, tally.count);
}

void Bank::add_nested(Histogram& histogram, const void* sums) const {
    if (sizes_.nested_words == 0)
        return;
    const auto& nested = *static_cast<const khist_nested*>(sums);
    histogram.self = histogram.self.value_or(0) + nested.self;
    histogram.outermost = histogram.outermost.value_or(0) + nested.outermost;
}

void Bank::drain_lane(size_t lane, Histogram& into) {
    Histogram found;
    khist_tally* const buckets = tallies(lane);
    for (size_t fine = 0; fine < KHIST_FINE_BUCKETS; ++fine) {
        if (buckets[fine].count == 0)
            continue;
        const Counts::Entry entry = add_tally(found, std::exchange(buckets[fine], {}));
        found.fine.add(entry);
        if (sizes_.rows == 0)
            found.rows.add(static_cast<uint32_t>(plan_.subject.scale.row_of(fine_low(entry))),
                           entry.count);
    }
    auto* rows = reinterpret_cast<__u64*>(buckets + (2 - number_) * KHIST_FINE_SLOTS);
    for (uint32_t row = 0; row < sizes_.rows; ++row)
        if (rows[size_t{row} * 2 + number_] != 0)
            found.rows.add(row, std::exchange(rows[size_t{row} * 2 + number_], 0));
    const khist_nested nested = std::exchange(tables_.lane(lane).nested[number_], {});
    add_nested(found, &nested);
    into.merge(found);
}

void Bank::drain_cells(const Finder& find) {
    const size_t used = cells_in_use();
    for (size_t index = 0; index < used; ++index) {
        khist_cell& found = cell(index);
        if (found.tally.count == 0)
            continue;
        Histogram& histogram = find(words_of(found));
        const bool knows_fine = histogram.count == 0 || !histogram.fine.empty();
        const Counts::Entry entry = add_tally(histogram, found.tally);
        if (knows_fine)
            histogram.fine.add(entry);
        const auto row = sizes_.rows != 0 ? static_cast<uint16_t>(found.place >> 16)
                                          : plan_.subject.scale.row_of(fine_low(entry));
        histogram.rows.add(static_cast<uint32_t>(row), entry.count);
        add_nested(histogram, khist_after_key(&found, sizes_.key_words));
    }
    tables_.clear(KHIST_CELLS, number_ * sizes_.cells, used);
    const size_t hints = size_t{sizes_.hint_mask} + 1;
    tables_.clear(KHIST_HINTS, number_ * hints, hints);
}

void Bank::drain_reserves(const std::vector<size_t>& slots, const Finder& find) {
    std::unordered_map<size_t, Counts> fine; // By slot.
    const size_t spills = size_t{sizes_.spill_mask} + 1;
    for (size_t index = number_ * spills; index < (number_ + 1) * spills; ++index) {
        auto& spill = tables_.entry<__u64>(KHIST_SPILLS, index);
        if (spill == 0)
            continue;
        const __u64 name = (spill >> KHIST_SPILL_COUNT_BITS) - 1;
        fine[name / KHIST_FINE_SLOTS].add(
            name % KHIST_FINE_SLOTS, std::exchange(spill, 0) % (1ULL << KHIST_SPILL_COUNT_BITS));
    }
    for (const size_t slot : slots) {
        khist_cell& reserve = reserve_at(slot);
        if (reserve.tally.count == 0)
            continue;
        Histogram found;
        static_cast<void>(add_tally(found, reserve.tally));
        add_nested(found, khist_after_key(&reserve, sizes_.key_words));
        for (uint32_t row = 0; row < sizes_.reserve_rows; ++row)
            found.rows.add(row, (&order_of(reserve) + 1)[row]);
        uint64_t spilled = 0;
        for (const Counts::Entry& entry : fine[slot])
            spilled += entry.count;
        if (spilled == found.count)
            found.fine = std::move(fine[slot]);
        find(slot == sizes_.reserves ? std::string_view() : words_of(reserve)).merge(found);
    }
}

void Bank::drain(const std::vector<size_t>& lanes, const Finder& find) {
    if (sizes_.key_words == 0) {
        for (const size_t lane : lanes)
            drain_lane(lane, find({}));
        return;
    }
    std::vector<size_t> slots = claimed_slots();
    slots.push_back(sizes_.reserves);
    // Cells and reserves are both handed out in order, so the first keys get the room.
    const size_t used = cells_in_use();
    if (used != 0)
        drain_cells(find);
    if (used == sizes_.cells)
        drain_reserves(slots, find);
    for (const size_t slot : slots)
        tables_.clear(KHIST_RESERVES, number_ * (sizes_.reserves + 1) + slot, 1);
    swap_shared(tables_.control().reserves_taken[number_], 0);
    swap_shared(tables_.control().cells_taken[number_], 0);
}

} // namespace khist
