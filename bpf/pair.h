// Pairing starts with ends. A nested call is a start of its own, under the thread's tag and its
// depth.
#pragma once

#include "count.h"
#include "filter.h"
#include "starts.h"

// How many unwound calls one event clears away. The kernel hooks no more returns than this in a
// thread.
enum { KHIST_MAX_UNWOUND = 64 };

// Where a start is, or would be.
struct khist_spot {
    __u64 tag;
    struct khist_start* start;
    struct khist_start* note; // What a third event has left for the end, under a tag of its own.
    // For nested calls:
    __u64 thread_tag, depth, frame, func, cost;
    struct khist_start* outermost;
};

KHIST_INLINE struct khist_lane* khist_own_lane(struct khist_env* env,
                                               KHIST_FIXED struct khist_probe* probe) {
    return (struct khist_lane*)khist_entry(env, KHIST_LANES,
                                           khist_lane_number(env) & probe->sizes.lane_mask);
}

KHIST_INLINE __u64 khist_tag_at_depth(__u64 thread_tag, __u64 depth) {
    return depth > 1 ? khist_mix(thread_tag, depth) | 1ULL << 63 : thread_tag;
}

KHIST_INLINE __u64 khist_note_tag(__u64 tag) {
    return khist_tag_at_depth(tag, ~0ULL);
}

// Moves to the innermost of the thread's first `depth` calls.
KHIST_INLINE void khist_seek(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                             struct khist_spot* spot, __u64 depth) {
    spot->depth = depth;
    spot->tag = khist_tag_at_depth(spot->thread_tag, depth);
    spot->start = depth ? spot->outermost : KHIST_NULL;
    if (depth > 1)
        spot->start = khist_find_start(env, probe, spot->tag);
}

// Whether the call with this tag counts under the key.
KHIST_INLINE __u64 khist_has_key(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                 __u64 tag, __u64 key_hash) {
    const struct khist_start* call = khist_find_start(env, probe, tag);
    return call && call->state == KHIST_WAITING && call->key_hash == (__u32)key_hash;
}

// Whether one of the nearest calls around the one at `depth` counts under the same key.
KHIST_INLINE __u64 khist_is_inner(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                  __u64 thread_tag, __u64 depth, __u64 key_hash) {
    KHIST_LOOP (i, depth - 1, KHIST_MAX_UNWOUND)
        if (KHIST_VERIFIED_ONCE(khist_has_key, env, probe,
                                khist_tag_at_depth(thread_tag, depth - 1 - i), key_hash))
            return 1;
    return 0;
}

// Marks the match as one that has had an event in this run. Returns whether it was marked before.
KHIST_INLINE bool khist_make_known(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                   __u64 tag) {
    __u64* bits =
        (__u64*)khist_entry(env, KHIST_KNOWN, (__u32)(tag >> 38) & probe->sizes.known_mask);
    const __u64 bit = 1ULL << (tag >> 32 & 63);
    if (*bits & bit)
        return true;
    KHIST_RARELY();
    khist_or(bits, bit);
    return false;
}

// `frame` and `func` are those of the present event.
KHIST_INLINE bool khist_same_call(KHIST_FIXED struct khist_probe* probe,
                                  const struct khist_start* call, __u64 frame, __u64 func) {
    if (probe->sweep == KHIST_INNER_FRAMES)
        return frame - call->frame <= probe->frame_reach;
    return call->frame == frame && (probe->sweep || call->func == (__u32)func);
}

// Whether a call is over although its end was not seen: an exception or a longjmp passed it, or
// the kernel skipped its return.
KHIST_INLINE bool khist_is_unwound(KHIST_FIXED struct khist_probe* probe,
                                   const struct khist_start* call, __u64 frame, __u64 func) {
    if (!call)
        return true;
    const bool at_or_below = frame - call->frame <= probe->frame_reach;
    if (probe->role == KHIST_END)
        return !khist_same_call(probe, call, frame, func) && (!probe->frame_reach || at_or_below);
    // Another function in the same frame made a tail call, and has yet to return.
    return probe->frame_reach && at_or_below &&
           (call->frame != frame || (!probe->sweep && khist_same_call(probe, call, frame, func)));
}

