// Loads from the context and from kernel memory.
#pragma once

#include "maps.h"

// Older verifiers refuse an offset added to the context ("dereference of modified ctx ptr"), and
// that is what clang makes of a plain C switch. So each offset has a load of its own, and all
// but one are removed before the program is loaded.
#define KHIST_LOAD_CASE(type, size, index)                                                         \
    case index:                                                                                    \
        asm volatile("%0 = *(" #type " *)(%1 + %2)"                                                \
                     : "=r"(word)                                                                  \
                     : "r"(env), "i"((index) * (size)));                                           \
        break;
#define KHIST_LOAD_CASES_4(type, size, first)                                                      \
    KHIST_LOAD_CASE(type, size, first)                                                             \
    KHIST_LOAD_CASE(type, size, (first) + 1)                                                       \
    KHIST_LOAD_CASE(type, size, (first) + 2)                                                       \
    KHIST_LOAD_CASE(type, size, (first) + 3)
#define KHIST_LOAD_CASES_16(type, size, first)                                                     \
    KHIST_LOAD_CASES_4(type, size, first)                                                          \
    KHIST_LOAD_CASES_4(type, size, (first) + 4)                                                    \
    KHIST_LOAD_CASES_4(type, size, (first) + 8)                                                    \
    KHIST_LOAD_CASES_4(type, size, (first) + 12)

KHIST_INLINE __u64 khist_context_word(struct khist_env* env, __u32 index) {
    __u64 word;
    switch (index) {
        KHIST_LOAD_CASES_16(u64, 8, 0)
        KHIST_LOAD_CASES_16(u64, 8, 16)
    default:
        return 0;
    }
    return word;
}

KHIST_INLINE __u64 khist_context_half_word(struct khist_env* env, __u32 index) {
    __u64 word;
    switch (index) {
        KHIST_LOAD_CASES_16(u32, 4, 0)
        KHIST_LOAD_CASES_16(u32, 4, 16)
    default:
        return 0;
    }
    return word;
}

// A member of a struct that the verifier knows, at an offset that it also knows.
#define KHIST_MEMBER(type, base, offset) (*(const type*)((__u64)(base) + (offset)))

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
    const __u32 last = fetch->last;
    if (last == KHIST_LAST_NONE)
        return base;
    const __u32 hops = fetch->hops;
    if (hops > 0)
        base = KHIST_MEMBER(__u64, base, fetch->hop_offsets[0]);
    if (hops > 1)
        base = KHIST_MEMBER(__u64, base, fetch->hop_offsets[1]);
    if (hops > 2)
        base = KHIST_MEMBER(__u64, base, fetch->hop_offsets[2]);
    if (at && at >= fetch->size)
        return 0;
    switch (last) {
    case KHIST_LAST_LOAD8:
        return KHIST_MEMBER(__u8, base, fetch->offset);
    case KHIST_LAST_LOAD16:
        return KHIST_MEMBER(__u16, base, fetch->offset);
    case KHIST_LAST_LOAD32:
        return KHIST_MEMBER(__u32, base, fetch->offset);
    case KHIST_LAST_LOAD64:
        return KHIST_MEMBER(__u64, base, fetch->offset + at);
    default:
        return khist_copy(base + (__u64)(__s32)fetch->offset + at, fetch->size - at);
    }
}
