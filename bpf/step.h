// The whole per-event step: scope, filter, key, pair, count. The kernel and replay both run it,
// over the functions that env.h declares.
#pragma once

#include "blocks.h"
#include "pair.h"

// For the roles that put something in the table of starts. `carried` is a key, of which only the
// words that follow it are used.
KHIST_INLINE void khist_begin(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                              struct khist_lane* lane, struct khist_spot* spot, __u64 verdict,
                              const __u64* carried) {
    KHIST_REBASE(probe);
    const __u32 before = probe->has_owner && spot->start ? spot->start->state : (__u32)KHIST_VACANT;
    const bool owned = before == KHIST_OWNED;
    const bool wanted = probe->role != KHIST_EXCUSE && before != KHIST_DISOWNED &&
                        (verdict == KHIST_ACCEPTED || (owned && verdict == KHIST_OUT_OF_SCOPE));
    struct khist_start* start = khist_make_room(env, probe, lane, spot, !wanted);
    if (!start)
        return;
    if (wanted) {
        __u64* key = (__u64*)(start + 1);
        if (!owned) {
            khist_clear_words(lane, key, probe->sizes.key_words);
            khist_clear_words(lane, key + probe->sizes.key_words + probe->sizes.carried_words,
                              probe->sizes.early_words);
        }
        khist_read_parts(env, probe, 0, probe->key_parts, key, owned);
        const __u64 first = probe->sizes.key_words + probe->timed;
        if (probe->role == KHIST_START)
            khist_copy_words(key + first, carried + first,
                             probe->sizes.carried_words - probe->timed);
        if (probe->sizes.nested_words) {
            start->key_hash = (__u32)(khist_key_tag(&probe->sizes, key) >> 32);
            start->is_inner =
                spot->depth > 1 && KHIST_VERIFIED_ONCE(khist_is_inner, env, probe, spot->thread_tag,
                                                       spot->depth, start->key_hash);
        }
        if (probe->timed && probe->role == KHIST_START)
            start->time = khist_now(env);
    }
    KHIST_FENCE();
    if (probe->role == KHIST_OWN || probe->role == KHIST_NOTE)
        start->state = wanted ? KHIST_OWNED : KHIST_DISOWNED;
    else
        start->state = wanted ? KHIST_WAITING : KHIST_EXCUSED;
}

// Finds the start that the event is about. False while counting is off, and if the match cannot be
// read.
KHIST_INLINE bool khist_locate(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                               struct khist_lane* lane, struct khist_spot* spot) {
    KHIST_REBASE(probe);
    if (!khist_is_open(lane->ticket))
        return false;
    spot->tag = khist_match_tag(env, probe);
    if (!spot->tag) {
        khist_add(&lane->unreadable, 1ULL);
        return false;
    }
    if (probe->role == KHIST_NOTE)
        spot->tag = khist_note_tag(spot->tag);
    if (probe->has_notes)
        spot->note = khist_find_start(env, probe, khist_note_tag(spot->tag));
    spot->start = khist_find_start(env, probe, spot->tag);
    if (probe->repeat == KHIST_NEST) {
        spot->frame = khist_evaluate(env, probe, &probe->frame, KHIST_NULL).value;
        spot->func = khist_evaluate(env, probe, &probe->func, KHIST_NULL).value;
        spot->cost = khist_evaluate(env, probe, &probe->cost, KHIST_NULL).value;
        khist_unwind(env, probe, spot);
    }
    return true;
}

// For the roles that khist_pairs() holds for. True if the event ends a pair that is to be counted.
KHIST_INLINE bool khist_pair(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                             struct khist_lane* lane, __u64 verdict, __u64* key,
                             struct khist_sample* sample) {
    struct khist_spot spot KHIST_SET_BEFORE_USE;
    if (!khist_locate(env, probe, lane, &spot))
        return false;
    bool ends = false;
    if (probe->role == KHIST_END) {
        ends = khist_finish(env, probe, lane, &spot, verdict, key, sample);
    } else if (probe->role != KHIST_CANCEL && verdict != KHIST_UNRELATED) {
        khist_begin(env, probe, lane, &spot, verdict, key);
    } else if (spot.start) {
        if (probe->role != KHIST_CANCEL && spot.start->state == KHIST_WAITING)
            khist_add(&lane->unmatched, 1ULL);
        khist_hand_over(env, probe, spot.start, spot.tag, 0);
    }
    if (probe->has_notes && spot.note)
        khist_hand_over(env, probe, spot.note, khist_note_tag(spot.tag), 0);
    return ends && !probe->only_forgets;
}

KHIST_INLINE bool khist_pairs(KHIST_FIXED struct khist_probe* probe) {
    return probe->role != KHIST_COUNT && probe->role < KHIST_MOVE;
}

// What is turned down matters only to an end that would otherwise look like a loss.
KHIST_INLINE bool khist_is_ignored(KHIST_FIXED struct khist_probe* probe, __u64 verdict) {
    if (verdict == KHIST_ACCEPTED || verdict == KHIST_UNREADABLE)
        return false;
    if (verdict == KHIST_UNRELATED)
        return !probe->else_cancels;
    return !khist_pairs(probe) || (verdict == KHIST_OUT_OF_SCOPE && probe->end_sees_scope);
}

KHIST_INLINE void khist_take_sample(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                    struct khist_sample* sample) {
    __u64 key[KHIST_MAX_KEY_WORDS];
    const __u64 verdict = khist_judge(env, probe, probe->first_test, key);
    if (khist_is_ignored(probe, verdict))
        return;
    struct khist_lane* lane = khist_own_lane(env, probe);
    // An end counts this only once it has found that its start was wanted.
    if (verdict == KHIST_UNREADABLE && probe->role != KHIST_END && khist_is_open(lane->ticket))
        khist_add(&lane->unreadable, 1ULL);
    if (khist_pairs(probe)) {
        if (!khist_pair(env, probe, lane, verdict, key, sample))
            return;
    } else if (verdict == KHIST_ACCEPTED) {
        khist_clear_words(lane, key, probe->sizes.key_words);
    } else {
        return;
    }
    KHIST_REBASE(probe);
    const struct khist_result result = khist_evaluate(env, probe, &probe->value, key);
    if (result.failed) {
        KHIST_RARELY();
        khist_add(&lane->unreadable, (__u64)khist_is_open(lane->ticket));
        return;
    }
    sample->value = result.value;
    khist_read_parts(env, probe, 0, probe->key_parts, key, false);
    if (probe->sizes.block_mask)
        khist_track_block(env, probe, lane, key, sample->value);
    else
        khist_count(env, probe, lane, key, *sample);
}

// Returns whether to take the step again for the same event; see khist_sweep.
KHIST_INLINE bool khist_step(struct khist_env* env, KHIST_FIXED struct khist_probe* probe) {
    struct khist_sample sample = {0};
    khist_take_sample(env, probe, &sample);
    return sample.has_swept;
}
