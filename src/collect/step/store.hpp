// User space's side of the tables in bpf/store.h: sizing them, and draining them into histograms.
#pragma once

#include <array>
#include <cstddef>

#include "bpf/plan.h"
#include "bpf/store.h"
#include "collect/step/key_names.hpp"
#include "hist/totals.hpp"

namespace khist {

struct TableShape {
    size_t entry_size; ///< A multiple of 8.
    size_t entries;
};

struct TableLimits {
    size_t cpus = 1;
    size_t largest_entry = SIZE_MAX; ///< For all the lanes together.
    size_t other_bytes = 0;          ///< What the collector's own tables take.
};

/// Sizes that keep all tables together under 64 MiB, unless --max-keys asks for more.
khist_sizes size_tables(const Plan& plan, const TableLimits& limits = {});
TableShape shape_of(khist_table table, const khist_sizes& sizes);

class Store {
public:
    /// Zeroed memory for each khist_table, of its shape_of(). It must outlive the store.
    using Tables = std::array<void*, KHIST_TABLES>;

    Store(const Plan& plan, const khist_sizes& sizes, const Tables& tables, Namer namer);

    /// Lets events count.
    void open();
    /// Makes the bank in use empty again, and keeps its counts for take(). With `last`, no event
    /// counts afterwards. `at_rest` runs once every event that is in the bank has finished.
    void drain(bool last = false, const std::function<void()>& at_rest = {});
    /// Moves all that was drained into the tally's series and losses (adding to lost.missed).
    /// For durations it sets `pending` as of `now`, which is on the clock of khist_now().
    void take(Tally& tally, Nanoseconds now);

private:
    template <typename Entry>
    [[nodiscard]] Entry& entry(khist_table table, size_t index) const;
    [[nodiscard]] size_t cells_in(uint32_t bank) const;
    [[nodiscard]] uint64_t events_in(uint32_t bank, const std::vector<size_t>& lanes) const;
    void add_moments(Histogram& histogram, const khist_moments& moments, uint64_t count,
                     Value least_sum, Value greatest_sum) const;
    void drain_lane(khist_lane& lane, uint32_t bank);
    void drain_cells(uint32_t bank);
    [[nodiscard]] Pending pending(Nanoseconds now) const;

    const Plan& plan_;
    khist_sizes sizes_;
    Tables tables_;
    std::array<size_t, KHIST_TABLES> entry_sizes_{};
    Namer namer_;
    bool nests_;
    uint32_t bank_ = 0;
    uint64_t stuck_ = 0;
    SeriesTable series_;
};

} // namespace khist
