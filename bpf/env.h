// What the step needs from where it runs. The kernel side and replay each define struct khist_env
// and these functions.
#pragma once

#include "plan.h"
#include "store.h"

struct khist_env;

// See KHIST_OP_SOURCE and KHIST_OP_DERIVE. `failed` is set if memory could not be read.
KHIST_INLINE __u64 khist_source(struct khist_env* env, KHIST_FIXED struct khist_op* op);
KHIST_INLINE __u64 khist_derive(struct khist_env* env, KHIST_FIXED struct khist_op* op, __u64 value,
                                bool* failed);
// The 1 to 8 bytes at an address, first byte lowest. `access` is a khist_access.
KHIST_INLINE __u64 khist_load(__u64 access, __u64 address, __u64 size, bool* failed);
// Copies at most KHIST_MAX_TEXT_BYTES. Returns how many, or a negative number.
KHIST_INLINE __s64 khist_load_all(__u64* to, __u64 access, __u64 address, __u64 size);
// Memory for what is too large for the stack, or null. khist_release() of `busy` frees it.
KHIST_INLINE struct khist_scratch* khist_claim_scratch(struct khist_env* env);
// Sends user space the notice and the first `size` bytes after it, unless that has been done for
// the notice's value before.
KHIST_INLINE void khist_publish(struct khist_env* env, struct khist_scratch* scratch, __u64 size);
// A number that stands for the present stack.
KHIST_INLINE __u64 khist_read_stack(struct khist_env* env, bool is_user);
// KHIST_BLAME_INTERRUPT or KHIST_BLAME_OUTSIDE where that task must not be named, else 0.
KHIST_INLINE __u64 khist_blame(struct khist_env* env, enum khist_task task);
KHIST_INLINE __u64 khist_now(struct khist_env* env);
// Any number will do; events with different numbers seldom share cache lines.
KHIST_INLINE __u32 khist_lane_number(struct khist_env* env);
// An entry of a table, or null past its end. The caller keeps within KHIST_LANES, KHIST_CONTROL,
// KHIST_STARTS and KHIST_KNOWN.
KHIST_INLINE void* khist_entry(struct khist_env* env, enum khist_table table, __u32 index);
// KHIST_NOTICE_CROWDED: drain the bank soon. KHIST_NOTICE_OUTLIER: `value` reached break_at.
KHIST_OUTLINE void khist_notify(struct khist_env* env, enum khist_notice_kind kind, __u64 value);

#ifdef __cplusplus
// Replay has one thread.
template <typename Word>
inline Word khist_take(Word* word, Word amount) {
    *word += amount;
    return *word - amount;
}
inline __u64 khist_swap_if(__u64* word, __u64 expected, __u64 next) {
    const __u64 found = *word;
    *word = found == expected ? next : found;
    return found;
}
#define khist_add khist_take
#define khist_or(word, bits) (*(word) |= (bits))
#define khist_release(word) (*(word) = 0)
#define KHIST_VERIFIED_ONCE(function, env, probe, ...) function(env, probe, __VA_ARGS__)
#define KHIST_FENCE() ((void)0)
#else
// Programs can be preempted or nested, so even one CPU's counters need atomic operations.
#define khist_add(word, amount) ((void)__sync_fetch_and_add(word, amount))
#define khist_or(word, bits) ((void)__sync_fetch_and_or(word, bits))
// Using the result selects the fetching instruction, which is also a full barrier.
#define khist_take(word, amount)                                                                   \
    ({                                                                                             \
        __u64 found = __sync_fetch_and_add(word, amount);                                          \
        KHIST_OPAQUE(found);                                                                       \
        found;                                                                                     \
    })
// Calls a function through a KHIST_GLOBAL one, which can take neither env nor probe.
#define KHIST_VERIFIED_ONCE(function, env, probe, ...) function##_globally(__VA_ARGS__)
__u64 khist_claim_reserve_globally(__u64 bank, __u64 tag);
__u64 khist_spill_globally(__u64 bank, __u64 name);
__u64 khist_has_key_globally(__u64 tag, __u64 key_hash);
__u64 khist_drop_call_globally(__u64 tag, __u64 frame, __u64 func);
__u64 khist_drop_calls_globally(__u64 thread_tag, __u64 depth, __u64 frame, __u64 func);
__u64 khist_is_inner_globally(__u64 thread_tag, __u64 depth, __u64 key_hash);
__u64 khist_search_starts_globally(__u64 tag);
__u64 khist_claim_elsewhere_globally(__u64 tag);
__u64 khist_scan_worst_globally(__u64 first, __u64 wanted);
__u64 khist_claim_worst_globally(__u64 lane_number, __u64 bank, __u64 ordered);
__u64 khist_seek_block_globally(__u64 tag, __u64 wanted);
__u64 khist_track_globally(__u64 role, __u64 former, __u64 tag, __u64 size);
__u64 khist_advance_glob_globally(__u64 glob, __u64 state, __u64 word);
__u64 khist_match_words_globally(const struct khist_scratch* text, __u64 glob);
__u64 khist_digest_globally(__u64 address, __u64 size, __u64 access, __u64 purpose);
#define khist_swap_if __sync_val_compare_and_swap
// Clears a word, after all that came before. x86 keeps stores in order by itself.
#ifdef __TARGET_ARCH_x86
#define khist_release(word) (KHIST_FENCE(), *(volatile __u64*)(word) = 0)
#else
#define khist_release(word) ((void)khist_swap_if(word, 1, 0))
#endif
#define KHIST_FENCE() ({ asm volatile("" ::: "memory"); })
#endif
