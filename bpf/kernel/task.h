// Facts about tasks.
#pragma once

#include "memory.h"

KHIST_INLINE __u64 khist_task(void) {
    return (__u64)bpf_get_current_task_btf();
}

KHIST_INLINE __u32 khist_per_cpu(KHIST_FIXED struct khist_per_cpu* variable, __u64 task) {
    if (!variable->rq_offset)
        return KHIST_MEMBER(__u32, task, (__u64)variable->distance);
    const __u64 fair_queue = KHIST_MEMBER(__u64, task, variable->cfs_rq_offset);
    __u64 queue = KHIST_MEMBER(__u64, fair_queue, variable->rq_offset);
    KHIST_AS_NUMBER(queue);
    return (__u32)khist_copy(queue + (__u64)variable->distance, sizeof(__u32));
}

KHIST_INLINE bool khist_in_interrupt(void) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    if (!kernel->interrupt_mask)
        return false;
    const __u64 task = khist_task();
    if (kernel->softirq_offset &&
        KHIST_MEMBER(__u32, task, kernel->softirq_offset) & KHIST_SERVING_SOFTIRQ)
        return true;
    return khist_per_cpu(&kernel->preempt_count, task) & kernel->interrupt_mask;
}

// The helper that translates pids sees only the running task, and only in one exact namespace.
KHIST_INLINE __u64 khist_pid_number(__u64 pid) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    if (khist_copy(pid + kernel->pid_level_offset, 4) < kernel->pid_level)
        return KHIST_NO_PID;
    const __u64 upid = pid + kernel->upid_offset;
    const __u64 space = khist_copy(upid + kernel->upid_ns_offset, 8);
    if (khist_copy(space + kernel->ns_inum_offset, 4) != kernel->ns_inum)
        return KHIST_NO_PID;
    return khist_copy(upid, 4);
}

KHIST_INLINE bool khist_in_command(__u64 tgid) {
    const __u64* bits = khist_lookup(&khist_family, (__u32)tgid / 64);
    return bits && *bits >> (tgid & 63) & 1;
}

KHIST_INLINE void khist_set_in_command(__u64 tgid, bool member) {
    __u64* bits = khist_lookup(&khist_family, (__u32)tgid / 64);
    const __u64 bit = 1ULL << (tgid & 63);
    if (bits && member)
        __sync_fetch_and_or(bits, bit);
    else if (bits && *bits & bit)
        __sync_fetch_and_and(bits, ~bit);
}
