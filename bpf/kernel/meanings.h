// Long texts, stacks and cgroups as keys. A key holds a hash, and user space is sent what it means,
// once.
#pragma once

#include "../text.h"
#include "memory.h"

enum { KHIST_SCRATCH_TRIES = 64 };

// A program can be preempted or nested, so a CPU's own scratch may be in use. Returns the number
// of another one that it has claimed, or a number past them all.
KHIST_GLOBAL __u64 khist_claim_other_scratch(void) {
    const __u64 hash = khist_mix(bpf_get_current_pid_tgid(), bpf_get_smp_processor_id());
    KHIST_LOOP (i, KHIST_SCRATCH_TRIES, KHIST_SCRATCH_TRIES) {
        const __u32 number = (__u32)(hash + i * (hash >> 32 | 1)) & khist_kernel()->scratch_mask;
        struct khist_scratch* scratch = khist_lookup(&khist_scratch, number);
        if (scratch && !scratch->busy && !khist_swap_if(&scratch->busy, 0, 1))
            return number;
    }
    return ~0U;
}

KHIST_INLINE struct khist_scratch* khist_claim_scratch(struct khist_env* env) {
    struct khist_scratch* scratch =
        khist_lookup(&khist_scratch, bpf_get_smp_processor_id() & khist_kernel()->scratch_mask);
    if (scratch && !khist_swap_if(&scratch->busy, 0, 1))
        return scratch;
    return khist_lookup(&khist_scratch, (__u32)khist_claim_other_scratch());
}

KHIST_INLINE __u64* khist_seen_entry(__u64 hash) {
    return khist_lookup(&khist_seen, (__u32)(hash >> 8) & khist_kernel()->seen_mask);
}

KHIST_GLOBAL int khist_is_seen(__u64 hash) {
    const __u64* seen = khist_seen_entry(hash);
    KHIST_LOOP (i, seen ? KHIST_SEEN_TRIES : 0, KHIST_SEEN_TRIES)
        if (seen[i] == hash)
            return 1;
    return 0;
}

// The hash is marked only once it has been sent, so no event can be counted under it before that.
KHIST_GLOBAL int khist_publish_globally(struct khist_scratch* scratch, __u64 size) {
    const __u64 hash = scratch ? scratch->notice.value : 0;
    __u64* seen = khist_seen_entry(hash);
    if (!scratch || !seen)
        return 0;
    __u64 vacancy = hash >> 1;
    KHIST_LOOP (i, KHIST_SEEN_TRIES, KHIST_SEEN_TRIES) {
        if (seen[i] == hash)
            return 0;
        if (!seen[i]) {
            vacancy = i;
            break;
        }
    }
    scratch->notice.time = bpf_ktime_get_ns();
    KHIST_OPAQUE(size);
    if (size <= KHIST_MAX_TEXT_BYTES &&
        !bpf_ringbuf_output(&khist_meanings, &scratch->notice, sizeof scratch->notice + size, 0))
        seen[khist_below_limit(vacancy, KHIST_SEEN_TRIES)] = hash;
    return 0;
}

KHIST_INLINE void khist_publish(struct khist_env* env, struct khist_scratch* scratch, __u64 size) {
    khist_publish_globally(scratch, size);
}
