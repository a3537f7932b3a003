// Stacks as keys. User space is sent each one while its process is still there to be looked at. The
// kernel's stack map would lose stacks that collide, and needs a map syscall to be read.
#pragma once

#include "read.h"
#include "user_stack.h"

// One round of mixing is enough, since a process does not choose where its code lies.
KHIST_GLOBAL __u64 khist_hash_frames(const struct khist_scratch* stack, __u64 words, __u64 hash) {
    KHIST_LOOP (i, stack ? words : 0, KHIST_MAX_FRAMES + 1)
        hash = khist_mix(hash, stack->words[i]);
    return hash;
}

KHIST_OUTLINE __u64 khist_take_kernel_stack(struct khist_env* env) {
    struct khist_scratch* scratch = khist_claim_scratch(env);
    if (!scratch)
        return 0;
    scratch->words[0] = 0;
    __u64 size = (__u64)bpf_get_stack(env, scratch->words + 1, KHIST_MAX_FRAMES * 8, 0);
    size = (size > KHIST_MAX_FRAMES * 8 ? 0 : size) + 8;
    const __u64 hash =
        khist_hash_frames(scratch, size / 8, khist_config()->probe.sizes.seed) >> 1 | 1;
    scratch->notice.kind = KHIST_NOTICE_KERNEL_STACK;
    scratch->notice.value = hash;
    khist_publish(env, scratch, size);
    khist_release(&scratch->busy);
    return hash;
}

KHIST_INLINE __u64 khist_read_stack(struct khist_env* env, bool is_user) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    if (!is_user)
        return khist_take_kernel_stack(env);
    const __u64 pid = kernel->pid_level ? khist_read_rare(env, &kernel->running_pid)
                                        : KHIST_MEMBER(__u32, khist_task(), kernel->tgid_offset);
    const __s16 rise = kernel->unwinding.is_at_entry
                           ? (__s16)(bpf_get_attach_cookie(env) >> KHIST_COOKIE_RISE)
                           : 0;
    return khist_take_user_stack(pid, (__u64)-rise);
}
