// Stacks as keys. User space is sent each one while its process is still there to be looked at. The
// kernel's stack map would lose stacks that collide, and needs a map syscall to be read.
#pragma once

#include "read.h"
#include "user_stack.h"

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
