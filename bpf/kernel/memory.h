// Loads from the context and from kernel memory.
#pragma once

#include "maps.h"

// Older verifiers refuse an offset added to the context ("dereference of modified ctx ptr"), and
// that is what clang makes of a plain C switch. So each offset has a load of its own, and the
// verifier removes all but one.
#define KHIST_LOAD_CASE(type, offset)                                                              \
    case offset:                                                                                   \
        asm volatile("%0 = *(" #type " *)(%1 + %2)" : "=r"(word) : "r"(env), "i"(offset));         \
        break;
#define KHIST_LOAD_CASES_4(type, size, first)                                                      \
    KHIST_LOAD_CASE(type, (first) * (size))                                                        \
    KHIST_LOAD_CASE(type, ((first) + 1) * (size))                                                  \
    KHIST_LOAD_CASE(type, ((first) + 2) * (size))                                                  \
    KHIST_LOAD_CASE(type, ((first) + 3) * (size))
#define KHIST_LOAD_CASES_16(type, size, first)                                                     \
    KHIST_LOAD_CASES_4(type, size, first)                                                          \
    KHIST_LOAD_CASES_4(type, size, (first) + 4)                                                    \
    KHIST_LOAD_CASES_4(type, size, (first) + 8)                                                    \
    KHIST_LOAD_CASES_4(type, size, (first) + 12)

KHIST_INLINE __u64 khist_context_word(struct khist_env* env, __u64 offset) {
    __u64 word = 0;
    switch (offset) {
        KHIST_LOAD_CASES_16(u64, 8, 0)
        KHIST_LOAD_CASES_16(u64, 8, 16)
    default:
        break;
    }
    return word;
}

KHIST_INLINE __u64 khist_context_half_word(struct khist_env* env, __u64 offset) {
    __u64 word = 0;
    switch (offset) {
        KHIST_LOAD_CASES_16(u32, 4, 0)
        KHIST_LOAD_CASES_16(u32, 4, 16)
    default:
        break;
    }
    return word;
}

// A member of a struct that the verifier knows, at an offset that it also knows.
#define KHIST_MEMBER(type, base, offset) (*(const type*)((__u64)(base) + (offset)))

KHIST_INLINE __u64 khist_load(__u64 base, __u64 offset, __u64 size) {
    switch (size) {
    case 1:
        return KHIST_MEMBER(__u8, base, offset);
    case 2:
        return KHIST_MEMBER(__u16, base, offset);
    case 4:
        return KHIST_MEMBER(__u32, base, offset);
    default:
        return KHIST_MEMBER(__u64, base, offset);
    }
}

// Up to 8 bytes, or 0 if they cannot be read.
KHIST_INLINE __u64 khist_copy(__u64 address, __u64 size) {
    __u64 word = 0;
    KHIST_OPAQUE(size);
    if (size > sizeof word)
        size = sizeof word;
    bpf_probe_read_kernel(&word, (__u32)size, (const void*)address);
    return word;
}

// Follows a fetch's pointers from `base`, and reads what they lead to.
KHIST_INLINE __u64 khist_follow(KHIST_FIXED struct khist_fetch* fetch, __u64 base, __u64 at) {
    if (fetch->last == KHIST_LAST_NONE)
        return base;
    const __u64 hops = fetch->hops & KHIST_MAX_HOPS;
    if (hops > 0)
        base = KHIST_MEMBER(__u64, base, fetch->offsets[0]);
    if (hops > 1)
        base = KHIST_MEMBER(__u64, base, fetch->offsets[1]);
    if (hops > 2)
        base = KHIST_MEMBER(__u64, base, fetch->offsets[2]);
    if (at >= fetch->size)
        return 0;
    if (fetch->last == KHIST_LAST_LOAD)
        return khist_load(base, fetch->offsets[hops] + at, fetch->size);
    return khist_copy(base + (__u64)(__s32)fetch->offsets[hops] + at, fetch->size - at);
}
