// Putting records in the order of time.
//
// perf copies one CPU's buffer after another, and marks the end of each round of them. No record
// of a later round is older than the newest of the round before the last, so those up to that time
// are complete. Memory therefore holds two rounds, whatever the size of the file.
#pragma once

#include <algorithm>

#include "recording/perf/header.hpp"

namespace khist::perf_data {

class Order {
public:
    struct Entry {
        uint64_t time;
        const Attribute* attribute;
        uint32_t offset; ///< In all the blocks, as if they lay end to end.
        uint16_t size, misc;
        uint32_t type;
    };

    /// Only while nothing is ready.
    void add(const Packet& packet, const Attribute* attribute, uint64_t time) {
        if (given_ != 0)
            drop_given();
        entries_.push_back({time, attribute, keep(packet.body),
                            static_cast<uint16_t>(packet.body.size()), packet.misc, packet.type});
        newest_ = std::max(newest_, time);
        // Old files have no rounds. Their records are then taken to be no further out of order.
        if ((blocks_.size() - free_.size()) * block_size + entries_.size() * sizeof(Entry) >
            most_bytes) {
            sort();
            ready_ = entries_.size() / 2;
        }
    }

    void end_round() { release(std::exchange(round_end_, newest_)); }
    void end_all() { release(UINT64_MAX); }

    [[nodiscard]] bool has_ready() const { return given_ < ready_; }
    /// The oldest record that is ready, or null. It holds until add().
    const Entry* next() { return has_ready() ? &entries_[given_++] : nullptr; }
    [[nodiscard]] Packet packet_of(const Entry& entry) const {
        return {
            entry.type,
            entry.misc,
            {blocks_[entry.offset / block_size].data() + entry.offset % block_size, entry.size}};
    }

private:
    static constexpr size_t most_bytes = 512 << 20;
    static constexpr size_t block_size = 1 << 18;

    uint32_t keep(std::string_view body) {
        if (blocks_.empty() || blocks_[open_].size() + body.size() >= block_size) {
            if (free_.empty()) {
                free_.push_back(blocks_.size());
                blocks_.emplace_back().reserve(block_size);
            }
            open_ = free_.back();
            free_.pop_back();
            blocks_[open_].clear();
        }
        const size_t offset = open_ * block_size + blocks_[open_].size();
        blocks_[open_].append(body);
        return static_cast<uint32_t>(offset);
    }

    void sort() {
        const auto earlier = [](const Entry& a, const Entry& b) { return a.time < b.time; };
        const auto unsorted = entries_.begin() + static_cast<ptrdiff_t>(sorted_);
        if (!std::is_sorted(unsorted, entries_.end(), earlier))
            std::stable_sort(unsorted, entries_.end(), earlier);
        std::inplace_merge(entries_.begin(), unsorted, entries_.end(), earlier);
        sorted_ = entries_.size();
    }

    void release(uint64_t until) {
        sort();
        while (ready_ < entries_.size() && entries_[ready_].time <= until)
            ++ready_;
    }

    void drop_given() {
        entries_.erase(entries_.begin(), entries_.begin() + static_cast<ptrdiff_t>(given_));
        std::vector<bool> is_used(blocks_.size());
        for (const Entry& entry : entries_)
            is_used[entry.offset / block_size] = true;
        free_.clear();
        for (size_t block = 0; block < blocks_.size(); ++block)
            if (!is_used[block] && block != open_)
                free_.push_back(block);
        sorted_ -= std::exchange(given_, 0);
        ready_ = 0;
    }

    std::vector<Entry> entries_;
    std::vector<std::string>
        blocks_; ///< The bodies, which one growing buffer would copy again and again.
    std::vector<size_t> free_;
    size_t open_ = 0;                           ///< The block that takes the next body.
    size_t given_ = 0, ready_ = 0, sorted_ = 0; ///< Each counts from the first entry.
    uint64_t newest_ = 0, round_end_ = 0;
};

} // namespace khist::perf_data
