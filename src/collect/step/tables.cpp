#include "collect/step/tables.hpp"

#include <sys/random.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace khist {
namespace {

constexpr size_t mebibyte = 1 << 20;
constexpr size_t all_tables_budget = 62 * mebibyte;
constexpr size_t usual_keys = 10000;
constexpr size_t cells_budget = 5 * mebibyte;     // For each bank, as are the next two.
constexpr size_t reserves_budget = 12 * mebibyte; // For each 10,000 keys.
constexpr size_t spills_budget = 4 * mebibyte;
constexpr size_t most_starts = 1 << 18;
constexpr size_t fewest_starts = 1 << 16;
constexpr size_t known_words = 1 << 16;
constexpr size_t hints_per_entry = 4;
constexpr size_t worst_budget = 8 * mebibyte;
/// Every bit of KHIST_KNOWN stands for a slot. This table comes on top of the budget for all.
constexpr size_t most_blocks = known_words * 64;
/// A compact plan has this much less of all that does not follow from --max-keys.
constexpr size_t compact_share = 16;

size_t bytes_of_all(const khist_sizes& sizes) {
    size_t bytes = 0;
    for (size_t table = 0; table < KHIST_TABLES; ++table) {
        const TableShape shape = shape_of(static_cast<khist_table>(table), sizes);
        bytes += shape.entry_size * shape.entries;
    }
    return bytes;
}

/// Whether every fine bucket lies within one row.
bool rows_follow_fine_buckets(const Scale& scale) {
    return std::all_of(scale.edges.begin(), scale.edges.end(),
                       [](Value edge) { return fine_low(fine_index(edge)) == edge; });
}

void size_worst_lists(const Plan& plan, const TableLimits& limits, khist_sizes& sizes) {
    sizes.worst = static_cast<__u32>(plan.worst);
    sizes.worst_slots = sizes.worst + 1 + KHIST_SPARE_WORST;
    const TableShape one = shape_of(KHIST_WORST, sizes);
    sizes.worst_mask =
        static_cast<__u32>(std::min(std::bit_ceil(limits.cpus),
                                    std::bit_floor(worst_budget / (one.entry_size * one.entries))) -
                           1);
}

void set_reserves(khist_sizes& sizes, size_t slots) {
    sizes.reserves = static_cast<__u32>(slots);
    sizes.most_reserves = static_cast<__u32>(slots * 7 / 10);
}

/// Reserves matter only while khist is starved, so they give way where all else is at its least.
void shed_reserves(khist_sizes& sizes, size_t bytes) {
    const size_t in_both_banks = 2 * shape_of(KHIST_RESERVES, sizes).entry_size;
    set_reserves(sizes,
                 sizes.reserves - std::min<size_t>(bytes / in_both_banks, sizes.reserves * 3 / 4));
}

void size_key_tables(const Plan& plan, const TableLimits& limits, khist_sizes& sizes) {
    // What is held is counted in user space. The ring that carries stacks can take half of all.
    const size_t share = plan.is_compact || plan.held != Plan::Held::nothing ? compact_share
                         : limits.other_bytes > all_tables_budget / 2        ? 4
                                                                             : 1;
    const size_t max_keys = plan.held == Plan::Held::nothing ? plan.max_keys : 1;
    const size_t cells =
        std::max(cells_budget / share / shape_of(KHIST_CELLS, sizes).entry_size, max_keys * 2);
    sizes.cells = static_cast<__u32>(cells);
    sizes.hint_mask = static_cast<__u32>(std::bit_ceil(cells / 2) - 1);

    // No row past that of the greatest value can have events.
    sizes.reserve_rows =
        static_cast<__u32>(plan.subject.scale.row_of(IntType{8, plan.is_signed}.max()) + 1);
    const size_t budget = reserves_budget * std::max<size_t>(max_keys / usual_keys, 1);
    const size_t slots = std::min(max_keys * 3 / 2 + KHIST_RESERVE_TRIES,
                                  budget / shape_of(KHIST_RESERVES, sizes).entry_size);
    set_reserves(sizes, slots);
    const size_t buckets = plan.subject.has_values() ? spills_budget / share / sizeof(__u64) : 0;
    sizes.spill_mask = static_cast<__u32>(std::bit_ceil(std::max(buckets, slots * 4)) - 1);
}

} // namespace

