// Finding the counters of a key: its cells, and when those have run out, its reserve.
#pragma once

#include "key.h"

enum { KHIST_HINT_TRIES = 4 };

KHIST_INLINE struct khist_control* khist_the_control(struct khist_env* env) {
    return (struct khist_control*)khist_entry(env, KHIST_CONTROL, 0);
}

KHIST_INLINE struct khist_cell* khist_reserve(struct khist_env* env,
                                              KHIST_FIXED struct khist_probe* probe, __u64 bank,
                                              __u64 slot) {
    return (struct khist_cell*)khist_entry(env, KHIST_RESERVES,
                                           (__u32)(bank * (probe->sizes.reserves + 1) + slot));
}

#define KHIST_IS_NEW (1ULL << 32)

// The slot of the tag's reserve, with KHIST_IS_NEW if this event has claimed it. The overflow's if
// there is no room.
KHIST_INLINE __u64 khist_claim_reserve(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                       __u64 bank, __u64 tag) {
    KHIST_FIXED struct khist_sizes* sizes = &probe->sizes;
    KHIST_LOOP (i, KHIST_RESERVE_TRIES, KHIST_RESERVE_TRIES) {
        const __u64 slot = khist_reserve_slot(tag, i, sizes->reserves);
        struct khist_cell* reserve = khist_reserve(env, probe, bank, slot);
        if (!reserve)
            break;
        __u64 found = reserve->place;
        if (!found) {
            if (khist_the_control(env)->reserves_taken[bank & 1] >= sizes->most_reserves)
                break;
            found = khist_swap_if(&reserve->place, 0, tag);
        }
        if (!found || found == tag)
            return found ? slot : slot | KHIST_IS_NEW;
    }
    return sizes->reserves;
}

KHIST_OUTLINE __u64 khist_find_reserve(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                       __u64 bank, const __u64* key) {
    KHIST_FIXED struct khist_sizes* sizes = &probe->sizes;
    const __u64 slot =
        KHIST_VERIFIED_ONCE(khist_claim_reserve, env, probe, bank, khist_key_tag(sizes, key));
    struct khist_cell* reserve = khist_reserve(env, probe, bank, (__u32)slot);
    if (reserve && slot & KHIST_IS_NEW) {
        khist_copy_words((__u64*)(reserve + 1), key, sizes->key_words);
        // The order shows user space that the key is in place, so a barrier comes between them.
        const __u64 order = khist_take(&khist_the_control(env)->reserves_taken[bank & 1], 1ULL);
        khist_after_key(reserve, sizes->key_words)[sizes->nested_words] = order + 1;
    }
    return (__u32)slot;
}

// Counts an event's fine bucket, unless there is no room.
KHIST_INLINE __u64 khist_spill(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                               __u64 bank, __u64 name) {
    const __u64 mask = probe->sizes.spill_mask;
    const __u64 hash = khist_absorb(probe->sizes.seed, name);
    KHIST_LOOP (i, KHIST_SPILL_TRIES, KHIST_SPILL_TRIES) {
        __u64* spill = (__u64*)khist_entry(
            env, KHIST_SPILLS, (__u32)(bank * (mask + 1) + ((hash + i * (hash >> 32 | 1)) & mask)));
        if (!spill)
            break;
        __u64 found = *spill;
        if (!found && !(found = khist_swap_if(spill, 0, name << KHIST_SPILL_COUNT_BITS | 1)))
            break;
        // Once its count is half way to the top, the bucket goes on in another spill.
        if (found >> (KHIST_SPILL_COUNT_BITS - 1) == name << 1) {
            khist_add(spill, 1ULL);
            break;
        }
    }
    return 0;
}

KHIST_INLINE bool khist_cell_is(KHIST_FIXED struct khist_probe* probe,
                                const struct khist_cell* cell, __u64 place, const __u64* key) {
    KHIST_REBASE(probe);
    __u64 difference = cell->place ^ place;
    KHIST_LOOP (i, probe->sizes.key_words, KHIST_MAX_KEY_WORDS)
        difference |= ((const __u64*)(cell + 1))[i] ^ key[i];
    return !difference;
}

// A new cell, with a hint for it. Null when the bank has no more.
KHIST_INLINE struct khist_cell* khist_make_cell(struct khist_env* env,
                                                KHIST_FIXED struct khist_probe* probe, __u64 bank,
                                                __u64 place, const __u64* key, __u32* hint) {
    KHIST_FIXED struct khist_sizes* sizes = &probe->sizes;
    __u64* counter = &khist_the_control(env)->cells_taken[bank];
    if (*counter >= sizes->cells)
        return KHIST_NULL;
    const __u64 taken = khist_take(counter, 1ULL);
    if (taken >= sizes->cells)
        return KHIST_NULL;
    if (taken == sizes->cells / 2)
        khist_notify(env, KHIST_NOTICE_CROWDED, 0);
    const __u32 number = (__u32)(bank * sizes->cells + taken);
    struct khist_cell* cell = (struct khist_cell*)khist_entry(env, KHIST_CELLS, number);
    if (!cell)
        return KHIST_NULL;
    khist_copy_words((__u64*)(cell + 1), key, sizes->key_words);
    (void)khist_take(&cell->place, place); // The key is in place before the hint is.
    *hint = number + 1;
    return cell;
}

// The cell or the reserve to count in. For a reserve, this also counts the row and the fine bucket.
KHIST_INLINE struct khist_cell* khist_find_cell(struct khist_env* env,
                                                KHIST_FIXED struct khist_probe* probe, __u64 bank,
                                                __u64 place, const __u64* key) {
    KHIST_REBASE(probe);
    KHIST_FIXED struct khist_sizes* sizes = &probe->sizes;
    __u64 hash = khist_mix(sizes->seed, place);
    KHIST_LOOP (i, sizes->key_words, KHIST_MAX_KEY_WORDS)
        hash = khist_mix(hash, key[i]);

    // A hint is a cell's number plus one. An entry of the table holds a few, side by side.
    __u32* hints = (__u32*)khist_entry(
        env, KHIST_HINTS, (__u32)(bank * (sizes->hint_mask + 1) + (hash & sizes->hint_mask)));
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

    __u32* hint = &hints[vacancy];
    const __u64 slot = khist_find_reserve(env, probe, bank, key);
    struct khist_cell* cell = khist_make_cell(env, probe, bank, place, key, hint);
    if (cell)
        return cell;
    const __u64 fine = khist_below_limit(place, KHIST_FINE_SLOTS);
    KHIST_VERIFIED_ONCE(khist_spill, env, probe, bank, khist_spill_name(slot, fine));
    cell = khist_reserve(env, probe, bank, slot);
    __u64 row = sizes->rows ? (__u16)(place >> 16) : probe->first_row[fine];
    KHIST_OPAQUE(row);
    if (cell && row < sizes->reserve_rows)
        khist_add(khist_after_key(cell, sizes->key_words) + sizes->nested_words + 1 + row, 1ULL);
    return cell;
}
