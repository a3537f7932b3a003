// The table of starts. A start lies in the slot that its tag names or, if that was taken, in one
// of a few others. When all of those are taken too, it displaces the start in its own slot, so
// that starts which never end cannot keep later pairs from being measured.
#pragma once

#include "env.h"

enum { KHIST_START_TRIES = 24 };

KHIST_INLINE struct khist_start* khist_start_slot(struct khist_env* env,
                                                  KHIST_FIXED struct khist_probe* probe, __u64 tag,
                                                  __u64 attempt) {
    KHIST_REBASE(probe);
    const __u64 index = tag + attempt * (tag >> 32 | 1);
    return (struct khist_start*)khist_entry(env, KHIST_STARTS,
                                            (__u32)index & probe->sizes.start_mask);
}

// The attempt at which a displaced start is found, or 0.
KHIST_INLINE __u64 khist_search_starts(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                       __u64 tag) {
    KHIST_LOOP (i, KHIST_START_TRIES - 1, KHIST_START_TRIES - 1) {
        if (khist_start_slot(env, probe, tag, i + 1)->tag == tag)
            return i + 1;
    }
    return 0;
}

KHIST_INLINE struct khist_start*
khist_find_start(struct khist_env* env, KHIST_FIXED struct khist_probe* probe, __u64 tag) {
    struct khist_start* home = khist_start_slot(env, probe, tag, 0);
    if (home->tag == tag)
        return home;
    const __u64 attempt =
        home->displaced ? KHIST_VERIFIED_ONCE(khist_search_starts, env, probe, tag) : 0;
    return attempt ? khist_start_slot(env, probe, tag, attempt) : KHIST_NULL;
}

// Gives the slot of the start `tag` to `next_tag`, or frees it for 0. False if another CPU did so
// first, in which case nothing that was read from the slot can be trusted.
KHIST_INLINE bool khist_hand_over(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                  struct khist_start* slot, __u64 tag, __u64 next_tag) {
    slot->state = KHIST_VACANT;
    if (khist_swap_if(&slot->tag, tag, next_tag) != tag)
        return false;
    struct khist_start* home = khist_start_slot(env, probe, tag, 0);
    if (home != slot)
        khist_add(&home->displaced, ~0U);
    return true;
}

// Takes a slot other than the start's own, and returns the attempt that found it, or 0.
KHIST_INLINE __u64 khist_claim_elsewhere(struct khist_env* env,
                                         KHIST_FIXED struct khist_probe* probe, __u64 tag) {
    KHIST_LOOP (i, KHIST_START_TRIES - 1, KHIST_START_TRIES - 1) {
        struct khist_start* slot = khist_start_slot(env, probe, tag, i + 1);
        if (!slot->tag && !khist_swap_if(&slot->tag, 0, tag))
            return i + 1;
    }
    return 0;
}

// A slot for a start that is not in the table.
KHIST_INLINE struct khist_start* khist_claim_start(struct khist_env* env,
                                                   KHIST_FIXED struct khist_probe* probe,
                                                   struct khist_lane* lane, __u64 tag) {
    struct khist_start* home = khist_start_slot(env, probe, tag, 0);
    if (!khist_swap_if(&home->tag, 0, tag))
        return home;
    const __u64 attempt = KHIST_VERIFIED_ONCE(khist_claim_elsewhere, env, probe, tag);
    if (attempt) {
        khist_add(&home->displaced, 1U);
        return khist_start_slot(env, probe, tag, attempt);
    }
    const bool was_waiting = home->state == KHIST_WAITING;
    const bool evicted = khist_hand_over(env, probe, home, home->tag, tag);
    if (was_waiting || !evicted)
        khist_add(&lane->dropped, 1ULL);
    return evicted ? home : KHIST_NULL;
}
