// Unwinding the running task's user stack. frames.h explains how the rules are learnt.
#pragma once

#include "../unwind.h"
#include "meanings.h"
#include "task.h"

// It lies in the words of a scratch.
struct khist_stack_memory {
    struct khist_walk walk;
    __u64 hash;
    __u64 lowest_code, heap, heap_size;
    __u64 chunk_address;
    __u64 chunk[KHIST_CHUNK_BYTES / 8];
};
_Static_assert(sizeof(struct khist_stack_memory) <= KHIST_MAX_TEXT_BYTES, "khist_stack_memory");

KHIST_INLINE struct khist_stack_memory* khist_memory_in(struct khist_scratch* scratch) {
    return (struct khist_stack_memory*)scratch->words;
}

KHIST_INLINE KHIST_FIXED struct khist_unwinding* khist_unwinding(void) {
    return &khist_kernel()->unwinding;
}

// The helper costs far more than the bytes do, and most frames are smaller than a chunk.
KHIST_INLINE __u64 khist_stack_word(struct khist_stack_memory* memory, __u64 address) {
    const __u64 first = address & ~(KHIST_CHUNK_BYTES - 1ULL);
    const __u64 index = address / 8;
    if (first != memory->chunk_address) {
        memory->chunk_address = first;
        bpf_probe_read_user(memory->chunk, KHIST_CHUNK_BYTES, (const void*)first);
    }
    return memory->chunk[khist_below_limit(index, KHIST_CHUNK_BYTES / 8)];
}

KHIST_INLINE bool khist_find_rule(struct khist_walk* walk) {
    const __u64 tag = khist_rule_tag(walk->space, khist_place_of_frame(walk));
    const struct khist_known_rule* known =
        khist_lookup(&khist_rules, (__u32)tag & khist_unwinding()->rule_mask);
    __u64* words = walk->next.words;
    KHIST_LOOP (i, known ? KHIST_RULE_WAYS : 0, KHIST_RULE_WAYS) {
        words[0] = known[i].words[0];
        words[1] = known[i].words[1];
        words[2] = known[i].words[2];
        if ((known[i].check ^ words[0] ^ words[1] ^ words[2]) == tag)
            return true;
    }
    return false;
}

// With `has_rule`, the walk's `next` is set already. Returns whether there are more steps.
KHIST_GLOBAL int khist_walk_step(struct khist_scratch* scratch, __u64 has_rule) {
    if (!scratch)
        return 0;
    struct khist_stack_memory* memory = khist_memory_in(scratch);
    struct khist_walk* walk = &memory->walk;
    if (!has_rule && !khist_find_rule(walk)) {
        walk->ending = KHIST_NO_RULE;
        return 0;
    }
    if (!khist_step_out(memory, walk))
        return 0;
    memory->hash = khist_mix(memory->hash, walk->registers[KHIST_PC]);
    return walk->count < khist_unwinding()->most_frames;
}

KHIST_GLOBAL int khist_find_hooked(struct khist_scratch* scratch) {
    KHIST_FIXED struct khist_unwinding* layout = khist_unwinding();
    if (!scratch)
        return 0;
    struct khist_walk* walk = &khist_memory_in(scratch)->walk;
    __u64 instance = khist_copy(
        khist_copy(bpf_get_current_task() + layout->task_utask, 8) + layout->utask_instances, 8);
    if (!instance)
        return 0;
    const __u64 mm = khist_copy(bpf_get_current_task() + layout->task_mm, 8);
    walk->trampoline = khist_copy(khist_copy(mm + layout->mm_xol_area, 8) + layout->xol_address, 8);
    KHIST_LOOP (i, KHIST_MAX_HOOKED, KHIST_MAX_HOOKED) {
        walk->hooked[i].entry_sp = khist_copy(instance + layout->instance_sp, 8);
        walk->hooked[i].address = khist_copy(instance + layout->instance_address, 8);
        walk->hooked_count = i + 1;
        instance = khist_copy(instance + layout->instance_next, 8);
        if (!instance)
            break;
    }
    return 0;
}

