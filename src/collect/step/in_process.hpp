// The step, with what bpf/env.h asks of any environment that runs it in khist's own memory. There
// are no pointers to follow.
#pragma once

#include <algorithm>
#include <cstring>

#include "bpf/step.h"

KHIST_INLINE __u64 khist_derive(khist_env* /*env*/, const khist_op* /*op*/, __u64 value,
                                bool* /*failed*/) {
    return value;
}

KHIST_INLINE __s64 khist_load_all(__u64* to, __u64 /*access*/, __u64 address, __u64 size) {
    size = std::min<__u64>(size, KHIST_MAX_TEXT_BYTES);
    if (size != 0)
        std::memcpy(to, reinterpret_cast<const void*>(address), size); // NOLINT(*-no-int-to-ptr)
    return static_cast<__s64>(size);
}

KHIST_INLINE __u64 khist_load(__u64 access, __u64 address, __u64 size, bool* /*failed*/) {
    __u64 word = 0;
    if (size >= sizeof word) // A copy of fixed size is one instruction.
        khist_load_all(&word, access, address, sizeof word);
    else
        khist_load_all(&word, access, address, size);
    return word;
}
