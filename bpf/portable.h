// What lets the headers in this folder compile both as BPF C and as host C++.
#pragma once

#include <linux/types.h>

#define KHIST_INLINE static inline __attribute__((always_inline))

#ifdef __cplusplus
#define KHIST_ASSERT_SIZE(type, size) static_assert(sizeof(type) == (size))
#define KHIST_FIXED const
#define KHIST_OUTLINE static inline
#define KHIST_GLOBAL static inline
#define KHIST_NULL nullptr
#define KHIST_OPAQUE(variable) ((void)0)
#define KHIST_ROLLED
#define KHIST_SET_BEFORE_USE = {}
#define KHIST_AS_NUMBER(variable) ((void)0)
#define KHIST_RARELY() ((void)0)
#else
#include <stdbool.h>
// For the plan. Without volatile, clang would load its fields early and run out of stack for them.
#define KHIST_FIXED const volatile
// For code off the common path. Inlined, it would take more than the 512 bytes of stack that a
// program has; on the common path a call costs too much where returns are hardened.
#define KHIST_OUTLINE static __attribute__((noinline))
// For a loop off the common path. The verifier checks a global function once. Otherwise it walks
// the rest of the program again for each way out of the loop, and loading takes seconds.
#define KHIST_GLOBAL __attribute__((noinline))
// Marks a branch that few events take. The specialiser moves it out of the others' way.
#define KHIST_RARELY() asm volatile("goto +0")
#define KHIST_NULL ((void*)0)
// For an array or a struct that is written before it is read, though a compiler cannot tell.
#define KHIST_SET_BEFORE_USE
// The verifier allows no arithmetic on a pointer, but takes a negated one for a number.
#define KHIST_AS_NUMBER(variable) asm volatile("%0 = -%0; %0 = -%0" : "+r"(variable))
#define KHIST_ROLLED _Pragma("clang loop unroll(disable)")
#define KHIST_ASSERT_SIZE(type, size) _Static_assert(sizeof(type) == (size), #type)
// Hides what clang knows of a value. Otherwise it drops bounds checks that it can prove and the
// verifier cannot ("unbounded memory access"), or tests a copy of the register that it then uses.
#define KHIST_OPAQUE(variable) asm volatile("" : "+r"(variable))
#endif

// Makes clang add field offsets to this pointer where they are used. Otherwise it works out each
// address before a loop and keeps it on the stack ("BPF stack limit of 512 bytes is exceeded").
#define KHIST_REBASE(pointer) KHIST_OPAQUE(pointer)

// Shows the verifier that an index is under `limit`, a power of two. A comparison would not do:
// 6.1 does not apply it to a copy on the stack ("unbounded min value is not allowed").
KHIST_INLINE __u64 khist_below_limit(__u64 index, __u64 limit) {
    KHIST_OPAQUE(index);
    return index & (limit - 1);
}

// Counts `index` from 0 to `count`, which is at most `limit`. The specialiser lays out the rounds
// that a probe needs, so unrolling would only make the program larger.
// NOLINTBEGIN(bugprone-macro-parentheses): `index` is declared here.
#define KHIST_LOOP(index, count, limit)                                                            \
    KHIST_ROLLED for (__u64 index = 0; index < (count) && index < (limit); ++index)
// NOLINTEND(bugprone-macro-parentheses)