// Returns whether the task has a user stack. The notice has its pid.
KHIST_GLOBAL int khist_begin_walk(struct khist_scratch* scratch) {
    KHIST_FIXED struct khist_unwinding* layout = khist_unwinding();
    if (!scratch)
        return 0;
    struct khist_stack_memory* memory = khist_memory_in(scratch);
    struct khist_walk* walk = &memory->walk;
    const __u64 task = khist_task();
    bpf_probe_read_kernel(walk->registers, sizeof walk->registers,
                          (const void*)bpf_task_pt_regs((struct task_struct*)task));
    const struct khist_observations* shared =
        (const struct khist_observations*)khist_sole_entry(&khist_observed);
    const __u64 pid = scratch->notice.task;
    const __u64 birth =
        KHIST_MEMBER(__u64, KHIST_MEMBER(__u64, task, layout->task_leader), layout->task_birth);
    const __u64 execs = KHIST_MEMBER(__u32, task, khist_kernel()->exec_id_offset);
    walk->space = khist_mix(khist_mix(khist_config()->probe.sizes.seed ^ birth, execs << 32 | pid),
                            shared->epochs[khist_below_limit(pid, KHIST_EPOCHS)]);
    walk->ending = KHIST_WHOLE;
    walk->first_guess = 0;
    walk->sp_is_assumed = walk->trampoline = walk->hooked_count = 0;
    walk->interrupted = 1;
    walk->frames[0] = walk->registers[KHIST_PC];
    walk->count = walk->frames[0] && KHIST_MEMBER(__u64, task, layout->task_mm);
    memory->hash = walk->count ? khist_mix(walk->space, walk->frames[0]) : 0;
    memory->chunk_address = 1;
    if (layout->task_utask && KHIST_MEMBER(__u64, task, layout->task_utask))
        khist_find_hooked(scratch);
    return walk->count != 0;
}

// Chooses what to copy: up to where the stack began, which for a thread is just below its
// thread-local storage.
KHIST_GLOBAL int khist_measure_copy(struct khist_scratch* scratch) {
    enum { red_zone = 128, largest_stack = 64 << 20, of_unknown_stack = 32 << 10 };
    enum { lowest_mapping = 1 << 30 };
    KHIST_FIXED struct khist_unwinding* layout = khist_unwinding();
    if (!scratch)
        return 0;
    struct khist_stack_memory* memory = khist_memory_in(scratch);
    struct khist_walk* walk = &memory->walk;
    const __u64 mm = khist_copy(bpf_get_current_task() + layout->task_mm, 8);
    memory->heap = khist_copy(mm + layout->mm_heap, 8);
    memory->heap_size = khist_copy(mm + layout->mm_heap_end, 8) - memory->heap;
    const __u64 code = khist_copy(mm + layout->mm_code, 8);
    memory->lowest_code = code < lowest_mapping ? code : lowest_mapping;
    walk->first_chunk = (walk->registers[KHIST_SP] - red_zone) & ~(KHIST_CHUNK_BYTES - 1ULL);
    __u64 size = khist_copy(mm + layout->mm_stack, 8) - walk->first_chunk;
    // On x86-64 a C library's thread pointer points to itself. Go's lies among its stacks.
    const __u64 storage = khist_copy(bpf_get_current_task() + layout->task_tls, 8);
    if (size > largest_stack &&
        (!KHIST_PUSHED_BY_CALL || khist_stack_word(memory, storage) == storage))
        size = storage - walk->first_chunk;
    const __u64 chunks =
        size > largest_stack ? of_unknown_stack / KHIST_CHUNK_BYTES : size / KHIST_CHUNK_BYTES + 1;
    walk->chunks = chunks < KHIST_MAX_CHUNKS ? chunks : KHIST_MAX_CHUNKS;
    return 0;
}

