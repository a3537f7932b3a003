// The tables that the step counts into. They are plain arrays, which user space maps: the kernel
// skips classic programs on a CPU while a map syscall runs there, so khist makes none.
//
// Counters come in two banks. An event takes a ticket, which names the bank, and adds to a count
// as its last act. User space swaps the tickets for those of the other bank, and the old bank is
// at rest once its counts add up to the tickets that were taken.
#pragma once

#include "arithmetic.h"

enum khist_table {
    KHIST_LANES,
    KHIST_CONTROL,
    KHIST_CELLS,
    KHIST_HINTS,
    KHIST_RESERVES,
    KHIST_SPILLS,
    KHIST_STARTS,
    KHIST_KNOWN, // A bit for each match that has had a start or an end, by its tag.
    KHIST_WORST,
    KHIST_BLOCKS,
    KHIST_TABLES
};

enum { KHIST_TICKET_BANK = 1, KHIST_TICKET_STEP = 2 };
#define KHIST_TICKET_OPEN (1ULL << 63)

KHIST_INLINE bool khist_is_open(__u64 ticket) {
    return ticket & KHIST_TICKET_OPEN;
}

// Some events. All zeros is none.
struct khist_tally {
    __u64 count;
    __u64 sum; // Modulo 2^64.
    // The highest khist_ordered() value and the highest complement of one.
    __u64 highest, lowest;
};
KHIST_ASSERT_SIZE(struct khist_tally, 32);

// For nested calls, two more sums.
struct khist_nested {
    __u64 self;      // Of the time outside other probed calls.
    __u64 outermost; // Of the calls that no call with the same key was around.
};

// One CPU's counters. Where there are no keys, the whole histogram follows: for each bank, a tally
// for each of KHIST_FINE_SLOTS, and then two counters, one for each bank, for each of
// khist_sizes.rows.
struct khist_lane {
    __u64 ticket;
    __u64 unmatched, dropped, under_way;
    __u64 zero; // Never written; see khist_clear_words().
    __u64 unreadable;
    struct khist_nested nested[2];
    // For each bank, as khist_ordered() gives them: the least value that may be among the worst,
    // and the greatest that found no slot.
    __u64 worst_floor[2], worst_lost[2];
    __u64 unused[2];
};
KHIST_ASSERT_SIZE(struct khist_lane, 128);

struct khist_control {
    __u64 cells_taken[2];    // May pass khist_sizes.cells.
    __u64 reserves_taken[2]; // May pass khist_sizes.most_reserves.
    __u64 broken;            // A value has reached khist_probe.break_at.
};
KHIST_ASSERT_SIZE(struct khist_control, 40);

// The events of one key in one fine bucket and row, from one CPU. The key's words follow it. Cells
// are handed out in order and found again through hints, a hash table of cell numbers. Where two
// events race or a hint is lost, there are two cells for one place: user space adds them.
struct khist_cell {
    __u64 place; // As khist_place() gives it.
    struct khist_tally tally;
};
KHIST_ASSERT_SIZE(struct khist_cell, 40);

KHIST_INLINE __u64 khist_place(__u64 fine, __u64 row, __u64 cpu) {
    return 1ULL << 63 | cpu << 32 | row << 16 | fine;
}

// The words of a cell or a reserve that follow its key: the sums of nested calls, where there are
// such.
KHIST_INLINE __u64* khist_after_key(struct khist_cell* cell, __u64 key_words) {
    return (__u64*)(cell + 1) + key_words;
}

// User space empties a bank when half of its cells are taken. If it is kept from running, the cells
// run out. So a key's first cell also claims a reserve for it, in an open-addressed table: a cell
// whose place is the key's khist_key_tag(), which all CPUs share, and which has room for any
// events. After a cell's words it has the order in which it was claimed, from 1, and a counter for
// each row. The last reserve of each bank is that of the keys that have none.
enum { KHIST_RESERVE_TRIES = 64 };

