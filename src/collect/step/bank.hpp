// One of the two banks of counters in bpf/store.h, as user space reads and empties it.
#pragma once

#include <functional>

#include "collect/step/tables.hpp"

namespace khist {

class Bank {
public:
    /// The histogram for a key's words. Empty words stand for the overflow.
    using Finder = std::function<Histogram&(std::string_view words)>;

    Bank(const Plan& plan, const Tables& tables, uint32_t number)
        : plan_(plan), tables_(tables), sizes_(tables.sizes()), number_(number) {}

    /// The events that have finished. Where there are no keys, only `lanes` are looked at.
    [[nodiscard]] uint64_t events(const std::vector<size_t>& lanes) const;
    /// The words of the keys that have reserves, in the order in which they first came.
    [[nodiscard]] std::vector<std::string_view> keys() const;

    // The rest is for a bank that is at rest.

    /// Gives a key a reserve ahead of its events, so that newer keys cannot take them all.
    void reserve(std::string_view words);
    /// Adds the events to the histograms, and empties the bank.
    void drain(const std::vector<size_t>& lanes, const Finder& find);

private:
    [[nodiscard]] size_t cells_in_use() const;
    [[nodiscard]] khist_cell& cell(size_t index) const;
    [[nodiscard]] khist_cell& reserve_at(size_t slot) const;
    [[nodiscard]] khist_tally* tallies(size_t lane) const;
    [[nodiscard]] __u64& order_of(khist_cell& reserve) const;
    [[nodiscard]] std::string_view words_of(const khist_cell& cell) const;
    [[nodiscard]] std::vector<size_t> claimed_slots() const;
    [[nodiscard]] Counts::Entry add_tally(Histogram& histogram, const khist_tally& tally) const;
    void add_nested(Histogram& histogram, const void* sums) const;
    void drain_lane(size_t lane, Histogram& into);
    void drain_cells(const Finder& find);
    void drain_reserves(const std::vector<size_t>& slots, const Finder& find);

    const Plan& plan_;
    const Tables& tables_;
    const khist_sizes& sizes_;
    size_t number_;
};

} // namespace khist
