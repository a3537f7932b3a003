// Stacks as keys. User space is sent each one while its process is still there to be looked at. The
// kernel's stack map would lose stacks that collide, and needs a map syscall to be read.
#pragma once

#include "read.h"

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
