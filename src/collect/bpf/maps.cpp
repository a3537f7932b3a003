#include "collect/bpf/maps.hpp"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

#include "collect/bpf/user_stacks.hpp"
#include "sys/error.hpp"
#include "sys/machine.hpp"

namespace khist {
namespace {

constexpr std::array<const char*, KHIST_TABLES> table_names{
    "khist_lanes",  "khist_control", "khist_cells", "khist_hints",  "khist_reserves",
    "khist_spills", "khist_starts",  "khist_known", "khist_worsts", "khist_blocks"};

/// What it takes to tell user space the meanings of the hashes in keys.
struct MeaningShapes {
    TableShape scratch{sizeof(khist_scratch), 1};
    TableShape seen{KHIST_SEEN_TRIES * sizeof(__u64), 1};
    TableShape rules{KHIST_RULE_WAYS * sizeof(khist_known_rule), 1};
    size_t ring = static_cast<size_t>(getpagesize());
    size_t room_for_copies = 0;

    explicit MeaningShapes(const Plan& plan) {
        const auto is_long = [](const Operand& operand) {
            return !operand.is_integer() && text_capacity(operand.field) > KHIST_SHORT_TEXT_BYTES;
        };
        // Every key that has room can send its stacks whole, and texts as long as paths usually
        // are.
        constexpr size_t usual_text = 360;
        size_t bytes_for_key = 0;
        for (const KeyPart& part : plan.parts())
            if (part.is_hashed())
                bytes_for_key += BPF_RINGBUF_HDR_SZ + sizeof(khist_notice) +
                                 (is_stack(part.operand) ? (KHIST_MAX_FRAMES + 1) * 8 : usual_text);
        const size_t smallest_ring = plan.is_compact ? 1 << 18 : 4 << 20;
        constexpr size_t large_ring = 32 << 20; // For each 10,000 keys.
        const size_t largest_ring = large_ring * std::clamp<size_t>(plan.max_keys / 10000, 1, 32);
        if (bytes_for_key != 0) {
            ring = std::bit_ceil(
                std::clamp(bytes_for_key * plan.max_keys, smallest_ring, largest_ring));
            seen.entries =
                std::bit_ceil(std::max<size_t>(plan.max_keys, plan.is_compact ? 1 : 1 << 15));
        }
        if (std::any_of(plan.probes.begin(), plan.probes.end(), needs_unwinding_rules)) {
            ring = std::max(ring, large_ring);
            room_for_copies =
                std::max(ring / 4, ring - std::min(ring, bytes_for_key * plan.max_keys));
            rules.entries = 1 << 14;
        }
        for (const Probe& probe : plan.probes) {
            if (bytes_for_key == 0 && !probe.reads(is_long) &&
                std::all_of(probe.match.begin(), probe.match.end(),
                            std::mem_fn(&Operand::is_integer)))
                continue;
            // Any number of tasks can be preempted inside the program of a user probe.
            const size_t least = probe.event.is_in_kernel() ? 64 : 1024;
            scratch.entries =
                std::max({scratch.entries, least,
                          std::bit_ceil(size_t{cpu_numbers("possible").back() + 1} * 2)});
        }
    }

