// Counting one sample.
#pragma once

#include "cells.h"
#include "worst.h"

enum { KHIST_RAISE_TRIES = 16, KHIST_MAX_ROW_STEPS = 12 };

struct khist_sample {
    __u64 value;
    struct khist_nested nested;
    bool has_swept; // The event has ended a call, and may end the next one too.
};

KHIST_INLINE void khist_raise(__u64* record, __u64 value) {
    __u64 found = *record;
    // A try fails only when another event has just set a new record that is below this one.
    KHIST_LOOP (i, KHIST_RAISE_TRIES, KHIST_RAISE_TRIES) {
        const __u64 expected = found;
        if (found >= value || (found = khist_swap_if(record, expected, value)) == expected)
            break;
    }
}

// The verifier wants a global function to check its pointer and to return a number.
KHIST_GLOBAL int khist_set_records(struct khist_tally* tally, __u64 ordered) {
    if (tally) {
        khist_raise(&tally->highest, ordered);
        khist_raise(&tally->lowest, ~ordered);
    }
    return 0;
}

KHIST_INLINE __u64 khist_row(KHIST_FIXED struct khist_probe* probe, __u64 fine, __u64 ordered) {
    __u64 row = probe->first_row[fine];
    KHIST_LOOP (i, probe->row_steps, KHIST_MAX_ROW_STEPS) {
        const __u64 power = (probe->row_steps - 1 - i) & 15;
        __u64 tried = row + (1ULL << power) - 1;
        tried = (tried | -(tried / (KHIST_MAX_EDGES + 1))) & KHIST_MAX_EDGES;
        row += khist_below(probe->row_tops[tried], ordered) << power;
    }
    return row;
}

// Whether counting goes on. The first value that reaches break_at is the last to be counted.
KHIST_INLINE bool khist_before_break(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                     __u64 value) {
    struct khist_control* control = khist_the_control(env);
    if (control->broken)
        return false;
    return khist_ordered(value, probe->is_signed) < probe->break_at ||
           !khist_swap_if(&control->broken, 0, 1);
}

// `key` is not read where there are no keys.
KHIST_INLINE void khist_count(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                              struct khist_lane* lane, const __u64* key,
                              struct khist_sample sample) {
    KHIST_REBASE(probe);
    if (probe->breaks &&
        (!khist_is_open(lane->ticket) || !khist_before_break(env, probe, sample.value)))
        return;
    const __u64 ticket = khist_take(&lane->ticket, (__u64)KHIST_TICKET_STEP);
    if (!khist_is_open(ticket))
        return;
    const __u64 fine =
        khist_below_limit(khist_fine_index(sample.value, probe->is_signed), KHIST_FINE_SLOTS);
    __u64 row = probe->sizes.rows
                    ? khist_row(probe, fine, khist_ordered(sample.value, probe->is_signed))
                    : 0;

    const __u64 bank = ticket & KHIST_TICKET_BANK;
    struct khist_tally* tally;
    struct khist_nested* nested;
    if (probe->sizes.key_words) {
        struct khist_cell* cell =
            khist_find_cell(env, probe, bank, khist_place(fine, row, khist_lane_number(env)), key);
        if (!cell) // Only the verifier thinks that this can be.
            return;
        tally = &cell->tally;
        nested = (struct khist_nested*)khist_after_key(cell, probe->sizes.key_words);
    } else {
        struct khist_tally* tallies = (struct khist_tally*)(lane + 1);
        tally = &tallies[khist_below_limit(bank * KHIST_FINE_SLOTS + fine, 2UL * KHIST_FINE_SLOTS)];
        nested = &lane->nested[bank];
        row = row * 2 + bank;
        KHIST_OPAQUE(row);
        if (probe->sizes.rows && row < probe->sizes.rows * 2UL)
            khist_add((__u64*)(tallies + 2UL * KHIST_FINE_SLOTS) + row, 1ULL);
    }
    khist_add(&tally->sum, sample.value);
    if (probe->sizes.nested_words) {
        khist_add(&nested->self, sample.nested.self);
        khist_add(&nested->outermost, sample.nested.outermost);
    }
    const __u64 ordered = khist_ordered(sample.value, probe->is_signed);
    if (ordered > tally->highest || ~ordered > tally->lowest) {
        KHIST_RARELY();
        khist_set_records(tally, ordered);
    }
    khist_keep_if_worst(env, probe, lane, bank, key, ordered);
    (void)khist_take(&tally->count, 1ULL);
    if (probe->breaks && ordered >= probe->break_at)
        khist_notify(env, KHIST_NOTICE_OUTLIER, sample.value);
}