// Forgets the call with this tag if it is unwound. Returns its inner time plus 1, or else 0.
KHIST_INLINE __u64 khist_drop_call(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                   __u64 tag, __u64 frame, __u64 func) {
    struct khist_start* call = khist_find_start(env, probe, tag);
    if (!khist_is_unwound(probe, call, frame, func))
        return 0;
    if (!call)
        return 1;
    const __u64 inner_time = call->inner_time;
    if (call->state == KHIST_WAITING)
        khist_add(&khist_own_lane(env, probe)->unmatched, 1ULL);
    khist_hand_over(env, probe, call, tag, 0);
    return inner_time + 1;
}

// Forgets a thread's unwound calls, and returns the depth of those that are left.
KHIST_INLINE __u64 khist_drop_calls(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                    __u64 thread_tag, __u64 depth, __u64 frame, __u64 func) {
    __u64 inner_time = 0; // The calls that ended within an unwound one were within its caller too.
    KHIST_LOOP (i, KHIST_MAX_UNWOUND, KHIST_MAX_UNWOUND) {
        const __u64 dropped =
            depth ? KHIST_VERIFIED_ONCE(khist_drop_call, env, probe,
                                        khist_tag_at_depth(thread_tag, depth), frame, func)
                  : 0;
        if (!dropped)
            break;
        inner_time += dropped - 1;
        --depth;
    }
    struct khist_start* caller =
        depth ? khist_find_start(env, probe, khist_tag_at_depth(thread_tag, depth)) : KHIST_NULL;
    if (caller)
        caller->inner_time += inner_time;
    return depth;
}

