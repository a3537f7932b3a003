// The kernel side's data. User space makes the maps, in their real sizes, and shares them among
// the programs of a run.
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "../config.h"
#include "../env.h"

#define KHIST_ARRAY(name)                                                                          \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_ARRAY);                                                          \
        __uint(key_size, 4);                                                                       \
        __uint(value_size, 8);                                                                     \
        __uint(max_entries, 1);                                                                    \
    } name SEC(".maps") // NOLINT(bugprone-macro-parentheses)

KHIST_ARRAY(khist_lanes);
KHIST_ARRAY(khist_control);
KHIST_ARRAY(khist_cells);
KHIST_ARRAY(khist_hints);
KHIST_ARRAY(khist_reserves);
KHIST_ARRAY(khist_spills);
KHIST_ARRAY(khist_starts);
KHIST_ARRAY(khist_known);
KHIST_ARRAY(khist_worsts);
KHIST_ARRAY(khist_blocks);
KHIST_ARRAY(khist_family); // A bit for each tgid: the command and its descendants.
KHIST_ARRAY(khist_scratch);
KHIST_ARRAY(khist_seen);    // The hashes that user space has been sent the meaning of.
KHIST_ARRAY(khist_cgroups); // For cgroups that have been looked at: id * 2, plus 1 if in the scope.
KHIST_ARRAY(khist_observed);
KHIST_ARRAY(khist_rules); // For unwinding user stacks.

// Each program has its own, which holds that program.
struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(key_size, 4);
    __uint(value_size, 4);
    __uint(max_entries, 1);
} khist_itself SEC(".maps");

#define KHIST_RING(name)                                                                           \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_RINGBUF);                                                        \
        __uint(max_entries, 4096);                                                                 \
    } name SEC(".maps") // NOLINT(bugprone-macro-parentheses)

KHIST_RING(khist_meanings); // Of hashes.
KHIST_RING(khist_alarms);   // Only a few can be waiting, so this one is never full.

const volatile struct khist_config settings;

// Hiding the address keeps it in a register. Otherwise clang loads it anew for each field.
KHIST_INLINE KHIST_FIXED struct khist_config* khist_config(void) {
    KHIST_FIXED struct khist_config* config = &settings;
    KHIST_REBASE(config);
    return config;
}

KHIST_INLINE KHIST_FIXED struct khist_kernel* khist_kernel(void) {
    return &khist_config()->kernel;
}

KHIST_INLINE void* khist_lookup(void* map, __u32 index) {
    return bpf_map_lookup_elem(map, &index);
}

// The one entry of a map. The loader puts its address in place of the map's, which saves a lookup's
// branches and its trip through the stack.
KHIST_INLINE char* khist_sole_entry(void* map) {
    KHIST_OPAQUE(map);
    return map;
}

// 6.1 keeps the bounds of a product only if the constant comes second ("math between map_value
// pointer and register with unbounded min value").
KHIST_INLINE __u64 khist_offset_of(__u64 index, __u64 size) {
    asm("%0 *= %1" : "+r"(index) : "r"(size));
    return index;
}

KHIST_INLINE void* khist_entry(struct khist_env* env, enum khist_table table, __u32 index) {
    switch (table) {
    case KHIST_LANES:
        return khist_sole_entry(&khist_lanes) +
               khist_offset_of(index, khist_config()->probe.sizes.lane_size);
    case KHIST_CELLS:
        return khist_lookup(&khist_cells, index);
    case KHIST_HINTS:
        return khist_lookup(&khist_hints, index);
    case KHIST_STARTS:
        return khist_sole_entry(&khist_starts) +
               khist_offset_of(index, khist_config()->probe.sizes.start_size);
    case KHIST_RESERVES:
        return khist_lookup(&khist_reserves, index);
    case KHIST_SPILLS:
        return khist_lookup(&khist_spills, index);
    case KHIST_WORST:
        return khist_lookup(&khist_worsts, index);
    case KHIST_BLOCKS:
        return khist_lookup(&khist_blocks, index);
    case KHIST_KNOWN:
        return khist_sole_entry(&khist_known) + (__u64)index * 8;
    default:
        return khist_sole_entry(&khist_control);
    }
}