TableShape shape_of(khist_table table, const khist_sizes& sizes) {
    const size_t key_size = size_t{sizes.key_words} * 8;
    const size_t cell_size = sizeof(khist_cell) + key_size + size_t{sizes.nested_words} * 8;
    switch (table) {
    case KHIST_LANES:
        return {sizes.lane_size, size_t{sizes.lane_mask} + 1};
    case KHIST_CELLS:
        return {cell_size, std::max<size_t>(size_t{sizes.cells} * 2, 1)};
    case KHIST_HINTS:
        return {hints_per_entry * sizeof(__u32), (size_t{sizes.hint_mask} + 1) * 2};
    case KHIST_RESERVES:
        return {cell_size + (size_t{sizes.reserve_rows} + 1) * 8, (size_t{sizes.reserves} + 1) * 2};
    case KHIST_SPILLS:
        return {sizeof(__u64), (size_t{sizes.spill_mask} + 1) * 2};
    case KHIST_STARTS:
        return {sizes.start_size, size_t{sizes.start_mask} + 1};
    case KHIST_WORST:
        return {sizeof(khist_worst) + (khist_kept_words(&sizes) + sizes.late_words) * 8,
                std::max<size_t>((size_t{sizes.worst_mask} + 1) * 2 * sizes.worst_slots, 1)};
    case KHIST_BLOCKS:
        return {sizeof(khist_block) + key_size, size_t{sizes.block_mask} + 1};
    case KHIST_KNOWN:
        return {sizeof(__u64), size_t{sizes.known_mask} + 1};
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
    sizes.carried_words = plan.carried_words();
    sizes.early_words = plan.words_in(KeyPart::Region::early);
    sizes.start_size = static_cast<__u32>(sizeof(khist_start) + khist_kept_words(&sizes) * 8);
    sizes.late_words = plan.words_in(KeyPart::Region::late);
    if (plan.worst != 0 && plan.held == Plan::Held::nothing)
        size_worst_lists(plan, limits, sizes);
    sizes.nested_words = plan.nests() ? sizeof(khist_nested) / 8 : 0;
    if (!rows_follow_fine_buckets(plan.subject.scale))
        sizes.rows = static_cast<__u32>(plan.subject.scale.rows());
    size_t lane_size = sizeof(khist_lane);
    if (sizes.key_words != 0)
        size_key_tables(plan, limits, sizes);
    else
        lane_size += 2 * (sizeof(khist_tally) * KHIST_FINE_SLOTS + sizeof(__u64) * sizes.rows);
    constexpr size_t cache_line = 64;
    sizes.lane_size = static_cast<__u32>((lane_size + cache_line - 1) / cache_line * cache_line);

    const auto room = [&] {
        return all_tables_budget -
               std::min(bytes_of_all(sizes) + limits.other_bytes, all_tables_budget);
    };
    if (plan.pairs()) {
        const size_t share = plan.is_compact ? compact_share : 1;
        sizes.known_mask = static_cast<__u32>(known_words / share - 1);
        // An allocator's call ends at once, so few are under way.
        const size_t wanted =
            plan.held == Plan::Held::blocks
                ? fewest_starts
                : std::clamp(room() / sizes.start_size, fewest_starts, most_starts);
        sizes.start_mask = static_cast<__u32>(
            std::bit_floor(std::min(wanted / share, limits.largest_entry / sizes.start_size)) - 1);
    }
    if (const size_t all = bytes_of_all(sizes) + limits.other_bytes;
        all > all_tables_budget && plan.max_keys <= usual_keys)
        shed_reserves(sizes, all - all_tables_budget);
    // CPUs share lanes only where there are so many that a lane each would not fit.
    const size_t lanes_room = std::min(std::max(room(), mebibyte), limits.largest_entry);
    sizes.lane_mask = static_cast<__u32>(
        std::min(std::bit_ceil(limits.cpus), std::bit_floor(lanes_room / sizes.lane_size)) - 1);
    if (plan.held == Plan::Held::blocks)
        sizes.block_mask = most_blocks - 1;
    return sizes;
}

Tables::Tables(const khist_sizes& sizes, const Memory& memory) : sizes_(sizes), memory_(memory) {
    for (size_t table = 0; table < KHIST_TABLES; ++table)
        entry_sizes_[table] = shape_of(static_cast<khist_table>(table), sizes).entry_size;
}

void Tables::clear(khist_table table, size_t first, size_t count) const {
    std::memset(&entry<std::byte>(table, first), 0, count * entry_sizes_[table]);
}

} // namespace khist
