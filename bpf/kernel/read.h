// The sources and derivations of expressions, in the kernel. The context is the step's env.
#pragma once

#include "../evaluate.h"
#include "cgroup.h"
#include "file.h"
#include "kernel_stack.h"

// The letters of blk_fill_rwbs(), from the last to the first.
KHIST_INLINE __u64 khist_rwbs(__u64 flags) {
    KHIST_FIXED struct khist_kernel* kernel = khist_kernel();
    __u64 letters = 0;
    KHIST_LOOP (i, KHIST_BLOCK_FLAGS, KHIST_BLOCK_FLAGS) {
        const __u64 set = flags >> (kernel->flag_bits[i] & 63) & 1;
        letters = letters << set * 8 | set * kernel->flag_letters[i];
    }
    const __u64 op = flags & 0xff;
    const __u64 name =
        op < KHIST_BLOCK_OPERATIONS
            ? kernel->operation_letters[khist_below_limit(op, KHIST_BLOCK_OPERATIONS)]
            : 'N';
    letters = letters << (8 + 8 * (khist_below(0xff, name) + khist_below(0xffff, name))) | name;
    return flags >> (kernel->preflush_bit & 31) & 1 ? letters << 8 | 'F' : letters;
}

KHIST_OUTLINE __u64 khist_derive_rare(__u64 kind, __u64 value) {
    return kind == KHIST_TO_PID ? khist_pid_number(value) : khist_rwbs(value);
}

KHIST_INLINE __u64 khist_read_memory(KHIST_FIXED struct khist_op* op, __u64 base, bool* failed) {
    const bool checked = op->flags & KHIST_CHECKED;
    if (checked && !base) {
        *failed = true;
        return 0;
    }
    const __u64 kind = op->kind;
    if (kind == KHIST_LOAD8)
        return KHIST_MEMBER(__u8, base, op->number);
    if (kind == KHIST_LOAD16)
        return KHIST_MEMBER(__u16, base, op->number);
    if (kind == KHIST_LOAD32)
        return KHIST_MEMBER(__u32, base, op->number);
    if (kind == KHIST_LOAD64)
        return KHIST_MEMBER(__u64, base, op->number);
    bool faulted = false;
    const __u64 word = kind == KHIST_COPY_USER
                           ? khist_load(KHIST_IN_USER, base + op->number, op->at, &faulted)
                           : khist_load(KHIST_IN_KERNEL, base + op->number, op->at, &faulted);
    *failed = checked && faulted;
    return word;
}

// The derivations that call no function of khist's.
KHIST_INLINE __u64 khist_derive_plainly(KHIST_FIXED struct khist_op* op, __u64 value,
                                        bool* failed) {
    if (op->kind <= KHIST_COPY_USER)
        return khist_read_memory(op, value, failed);
    if (op->kind == KHIST_TO_THREAD)
        return value ? value : ~(__u64)bpf_get_smp_processor_id();
    KHIST_AS_NUMBER(value);
    return value;
}

KHIST_INLINE __u64 khist_derive(struct khist_env* env, KHIST_FIXED struct khist_op* op, __u64 value,
                                bool* failed) {
    const __u64 kind = op->kind;
    if (kind < KHIST_TO_PID)
        return khist_derive_plainly(op, value, failed);
    switch (kind) {
    case KHIST_TO_IN_CGROUP:
        return khist_in_cgroup(value);
    case KHIST_TO_CGROUP_KEY:
        return khist_cgroup_key(value);
    case KHIST_TO_CGROUP_HASH:
        KHIST_AS_NUMBER(value);
        return khist_hash_cgroup(value, khist_kernel()->cgroups.key_top_id, (__u8)op->number,
                                 (__u8)(op->number >> 8), op->number >> 16);
    case KHIST_TO_FILE_KEY:
        return khist_file_key(value);
    case KHIST_TO_STACK:
        return khist_waiting_stack(value);
    case KHIST_TO_STRUCT:
        return ((__u64(*)(__u64, __u64))KHIST_CAST_CALL)(value, op->number);
    case KHIST_TO_IN_COMMAND:
        return khist_in_command(value);
    default:
        return khist_derive_rare(kind, value);
    }
}

KHIST_INLINE __u64 khist_source(struct khist_env* env, KHIST_FIXED struct khist_op* op) {
    switch (op->kind) {
    case KHIST_FROM_CONTEXT:
        return khist_context_word(env, op->at);
    case KHIST_FROM_CONTEXT32:
        return khist_context_half_word(env, op->at);
    case KHIST_FROM_RECORD:
        return (__u64)env;
    case KHIST_FROM_TASK:
        return khist_task();
    case KHIST_FROM_CPU:
        return bpf_get_smp_processor_id();
    case KHIST_FROM_REGISTERS:
        return (__u64)bpf_task_pt_regs(bpf_get_current_task_btf());
    case KHIST_FROM_COOKIE:
        return bpf_get_attach_cookie(env);
    default:
        return khist_in_interrupt();
    }
}

KHIST_INLINE __u64 khist_read(struct khist_env* env, KHIST_FIXED struct khist_fetch* fetch) {
    return khist_evaluate(env, &khist_config()->probe, fetch, KHIST_NULL).value;
}

// The same for a chain of loads, off the common path. The whole evaluator would take more stack
// than is left there ("combined stack size of 4 calls").
KHIST_OUTLINE __u64 khist_read_rare(struct khist_env* env, KHIST_FIXED struct khist_fetch* fetch) {
    __u64 value = 0;
    bool failed = false;
    KHIST_LOOP (i, fetch->ops, KHIST_MAX_OPS) {
        KHIST_FIXED struct khist_op* op =
            &khist_config()->probe.ops[(fetch->first + i) % KHIST_MAX_OPS];
        KHIST_REBASE(op);
        if (op->code == KHIST_OP_SOURCE)
            value = khist_source(env, op);
        else if (op->code == KHIST_OP_DERIVE)
            value = op->kind == KHIST_TO_PID ? khist_derive_rare(op->kind, value)
                                             : khist_derive_plainly(op, value, &failed);
        else
            value = khist_convert(op->kind, value);
    }
    return value;
}
