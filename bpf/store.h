// The tables that the step counts into. They are plain arrays, which user space maps: the kernel
// skips classic programs on a CPU while a map syscall runs there, so khist makes none.
//
// Counters come in two banks. An event takes a ticket, which names the bank, and adds to a count
// as its last act. User space swaps the tickets for those of the other bank, and the old bank is
// at rest once its counts add up to the tickets that were taken.
#pragma once

#include "plan.h"

enum khist_table {
    KHIST_LANES,
    KHIST_CONTROL,
    KHIST_CELLS,
    KHIST_HINTS,
    KHIST_STARTS,
    KHIST_TABLES
};

enum { KHIST_TICKET_BANK = 1, KHIST_TICKET_STEP = 2 };
#define KHIST_TICKET_OPEN (1ULL << 63)

KHIST_INLINE bool khist_is_open(__u64 ticket) {
    return ticket & KHIST_TICKET_OPEN;
}

struct khist_moments {
    __u64 sum; // Modulo 2^64.
    __u64 self;
    // The highest khist_ordered() value and the highest complement of one, so that 0 means none.
    __u64 highest, lowest;
};
KHIST_ASSERT_SIZE(struct khist_moments, 32);

struct khist_bank {
    struct khist_moments moments;
    __u64 fine[KHIST_FINE_SLOTS];
};

// One CPU's counters: the whole histogram where there are no keys, else that of [overflow].
// After it come two counters, one for each bank, for each of khist_sizes.rows.
struct khist_lane {
    __u64 ticket;
    __u64 unmatched, dropped;
    __u64 zero; // Never written; see khist_clear_key().
    struct khist_bank banks[2];
};
KHIST_ASSERT_SIZE(struct khist_lane, 96 + 16 * KHIST_FINE_SLOTS);

struct khist_control {
    __u64 cells_taken[2]; // May pass khist_sizes.cells.
    __u64 broken;         // A value has reached khist_probe.break_at.
    __u64 unreadable;     // Events that were skipped because an operand could not be read.
};
KHIST_ASSERT_SIZE(struct khist_control, 32);

// The events of one key in one fine bucket and row, from a few CPUs. The key's words follow it.
// Cells are handed out in order and found again through hints, a hash table of cell numbers.
// Where two CPUs race or a hint is lost, there are two cells for one place: user space adds them.
struct khist_cell {
    __u64 place; // As khist_place() gives it.
    __u64 count;
    struct khist_moments moments;
};
KHIST_ASSERT_SIZE(struct khist_cell, 48);

KHIST_INLINE __u64 khist_place(__u64 fine, __u64 row, __u64 shard) {
    return 1ULL << 48 | shard << 32 | row << 16 | fine;
}

enum khist_start_state {
    KHIST_VACANT,
    KHIST_WAITING,
    KHIST_EXCUSED, // Filtered out: its end is neither a sample nor a loss.
    KHIST_PASSED,  // An end was filtered out. Another end may still come, or a new start.
    // Not started yet, but its task is known: one in scope, whose keys are there, or another.
    KHIST_OWNED,
    KHIST_DISOWNED,
};

// A start that waits for its end, in an open-addressed table. The key's words follow it.
struct khist_start {
    __u64 tag;       // A seeded 64-bit hash of the match; 0 in a free slot.
    __u32 displaced; // How many starts belong in this slot and lie elsewhere.
    __u32 state;
    __u64 value; // The time, or the value to count.
    // For nested calls. The outermost holds the thread's depth.
    __u64 frame, inner_time;
    __u32 func, depth;
};
KHIST_ASSERT_SIZE(struct khist_start, 48);

enum khist_notice_kind {
    KHIST_NOTICE_CROWDED,
    KHIST_NOTICE_OUTLIER,
    // What a hash in a key stands for. The bytes, or the frames, follow the notice.
    KHIST_NOTICE_BYTES,
    KHIST_NOTICE_KERNEL_STACK, // The first word is the caller of a probed user function, or 0.
    KHIST_NOTICE_USER_STACK,
};

// What the step sends to user space.
struct khist_notice {
    __u32 kind;
    __u32 cpu;
    __u64 task; // An outlier's tid as the kernel numbers it; a user stack's pid as khist does.
    __u64 time;
    __u64 value; // The outlier, or the hash.
};
KHIST_ASSERT_SIZE(struct khist_notice, 32);

struct khist_scratch {
    __u64 busy;
    struct khist_notice notice;
    __u64 words[KHIST_MAX_TEXT_BYTES / 8 + 1];
};
KHIST_ASSERT_SIZE(struct khist_scratch, 48 + KHIST_MAX_TEXT_BYTES);
