// Stacks as keys. A key holds a hash of the stack, and user space is sent each stack once, while
// its process is still there to be looked at. The kernel's stack map would lose stacks that
// collide, and needs a map syscall to be read.
#pragma once

#include "../operand.h"
#include "read.h"

// A stack is too large for the program's own, and a program can be preempted or nested.
KHIST_INLINE struct khist_scratch* khist_claim_scratch(void) {
    const __u32 lane = bpf_get_smp_processor_id() & khist_config()->probe.sizes.lane_mask;
    KHIST_LOOP (i, KHIST_SCRATCHES_PER_LANE, KHIST_SCRATCHES_PER_LANE) {
        struct khist_scratch* scratch =
            khist_lookup(&khist_scratch, lane * KHIST_SCRATCHES_PER_LANE + (__u32)i);
        if (scratch && !khist_swap_if(&scratch->busy, 0, 1))
            return scratch;
    }
    return KHIST_NULL;
}

// At a function's first instruction its frame is not yet linked, so a walk skips its caller.
KHIST_INLINE __u64 khist_caller(struct khist_env* env) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    __u64 caller = khist_read_rare(env, &kernel->caller);
    if (kernel->caller_is_on_stack)
        bpf_probe_read_user(&caller, sizeof caller, (const void*)caller);
    return caller;
}

// bpf_get_stack() fills the rest of the frames with zeros.
KHIST_GLOBAL __u64 khist_hash_frames(const struct khist_stack_notice* stack, __u64 hash) {
    KHIST_LOOP (i, KHIST_MAX_FRAMES, KHIST_MAX_FRAMES) {
        if (!stack || !stack->frames[i])
            break;
        hash = khist_mix(hash, stack->frames[i]);
    }
    return hash;
}

KHIST_OUTLINE __u64 khist_read_stack(struct khist_env* env, KHIST_FIXED struct khist_fetch* fetch) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    struct khist_scratch* scratch = khist_claim_scratch();
    if (!scratch)
        return 0;
    struct khist_stack_notice* stack = &scratch->stack;
    const bool is_user = fetch->source == KHIST_FROM_USER_STACK;
    stack->is_user = is_user;
    stack->caller = is_user ? khist_caller(env) : 0;
    stack->notice.task = is_user ? khist_read_rare(env, &kernel->running_pid) : 0;
    __u64 hash = khist_mix(khist_config()->probe.sizes.seed, stack->notice.task);
    if (is_user) // The same addresses mean something else after an exec.
        hash = khist_mix(hash, KHIST_MEMBER(__u32, khist_task(), kernel->exec_id_offset));
    hash = khist_mix(hash, stack->caller + is_user);

    __u64 bytes = (__u64)bpf_get_stack(env, stack->frames, sizeof stack->frames,
                                       is_user ? BPF_F_USER_STACK : 0);
    hash = khist_hash_frames(stack, hash) >> 1 | 1;
    __u64* seen = khist_lookup(&khist_seen, (__u32)(hash >> 1) % KHIST_SEEN_STACKS);
    if (seen && *seen != hash) {
        stack->notice.kind = KHIST_NOTICE_STACK;
        stack->notice.time = bpf_ktime_get_ns();
        stack->notice.value = hash;
        KHIST_OPAQUE(bytes);
        if (bytes > sizeof stack->frames)
            bytes = 0;
        if (!bpf_ringbuf_output(&khist_notices, stack, sizeof *stack - sizeof stack->frames + bytes,
                                0))
            *seen = hash;
    }
    khist_swap_if(&scratch->busy, 1, 0);
    return hash;
}
