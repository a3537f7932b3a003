// Evaluating an expression. In the kernel, the specialiser leaves only the operations themselves.
#pragma once

#include "arithmetic.h"
#include "env.h"

// What an expression gives.
struct khist_result {
    __u64 value;
    __u64 length; // Of a text or an array.
    bool failed;  // It followed a bad pointer, or divided by zero.
};

KHIST_INLINE __u64 khist_combine(KHIST_FIXED struct khist_op* op, __u64 value, __u64 saved,
                                 bool* failed) {
    const __u64 flags = op->flags;
    const __u64 code = op->code;
    const __u64 left = flags & KHIST_REVERSED ? saved : value;
    const __u64 right = flags & KHIST_REVERSED ? value : saved;
    if ((code == KHIST_OP_DIVIDE || code == KHIST_OP_REMAINDER) && !right) {
        *failed = true;
        return 0;
    }
    return khist_compute(code, flags & KHIST_SIGNED, left, right);
}

// `key` is null where no expression reads what a start has carried.
KHIST_INLINE struct khist_result khist_evaluate(struct khist_env* env,
                                                KHIST_FIXED struct khist_probe* probe,
                                                KHIST_FIXED struct khist_fetch* fetch,
                                                const __u64* key) {
    KHIST_REBASE(fetch);
    struct khist_result result = {0, 0, false};
    __u64 saved[KHIST_MAX_SAVED] KHIST_SET_BEFORE_USE;
    __u64 next = fetch->first;
    const __u64 end = next + fetch->ops;
    while (next < end && !result.failed) {
        KHIST_FIXED struct khist_op* op = &probe->ops[next++ % KHIST_MAX_OPS];
        KHIST_REBASE(op);
        const __u64 code = op->code;
        if (code == KHIST_OP_SOURCE)
            result.value = khist_source(env, op);
        else if (code == KHIST_OP_DERIVE)
            result.value = khist_derive(env, op, result.value, &result.failed);
        else if (code == KHIST_OP_CONVERT)
            result.value = khist_convert(op->kind, result.value);
        else if (code == KHIST_OP_CONSTANT)
            result.value = op->number;
        else if (code == KHIST_OP_CARRIED)
            result.value = key ? key[op->at] : 0;
        else if (code == KHIST_OP_SAVE)
            saved[op->slot % KHIST_MAX_SAVED] = result.value;
        else if (code == KHIST_OP_SKIP || code == KHIST_OP_SKIP_IF_ZERO)
            next += code == KHIST_OP_SKIP || !result.value ? op->at : 0;
        else if (code == KHIST_OP_SWAP_BYTES)
            result.value = __builtin_bswap64(result.value) >> ((64 - op->at * 8) & 63);
        else if (code == KHIST_OP_ERRNO)
            result.value = khist_error_number(result.value);
        else
            result.value = khist_combine(
                op, result.value,
                op->flags & KHIST_IMMEDIATE ? op->number : saved[op->slot % KHIST_MAX_SAVED],
                &result.failed);
    }
    result.length = fetch->has_length && !result.failed ? saved[0] : fetch->capacity;
    return result;
}