// Until user space has answered, a busy thread would send the same stack again at each event. So a
// copy goes by the hash of all its words that a walk could follow. Small numbers and pointers into
// the heap, which change the most, are not among those.
KHIST_GLOBAL int khist_absorb_stack_word(struct khist_scratch* scratch, __u64 word) {
    if (!scratch)
        return 0;
    struct khist_stack_memory* memory = khist_memory_in(scratch);
    word &= KHIST_ADDRESS_BITS;
    const bool matters =
        word >= memory->lowest_code && !(word >> 56) && word - memory->heap >= memory->heap_size;
    memory->hash = khist_mix(memory->hash, matters ? word : 0);
    return 0;
}

KHIST_GLOBAL int khist_absorb_chunk(struct khist_scratch* scratch, __u64 number) {
    if (!scratch)
        return 0;
    struct khist_stack_memory* memory = khist_memory_in(scratch);
    khist_stack_word(memory, memory->walk.first_chunk + number * KHIST_CHUNK_BYTES);
    KHIST_LOOP (i, KHIST_CHUNK_BYTES / 8, KHIST_CHUNK_BYTES / 8)
        khist_absorb_stack_word(scratch, memory->chunk[i]);
    return 0;
}

KHIST_INLINE int khist_send_in_room(struct khist_scratch* scratch, const __u64 room) {
    enum { head = sizeof(struct khist_notice) + sizeof(struct khist_walk) };
    const struct khist_walk* walk = &khist_memory_in(scratch)->walk;
    char* record = bpf_ringbuf_reserve(&khist_meanings, head + room * KHIST_CHUNK_BYTES, 0);
    if (!record)
        return 0;
    scratch->notice.time = bpf_ktime_get_ns();
    bpf_probe_read_kernel(record, head, &scratch->notice);
    KHIST_LOOP (i, walk->chunks, room)
        bpf_probe_read_user(record + head + i * KHIST_CHUNK_BYTES, KHIST_CHUNK_BYTES,
                            (const void*)(walk->first_chunk + i * KHIST_CHUNK_BYTES));
    bpf_ringbuf_submit(record, 0);
    return 1;
}

// Returns whether there was room. The rest of the ring is kept for the meanings of other hashes.
KHIST_GLOBAL int khist_send_copy(struct khist_scratch* scratch) {
    if (!scratch ||
        bpf_ringbuf_query(&khist_meanings, BPF_RB_AVAIL_DATA) > khist_unwinding()->room_for_copies)
        return 0;
    // The verifier must know a record's size, so there are only a few sizes. Each has code of its
    // own: to tell them apart in shared code, 7.3 goes over the whole program seven times.
    const __u64 chunks = khist_memory_in(scratch)->walk.chunks;
    if (chunks <= 4)
        return khist_send_in_room(scratch, 4);
    if (chunks <= 16)
        return khist_send_in_room(scratch, 16);
    if (chunks <= 64)
        return khist_send_in_room(scratch, 64);
    return khist_send_in_room(scratch, KHIST_MAX_CHUNKS);
}

// Has user space finish the walk. False if it cannot be asked; else the notice has the hash.
KHIST_INLINE bool khist_hand_walk_over(struct khist_scratch* scratch) {
    struct khist_stack_memory* memory = khist_memory_in(scratch);
    const struct khist_walk* walk = &memory->walk;
    scratch->place[0] = memory->hash;
    khist_measure_copy(scratch);
    khist_absorb_stack_word(scratch, walk->registers[KHIST_SP]);
    khist_absorb_stack_word(scratch, walk->registers[KHIST_FP]);
    khist_absorb_stack_word(scratch, walk->registers[KHIST_SPARE]);
    KHIST_LOOP (i, walk->hooked_count, KHIST_MAX_HOOKED)
        khist_absorb_stack_word(scratch, walk->hooked[i].address);
    KHIST_LOOP (i, walk->chunks, KHIST_MAX_CHUNKS)
        khist_absorb_chunk(scratch, i);
    scratch->notice.kind = KHIST_NOTICE_STACK_COPY;
    scratch->notice.value = memory->hash >> 1 | 1;
    memory->hash = scratch->place[0];
    if (khist_is_seen(scratch->notice.value))
        return true;
    if (!khist_send_copy(scratch))
        return false;
    khist_publish(KHIST_NULL, scratch, 0); // An empty notice marks the hash as sent.
    return true;
}

