// What one probe does, as the per-event step reads it. For the kernel it is read-only data, and
// src/collect/specialise takes out of the program all that the probe decides.
#pragma once

#include "fine.h"

enum {
    KHIST_MAX_TESTS = 256,
    KHIST_MAX_GLOBS = 8,
    KHIST_MAX_GLOB_LENGTH = 63,
    KHIST_MAX_KEY_PARTS = 8,
    KHIST_MAX_PARTS = 24, // Of the key, and of what is shown with the worst events.
    KHIST_MAX_WORST = 1000,
    KHIST_MAX_KEY_WORDS = 18, // With the carried words. They lie on the 512-byte BPF stack.
    KHIST_MAX_MATCH_PARTS = 4,
    KHIST_MAX_OPS = 1024,
    KHIST_MAX_SAVED = 4, // Values that an expression can put aside while it works out others.
    KHIST_MAX_TEXT_BYTES = 4096,
    KHIST_SHORT_TEXT_BYTES = 16, // The name of a task or of a device.
};

// An expression is a short program for a machine with one register, called the value below.
enum khist_code {
    KHIST_OP_SOURCE,   // Sets the value to what khist_source() gives.
    KHIST_OP_DERIVE,   // Sets it to what khist_derive() makes of it.
    KHIST_OP_CONSTANT, // Sets it to `number`.
    KHIST_OP_CARRIED,  // Sets it to word `at` of the key, or of those that follow the key.
    KHIST_OP_SAVE,     // Copies it to the saved value `slot`.
    KHIST_OP_SKIP,     // Skips the next `at` operations.
    KHIST_OP_SKIP_IF_ZERO,
    KHIST_OP_CONVERT,    // To the khist_type in `kind`.
    KHIST_OP_SWAP_BYTES, // Reverses its lowest `at` bytes.
    KHIST_OP_ERRNO,      // From a syscall's result to its error number, or 0.
    // The right side of these is the saved value `slot`, or with KHIST_IMMEDIATE `number`.
    KHIST_OP_ADD,
    KHIST_OP_SUBTRACT,
    KHIST_OP_MULTIPLY,
    KHIST_OP_DIVIDE,
    KHIST_OP_REMAINDER,
    KHIST_OP_AND,
    KHIST_OP_OR,
    KHIST_OP_XOR,
    KHIST_OP_SHIFT_LEFT,
    KHIST_OP_SHIFT_RIGHT,
    KHIST_OP_LESS,
    KHIST_OP_EQUAL,
};

enum khist_op_flags {
    KHIST_IMMEDIATE = 1,
    KHIST_REVERSED = 2, // The two sides change places.
    KHIST_SIGNED = 4,
    KHIST_CHECKED = 8, // A load that fails makes the expression unreadable, and does not give 0.
};

enum khist_type { KHIST_U8, KHIST_S8, KHIST_U16, KHIST_S16, KHIST_U32, KHIST_S32 };

// For KHIST_OP_SOURCE and KHIST_OP_DERIVE, it is the environment that gives `kind`, `at` and
// `number` their meaning.
struct khist_op {
    __u8 code, kind, slot, flags;
    __u32 at;
    __u64 number;
};
KHIST_ASSERT_SIZE(struct khist_op, 16);

// Where the bytes of a text or an array are.
enum khist_access {
    KHIST_IN_VALUE,  // They are the expression's value. For all the others, that is their address.
    KHIST_IN_MEMBER, // In a struct that the verifier knows.
    KHIST_IN_KERNEL,
    KHIST_IN_USER,
    KHIST_IN_KERNEL_STRING, // Nothing past the terminator may be touched.
    KHIST_IN_USER_STRING,
};

// An expression: `ops` operations from number `first` on. With none, there is no such operand.
struct khist_fetch {
    __u16 first, ops;
    // For a text or an array:
    __u16 capacity;
    __u8 access;
    __u8 has_length : 1; // The expression leaves the length in the first saved value.
    __u8 checked : 1;    // As KHIST_CHECKED.
};
KHIST_ASSERT_SIZE(struct khist_fetch, 8);

