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

// The kernel's types do not say which of its functions' strings lie in a process. The address does.
KHIST_INLINE long khist_copy_string(void* to, __u64 size, __u64 access, __u64 address) {
    return access == KHIST_IN_KERNEL_STRING && (__s64)address < 0
               ? bpf_probe_read_kernel_str(to, (__u32)size + 1, (const void*)address)
               : bpf_probe_read_user_str(to, (__u32)size + 1, (const void*)address);
}

KHIST_INLINE __u64 khist_load(__u64 access, __u64 address, __u64 size, bool* failed) {
    if (access == KHIST_IN_MEMBER)
        return KHIST_MEMBER(__u64, address, 0);
    KHIST_OPAQUE(size);
    if (size > sizeof(__u64))
        size = sizeof(__u64);
    __u64 words[2]; // A string's copy ends with a terminator of its own.
    words[0] = 0;
    const void* from = (const void*)address;
    long result;
    if (access == KHIST_IN_KERNEL)
        result = bpf_probe_read_kernel(words, (__u32)size, from);
    else if (access == KHIST_IN_USER)
        result = bpf_probe_read_user(words, (__u32)size, from);
    else
        result = khist_copy_string(words, size, access, address);
    *failed = result < 0;
    return words[0];
}

KHIST_INLINE __s64 khist_load_all(__u64* to, __u64 access, __u64 address, __u64 size) {
    KHIST_OPAQUE(size);
    if (size > KHIST_MAX_TEXT_BYTES)
        size = KHIST_MAX_TEXT_BYTES;
    const void* from = (const void*)address;
    if (access >= KHIST_IN_KERNEL_STRING)
        return khist_copy_string(to, size, access, address) - 1;
    const long result = access == KHIST_IN_USER ? bpf_probe_read_user(to, (__u32)size, from)
                                                : bpf_probe_read_kernel(to, (__u32)size, from);
    return result < 0 ? result : (__s64)size;
}

// Up to 8 bytes of the kernel's, or 0 if they cannot be read.
KHIST_INLINE __u64 khist_copy(__u64 address, __u64 size) {
    bool failed;
    return khist_load(KHIST_IN_KERNEL, address, size, &failed);
}
