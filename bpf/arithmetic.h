// The operations of expressions that need nothing but numbers, and the rounds of hashes.
#pragma once

#include "plan.h"

KHIST_INLINE __u64 khist_convert(__u64 type, __u64 value) {
    switch (type) {
    case KHIST_U8:
        return (__u8)value;
    case KHIST_S8:
        return (__u64)(__s8)value; // NOLINT(bugprone-signed-char-misuse)
    case KHIST_U16:
        return (__u16)value;
    case KHIST_S16:
        return (__u64)(__s16)value;
    case KHIST_U32:
        return (__u32)value;
    default:
        return (__u64)(__s32)value;
    }
}

// 1 if a < b, else 0. With a branch, the verifier would walk all that follows once for each side.
KHIST_INLINE __u64 khist_below(__u64 a, __u64 b) {
    __u64 borrow = (~a & b) | ((~a | b) & (a - b));
    KHIST_OPAQUE(borrow);
    return borrow >> 63;
}

// The kernel has error numbers of its own, from 512 on, for a call that a signal interrupted. The
// program then gets EINTR, or the call begins again.
KHIST_INLINE __u64 khist_error_number(__u64 result) {
    const __u64 highest = 4095;
    const __u64 interrupted = 4;
    const __u64 number = 0 - result;
    if (number > highest)
        return 0;
    return number - 512 <= 4 && number != 515 ? interrupted : number;
}

// BPF has signed division only from Linux 6.6.
KHIST_INLINE __u64 khist_divide(__u64 left, __u64 right, bool is_signed, bool wants_remainder) {
    const __u64 left_sign = is_signed ? (__u64)((__s64)left >> 63) : 0;
    const __u64 right_sign = is_signed ? (__u64)((__s64)right >> 63) : 0;
    left = (left ^ left_sign) - left_sign;
    right = (right ^ right_sign) - right_sign;
    const __u64 sign = wants_remainder ? left_sign : left_sign ^ right_sign;
    return ((wants_remainder ? left % right : left / right) ^ sign) - sign;
}

// For division, `right` is not 0. Shifts take its lowest six bits, as processors do.
KHIST_INLINE __u64 khist_compute(__u64 code, bool is_signed, __u64 left, __u64 right) {
    switch (code) {
    case KHIST_OP_ADD:
        return left + right;
    case KHIST_OP_SUBTRACT:
        return left - right;
    case KHIST_OP_MULTIPLY:
        return left * right;
    case KHIST_OP_AND:
        return left & right;
    case KHIST_OP_OR:
        return left | right;
    case KHIST_OP_XOR:
        return left ^ right;
    case KHIST_OP_SHIFT_LEFT:
        return left << (right & 63);
    case KHIST_OP_SHIFT_RIGHT:
        return is_signed ? (__u64)((__s64)left >> (right & 63)) : left >> (right & 63);
    case KHIST_OP_LESS:
        return khist_below(khist_ordered(left, is_signed), khist_ordered(right, is_signed));
    case KHIST_OP_EQUAL:
        return khist_below(left ^ right, 1);
    default:
        return khist_divide(left, right, is_signed, code == KHIST_OP_REMAINDER);
    }
}

KHIST_INLINE __u64 khist_mix(__u64 hash, __u64 word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

// After one round of mixing, some differences between words would not depend on the seed.
KHIST_INLINE __u64 khist_absorb(__u64 hash, __u64 word) {
    return khist_mix(khist_mix(hash, word), 0);
}

// Never 0. Two keys are taken to be the same when their tags are.
KHIST_INLINE __u64 khist_key_tag(KHIST_FIXED struct khist_sizes* sizes, const __u64* key) {
    __u64 hash = sizes->seed;
    KHIST_LOOP (i, sizes->key_words, KHIST_MAX_KEY_WORDS)
        hash = khist_absorb(hash, key[i]);
    return hash | 1;
}
