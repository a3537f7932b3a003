// What the kernel side and user space tell each other about user stacks.
//
// The kernel side unwinds by a table of rules, which is empty at first. At an address that has no
// rule, it sends the registers and a copy of the stack. User space finishes that walk from the
// files' unwind information, and puts the rules that it used into the table.
#pragma once

#include "store.h"

// Places in the kernel's struct pt_regs. A walk keeps the stack pointer, the frame pointer and one
// spare register up to date; the others are right only in the innermost frame.
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
enum { KHIST_FP = 29, KHIST_SPARE = 30, KHIST_SP = 31, KHIST_PC = 32, KHIST_MODE = 33 };
enum { KHIST_REGISTERS = 34, KHIST_PUSHED_BY_CALL = 0 };
#define KHIST_IS_32_BIT(mode) ((mode)&0x10)
#define KHIST_ADDRESS_BITS 0xffffffffffffULL // Above them, a return address may be signed.
#else
// The dynamic linker's lazy binding finds its frame through rbx.
enum { KHIST_FP = 4, KHIST_SPARE = 5, KHIST_PC = 16, KHIST_MODE = 17, KHIST_SP = 19 };
enum { KHIST_REGISTERS = 21, KHIST_PUSHED_BY_CALL = 8 };
#define KHIST_IS_32_BIT(mode) ((__u16)(mode) == 0x23)
#define KHIST_ADDRESS_BITS (~0ULL)
#endif

enum {
    KHIST_MAX_USER_FRAMES = 255,
    KHIST_MAX_HOOKED = 64, // The kernel's MAX_URETPROBE_DEPTH.
    // A stack is read in aligned chunks, so that none lies across two pages.
    KHIST_CHUNK_BYTES = 512,
    KHIST_MAX_CHUNKS = 256,
    KHIST_RULE_WAYS = 4, // The rules in an entry of their table.
    KHIST_EPOCHS = 64,
};

enum khist_saved { KHIST_SAVED_PC, KHIST_SAVED_FP, KHIST_SAVED_SPARE, KHIST_SAVED_REGISTERS };

// Where the caller's value of a register is. The CFA is the stack pointer from before the call.
enum khist_whereabouts {
    KHIST_UNCHANGED,
    KHIST_NEAR_CFA,    // In memory, `at` bytes from the CFA.
    KHIST_NEAR_BASE,   // Likewise from the rule's base register.
    KHIST_IN_REGISTER, // Number `at`.
};

enum khist_rule_flags {
    KHIST_OUTERMOST = 1,
    KHIST_UNSUPPORTED = 2,
    KHIST_INDIRECT = 4,     // The CFA is what lies at base + offset, plus the addend.
    KHIST_SIGNAL_FRAME = 8, // The next frame was interrupted, and may lie on another stack.
    KHIST_ASSUMED = 16,     // There is no unwind information, so this follows the frame pointer.
};

// How to get from a frame to its caller's. The CFA is register `base` plus `offset`.
struct khist_rule {
    __s32 offset;
    __s32 at[KHIST_SAVED_REGISTERS];
    __u8 where[KHIST_SAVED_REGISTERS];
    __u8 base;
    __u16 flags;
    __s16 addend;
};
KHIST_ASSERT_SIZE(struct khist_rule, 24);

union khist_rule_words {
    struct khist_rule rule;
    __u64 words[3];
};

// User space may be half way through writing one. Then `check` fits no tag.
struct khist_known_rule {
    __u64 check; // The tag and the rule's words, combined by exclusive or.
    __u64 words[3];
};

enum khist_ending {
    KHIST_WHOLE,
    KHIST_CUT,
    KHIST_NO_RULE,
};

// A user stack's notice has the members up to the last frame that was found.
struct khist_walk {
    __u32 ending;
    // From this frame on, the walk followed frame pointers for want of room to send a copy. 0 if it
    // did not.
    __u32 first_guess;
    __u64 frames[KHIST_MAX_USER_FRAMES]; // Return addresses, after the first.

    __u64 count;
    __u64 space;       // Stands for the process's address space, in the tags of rules.
    __u64 interrupted; // 1 if the present frame made no call, so that its address is exact.
    __u64 sp_is_assumed;
    __u64 registers[KHIST_REGISTERS];
    // The kernel's return probes have put `trampoline` in the place of these return addresses.
    __u64 trampoline, hooked_count;
    struct {
        __u64 entry_sp, address;
    } hooked[KHIST_MAX_HOOKED];

    union khist_rule_words next;
    __u64 restored[KHIST_SAVED_REGISTERS];
    __u64 first_chunk, chunks; // The address and the length of the copy.
};

// What follows a notice of the kind KHIST_NOTICE_STACK_COPY is a khist_walk, and then its chunks.

KHIST_INLINE __u64 khist_rule_tag(__u64 space, __u64 address) {
    return khist_mix(space, address) | 1ULL << 63;
}

// A return address lies past its call, which may be its function's last instruction.
KHIST_INLINE __u64 khist_place_of_frame(const struct khist_walk* walk) {
    return walk->registers[KHIST_PC] - 1 + walk->interrupted;
}

// The frame pointer points to its own saved value, and the return address follows that.
KHIST_INLINE void khist_assume_frame_pointer(struct khist_rule* rule) {
    rule->base = KHIST_FP;
    rule->offset = 16;
    rule->flags = KHIST_ASSUMED;
    rule->where[KHIST_SAVED_PC] = rule->where[KHIST_SAVED_FP] = KHIST_NEAR_CFA;
    rule->where[KHIST_SAVED_SPARE] = KHIST_UNCHANGED;
    rule->at[KHIST_SAVED_PC] = -8;
    rule->at[KHIST_SAVED_FP] = -16;
}
