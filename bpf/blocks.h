// The blocks of memory that have been allocated and not freed, for `khist leaks`. There may be
// millions, so they have a table of their own, which is smaller for each than that of the starts.
//
// A block lies in the slot that its tag names or, if that was taken, in one of some others. A bit
// in KHIST_KNOWN then says that a search from that first slot must go on.
#pragma once

#include "key.h"

enum { KHIST_BLOCK_TRIES = 128 };

// 0 for a null pointer.
KHIST_INLINE __u64 khist_block_tag(KHIST_FIXED struct khist_probe* probe, const __u64* key,
                                   enum khist_block_word which) {
    const __u64* words = key + probe->sizes.key_words + probe->sizes.carried_words;
    const __u64 hash =
        khist_absorb(khist_mix(probe->sizes.seed, words[KHIST_PROCESS_WORD]), words[which]);
    return (hash << 2 | 1ULL << 63) * khist_below(0, words[which]);
}

// With KHIST_BLOCKS_PER_LINE attempts side by side, most searches touch one or two cache lines.
enum { KHIST_BLOCKS_PER_LINE = 4 };
KHIST_INLINE __u32 khist_block_number(KHIST_FIXED struct khist_probe* probe, __u64 tag,
                                      __u64 attempt) {
    return (__u32)((tag >> 2) + attempt / KHIST_BLOCKS_PER_LINE * (tag >> 32 | 1) +
                   attempt % KHIST_BLOCKS_PER_LINE) &
           probe->sizes.block_mask;
}

KHIST_INLINE struct khist_block* khist_block_at(struct khist_env* env, __u64 number) {
    return (struct khist_block*)khist_entry(env, KHIST_BLOCKS, (__u32)number);
}

// The number of the first slot on the tag's way that holds the tag `wanted`. For 0, it finds a free
// slot and claims it. A number past the table if there is none.
KHIST_INLINE __u64 khist_seek_block(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                    __u64 tag, __u64 wanted) {
    const __u32 home = khist_block_number(probe, tag, 0);
    __u64* bits = (__u64*)khist_entry(env, KHIST_KNOWN, home / 64 & probe->sizes.known_mask);
    const __u64 bit = 1ULL << home % 64;
    KHIST_LOOP (i, KHIST_BLOCK_TRIES, KHIST_BLOCK_TRIES) {
        const __u32 number = khist_block_number(probe, tag, i);
        struct khist_block* block = khist_block_at(env, number);
        if (block && (block->tag & ~(__u64)KHIST_BLOCK_STATES) == wanted &&
            (wanted || !khist_swap_if(&block->tag, 0, tag)))
            return number;
        if (i == 0 && wanted && !(*bits & bit))
            break;
        if (i == 0 && !wanted)
            khist_or(bits, bit);
    }
    return ~0U;
}

// Deals with the `former` block, and returns the number of an unwritten slot for the new one.
//
// realloc gives its former block up at some time between its call and its return, and another
// thread may be given that address at once. So the call only marks the block as moving. The return
// frees it, or after a failure restores it, unless it has become another's.
KHIST_INLINE __u64 khist_track(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                               __u64 role, __u64 former, __u64 tag, __u64 size) {
    struct khist_block* block =
        former
            ? khist_block_at(env, KHIST_VERIFIED_ONCE(khist_seek_block, env, probe, former, former))
            : KHIST_NULL;
    if (block && role == KHIST_END)
        (void)khist_swap_if(&block->tag, former | KHIST_MOVING,
                            !tag && size ? former | KHIST_HELD : 0);
    else if (block)
        (void)khist_swap_if(&block->tag, former | KHIST_HELD,
                            role == KHIST_MOVE ? former | KHIST_MOVING : 0);
    if (!tag)
        return ~0U;
    // The address is there already when one allocator calls another, as new calls malloc.
    const __u64 number = KHIST_VERIFIED_ONCE(khist_seek_block, env, probe, tag, tag);
    block = khist_block_at(env, number);
    if (block) {
        const __u64 found = block->tag;
        if ((found & ~(__u64)KHIST_BLOCK_STATES) == tag &&
            khist_swap_if(&block->tag, found, tag) == found)
            return number;
    }
    return KHIST_VERIFIED_ONCE(khist_seek_block, env, probe, tag, 0);
}

// In place of counting, for the return of an allocator, for the call of realloc, and for free.
KHIST_INLINE void khist_track_block(struct khist_env* env, KHIST_FIXED struct khist_probe* probe,
                                    struct khist_lane* lane, const __u64* key, __u64 size) {
    KHIST_REBASE(probe);
    const __u64 tag =
        probe->role == KHIST_END ? khist_block_tag(probe, key, KHIST_ADDRESS_WORD) : 0;
    struct khist_block* block = khist_block_at(
        env, KHIST_VERIFIED_ONCE(khist_track, env, probe, probe->role,
                                 khist_block_tag(probe, key, KHIST_FORMER_WORD), tag, size));
    if (probe->role != KHIST_END || !tag)
        return;
    if (!block) {
        khist_add(&lane->dropped, 1ULL);
        return;
    }
    block->size = size;
    khist_copy_words((__u64*)(block + 1), key, probe->sizes.key_words);
    (void)khist_take(&block->tag, (__u64)KHIST_HELD);
}
