#include "collect/step/store.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "collect/step/bank.hpp"
#include "collect/step/frame_keys.hpp"
#include "collect/step/worst_lists.hpp"

namespace khist {

Store::Store(const Plan& plan, const khist_sizes& sizes, const Tables::Memory& memory, Namer namer)
    : plan_(plan), tables_(sizes, memory), namer_(std::move(namer)),
      series_(plan.keys.size(), most_named_keys(plan)) {}

void Store::open() {
    for (size_t lane = 0; lane <= tables_.sizes().lane_mask; ++lane)
        swap_shared(tables_.lane(lane).ticket, KHIST_TICKET_OPEN | bank_);
}

/// In the idle bank: for the keys that have room, and those that are about to get it.
void Store::reserve_known_keys() {
    Bank idle(plan_, tables_, bank_ ^ 1);
    for (const auto& known : positions_)
        idle.reserve(known.first);
    for (const std::string_view words : Bank(plan_, tables_, bank_).keys())
        idle.reserve(words);
}

Histogram& Store::histogram_of(std::string_view words) {
    if (words.empty())
        return series_.at(series_.overflow_position());
    auto known = positions_.find(words);
    if (known == positions_.end()) {
        const size_t position =
            series_.position(name_key(plan_, reinterpret_cast<const __u64*>(words.data()), namer_));
        known = positions_.emplace(words, position).first;
    }
    return series_.at(known->second);
}

void Store::drain(Occasion occasion, const std::function<void()>& at_rest) {
    if (!plan_.keys.empty() &&
        (occasion == Occasion::crowded || (occasion == Occasion::report && plan_.keeps_keys)))
        reserve_known_keys();
    Bank bank(plan_, tables_, std::exchange(bank_, bank_ ^ 1));
    uint64_t tickets = 0;
    std::vector<size_t> busy_lanes;
    for (size_t lane = 0; lane <= tables_.sizes().lane_mask; ++lane) {
        const __u64 ticket = swap_shared(
            tables_.lane(lane).ticket, occasion == Occasion::last ? 0 : KHIST_TICKET_OPEN | bank_);
        const uint64_t taken = (ticket & ~KHIST_TICKET_OPEN) / KHIST_TICKET_STEP;
        if (khist_is_open(ticket) && taken != 0) {
            tickets += taken;
            busy_lanes.push_back(lane);
        }
    }
    // An event needs nanoseconds to finish, unless its task was preempted and is being starved.
    constexpr useconds_t longest_pause = 2'000'000;
    uint64_t finished = bank.events(busy_lanes);
    for (useconds_t pause = 10; finished < tickets && pause < longest_pause; pause *= 2) {
        usleep(pause);
        finished = bank.events(busy_lanes);
    }
    stuck_ += tickets - std::min(finished, tickets);
    if (at_rest)
        at_rest();
    worst_.merge(tables_.sizes().worst != 0 ? drain_worst(plan_, tables_, bank_ ^ 1, namer_)
                                            : Worst{});
    bank.drain(busy_lanes,
               [this](std::string_view words) -> Histogram& { return histogram_of(words); });
    // Any number of words can have one name, as the stacks of different processes do.
    if (positions_.size() > plan_.max_keys * 2)
        positions_.clear();
    std::erase_if(positions_, [this](const auto& known) {
        return is_overflow(series_.series()[known.second].key);
    });
}

void Store::forget_starts() {
    tables_.clear(KHIST_STARTS, 0, size_t{tables_.sizes().start_mask} + 1);
    tables_.clear(KHIST_KNOWN, 0, size_t{tables_.sizes().known_mask} + 1);
}

void Store::take(Tally& tally, Nanoseconds now) {
    if (plan_.keeps_keys && !plan_.keys.empty()) {
        tally.series = series_.take_counts();
    } else {
        tally.series = series_.take();
        positions_.clear();
    }
    count_sampled_functions(plan_, tally.series);
    uint64_t unreadable = 0;
    for (size_t index = 0; index <= tables_.sizes().lane_mask; ++index) {
        khist_lane& lane = tables_.lane(index);
        tally.lost.unmatched += swap_shared(lane.unmatched, 0);
        tally.lost.dropped += swap_shared(lane.dropped, 0);
        unreadable += swap_shared(lane.unreadable, 0);
        tally.under_way += swap_shared(lane.under_way, 0);
    }
    if (unreadable != 0 || std::any_of(plan_.probes.begin(), plan_.probes.end(),
                                       [](const Probe& probe) { return probe.reads(may_fail); }))
        tally.lost.unreadable = unreadable;
    if (stuck_ != 0)
        tally.lost.missed = tally.lost.missed.value_or(0) + std::exchange(stuck_, 0);
    if (plan_.subject.durations)
        tally.pending = holdings_.pending(now);
    tally.worst = std::exchange(worst_, Worst::of_nothing());
    if (plan_.held != Plan::Held::nothing)
        holdings_.describe(tally, now);
}

} // namespace khist
