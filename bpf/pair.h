// Pairing starts with ends. A nested call is a start of its own, under the thread's tag and its
// depth.
#pragma once

#include "count.h"
#include "starts.h"

// How many unwound calls one event clears away. The kernel hooks no more returns than this in a
// thread.
enum { KHIST_MAX_UNWOUND = 64 };

// Where a start is, or would be.
struct khist_spot {
    __u64 tag;
    struct khist_start* start;
    // For nested calls:
    __u64 thread_tag, depth, frame, func;
    struct khist_start* outermost;
};

// Moves to the innermost of the thread's first `depth` calls.
KHIST_INLINE void khist_seek(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                             struct khist_spot* spot, __u64 depth) {
    spot->depth = depth;
    spot->tag = spot->thread_tag;
    spot->start = depth ? spot->outermost : KHIST_NULL;
    if (depth > 1) {
        spot->tag = khist_mix(spot->thread_tag, depth) | 1ULL << 63;
        spot->start = khist_find_start(env, probe, spot->tag);
    }
}

KHIST_INLINE bool khist_same_call(const struct khist_spot* spot) {
    return spot->start->frame == spot->frame && spot->start->func == (__u32)spot->func;
}

// Whether the call at the spot is over although its end was not seen: an exception or a longjmp
// passed it, or the kernel skipped its return.
KHIST_INLINE bool khist_is_unwound(KHIST_FIXED struct khist_probe* probe,
                                   const struct khist_spot* spot) {
    if (!spot->start)
        return true;
    const bool at_or_below = spot->frame - spot->start->frame <= probe->frame_reach;
    if (probe->role == KHIST_END)
        return !khist_same_call(spot) && (!probe->frame_reach || at_or_below);
    // Another function in the same frame made a tail call, and has yet to return.
    return probe->frame_reach && at_or_below &&
           (spot->start->frame != spot->frame || khist_same_call(spot));
}

// Moves to the thread's innermost call that is still under way.
KHIST_OUTLINE void khist_unwind(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                struct khist_lane* lane, struct khist_spot* spot) {
    spot->thread_tag = spot->tag;
    spot->outermost = spot->start;
    __u64 depth = spot->start ? spot->start->depth : 0;
    KHIST_LOOP (i, KHIST_MAX_UNWOUND + 1, KHIST_MAX_UNWOUND + 1) {
        khist_seek(env, probe, spot, depth);
        if (!depth || i == KHIST_MAX_UNWOUND || !khist_is_unwound(probe, spot))
            break;
        if (spot->start) {
            if (spot->start->state == KHIST_WAITING)
                khist_add(&lane->unmatched, 1ULL);
            khist_hand_over(env, probe, spot->start, spot->tag, 0);
        }
        --depth;
    }
    if (spot->depth && spot->outermost)
        spot->outermost->depth = (__u32)spot->depth;
}

// Makes the spot that of a new innermost call. False if there is no room for one.
KHIST_OUTLINE bool khist_push(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                              struct khist_spot* spot) {
    if (probe->max_depth && spot->depth >= probe->max_depth)
        return false;
    if (!spot->depth)
        spot->outermost = KHIST_NULL;
    khist_seek(env, probe, spot, spot->depth + 1);
    return true;
}

// The slot for a new start, or null if there is to be none. An `excused` start says only that the
// coming end is no loss.
KHIST_INLINE struct khist_start* khist_make_room(struct khist_env* env,
                                                 KHIST_FIXED struct khist_probe* probe,
                                                 struct khist_lane* lane, struct khist_spot* spot,
                                                 bool excused) {
    KHIST_REBASE(probe);
    if (probe->repeat == KHIST_NEST) {
        if (!khist_push(env, probe, spot)) {
            khist_add(&lane->dropped, excused ? 0ULL : 1ULL);
            return KHIST_NULL;
        }
    } else if (spot->start && spot->start->state == KHIST_WAITING) {
        // Where every start has its end, an excused start also shows that the last end was lost.
        if (probe->repeat == KHIST_KEEP_FIRST || (excused && !probe->sole_end))
            return KHIST_NULL;
        if (probe->repeat_is_loss)
            khist_add(&lane->unmatched, 1ULL);
        spot->start->state = KHIST_VACANT;
    }
    struct khist_start* start =
        spot->start ? spot->start : khist_claim_start(env, probe, lane, spot->tag);
    if (start && probe->repeat == KHIST_NEST) {
        start->frame = spot->frame;
        start->func = (__u32)spot->func;
        start->inner_time = 0;
        (spot->outermost ? spot->outermost : start)->depth = (__u32)spot->depth;
    }
    return start;
}

// Takes the call at the spot off its thread's stack, and adds `time` to the one around it.
KHIST_OUTLINE void khist_pop(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                             struct khist_spot* spot, __u64 time) {
    if (spot->depth <= 1 || !spot->outermost)
        return;
    khist_seek(env, probe, spot, spot->depth - 1);
    spot->outermost->depth = (__u32)spot->depth;
    if (spot->start)
        spot->start->inner_time += time;
}

// Ends the start at the spot. True if that yields a sample, whose key so far is then in `key`.
KHIST_INLINE bool khist_finish(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                               struct khist_lane* lane, struct khist_spot* spot, __u64 verdict,
                               __u64* key, struct khist_sample* sample) {
    KHIST_REBASE(probe);
    struct khist_start* start = spot->start;
    if (!start || (probe->repeat == KHIST_NEST && !khist_same_call(spot))) {
        if (verdict == KHIST_ACCEPTED)
            khist_add(&lane->unmatched, 1ULL);
        return false;
    }
    const __u32 state = start->state;
    const bool started = state == KHIST_WAITING || state == KHIST_PASSED;
    if (verdict == KHIST_FILTERED && !probe->sole_end) {
        if (started)
            start->state = KHIST_PASSED;
        return false;
    }
    const __u64 now = probe->timed && started ? khist_now(env) : 0;
    KHIST_FENCE();
    const __u64 began = start->value;
    const __u64 inner_time = probe->repeat == KHIST_NEST ? start->inner_time : 0;
    khist_copy_key(probe, key, (const __u64*)(start + 1));
    const bool valid = khist_hand_over(env, probe, start, spot->tag, 0) && started &&
                       (!probe->timed || now >= began);
    sample->value = probe->timed ? now - began : began;
    sample->self = sample->value - inner_time;
    if (probe->repeat == KHIST_NEST)
        khist_pop(env, probe, spot, valid ? sample->value : inner_time);
    if (!valid && state != KHIST_EXCUSED)
        khist_add(&lane->unmatched, 1ULL);
    return valid && verdict != KHIST_FILTERED;
}
