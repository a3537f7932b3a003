// Counting one sample.
#pragma once

#include "key.h"

enum {
    KHIST_HINT_TRIES = 4,
    KHIST_RAISE_TRIES = 16,
    KHIST_MAX_ROW_STEPS = 12,
};

struct khist_sample {
    __u64 value;
    __u64 self;
};

KHIST_INLINE struct khist_control* khist_the_control(struct khist_env* env) {
    return (struct khist_control*)khist_entry(env, KHIST_CONTROL, 0);
}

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
KHIST_GLOBAL int khist_set_records(struct khist_moments* moments, __u64 ordered) {
    if (moments) {
        khist_raise(&moments->highest, ordered);
        khist_raise(&moments->lowest, ~ordered);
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

KHIST_INLINE bool khist_cell_is(KHIST_FIXED struct khist_probe* probe,
                                const struct khist_cell* cell, __u64 place, const __u64* key) {
    KHIST_REBASE(probe);
    __u64 difference = cell->place ^ place;
    KHIST_LOOP (i, probe->sizes.key_words, KHIST_MAX_KEY_WORDS)
        difference |= ((const __u64*)(cell + 1))[i] ^ key[i];
    return !difference;
}

// The cell for this key and place, which is new if need be. Null when the bank is full.
KHIST_INLINE struct khist_cell* khist_find_cell(struct khist_env* env,
                                                KHIST_FIXED struct khist_probe* probe, __u32 bank,
                                                __u64 place, const __u64* key) {
    KHIST_REBASE(probe);
    KHIST_FIXED struct khist_sizes* sizes = &probe->sizes;
    __u64 hash = khist_mix(sizes->seed, place);
    KHIST_LOOP (i, sizes->key_words, KHIST_MAX_KEY_WORDS)
        hash = khist_mix(hash, key[i]);

    // A hint is a cell's number plus one. An entry of the table holds a few, side by side.
    __u32* hints = (__u32*)khist_entry(
        env, KHIST_HINTS, bank * (sizes->hint_mask + 1) + ((__u32)hash & sizes->hint_mask));
    if (!hints)
        return KHIST_NULL;
    __u64 vacancy = hash >> 62;
    KHIST_LOOP (i, KHIST_HINT_TRIES, KHIST_HINT_TRIES) {
        const __u32 hint = hints[i];
        if (!hint) {
            KHIST_RARELY();
            vacancy = i;
            break;
        }
        struct khist_cell* cell = (struct khist_cell*)khist_entry(env, KHIST_CELLS, hint - 1);
        if (cell && khist_cell_is(probe, cell, place, key))
            return cell;
    }

    struct khist_control* control = khist_the_control(env);
    const __u64 taken = khist_take(&control->cells_taken[bank], 1ULL);
    if (taken >= sizes->cells)
        return KHIST_NULL;
    if (taken == sizes->cells / 2)
        khist_notify(env, KHIST_NOTICE_CROWDED, 0);
    const __u32 number = bank * sizes->cells + (__u32)taken;
    struct khist_cell* cell = (struct khist_cell*)khist_entry(env, KHIST_CELLS, number);
    if (!cell)
        return KHIST_NULL;
    khist_copy_key(probe, (__u64*)(cell + 1), key);
    (void)khist_take(&cell->place, place); // The key is in place before the hint is.
    hints[vacancy] = number + 1;
    return cell;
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
    struct khist_moments* moments = &lane->banks[bank].moments;
    __u64* count = &((struct khist_bank*)moments)->fine[fine];
    struct khist_cell* cell = KHIST_NULL;
    if (probe->sizes.key_words) {
        const __u64 shard = khist_lane_number(env) & probe->sizes.shard_mask;
        cell = khist_find_cell(env, probe, (__u32)bank, khist_place(fine, row, shard), key);
    }
    KHIST_OPAQUE(row);
    if (cell) {
        moments = &cell->moments;
        count = &cell->count;
    } else if (probe->sizes.rows && row < probe->sizes.rows) {
        khist_add((__u64*)(lane + 1) + row * 2 + bank, 1ULL);
    }
    khist_add(&moments->sum, sample.value);
    if (probe->repeat == KHIST_NEST)
        khist_add(&moments->self, sample.self);
    const __u64 ordered = khist_ordered(sample.value, probe->is_signed);
    if (ordered > moments->highest || ~ordered > moments->lowest) {
        KHIST_RARELY();
        khist_set_records(moments, ordered);
    }
    (void)khist_take(count, 1ULL);
    if (probe->breaks && ordered >= probe->break_at)
        khist_notify(env, KHIST_NOTICE_OUTLIER, sample.value);
}
