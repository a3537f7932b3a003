// Steps that make system calls.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "steps.h"

static char buffer[1 << 16];

// A size past the buffer's is still what the tracepoint sees, though the call then fails.
static void read_marked(uint64_t size) {
    syscall(SYS_read, MARKED_FD, size <= sizeof buffer ? buffer : NULL, size);
}

// read COUNT SIZE
void step_read(void) {
    uint64_t count = next_number();
    for (const uint64_t size = next_number(); count > 0; --count)
        read_marked(size);
}

// random-reads COUNT: sizes of every magnitude, from a generator that the tests also have.
void step_random_reads(void) {
    uint64_t state = 1;
    for (uint64_t count = next_number(); count > 0; --count) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        read_marked(state >> (24 + (state >> 16) % 40));
    }
}

// read32 COUNT: 32-bit reads, and the 32-bit call whose number is the 64-bit read's.
void step_read_32_bit(void) {
    for (uint64_t count = next_number(); count > 0; --count) {
#ifdef __x86_64__
        for (long call = 0; call <= 3; call += 3) {
            long number = call;
            __asm__ volatile("int $0x80"
                             : "+a"(number)
                             : "b"(MARKED_FD), "c"(0), "d"(0), "D"(MARKED_FD)
                             : "r8", "r9", "r10", "r11", "memory");
        }
#endif
    }
}

// bad-read: a read that fails with EAGAIN.
void step_bad_read(void) {
    int ends[2];
    require(pipe2(ends, O_NONBLOCK) == 0, "pipe");
    require(read(ends[0], buffer, 100) < 0, "read");
}

// seek OFFSET: a signed 64-bit argument.
void step_seek(void) {
    syscall(SYS_lseek, MARKED_FD, next_number(), SEEK_SET);
}

// open COUNT REGISTER: openat with that whole register as its dfd.
void step_open(void) {
    uint64_t count = next_number();
    for (const uint64_t folder = next_number(); count > 0; --count)
        syscall(SYS_openat, folder, "/no/such/file", O_RDONLY);
}

// sleep COUNT MICROSECONDS
void step_sleep(void) {
    uint64_t count = next_number();
    const uint64_t length = next_number();
    const struct timespec pause = {(time_t)(length / 1000000), (long)(length % 1000000 * 1000)};
    for (; count > 0; --count)
        syscall(SYS_nanosleep, &pause, NULL);
}

// named-reads COUNT: a read of 1 byte under each of the names k0, k1 and so on.
void step_named_reads(void) {
    for (uint64_t i = 0, count = next_number(); i < count; ++i) {
        char name[32];
        snprintf(name, sizeof name, "k%lu", (unsigned long)i);
        prctl(PR_SET_NAME, name);
        read_marked(1);
    }
}

// hang COUNT: an lseek to each of that many offsets from 2^40 on: starts that never end.
void step_hang(void) {
    for (uint64_t i = 0, count = next_number(); i < count; ++i)
        syscall(SYS_lseek, MARKED_FD, (1ULL << 40) + i, SEEK_SET);
}

// spread COUNT KEYS: lseeks on the descriptors from 1000 to 1000 + KEYS - 1 in turn. The nth goes
// to offset n * n.
void step_spread(void) {
    const uint64_t count = next_number();
    const uint64_t keys = next_number();
    for (uint64_t call = 0; call < count; ++call)
        syscall(SYS_lseek, 1000 + call % keys, call * call, SEEK_SET);
}

// call COUNT NUMBER: any syscall, with 777 as its first argument and zeros as the others.
void step_call(void) {
    uint64_t count = next_number();
    for (const long number = (long)next_number(); count > 0; --count)
        syscall(number, MARKED_FD, 0, 0, 0, 0, 0);
}

// deny ERRNO: from here on, seccomp answers each lseek with that error.
void step_deny(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_lseek, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | (uint32_t)next_number()),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0, "seccomp");
}
