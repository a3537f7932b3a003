#include <sys/random.h>

#include <algorithm>
#include <bit>

#include "collect/step/store.hpp"

namespace khist {
namespace {

constexpr size_t mebibyte = 1 << 20;
constexpr size_t all_tables_budget = 56 * mebibyte;
constexpr size_t bank_budget = 8 * mebibyte;
constexpr size_t starts_budget = 22 * mebibyte;
constexpr size_t most_starts = 1 << 18;
constexpr size_t most_shards = 16;
constexpr size_t hints_per_entry = 4;

size_t bytes_of(khist_table table, const khist_sizes& sizes) {
    const TableShape shape = shape_of(table, sizes);
    return shape.entry_size * shape.entries;
}

/// Whether every fine bucket lies within one row.
bool rows_follow_fine_buckets(const Scale& scale) {
    return std::all_of(scale.edges.begin(), scale.edges.end(),
                       [](Value edge) { return fine_low(fine_index(edge)) == edge; });
}

} // namespace

TableShape shape_of(khist_table table, const khist_sizes& sizes) {
    const size_t key_size = size_t{sizes.key_words} * 8;
    switch (table) {
    case KHIST_LANES:
        return {sizes.lane_size, size_t{sizes.lane_mask} + 1};
    case KHIST_CELLS:
        return {sizeof(khist_cell) + key_size, std::max<size_t>(size_t{sizes.cells} * 2, 1)};
    case KHIST_HINTS:
        return {hints_per_entry * sizeof(__u32), (size_t{sizes.hint_mask} + 1) * 2};
    case KHIST_STARTS:
        return {sizeof(khist_start) + key_size, size_t{sizes.start_mask} + 1};
    default:
        return {sizeof(khist_control), 1};
    }
}

khist_sizes size_tables(const Plan& plan, const TableLimits& limits) {
    khist_sizes sizes{};
    // With a secret seed, no process can choose names or addresses that collide.
    if (getrandom(&sizes.seed, sizeof sizes.seed, GRND_NONBLOCK) < 0)
        sizes.seed =
            static_cast<__u64>(std::chrono::steady_clock::now().time_since_epoch().count());
    sizes.key_words = plan.key_words();
    if (!rows_follow_fine_buckets(plan.subject.scale))
        sizes.rows = static_cast<__u32>(plan.subject.scale.rows());
    constexpr size_t cache_line = 64;
    const size_t lane_size = sizeof(khist_lane) + size_t{sizes.rows} * 16;
    sizes.lane_size = static_cast<__u32>((lane_size + cache_line - 1) / cache_line * cache_line);
    if (sizes.key_words != 0) {
        const size_t cells =
            std::max(bank_budget / shape_of(KHIST_CELLS, sizes).entry_size, plan.max_keys * 4);
        sizes.cells = static_cast<__u32>(cells);
        sizes.hint_mask = static_cast<__u32>(std::bit_ceil(cells / 2) - 1);
    }
    if (plan.pairs()) {
        const size_t fit = starts_budget / shape_of(KHIST_STARTS, sizes).entry_size;
        sizes.start_mask = static_cast<__u32>(std::bit_floor(std::min(fit, most_starts)) - 1);
    }
    // CPUs share lanes only where there are so many that a lane each would not fit.
    const size_t others =
        bytes_of(KHIST_CELLS, sizes) + bytes_of(KHIST_HINTS, sizes) + bytes_of(KHIST_STARTS, sizes);
    const size_t room = all_tables_budget - std::min(others, all_tables_budget - 4 * mebibyte);
    const size_t lanes = std::min(std::bit_ceil(limits.cpus),
                                  std::bit_floor(std::min(room, limits.largest_entry) / sizes.lane_size));
    sizes.lane_mask = static_cast<__u32>(lanes - 1);
    sizes.shard_mask = static_cast<__u32>(std::min(lanes, most_shards) - 1);
    return sizes;
}

} // namespace khist
