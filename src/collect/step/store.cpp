#include "collect/step/store.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <unordered_map>
#include <utility>

namespace khist {
namespace {

__u64 load_shared(__u64& word) {
    return std::atomic_ref(word).load(std::memory_order_acquire);
}

__u64 swap_shared(__u64& word, __u64 next) {
    return std::atomic_ref(word).exchange(next);
}

} // namespace

Store::Store(const Plan& plan, const khist_sizes& sizes, const Tables& tables,
             Namer namer)
    : plan_(plan), sizes_(sizes), tables_(tables), namer_(std::move(namer)),
      nests_(plan.subject.durations &&
             std::any_of(plan.probes.begin(), plan.probes.end(),
                         [](const Probe& probe) { return probe.repeat == Probe::Repeat::nest; })),
      series_(plan.keys.size(), plan.max_keys) {
    for (size_t table = 0; table < KHIST_TABLES; ++table)
        entry_sizes_[table] = shape_of(static_cast<khist_table>(table), sizes).entry_size;
}

template <typename Entry>
Entry& Store::entry(khist_table table, size_t index) const {
    return *reinterpret_cast<Entry*>(static_cast<std::byte*>(tables_[table]) +
                                     index * entry_sizes_[table]);
}

void Store::open() {
    for (size_t lane = 0; lane <= sizes_.lane_mask; ++lane)
        swap_shared(entry<khist_lane>(KHIST_LANES, lane).ticket, KHIST_TICKET_OPEN | bank_);
}

size_t Store::cells_in(uint32_t bank) const {
    auto& control = entry<khist_control>(KHIST_CONTROL, 0);
    return std::min<size_t>(load_shared(control.cells_taken[bank]), sizes_.cells);
}

uint64_t Store::events_in(uint32_t bank, const std::vector<size_t>& lanes) const {
    uint64_t events = 0;
    for (const size_t lane : lanes)
        for (__u64& count : entry<khist_lane>(KHIST_LANES, lane).banks[bank].fine)
            events += load_shared(count);
    for (size_t cell = cells_in(bank); cell-- > 0;)
        events +=
            load_shared(entry<khist_cell>(KHIST_CELLS, size_t{bank} * sizes_.cells + cell).count);
    return events;
}

void Store::drain(bool last, const std::function<void()>& at_rest) {
    const uint32_t bank = std::exchange(bank_, bank_ ^ 1);
    uint64_t tickets = 0;
    std::vector<size_t> busy_lanes;
    for (size_t lane = 0; lane <= sizes_.lane_mask; ++lane) {
        const __u64 ticket = swap_shared(entry<khist_lane>(KHIST_LANES, lane).ticket,
                                         last ? 0 : KHIST_TICKET_OPEN | bank_);
        const uint64_t taken = (ticket & ~KHIST_TICKET_OPEN) / KHIST_TICKET_STEP;
        if (khist_is_open(ticket) && taken != 0) {
            tickets += taken;
            busy_lanes.push_back(lane);
        }
    }
    // An event needs nanoseconds to finish, unless its task was preempted and is being starved.
    constexpr useconds_t longest_pause = 2'000'000;
    uint64_t finished = events_in(bank, busy_lanes);
    for (useconds_t pause = 10; finished < tickets && pause < longest_pause; pause *= 2) {
        usleep(pause);
        finished = events_in(bank, busy_lanes);
    }
    stuck_ += tickets - std::min(finished, tickets);
    if (at_rest)
        at_rest();
    drain_cells(bank);
    for (const size_t lane : busy_lanes)
        drain_lane(entry<khist_lane>(KHIST_LANES, lane), bank);
}

/// The sum is kept modulo 2^64. It is known if only one such number lies between the bounds.
void Store::add_moments(Histogram& histogram, const khist_moments& moments, uint64_t count,
                        Value least_sum, Value greatest_sum) const {
    const Value origin = IntType{8, plan_.is_signed}.min();
    const Value min = origin + ~moments.lowest;
    const Value max = origin + moments.highest;
    least_sum = std::max(least_sum, min * count);
    greatest_sum = std::min(greatest_sum, max * count);
    if (histogram.sum && (greatest_sum - least_sum) >> 64 == 0)
        *histogram.sum += least_sum + (moments.sum - static_cast<uint64_t>(least_sum));
    else
        histogram.sum.reset();
    histogram.min = std::min(histogram.min.value_or(min), min);
    histogram.max = std::max(histogram.max.value_or(max), max);
    if (nests_)
        histogram.self = histogram.self.value_or(0) + moments.self;
    histogram.count += count;
}

void Store::drain_lane(khist_lane& lane, uint32_t bank) {
    Histogram found;
    uint64_t events = 0;
    Value least_sum = 0;
    Value greatest_sum = 0;
    for (uint32_t fine = 0; fine < KHIST_FINE_BUCKETS; ++fine) {
        if (lane.banks[bank].fine[fine] == 0)
            continue;
        const uint64_t count = std::exchange(lane.banks[bank].fine[fine], 0);
        found.fine.add(fine, count);
        if (sizes_.rows == 0)
            found.rows.add(static_cast<uint32_t>(plan_.subject.scale.row_of(fine_low(fine))),
                           count);
        events += count;
        least_sum += fine_low(fine) * count;
        greatest_sum += fine_high(fine) * count;
    }
    if (events == 0)
        return;
    auto* rows = reinterpret_cast<__u64*>(&lane + 1);
    for (uint32_t row = 0; row < sizes_.rows; ++row)
        if (const uint64_t count = std::exchange(rows[row * 2 + bank], 0))
            found.rows.add(row, count);
    add_moments(found, std::exchange(lane.banks[bank].moments, {}), events, least_sum,
                greatest_sum);
    series_.at(plan_.keys.empty() ? series_.position({}) : series_.overflow_position())
        .merge(found);
}

void Store::drain_cells(uint32_t bank) {
    const size_t used = cells_in(bank);
    if (used == 0)
        return;
    const size_t first = size_t{bank} * sizes_.cells;
    std::unordered_map<std::string_view, size_t> positions; // Each key is named once.
    positions.reserve(std::min(used, plan_.max_keys));
    for (size_t number = first; number < first + used; ++number) {
        const auto& cell = entry<khist_cell>(KHIST_CELLS, number);
        if (cell.count == 0)
            continue;
        const auto* words = reinterpret_cast<const __u64*>(&cell + 1);
        const auto [known, is_new] = positions.try_emplace(
            {reinterpret_cast<const char*>(words), size_t{sizes_.key_words} * 8});
        if (is_new)
            known->second = series_.position(name_key(plan_, words, namer_));
        Histogram& histogram = series_.at(known->second);
        const auto fine = static_cast<uint16_t>(cell.place);
        const auto row = sizes_.rows != 0 ? static_cast<uint16_t>(cell.place >> 16)
                                          : plan_.subject.scale.row_of(fine_low(fine));
        histogram.fine.add(fine, cell.count);
        histogram.rows.add(static_cast<uint32_t>(row), cell.count);
        add_moments(histogram, cell.moments, cell.count, fine_low(fine) * cell.count,
                    fine_high(fine) * cell.count);
    }
    std::memset(&entry<khist_cell>(KHIST_CELLS, first), 0, used * entry_sizes_[KHIST_CELLS]);
    const size_t hint_entries = size_t{sizes_.hint_mask} + 1;
    std::memset(&entry<__u32>(KHIST_HINTS, bank * hint_entries), 0,
                hint_entries * entry_sizes_[KHIST_HINTS]);
    swap_shared(entry<khist_control>(KHIST_CONTROL, 0).cells_taken[bank], 0);
}

Pending Store::pending(Nanoseconds now) const {
    Pending pending;
    for (size_t slot = 0; slot <= sizes_.start_mask; ++slot) {
        auto& start = entry<khist_start>(KHIST_STARTS, slot);
        if (std::atomic_ref(start.state).load(std::memory_order_acquire) != KHIST_WAITING)
            continue;
        ++pending.count;
        pending.oldest = std::max(pending.oldest, now - Nanoseconds(load_shared(start.value)));
    }
    return pending;
}

void Store::take(Tally& tally, Nanoseconds now) {
    tally.series = plan_.keeps_keys && !plan_.keys.empty() ? series_.take_counts() : series_.take();
    for (size_t index = 0; index <= sizes_.lane_mask; ++index) {
        auto& lane = entry<khist_lane>(KHIST_LANES, index);
        tally.lost.unmatched += swap_shared(lane.unmatched, 0);
        tally.lost.dropped += swap_shared(lane.dropped, 0);
    }
    const uint64_t missed = std::exchange(stuck_, 0) +
                            swap_shared(entry<khist_control>(KHIST_CONTROL, 0).unreadable, 0);
    if (missed != 0)
        tally.lost.missed = tally.lost.missed.value_or(0) + missed;
    if (plan_.subject.durations)
        tally.pending = pending(now);
}

} // namespace khist