// At a function's entry, the return address is where the call put it.
KHIST_INLINE void khist_assume_entry(struct khist_rule* rule, __u64 frame_size) {
    rule->base = KHIST_SP;
    rule->offset = (__s32)frame_size + KHIST_PUSHED_BY_CALL;
    rule->flags = 0;
    rule->where[KHIST_SAVED_PC] = KHIST_PUSHED_BY_CALL ? KHIST_NEAR_CFA : KHIST_IN_REGISTER;
    rule->at[KHIST_SAVED_PC] = KHIST_PUSHED_BY_CALL ? -KHIST_PUSHED_BY_CALL : KHIST_SPARE;
    rule->where[KHIST_SAVED_FP] = rule->where[KHIST_SAVED_SPARE] = KHIST_UNCHANGED;
}

// By frame pointers alone, which lead to pairs of words as they do in 64-bit code. 32-bit Arm has
// no one such rule.
KHIST_GLOBAL int khist_walk_32_bit(struct khist_scratch* scratch) {
    if (!scratch)
        return 0;
    struct khist_stack_memory* memory = khist_memory_in(scratch);
    struct khist_walk* walk = &memory->walk;
    memory->chunk[0] = walk->registers[KHIST_FP];
    walk->ending = KHIST_CUT;
    const __u64 most = KHIST_PUSHED_BY_CALL ? KHIST_MAX_FRAMES : 0;
    KHIST_LOOP (i, most, KHIST_MAX_FRAMES) {
        const __u64 frame = (__u32)memory->chunk[0];
        if (!frame)
            walk->ending = KHIST_WHOLE;
        if (!frame || bpf_probe_read_user(memory->chunk, sizeof(__u64), (const void*)frame))
            break;
        walk->frames[i + 1] = memory->chunk[0] >> 32;
        walk->count = i + 2;
        memory->hash = khist_mix(memory->hash, walk->frames[i + 1]);
    }
    return 0;
}

// `frame_size` is how much the function has put on the stack, where the probe is at an entry.
KHIST_GLOBAL __u64 khist_take_user_stack(__u64 pid, __u64 frame_size) {
    struct khist_scratch* scratch = khist_claim_scratch(KHIST_NULL);
    if (!scratch)
        return 0;
    struct khist_stack_memory* memory = khist_memory_in(scratch);
    struct khist_walk* walk = &memory->walk;
    scratch->notice.task = pid;
    khist_assume_entry(&walk->next.rule, frame_size);
    const bool has_stack = khist_begin_walk(scratch);
    if (has_stack && KHIST_IS_32_BIT(walk->registers[KHIST_MODE]))
        khist_walk_32_bit(scratch);
    else if (has_stack && khist_walk_step(scratch, khist_unwinding()->is_at_entry))
        KHIST_LOOP (i, KHIST_MAX_USER_FRAMES, KHIST_MAX_USER_FRAMES)
            if (!khist_walk_step(scratch, false))
                break;
    if (walk->ending == KHIST_NO_RULE && !khist_hand_walk_over(scratch)) {
        walk->first_guess = (__u32)walk->count;
        khist_assume_frame_pointer(&walk->next.rule);
        KHIST_LOOP (i, KHIST_MAX_USER_FRAMES, KHIST_MAX_USER_FRAMES)
            if (!khist_walk_step(scratch, true))
                break;
    }
    if (walk->ending != KHIST_NO_RULE) {
        scratch->notice.kind = KHIST_NOTICE_USER_STACK;
        scratch->notice.value =
            khist_mix(memory->hash + 1, (__u64)walk->first_guess << 32 | walk->ending) >> 1 | 1;
        khist_publish(KHIST_NULL, scratch, (walk->count + 1) * 8);
    }
    const __u64 hash = scratch->notice.value;
    khist_release(&scratch->busy);
    return hash;
}
