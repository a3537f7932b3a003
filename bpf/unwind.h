// One step of a walk along a user stack. The kernel side takes it on the stack itself, and user
// space on a copy.
#pragma once

#include "frames.h"

// Each side defines these two. A word that cannot be read is 0.
struct khist_stack_memory;
KHIST_INLINE __u64 khist_stack_word(struct khist_stack_memory* memory, __u64 address);

KHIST_INLINE __u64 khist_register(const struct khist_walk* walk, __u64 number) {
    KHIST_OPAQUE(number);
    if (number >= KHIST_REGISTERS ||
        (walk->count > 1 && number != KHIST_SP && number != KHIST_FP && number != KHIST_SPARE))
        return 0;
    return walk->registers[number];
}

// The return address that a return probe has taken from the frame that the walk has just left.
KHIST_INLINE __u64 khist_unhook(const struct khist_walk* walk) {
    KHIST_LOOP (i, walk->hooked_count, KHIST_MAX_HOOKED)
        if (walk->hooked[i].entry_sp + KHIST_PUSHED_BY_CALL >= walk->registers[KHIST_SP])
            return walk->hooked[i].address;
    return 0;
}

KHIST_INLINE __u64 khist_find_cfa(struct khist_stack_memory* memory, const struct khist_walk* walk,
                                  __u64 base) {
    const struct khist_rule* rule = &walk->next.rule;
    // On arm64 a frame pointer does not tell where its frame ends, so it leaves the caller's stack
    // pointer unknown. The caller's own frame pointer then leads to its CFA.
    if (KHIST_PUSHED_BY_CALL == 0 && walk->sp_is_assumed &&
        rule->where[KHIST_SAVED_FP] == KHIST_NEAR_CFA)
        return walk->registers[KHIST_FP] - (__u64)rule->at[KHIST_SAVED_FP];
    const __u64 sum = base + (__u64)rule->offset;
    return rule->flags & KHIST_INDIRECT ? khist_stack_word(memory, sum) + (__u64)rule->addend : sum;
}

// Moves to the caller by the rule in `next`, and adds its frame. False if the walk has ended.
KHIST_INLINE bool khist_step_out(struct khist_stack_memory* memory, struct khist_walk* walk) {
    const struct khist_rule* rule = &walk->next.rule;
    const __u64 base = khist_register(walk, rule->base);
    const bool is_last = rule->flags & KHIST_OUTERMOST || (rule->flags & KHIST_ASSUMED && !base);
    walk->ending = is_last ? KHIST_WHOLE : KHIST_CUT;
    if (!base || rule->flags & (KHIST_OUTERMOST | KHIST_UNSUPPORTED))
        return false;
    const __u64 cfa = khist_find_cfa(memory, walk, base);
    // Only a frame that made no call can be empty.
    if (cfa + walk->interrupted <= walk->registers[KHIST_SP] && !(rule->flags & KHIST_SIGNAL_FRAME))
        return false;
    walk->restored[KHIST_SAVED_PC] = 0;
    walk->restored[KHIST_SAVED_FP] = walk->registers[KHIST_FP];
    walk->restored[KHIST_SAVED_SPARE] = walk->registers[KHIST_SPARE];
    KHIST_LOOP (i, KHIST_SAVED_REGISTERS, KHIST_SAVED_REGISTERS) {
        const __u64 where = rule->where[i];
        if (where == KHIST_IN_REGISTER)
            walk->restored[i] = khist_register(walk, (__u64)rule->at[i]);
        else if (where != KHIST_UNCHANGED)
            walk->restored[i] = khist_stack_word(memory, (where == KHIST_NEAR_CFA ? cfa : base) +
                                                             (__u64)rule->at[i]);
    }
    walk->registers[KHIST_SP] = cfa;
    walk->registers[KHIST_FP] = walk->restored[KHIST_SAVED_FP];
    walk->registers[KHIST_SPARE] = walk->restored[KHIST_SAVED_SPARE];
    walk->interrupted = (rule->flags & KHIST_SIGNAL_FRAME) / KHIST_SIGNAL_FRAME;
    walk->sp_is_assumed = rule->flags & KHIST_ASSUMED;
    __u64 pc = walk->restored[KHIST_SAVED_PC] & KHIST_ADDRESS_BITS;
    if (pc == walk->trampoline)
        pc = khist_unhook(walk);
    __u64 count = walk->count;
    KHIST_OPAQUE(count);
    if (!pc || count >= KHIST_MAX_USER_FRAMES)
        return false;
    walk->registers[KHIST_PC] = pc;
    walk->frames[count] = pc + walk->interrupted;
    walk->count = count + 1;
    return true;
}
