// The kernel stack of a task that is about to run again, which is where it has been waiting.
#pragma once

#include "meanings.h"

// `task` is a pointer that the verifier knows. It returns a hash, as khist_read_stack() does.
KHIST_OUTLINE __u64 khist_waiting_stack(__u64 task) {
    struct khist_scratch* scratch = khist_claim_scratch(KHIST_NULL);
    if (!scratch)
        return 0;
    scratch->words[0] = 0;
    __u64 size = (__u64)bpf_get_task_stack((struct task_struct*)task, scratch->words + 1,
                                           KHIST_MAX_FRAMES * 8, 0);
    size = (size > KHIST_MAX_FRAMES * 8 ? 0 : size) + 8;
    const __u64 hash =
        khist_hash_words(scratch, size / 8, khist_config()->probe.sizes.seed + 2) >> 1 | 1;
    scratch->notice.kind = KHIST_NOTICE_KERNEL_STACK;
    scratch->notice.value = hash;
    khist_publish(KHIST_NULL, scratch, size);
    khist_release(&scratch->busy);
    return hash;
}
