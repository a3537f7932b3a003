// Kernel stacks, as hashes whose frames user space is sent.
#pragma once

#include "meanings.h"

// One round of mixing is enough, since a process does not choose where its code lies.
KHIST_GLOBAL __u64 khist_hash_frames(const struct khist_scratch* stack, __u64 words, __u64 hash) {
    KHIST_LOOP (i, stack ? words : 0, KHIST_MAX_FRAMES + 1)
        hash = khist_mix(hash, stack->words[i]);
    return hash;
}

// `size` is what a helper said of the frames that it wrote after the scratch's first word.
KHIST_INLINE __u64 khist_publish_frames(struct khist_env* env, struct khist_scratch* scratch,
                                        __u64 size) {
    scratch->words[0] = 0;
    size = (size > KHIST_MAX_FRAMES * 8 ? 0 : size) + 8;
    const __u64 hash =
        khist_hash_frames(scratch, size / 8, khist_config()->probe.sizes.seed) >> 1 | 1;
    scratch->notice.kind = KHIST_NOTICE_KERNEL_STACK;
    scratch->notice.value = hash;
    khist_publish(env, scratch, size);
    khist_release(&scratch->busy);
    return hash;
}

KHIST_OUTLINE __u64 khist_take_kernel_stack(struct khist_env* env) {
    struct khist_scratch* scratch = khist_claim_scratch(env);
    if (!scratch)
        return 0;
    const long size = bpf_get_stack(env, scratch->words + 1, KHIST_MAX_FRAMES * 8, 0);
    return khist_publish_frames(env, scratch, (__u64)size);
}

// The kernel stack of a task that is about to run again, which is where it has been waiting.
// `task` is a pointer that the verifier knows.
KHIST_OUTLINE __u64 khist_waiting_stack(__u64 task) {
    struct khist_scratch* scratch = khist_claim_scratch(KHIST_NULL);
    if (!scratch)
        return 0;
    const long size =
        bpf_get_task_stack((struct task_struct*)task, scratch->words + 1, KHIST_MAX_FRAMES * 8, 0);
    return khist_publish_frames(KHIST_NULL, scratch, (__u64)size);
}