    [[nodiscard]] size_t bytes() const {
        return scratch.entry_size * scratch.entries + seen.entry_size * seen.entries +
               rules.entry_size * rules.entries + ring;
    }
};

Descriptor create_map(bpf_map_type type, const std::string& name, TableShape shape, __u32 flags) {
    const bpf_map_create_opts options{.sz = sizeof options, .map_flags = flags};
    Descriptor map(bpf_map_create(type, name.c_str(), shape.entry_size == 0 ? 0 : sizeof(__u32),
                                  static_cast<__u32>(shape.entry_size),
                                  static_cast<__u32>(shape.entries), &options));
    if (map)
        return map;
    if (errno == EPERM || errno == EACCES)
        fail("BPF is not permitted", "run as root, or with CAP_BPF and CAP_PERFMON");
    if (errno == ENOMEM || errno == E2BIG)
        fail("the kernel has no memory for the counters", "lower --max-keys");
    fail_system(errno, "cannot make a BPF map",
                errno == ENOSYS ? "use a kernel built with CONFIG_BPF_SYSCALL" : "");
}

} // namespace

khist_sizes size_live_tables(const Plan& plan) {
    // All the lanes are one entry of their map, and so are all the starts.
    constexpr size_t kmalloc_max_size = 4 << 20;
    return size_tables(plan,
                       {.cpus = cpu_numbers("possible").back() + 1,
                        .largest_entry = kernel_is_at_least(6, 1) ? INT_MAX : kmalloc_max_size,
                        .other_bytes = MeaningShapes(plan).bytes()});
}

void SharedMaps::Unmap::operator()(void* memory) const {
    munmap(memory, size);
}

SharedMaps::SharedMaps(const Plan& plan, const khist_sizes& sizes) {
    for (size_t table = 0; table < KHIST_TABLES; ++table)
        add_array(table_names.at(table), shape_of(static_cast<khist_table>(table), sizes),
                  table == KHIST_LANES || table == KHIST_CONTROL || table == KHIST_STARTS ||
                          table == KHIST_KNOWN
                      ? Use::sole_entry
                      : Use::mapped);
    add_array("khist_observed", {sizeof(khist_observations), 1}, Use::sole_entry);
    add_array("khist_family",
              {8, plan.scope.command || plan.scope.children ? size_t{KHIST_MAX_PIDS} / 64 : 1},
              plan.scope.children ? Use::mapped : Use::kernel_only);
    add_array("khist_cgroups", {8, KHIST_KNOWN_CGROUPS}, Use::kernel_only);
    const MeaningShapes shapes(plan);
    add_array("khist_scratch", shapes.scratch, Use::kernel_only);
    add_array("khist_seen", shapes.seen, Use::mapped);
    add_array("khist_rules", shapes.rules, Use::mapped);
    room_for_copies_ = static_cast<__u32>(shapes.room_for_copies);
    for (const auto& [name, size] : {std::pair("khist_meanings", shapes.ring),
                                     std::pair("khist_alarms", static_cast<size_t>(getpagesize()))})
        maps_[name].descriptor = create_map(BPF_MAP_TYPE_RINGBUF, name, {0, size}, 0);
    // A ring's first page has the reader's position, and its second the writers'.
    const auto page = static_cast<size_t>(getpagesize());
    for (size_t i = 0; i < positions_.size(); ++i) {
        void* memory =
            mmap(nullptr, page, PROT_READ, MAP_SHARED, meanings(), static_cast<off_t>(i * page));
        if (memory == MAP_FAILED)
            fail_system(errno, "cannot map the kernel's notices");
        positions_.at(i) = {memory, Unmap{page}};
    }
}

uint64_t SharedMaps::position_in_meanings(size_t page) const {
    return __atomic_load_n(static_cast<const uint64_t*>(positions_.at(page).get()),
                           __ATOMIC_ACQUIRE);
}

std::span<khist_known_rule> SharedMaps::rules() const {
    const Map& map = maps_.at("khist_rules");
    return {static_cast<khist_known_rule*>(map.memory.get()), map.entries * KHIST_RULE_WAYS};
}

void SharedMaps::add_array(const std::string& name, TableShape shape, Use use) {
    Map& map = maps_[name];
    map.entries = shape.entries;
    map.is_sole_entry = use == Use::sole_entry;
    if (map.is_sole_entry)
        shape = {shape.entry_size * shape.entries, 1};
    map.descriptor = create_map(BPF_MAP_TYPE_ARRAY, name, shape,
                                use == Use::kernel_only ? 0 : __u32{BPF_F_MMAPABLE});
    if (use == Use::kernel_only)
        return;
    const size_t size = shape.entry_size * shape.entries;
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, map.descriptor.get(), 0);
    if (memory == MAP_FAILED)
        fail_system(errno, "cannot map the counters", "lower --max-keys");
    map.memory = {memory, Unmap{size}};
}

std::optional<int> SharedMaps::find(const std::string& name) const {
    const auto found = maps_.find(name);
    return found == maps_.end() ? std::nullopt : std::optional(found->second.descriptor.get());
}

bool SharedMaps::is_sole_entry(const std::string& name) const {
    return maps_.contains(name) && maps_.at(name).is_sole_entry;
}

khist_observations& SharedMaps::observations() const {
    return *static_cast<khist_observations*>(maps_.at("khist_observed").memory.get());
}

Tables::Memory SharedMaps::tables() const {
    Tables::Memory tables{};
    for (size_t table = 0; table < KHIST_TABLES; ++table)
        tables.at(table) = maps_.at(table_names.at(table)).memory.get();
    return tables;
}

bool SharedMaps::add_to_family(uint32_t pid) const {
    const __u64 bit = 1ULL << pid % 64;
    auto* words = static_cast<__u64*>(maps_.at("khist_family").memory.get());
    return (std::atomic_ref(words[pid % KHIST_MAX_PIDS / 64]).fetch_or(bit) & bit) == 0;
}

void SharedMaps::forget_meanings() {
    const auto& memory = maps_.at("khist_seen").memory;
    std::memset(memory.get(), 0, memory.get_deleter().size);
}

} // namespace khist
