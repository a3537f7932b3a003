// User space's side of the tables in bpf/store.h: swapping the banks, and draining them into
// histograms.
#pragma once

#include <unordered_map>

#include "collect/step/held.hpp"
#include "hist/totals.hpp"

namespace khist {

class Store {
public:
    enum class Occasion {
        crowded, ///< Only to make room.
        report,  ///< take() follows.
        last,    ///< The same, and no event counts afterwards.
    };

    Store(const Plan& plan, const khist_sizes& sizes, const Tables::Memory& memory, Namer namer);

    Store(const Store&) = delete;
    Store& operator=(const Store&) = delete;

    /// Lets events count.
    void open();
    /// While no event can count: forgets the starts, whose ends may have gone unseen.
    void forget_starts();
    /// Makes the bank in use empty again, and keeps its counts for take(). `at_rest` runs once
    /// every event that is in the bank has finished.
    void drain(Occasion occasion, const std::function<void()>& at_rest = {});
    /// Moves all that was drained into the tally's series and losses (adding to lost.missed).
    /// For durations it sets `pending` as of `now`, which is on the clock of khist_now(), as the
    /// times of the worst events are.
    void take(Tally& tally, Nanoseconds now);

private:
    struct HashOfWords : std::hash<std::string_view> {
        using is_transparent = void; // NOLINT(readability-identifier-naming)
    };

    void reserve_known_keys();
    Histogram& histogram_of(std::string_view words);

    const Plan& plan_;
    Tables tables_;
    Namer namer_;
    Holdings holdings_{plan_, tables_, namer_};
    Worst worst_ = Worst::of_nothing();
    uint32_t bank_ = 0;
    uint64_t stuck_ = 0;
    SeriesTable series_;
    /// In `series_`, by the words of each key that has been named.
    std::unordered_map<std::string, size_t, HashOfWords, std::equal_to<>> positions_;
};

} // namespace khist