// Moves to the thread's innermost call that is still under way.
KHIST_OUTLINE void khist_unwind(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                struct khist_spot* spot) {
    spot->thread_tag = spot->tag;
    spot->outermost = spot->start;
    khist_seek(env, probe, spot, spot->start ? spot->start->depth : 0);
    if (!spot->depth || !khist_is_unwound(probe, spot->start, spot->frame, spot->func))
        return;
    khist_seek(env, probe, spot,
               KHIST_VERIFIED_ONCE(khist_drop_calls, env, probe, spot->thread_tag, spot->depth,
                                   spot->frame, spot->func));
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
    } else if (spot->start) {
        const __u32 state = spot->start->state;
        const bool waits = state == KHIST_WAITING || state == KHIST_AMBIGUOUS;
        // Where every start has its end, an excused start also shows that the last end was lost.
        if (waits && (probe->repeat == KHIST_KEEP_FIRST || (excused && !probe->sole_end)))
            return KHIST_NULL;
        if (waits && probe->repeat_is_loss)
            khist_add(&lane->unmatched, 1ULL);
        if (waits && probe->repeat == KHIST_KEEP_NEITHER) {
            spot->start->state = KHIST_AMBIGUOUS;
            return KHIST_NULL;
        }
        if (waits)
            spot->start->state = KHIST_VACANT;
    }
    // Where calls nest, their depth tells which ends were under way.
    if (probe->repeat != KHIST_NEST && !probe->ignores_lone_ends && probe->role != KHIST_NOTE)
        khist_make_known(env, probe, spot->tag);
    struct khist_start* start =
        spot->start ? spot->start : khist_claim_start(env, probe, lane, spot->tag);
    if (start && probe->repeat == KHIST_NEST) {
        start->frame = spot->frame;
        start->func = (__u32)spot->func;
        start->inner_time = spot->cost;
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

// An end with no start. The first for its match belongs to what was under way when the run began,
// and so do the ends of calls that are around all those that have begun since.
KHIST_INLINE void khist_count_lone_end(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                       struct khist_lane* lane, const struct khist_spot* spot) {
    const bool nests = probe->repeat == KHIST_NEST;
    if (nests ? !spot->depth : !khist_make_known(env, probe, spot->tag))
        khist_add(&lane->under_way, 1ULL);
    else if (!probe->expects_lone_ends)
        khist_add(&lane->unmatched, 1ULL);
}

// Puts the note's parts in the key. False if there is no note that applies.
KHIST_INLINE bool khist_apply_note(KHIST_FIXED struct khist_probe* probe,
                                   const struct khist_start* note, __u64* key) {
    KHIST_REBASE(probe);
    if (note && (note->state != KHIST_OWNED || (probe->note_word && !key[probe->note_word - 1])))
        note = KHIST_NULL;
    KHIST_LOOP (i, KHIST_MAX_KEY_WORDS, KHIST_MAX_KEY_WORDS)
        if (probe->noted_words >> i & 1)
            key[i] = note                           ? ((const __u64*)(note + 1))[i]
                     : probe->noted_firsts >> i & 1 ? KHIST_BLAME_NOBODY
                                                    : 0;
    return note;
}

// Ends the start at the spot. True if that yields a sample, whose key so far is then in `key`, with
// the carried words after it.
KHIST_INLINE bool khist_finish(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                               struct khist_lane* lane, struct khist_spot* spot, __u64 verdict,
                               __u64* key, struct khist_sample* sample) {
    KHIST_REBASE(probe);
    struct khist_start* start = spot->start;
    if (!start ||
        (probe->repeat == KHIST_NEST && !khist_same_call(probe, start, spot->frame, spot->func))) {
        KHIST_RARELY();
        if (verdict == KHIST_ACCEPTED && !probe->ignores_lone_ends && !probe->sweep)
            khist_count_lone_end(env, probe, lane, spot);
        return false;
    }
    sample->has_swept = probe->sweep;
    const __u32 state = start->state;
    const bool started = state == KHIST_WAITING || state == KHIST_PASSED;
    const __u64 now = probe->timed && started ? khist_now(env) : 0;
    KHIST_FENCE();
    const __u64 began = start->time;
    const __u64 duration = now - began;
    const __u64 key_words = probe->sizes.key_words;
    khist_copy_words(key, (const __u64*)(start + 1), khist_kept_words(&probe->sizes));
    if (probe->timed)
        key[key_words] = duration;
    // An end that is out of scope counts if its start was in it.
    if (started && (verdict == KHIST_ACCEPTED || verdict == KHIST_OUT_OF_SCOPE))
        verdict = khist_judge(env, probe, probe->first_pair_test, key);
    if (probe->has_notes && !khist_apply_note(probe, spot->note, key) && probe->needs_note)
        verdict = KHIST_REJECTED;
    if (started && verdict == KHIST_UNREADABLE)
        khist_add(&lane->unreadable, 1ULL);
    if ((verdict == KHIST_FILTERED || verdict == KHIST_UNREADABLE) && !probe->sole_end) {
        if (started)
            start->state = KHIST_PASSED;
        return false;
    }
    const __u64 inner_time = probe->repeat == KHIST_NEST ? start->inner_time : 0;
    sample->nested.self = (duration - inner_time) * khist_below(inner_time, duration);
    sample->nested.outermost = probe->repeat == KHIST_NEST && start->is_inner ? 0 : duration;
    const bool valid = khist_hand_over(env, probe, start, spot->tag, 0) && started &&
                       (!probe->timed || now >= began);
    if (probe->repeat == KHIST_NEST)
        khist_pop(env, probe, spot, valid ? duration + spot->cost : inner_time);
    if (!valid && state != KHIST_EXCUSED)
        khist_add(&lane->unmatched, 1ULL);
    return valid && verdict == KHIST_ACCEPTED;
}
