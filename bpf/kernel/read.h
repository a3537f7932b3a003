// khist_read() in the kernel. The context is the step's env.
#pragma once

#include "task.h"

#include <asm/ptrace.h>
#include <bpf/usdt.bpf.h>

enum { KHIST_MAX_ERRNO = 4095 };

// The letters of blk_fill_rwbs(), last letter first.
KHIST_INLINE __u64 khist_rwbs(__u64 flags) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    __u64 letters = 0;
    KHIST_LOOP (i, 4, 4) {
        const __u64 set = flags >> (kernel->rwbs_bits[i] & 31) & 1;
        letters =
            letters << set * 8 | set * (('F' << 24 | 'A' << 16 | 'S' << 8 | 'M') >> i * 8 & 0xff);
    }
    const __u64 op = flags & 0xff;
    if (op == 5)
        letters = letters << 8 | 'E';
    letters = letters << 8 | (op == 0              ? 'R'
                              : op == 1            ? 'W'
                              : op == 2            ? 'F'
                              : op == 3 || op == 5 ? 'D'
                                                   : 'N');
    return flags >> (kernel->preflush_bit & 31) & 1 ? letters << 8 | 'F' : letters;
}

KHIST_OUTLINE __u64 khist_derive_rare(__u64 then, __u64 value) {
    return then == KHIST_THEN_PID_NUMBER ? khist_pid_number(value) : khist_rwbs(value);
}

KHIST_INLINE __u64 khist_derive(struct khist_env* env, __u32 then, __u64 value) {
    switch (then) {
    case KHIST_THEN_NOTHING:
        return value;
    case KHIST_THEN_THREAD:
        return value ? value : ~(__u64)bpf_get_smp_processor_id();
    case KHIST_THEN_ERRNO:
        return value >= (__u64)-KHIST_MAX_ERRNO ? -value : 0;
    case KHIST_THEN_IN_CGROUP:
        return khist_in_cgroup(value);
    case KHIST_THEN_IN_COMMAND:
        return khist_in_command(value);
    case KHIST_THEN_IS_NEW:
        return value > khist_kernel()->began;
    case KHIST_THEN_FRAME:
        return value - (bpf_get_attach_cookie(env) >> 32);
    case KHIST_THEN_SECTORS:
        return value >> 9;
    default:
        return khist_derive_rare(then, value);
    }
}

KHIST_INLINE __u64 khist_read_dynamic(struct khist_env* env, KHIST_FIXED struct khist_fetch* fetch,
                                      __u64 at) {
    const __u64 word = khist_copy((__u64)env + fetch->at, 4);
    const __u64 length = word >> 16 & 0xffff;
    __u64 position = word & 0xffff;
    if (fetch->source == KHIST_FROM_REL_LOC)
        position += fetch->at + 4;
    at += fetch->offset;
    return at < length ? khist_copy((__u64)env + position + at, length - at) : 0;
}

// The sources that cost a helper call anyway.
KHIST_OUTLINE __u64 khist_begin_rare(struct khist_env* env, KHIST_FIXED struct khist_fetch* fetch,
                                     __u64 at) {
    long argument = 0;
    switch (fetch->source) {
    case KHIST_FROM_DATA_LOC:
    case KHIST_FROM_REL_LOC:
        return khist_read_dynamic(env, fetch, at);
    case KHIST_FROM_REGISTERS:
        return khist_registers();
    case KHIST_FROM_COOKIE:
        return (__u32)bpf_get_attach_cookie(env);
    case KHIST_FROM_USDT_ARGUMENT:
        bpf_usdt_arg((struct pt_regs*)env, fetch->at, &argument);
        return (__u64)argument;
    case KHIST_FROM_USDT_COOKIE:
        return (__u64)bpf_usdt_cookie((struct pt_regs*)env);
    default:
        return khist_in_interrupt();
    }
}

KHIST_INLINE __u64 khist_read(struct khist_env* env, KHIST_FIXED struct khist_fetch* fetch,
                              __u64 at) {
    KHIST_REBASE(fetch);
    __u64 value;
    const __u32 source = fetch->source;
    if (source == KHIST_FROM_CONTEXT)
        value = khist_context_word(env, fetch->at);
    else if (source == KHIST_FROM_CONTEXT32)
        value = khist_context_half_word(env, fetch->at);
    else if (source == KHIST_FROM_TASK)
        value = khist_task();
    else if (source == KHIST_FROM_CPU)
        value = bpf_get_smp_processor_id();
    else if (source == KHIST_FROM_CONSTANT)
        value = fetch->at;
    else if (source == KHIST_FROM_RECORD)
        value = (__u64)env;
    else
        value = khist_begin_rare(env, fetch, at);
    value = khist_follow(fetch, value, at);
    return khist_derive(env, fetch->then, value);
}

// For the fetches in khist_kernel, which begin at the context or at the task. Going through
// khist_read() would make the chain of calls too deep ("combined stack size of 5 calls").
KHIST_OUTLINE __u64 khist_read_rare(struct khist_env* env, KHIST_FIXED struct khist_fetch* fetch) {
    if (!fetch->source)
        return 0;
    const __u64 root =
        fetch->source == KHIST_FROM_TASK ? khist_task() : khist_context_word(env, fetch->at);
    const __u64 value = khist_follow(fetch, root, 0);
    return fetch->then == KHIST_THEN_PID_NUMBER ? khist_pid_number(value) : value;
}