KHIST_INLINE __u32 khist_reserve_slot(__u64 tag, __u64 attempt, __u64 slots) {
    return (__u32)((khist_mix(tag, attempt) >> 32) * slots >> 32);
}

// The fine buckets of the events in reserves, as far as there is room. A spill is one word, with
// the count in its lowest bits and khist_spill_name() above them.
enum { KHIST_SPILL_TRIES = 32, KHIST_SPILL_COUNT_BITS = 30 };

KHIST_INLINE __u64 khist_spill_name(__u64 reserve, __u64 fine) {
    return reserve * KHIST_FINE_SLOTS + fine + 1;
}

enum khist_start_state {
    KHIST_VACANT,
    KHIST_WAITING,
    KHIST_EXCUSED,   // Filtered out: its end is neither a sample nor a loss.
    KHIST_PASSED,    // An end was filtered out. Another end may still come, or a new start.
    KHIST_AMBIGUOUS, // A second start has come, and nothing says which of them an end belongs to.
    // Not started yet, but its task is known: one in scope, whose keys are there, or another.
    KHIST_OWNED,
    KHIST_DISOWNED,
};

// A start that waits for its end, in an open-addressed table. The key's words follow it, and then
// the words that it carries to the end.
struct khist_start {
    __u64 tag;       // A seeded 64-bit hash of the match; 0 in a free slot.
    __u32 displaced; // How many starts belong in this slot and lie elsewhere.
    __u32 state;
    __u64 time;
    // For nested calls. The outermost holds the thread's depth.
    __u64 frame, inner_time;
    __u32 func, depth;
    __u32 key_hash;
    __u32 is_inner; // A call with the same key is around it.
};
KHIST_ASSERT_SIZE(struct khist_start, 56);

// A slot in a list of the worst events. The event's words follow it: its key, what was carried,
// and the early and late parts. Each bank has a list for each lane, unless those would not fit.
enum { KHIST_SPARE_WORST = 256 };
enum khist_worst_state { KHIST_EMPTY, KHIST_BUSY, KHIST_FULL };
struct khist_worst {
    __u64 state;
    __u64 value; // As khist_ordered() gives it.
    __u64 time;
};
KHIST_ASSERT_SIZE(struct khist_worst, 24);

// A block of memory that has been allocated and not freed. The key's words follow it.
enum khist_block_state { KHIST_UNWRITTEN, KHIST_HELD, KHIST_MOVING, KHIST_BLOCK_STATES = 3 };
struct khist_block {
    __u64 tag; // A hash of the process and the address, with the state in its two lowest bits.
    __u64 size;
};
KHIST_ASSERT_SIZE(struct khist_block, 16);
// The first of the early words, for the probes that deal in blocks.
enum khist_block_word { KHIST_PROCESS_WORD, KHIST_FORMER_WORD, KHIST_ADDRESS_WORD };

enum khist_notice_kind {
    KHIST_NOTICE_CROWDED,
    KHIST_NOTICE_OUTLIER,
    // What a hash in a key stands for. The bytes, or the frames, follow the notice.
    KHIST_NOTICE_BYTES,
    KHIST_NOTICE_KERNEL_STACK, // The frames begin at the second word.
    KHIST_NOTICE_USER_STACK,   // See khist_walk, as for the next.
    KHIST_NOTICE_STACK_COPY,
    KHIST_NOTICE_CGROUP, // The names of its path, from the last to the first, each in 256 bytes.
    // The same for a file, each with its terminator. `task` is a khist_path_end.
    KHIST_NOTICE_FILE,
    KHIST_NOTICE_SOCKET, // A struct khist_peer.
};

enum khist_path_end {
    KHIST_AT_ROOT,
    KHIST_IN_NO_FOLDER, // As a pipe is. The last name is that of its file system.
    KHIST_CUT_SHORT,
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
    __u64 place[2]; // How far a walk along a path has come.
    struct khist_notice notice;
    __u64 words[KHIST_MAX_TEXT_BYTES / 8 + 1];
};
KHIST_ASSERT_SIZE(struct khist_scratch, 64 + KHIST_MAX_TEXT_BYTES);
