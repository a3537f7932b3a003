// The sizes of the tables in bpf/store.h, and user space's view of their memory.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "bpf/plan.h"
#include "bpf/store.h"
#include "plan/plan.hpp"

namespace khist {

struct TableShape {
    size_t entry_size; ///< A multiple of 8.
    size_t entries;
};

struct TableLimits {
    size_t cpus = 1;
    size_t largest_entry = SIZE_MAX; ///< For all the lanes together, and for all the starts.
    size_t other_bytes = 0;          ///< What the collector's own tables take.
};

/// Sizes that keep all tables together under 64 MiB, unless --max-keys asks for more.
khist_sizes size_tables(const Plan& plan, const TableLimits& limits = {});
TableShape shape_of(khist_table table, const khist_sizes& sizes);

class Tables {
public:
    /// Zeroed memory for each khist_table, of its shape_of(). It must outlive this object.
    using Memory = std::array<void*, KHIST_TABLES>;

    Tables(const khist_sizes& sizes, const Memory& memory);

    [[nodiscard]] const khist_sizes& sizes() const { return sizes_; }
    template <typename Entry>
    [[nodiscard]] Entry& entry(khist_table table, size_t index) const {
        return *reinterpret_cast<Entry*>(static_cast<std::byte*>(memory_[table]) +
                                         index * entry_sizes_[table]);
    }
    [[nodiscard]] khist_control& control() const { return entry<khist_control>(KHIST_CONTROL, 0); }
    [[nodiscard]] khist_lane& lane(size_t index) const {
        return entry<khist_lane>(KHIST_LANES, index);
    }
    void clear(khist_table table, size_t first, size_t count) const;

private:
    khist_sizes sizes_;
    Memory memory_;
    std::array<size_t, KHIST_TABLES> entry_sizes_{};
};

/// For words that the kernel may be writing.
inline __u64 load_shared(__u64& word) {
    return std::atomic_ref(word).load(std::memory_order_acquire);
}

inline __u64 swap_shared(__u64& word, __u64 next) {
    return std::atomic_ref(word).exchange(next);
}

} // namespace khist
