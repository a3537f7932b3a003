// What lets the headers in this folder compile both as BPF C and as host C++.
#pragma once

#include <linux/types.h>

#define KHIST_INLINE static inline __attribute__((always_inline))

#ifdef __cplusplus
#define KHIST_ASSERT_SIZE(type, size) static_assert(sizeof(type) == (size))
#define KHIST_OPAQUE(variable) ((void)0)
#else
#include <stdbool.h>
#define KHIST_ASSERT_SIZE(type, size) _Static_assert(sizeof(type) == (size), #type)
// Hides what clang knows of a value. Otherwise it drops bounds checks that it can prove and the
// verifier cannot ("unbounded memory access"), or tests a copy of the register that it then uses.
#define KHIST_OPAQUE(variable) asm volatile("" : "+r"(variable))
#endif