enum khist_test_kind {
    KHIST_TEST_RANGE, // (value & mask) - low <= span
    KHIST_TEST_WORD,  // The same, for the word of a text that starts at byte `text_at`.
    KHIST_TEST_GLOB,  // Glob number `low` matches the text.
    KHIST_TEST_CARRY, // Passes, and makes the value word `low` of the key, past its own words.
};

// Where a run of tests ends. Anything less is the number of the next test, which is always a later
// one.
enum khist_verdict {
    KHIST_ACCEPTED = KHIST_MAX_TESTS,
    KHIST_FILTERED,
    KHIST_OUT_OF_SCOPE,
    KHIST_UNRELATED,
    KHIST_UNREADABLE,
    KHIST_REJECTED, // By a test of the whole pair. Unlike a filtered end, it uses its start up.
};

struct khist_test {
    struct khist_fetch fetch;
    __u64 mask, low, span;
    __u16 kind;
    __u16 text_at;
    __u16 if_true, if_false;
};
KHIST_ASSERT_SIZE(struct khist_test, 40);

// A bit-parallel automaton. Bit n of the state is set while the first n elements of the pattern,
// stars aside, match the text so far.
struct khist_glob {
    __u64 accepts[256]; // For each byte, the states that it can enter.
    __u64 stars;        // The states that any byte leaves set.
    __u64 final;
};

enum khist_part_kind {
    KHIST_PART_NUMBER,
    KHIST_PART_BYTES,
    KHIST_PART_TEXT,
    // Two words: a text that fits in them, or else KHIST_LONG_TEXT and a hash. User space is sent
    // what each hash stands for.
    KHIST_PART_LONG_TEXT,
    KHIST_PART_LONG_BYTES, // One word, such a hash. So are the rest.
    KHIST_PART_HASH,       // The expression gives it.
    KHIST_PART_KERNEL_STACK,
    KHIST_PART_USER_STACK, // If it has a second word, that is the kernel stack.
};

// The subject is the task that the event is about, which is usually the running one.
enum khist_task { KHIST_NO_TASK, KHIST_SUBJECT, KHIST_RUNNING };

// A part of a key or of a match.
struct khist_part {
    struct khist_fetch fetch;
    __u16 first_word, words;
    __u8 kind;
    __u8 may_fail; // One more word follows, which is 1 if the part could not be read.
    __u16 task;    // The one that it names. An answer from khist_blame() takes the part's place.
};
KHIST_ASSERT_SIZE(struct khist_part, 16);

// First words of key parts that no number of a task and no text can equal: text cannot go on after
// a zero byte.
#define KHIST_BLAME_INTERRUPT 0xffffffffffffff00ULL
#define KHIST_BLAME_OUTSIDE 0xfffffffffffffe00ULL
#define KHIST_LONG_TEXT 0xfffffffffffffd00ULL
#define KHIST_BLAME_NOBODY 0xfffffffffffffc00ULL // No KHIST_NOTE has supplied the part.

enum khist_role {
    KHIST_COUNT,
    KHIST_START,
    KHIST_END,
    KHIST_CANCEL,
    KHIST_EXCUSE,
    KHIST_OWN,
    KHIST_NOTE,
    KHIST_MOVE,
    KHIST_FREE,
};
enum khist_repeat { KHIST_KEEP_FIRST, KHIST_REPLACE, KHIST_NEST, KHIST_KEEP_NEITHER };

// Which nested calls an end is for. With any but the first, there may be several or none. At a
// start, KHIST_WHOLE_FRAME says that tail calls can lead a function back to itself.
enum khist_sweep {
    KHIST_OWN_CALL,
    KHIST_WHOLE_FRAME,  // All in its frame, which tail calls have handed on.
    KHIST_INNER_FRAMES, // Those too that lie below it, which an exception has left.
};

