// The whole per-event step: scope, filter, key, pair, count. The kernel and replay both run it,
// over the functions that env.h declares.
#pragma once

#include "filter.h"
#include "pair.h"

KHIST_INLINE void khist_step(struct khist_env* env, const struct khist_probe* probe) {
    const __u64 verdict = khist_judge(env, probe);
    if (verdict == KHIST_UNRELATED)
        return;
    // What is turned down matters only to an end that would otherwise look like a loss.
    if (verdict != KHIST_ACCEPTED && probe->role == KHIST_COUNT)
        return;
    if (verdict == KHIST_OUT_OF_SCOPE && probe->role != KHIST_END && probe->end_sees_scope)
        return;
    struct khist_lane* lane = (struct khist_lane*)khist_entry(
        env, KHIST_LANES, khist_lane_number(env) & probe->sizes.lane_mask);
    if (!lane)
        return;

    __u64 key[KHIST_MAX_KEY_WORDS];
    struct khist_sample sample = {0, 0};
    struct khist_spot spot = {0, KHIST_NULL, 0, 0, 0, 0, KHIST_NULL};
    if (probe->role != KHIST_COUNT) {
        if (!(lane->ticket & KHIST_TICKET_OPEN))
            return;
        spot.tag = khist_match_tag(env, probe);
        spot.start = khist_find_start(env, probe, spot.tag);
        if (probe->repeat == KHIST_NEST)
            khist_unwind(env, probe, lane, &spot);
    }
    if (probe->role == KHIST_CANCEL) {
        if (spot.start)
            khist_hand_over(env, probe, spot.start, spot.tag, 0);
        return;
    }

    if (probe->role == KHIST_END) {
        const __u64 now = probe->timed && spot.start ? khist_now(env) : 0;
        if (!khist_finish(env, probe, lane, &spot, verdict, now, key, &sample))
            return;
    } else {
        khist_clear_key(probe, lane, key);
    }
    // An end that is out of scope counts if its start was in it.
    const bool wanted =
        probe->role == KHIST_END || (verdict == KHIST_ACCEPTED && probe->role != KHIST_EXCUSE);
    if (wanted) {
        khist_read_key(env, probe, key);
        if (probe->value.source)
            sample.value = khist_number(env, &probe->value);
    }
    if (probe->role == KHIST_COUNT || probe->role == KHIST_END)
        khist_count(env, probe, lane, key, sample);
    else
        khist_begin(env, probe, lane, &spot, key, sample.value, !wanted);
}
