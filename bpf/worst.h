// Keeping the events with the largest values.
//
// A list holds one more event than is wanted, in no order. A new event takes the place of the
// least, which is safe whenever that many others are at least as large. Another event may be in the
// middle of writing a slot, even for long if its task was preempted. That slot is passed over, and
// one of the spare slots at the end of the list stands in for it. So nothing ever waits.
#pragma once

#include "key.h"

enum { KHIST_WORST_TRIES = 32 };

KHIST_INLINE struct khist_worst* khist_worst_slot(struct khist_env* env, __u64 number) {
    return (struct khist_worst*)khist_entry(env, KHIST_WORST, (__u32)number);
}

// An event's place: the slot's number plus 1 in the lower half, and a digest of what was found
// there in the upper half. The digest shows later whether the slot has changed hands.
KHIST_INLINE __u64 khist_worst_place(__u64 number, __u64 value) {
    return khist_mix(value, 1) << 32 | (number + 1);
}

// The place of the first empty slot of the list that begins at `first`, or else of the least of its
// first `wanted` full ones. 0 if it has neither.
KHIST_INLINE __u64 khist_scan_worst(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                    __u64 first, __u64 wanted) {
    __u64 least = ~0ULL;
    __u64 number = first;
    KHIST_LOOP (i, probe->sizes.worst_slots, KHIST_MAX_WORST + 1 + KHIST_SPARE_WORST) {
        const volatile struct khist_worst* slot = khist_worst_slot(env, first + i);
        const __u64 state = slot ? slot->state : (__u64)KHIST_BUSY;
        if (state == KHIST_BUSY)
            continue;
        if (state == KHIST_EMPTY)
            return khist_worst_place(first + i, 0);
        const __u64 value = slot->value;
        if (value <= least) {
            least = value;
            number = first + i;
        }
        if (!--wanted)
            return khist_worst_place(number, least);
    }
    return 0;
}

// The number, plus 1, of a slot that is now this event's to write. 0 if it is not among the worst.
KHIST_INLINE __u64 khist_claim_worst(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                     __u64 lane_number, __u64 bank, __u64 ordered) {
    KHIST_FIXED struct khist_sizes* sizes = &probe->sizes;
    struct khist_lane* lane =
        (struct khist_lane*)khist_entry(env, KHIST_LANES, (__u32)lane_number & sizes->lane_mask);
    bank = khist_below_limit(bank, 2);
    const __u64 first = ((lane_number & sizes->worst_mask) * 2 + bank) * sizes->worst_slots;
    // A try fails only when another event has just taken the same slot.
    KHIST_LOOP (i, KHIST_WORST_TRIES, KHIST_WORST_TRIES) {
        const __u64 place =
            KHIST_VERIFIED_ONCE(khist_scan_worst, env, probe, first, sizes->worst + 1ULL);
        const __u64 number = (__u32)(place - 1);
        struct khist_worst* slot = khist_worst_slot(env, number);
        if (!slot)
            break;
        const __u64 state = slot->state;
        if (state == KHIST_BUSY || khist_swap_if(&slot->state, state, KHIST_BUSY) != state)
            continue;
        const __u64 found = slot->value;
        const bool is_least = khist_worst_place(number, found) == place;
        if (state == KHIST_FULL && is_least)
            lane->worst_floor[bank] = found + khist_below(found, ~0ULL);
        if (state == KHIST_EMPTY || (is_least && found < ordered))
            return number + 1;
        (void)khist_take(&slot->state, (__u64)KHIST_FULL - KHIST_BUSY);
        if (is_least)
            return 0;
    }
    lane->worst_lost[bank] = lane->worst_lost[bank] > ordered ? lane->worst_lost[bank] : ordered;
    return 0;
}

// For an event that has a ticket, before it adds to its count.
KHIST_INLINE void khist_keep_if_worst(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                      struct khist_lane* lane, __u64 bank, const __u64* key,
                                      __u64 ordered) {
    KHIST_REBASE(probe);
    if (!probe->sizes.worst || ordered < lane->worst_floor[bank])
        return;
    KHIST_RARELY();
    const __u64 claimed =
        KHIST_VERIFIED_ONCE(khist_claim_worst, env, probe, khist_lane_number(env), bank, ordered);
    struct khist_worst* slot = khist_worst_slot(env, claimed - 1);
    if (!slot)
        return;
    slot->value = ordered;
    slot->time = khist_now(env);
    __u64* words = (__u64*)(slot + 1);
    khist_copy_words(words, key, khist_kept_words(&probe->sizes));
    khist_clear_words(lane, words + khist_kept_words(&probe->sizes), probe->sizes.late_words);
    khist_read_parts(env, probe, probe->key_parts, probe->late_parts, words, false);
    (void)khist_take(&slot->state, (__u64)KHIST_FULL - KHIST_BUSY);
}