// The sizes of the tables in store.h. All probes of a run have the same.
struct khist_sizes {
    __u64 seed;
    __u32 lane_mask, hint_mask, spill_mask, start_mask, known_mask;
    __u32 cells, reserves,
        most_reserves; // In each bank: all there are, and how many may be claimed.
    __u32 key_words;
    __u32 carried_words;
    __u32 nested_words; // 2 where cells have the sums of nested calls, else 0.
    __u32 rows;         // 0 where rows are sums of fine buckets and need no counters of their own.
    __u32 reserve_rows; // A reserve always has them.
    __u32 lane_size, start_size, unused;
    // After a key and its carried words come those of the parts that are shown with the worst
    // events. A start keeps the early ones for every event. The late ones are read only for an
    // event that is among the worst.
    __u32 early_words, late_words;
    __u32 worst, worst_slots,
        worst_mask;   // How many to keep; the slots of a list; the lists, less 1.
    __u32 block_mask; // 0 unless the plan follows blocks of memory.
};
KHIST_ASSERT_SIZE(struct khist_sizes, 96);

// The words that a start keeps for its end.
KHIST_INLINE __u64 khist_kept_words(KHIST_FIXED struct khist_sizes* sizes) {
    return (__u64)sizes->key_words + sizes->carried_words + sizes->early_words;
}

struct khist_probe {
    __u8 role, repeat;
    __u8 repeat_is_loss, sole_end;
    __u8 timed;          // The first carried word is the pair's duration.
    __u8 is_signed;      // Of the sample.
    __u8 end_sees_scope; // An end can tell by itself that its start was out of scope.
    __u8 breaks;
    __u8 key_parts, match_parts, row_steps;
    __u8 has_owner;         // A KHIST_OWN may come before this start.
    __u8 else_cancels;      // An event that is no start shows that a waiting start's end was lost.
    __u8 expects_lone_ends; // An end without a start is no loss.
    __u16 first_test;       // Or a verdict.
    __u16 first_pair_test;  // Of those that run at an end once its start has been found.
    __u8 late_parts;        // They follow the others in `keys`.
    __u8 ignores_lone_ends; // Most ends have no start, and are nothing to the probe.
    __u8 only_forgets;      // The report is of what has not ended, so an end counts nothing.
    __u8 needs_note;        // A pair without a note is out of scope.
    __u8 has_notes;         // A KHIST_NOTE may have come before this end.
    __u8 note_word;         // If not 0, the note applies only where this word, less 1, is not 0.
    // A bit for each word that a note supplies, and for the first word of each such part.
    __u32 noted_words, noted_firsts;
    struct khist_sizes sizes;
    __u64 break_at; // As khist_ordered() gives it.
    // For nested calls whose `frame` is the stack pointer: a call that began this many bytes or
    // fewer below the present frame has been unwound. 0 where frames have no order.
    __u64 frame_reach;
    __u64 max_depth; // 0 for no limit.
    struct khist_fetch value, frame, func;
    // For a nested call, the nanoseconds that its probes add: at the start those within its
    // duration, and at the end those around it.
    struct khist_fetch cost;
    __u64 sweep; // A khist_sweep.
    struct khist_part keys[KHIST_MAX_PARTS];
    struct khist_part match[KHIST_MAX_MATCH_PARTS];
    struct khist_test tests[KHIST_MAX_TESTS];
    struct khist_op ops[KHIST_MAX_OPS];
    struct khist_glob globs[KHIST_MAX_GLOBS];
    // The row of each fine bucket's lowest value. A search of `row_steps` steps goes on from there.
    __u16 first_row[KHIST_FINE_SLOTS];
    __u64 row_tops[KHIST_MAX_EDGES + 1]; // Each row's highest value, as khist_ordered() gives it.
};

// Maps values to unsigned numbers in the same order.
KHIST_INLINE __u64 khist_ordered(__u64 value, bool is_signed) {
    return is_signed ? value ^ 1ULL << 63 : value;
}
