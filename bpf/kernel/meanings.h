// Stacks and long texts as keys. A key holds a hash, and user space is sent what it means, once. For
// a stack that is while its process is still there to be looked at. The kernel's stack map would
// lose stacks that collide, and needs a map syscall to be read.
#pragma once

#include "../text.h"
#include "read.h"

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

// The hash is marked only once it has been sent, so no event can be counted under it before that.
KHIST_GLOBAL int khist_publish_globally(struct khist_scratch* scratch, __u64 size) {
    if (!scratch)
        return 0;
    const __u64 hash = scratch->notice.value;
    __u64* seen = khist_lookup(&khist_seen, (__u32)(hash >> 8) & khist_kernel()->seen_mask);
    if (!seen)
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

// One round of mixing is enough, since a process does not choose where its code lies.
KHIST_GLOBAL __u64 khist_hash_frames(const struct khist_scratch* stack, __u64 words, __u64 hash) {
    KHIST_LOOP (i, stack ? words : 0, KHIST_MAX_FRAMES + 1)
        hash = khist_mix(hash, stack->words[i]);
    return hash;
}

// `origin` tells apart the stacks whose addresses are the same and mean something else.
KHIST_OUTLINE __u64 khist_take_stack(struct khist_env* env, bool is_user, __u64 pid, __u64 origin,
                                     __u64 caller) {
    struct khist_scratch* scratch = khist_claim_scratch(env);
    if (!scratch)
        return 0;
    scratch->words[0] = caller;
    __u64 size = (__u64)bpf_get_stack(env, scratch->words + 1, KHIST_MAX_FRAMES * 8,
                                      is_user ? BPF_F_USER_STACK : 0);
    size = (size > KHIST_MAX_FRAMES * 8 ? 0 : size) + 8;
    const __u64 seed = khist_mix(khist_config()->probe.sizes.seed + is_user, origin << 32 | pid);
    const __u64 hash = khist_hash_frames(scratch, size / 8, seed) >> 1 | 1;
    scratch->notice.kind = is_user ? KHIST_NOTICE_USER_STACK : KHIST_NOTICE_KERNEL_STACK;
    scratch->notice.task = pid;
    scratch->notice.value = hash;
    khist_publish(env, scratch, size);
    khist_release(&scratch->busy);
    return hash;
}

KHIST_INLINE __u64 khist_read_stack(struct khist_env* env, bool is_user) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    if (!is_user)
        return khist_take_stack(env, false, 0, 0, 0);
    // At a function's first instruction its frame is not yet linked, so a walk skips its caller.
    const __u64 caller = kernel->caller.ops ? khist_read_rare(env, &kernel->caller) : 0;
    const __u64 pid = kernel->pid_level ? khist_read_rare(env, &kernel->running_pid)
                                        : KHIST_MEMBER(__u32, khist_task(), kernel->tgid_offset);
    return khist_take_stack(env, true, pid,
                            KHIST_MEMBER(__u32, khist_task(), kernel->exec_id_offset), caller);
}
