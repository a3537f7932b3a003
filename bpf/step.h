// The whole per-event step: scope, filter, key, pair, count. The kernel and replay both run it,
// over the functions that env.h declares.
#pragma once

#include "filter.h"
#include "pair.h"

KHIST_INLINE void khist_count_unreadable(struct khist_env* env) {
    KHIST_RARELY();
    khist_add(&khist_the_control(env)->unreadable, 1ULL);
}

// Adds what this probe knows of the key and the value. False if the value cannot be read.
KHIST_INLINE bool khist_read_sample(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                    __u64* key, bool keep_task, struct khist_sample* sample) {
    if (probe->value.ops) {
        const struct khist_result result = khist_evaluate(env, probe, &probe->value);
        if (result.failed) {
            khist_count_unreadable(env);
            return false;
        }
        sample->value = result.value;
    }
    khist_read_key(env, probe, key, keep_task);
    return true;
}

// For the roles that put something in the table of starts.
KHIST_INLINE void khist_begin(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                              struct khist_lane* lane, struct khist_spot* spot, __u64 verdict) {
    const __u32 before = probe->has_owner && spot->start ? spot->start->state : (__u32)KHIST_VACANT;
    const bool owned = before == KHIST_OWNED;
    bool wanted = probe->role != KHIST_EXCUSE && before != KHIST_DISOWNED &&
                        (verdict == KHIST_ACCEPTED || (owned && verdict == KHIST_OUT_OF_SCOPE));
    struct khist_start* start = khist_make_room(env, probe, lane, spot, !wanted);
    if (!start)
        return;
    if (wanted) {
        struct khist_sample sample = {0, 0};
        if (!owned)
            khist_clear_key(probe, lane, (__u64*)(start + 1));
        wanted = khist_read_sample(env, probe, (__u64*)(start + 1), owned, &sample);
        start->value = probe->timed ? khist_now(env) : sample.value;
    }
    KHIST_FENCE();
    if (probe->role == KHIST_OWN)
        start->state = wanted ? KHIST_OWNED : KHIST_DISOWNED;
    else
        start->state = wanted ? KHIST_WAITING : KHIST_EXCUSED;
}

// Finds the start that the event is about. False while counting is off, and if the match cannot be
// read.
KHIST_INLINE bool khist_locate(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                               struct khist_lane* lane, struct khist_spot* spot) {
    if (!khist_is_open(lane->ticket))
        return false;
    spot->tag = khist_match_tag(env, probe);
    if (!spot->tag) {
        khist_count_unreadable(env);
        return false;
    }
    spot->start = khist_find_start(env, probe, spot->tag);
    if (probe->repeat == KHIST_NEST) {
        spot->frame = khist_evaluate(env, probe, &probe->frame).value;
        spot->func = khist_evaluate(env, probe, &probe->func).value;
        khist_unwind(env, probe, lane, spot);
    }
    return true;
}

// All that follows the tests.
KHIST_INLINE void khist_act(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                            __u64 verdict) {
    if (verdict == KHIST_UNREADABLE) {
        khist_count_unreadable(env);
        verdict = KHIST_FILTERED;
    }
    // What is turned down matters only to an end that would otherwise look like a loss.
    if (verdict != KHIST_ACCEPTED && (verdict == KHIST_UNRELATED || probe->role == KHIST_COUNT ||
                                      (verdict == KHIST_OUT_OF_SCOPE && probe->end_sees_scope)))
        return;
    struct khist_lane* lane = (struct khist_lane*)khist_entry(
        env, KHIST_LANES, khist_lane_number(env) & probe->sizes.lane_mask);
    struct khist_sample sample = {0, 0};
    __u64 key[KHIST_MAX_KEY_WORDS];
    if (probe->role == KHIST_COUNT) {
        khist_clear_key(probe, lane, key);
    } else {
        struct khist_spot spot = {0};
        if (!khist_locate(env, probe, lane, &spot))
            return;
        if (probe->role == KHIST_CANCEL) {
            if (spot.start)
                khist_hand_over(env, probe, spot.start, spot.tag, 0);
            return;
        }
        if (probe->role != KHIST_END) {
            khist_begin(env, probe, lane, &spot, verdict);
            return;
        }
        // An end that is out of scope counts if its start was in it.
        if (!khist_finish(env, probe, lane, &spot, verdict, key, &sample))
            return;
    }
    if (khist_read_sample(env, probe, key, false, &sample))
        khist_count(env, probe, lane, key, sample);
}

KHIST_INLINE void khist_step(struct khist_env* env, KHIST_FIXED struct khist_probe* probe) {
    khist_act(env, probe, khist_judge(env, probe));
}
