// Fine buckets: each power of two split in 32, for both signs. Values from -64 to 63 have a bucket
// each; any other bucket is at most 1/32 as wide as its values are large. Indexes rise with the
// values. Saved reports hold them, so the numbering is fixed.
#pragma once

#include "portable.h"

enum {
    KHIST_FINE_ZERO = 1920, // The index of the value 0.
    KHIST_FINE_BUCKETS = 2 * KHIST_FINE_ZERO,
    KHIST_FINE_SLOTS = 4096, // The next power of two, so that a mask can bound an index.
    KHIST_MAX_EDGES = 4095,
};

KHIST_INLINE __u64 khist_fine_magnitude(__u64 magnitude) {
    // BPF has no instruction that counts leading zeros. The wide steps branch, since a workload
    // seldom straddles them; the narrow ones are arithmetic, so that mixed sizes cost no
    // mispredictions.
    __u64 rest = magnitude >> 6;
    __u64 shift = 0;
    if (rest >> 16) {
        shift = rest >> 48 ? 48 : rest >> 32 ? 32 : 16;
        rest >>= shift;
    }
    __u64 step = 0xff - rest;
    KHIST_OPAQUE(step);
    step = step >> 60 & 8;
    rest >>= step;
    shift += step;
    step = 0xf - rest;
    KHIST_OPAQUE(step);
    step = step >> 61 & 4;
    rest >>= step;
    shift += step + (0x4444444433332210ULL >> (rest * 4) & 7);
    return shift * 32 + (magnitude >> shift);
}

KHIST_INLINE __u64 khist_fine_index(__u64 value, bool is_signed) {
    const __u64 negative = is_signed ? (__u64)((__s64)value >> 63) : 0;
    return KHIST_FINE_ZERO + (khist_fine_magnitude(value ^ negative) ^ negative);
}
