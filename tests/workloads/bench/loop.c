// bench_loop CPU
// Stays on that CPU. For each input line "WORK ROUNDS EVENTS" it makes ROUNDS times EVENTS events,
// and answers with a line of the nanoseconds that an event took in each round.

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK = 4096, KEYS = 10000 };

static _Alignas(BLOCK) char buffer[1 << 16];
static int descriptor = -1, second_descriptor = -1; // Of the work at hand.

static int must(long result, const char* what) {
    if (result < 0)
        err(1, "%s", what);
    return (int)result;
}

// Sizes spread over `powers` powers of two, in an order that a branch predictor cannot learn.
static size_t mixed_size(unsigned powers) {
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    const size_t power = (size_t)1 << ((state >> 16) * powers >> 16);
    return power + ((state >> 4) & (power - 1));
}

static void open_null(void) {
    descriptor = must(open("/dev/null", O_RDONLY), "/dev/null");
}

static void read_mixed(long index) {
    (void)index;
    must(read(descriptor, buffer, mixed_size(16)), "read");
}

static void read_each_size(long index) {
    must(read(descriptor, buffer, (size_t)(index % KEYS)), "read");
}

static void read_in_new_process(long index) {
    const pid_t child = must(fork(), "fork");
    if (child == 0) {
        read_mixed(index);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void set_umask(long index) {
    (void)index;
    umask(022);
}

static void open_missing_file(long index) {
    char path[] = "/khist-bench/var/lib/database/tables/0.dat";
    path[sizeof path - 6] = (char)('0' + index % 10);
    open(path, O_RDONLY);
}

static void send_ignored_signal(long index) {
    static pid_t self;
    (void)index;
    if (self == 0)
        self = getpid();
    must(tgkill(self, self, SIGURG), "tgkill");
}

// The socket sends to itself and never reads, so that each packet ends the same way.
static void open_socket(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    const int smallest = 0;
    descriptor = must(socket(AF_INET, SOCK_DGRAM, 0), "socket");
    must(setsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &smallest, sizeof(smallest)), "SO_RCVBUF");
    must(bind(descriptor, (struct sockaddr*)&address, size), "bind");
    must(getsockname(descriptor, (struct sockaddr*)&address, &size), "getsockname");
    must(connect(descriptor, (struct sockaddr*)&address, size), "connect");
}

static void send_packet(long index) {
    (void)index;
    must(send(descriptor, buffer, mixed_size(10), 0), "send");
}

// A connection on loopback. Each event is a small message, sent and received.
static void open_connection(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    const int listener = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
    must(bind(listener, (struct sockaddr*)&address, size), "bind");
    must(getsockname(listener, (struct sockaddr*)&address, &size), "getsockname");
    must(listen(listener, 1), "listen");
    descriptor = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
    must(connect(descriptor, (struct sockaddr*)&address, size), "connect");
    second_descriptor = must(accept(listener, NULL, NULL), "accept");
    close(listener);
}

static void exchange_message(long index) {
    const size_t size = mixed_size(10);
    must(send(index % 2 == 0 ? descriptor : second_descriptor, buffer, size, 0), "send");
    must(recv(index % 2 == 0 ? second_descriptor : descriptor, buffer, size, MSG_WAITALL), "recv");
}

// A loop device on memory, which goes away when it is closed.
static void open_disk(void) {
    const int backing = must(memfd_create("disk", 0), "memfd_create");
    const int control = must(open("/dev/loop-control", O_RDWR), "/dev/loop-control");
    must(write(backing, buffer, sizeof(buffer)), "write");
    char path[32];
    snprintf(path, sizeof(path), "/dev/loop%d", must(ioctl(control, LOOP_CTL_GET_FREE), "loop"));
    descriptor = must(open(path, O_RDWR | O_DIRECT), path);
    const struct loop_config config = {.fd = (__u32)backing, .info.lo_flags = LO_FLAGS_AUTOCLEAR};
    must(ioctl(descriptor, LOOP_CONFIGURE, &config), path);
    close(control);
    close(backing);
}

static void read_block(long index) {
    (void)index;
    must(pread(descriptor, buffer, BLOCK, 0), "pread");
}

static void start_echo(void) {
    int there[2], back[2];
    must(pipe(there), "pipe");
    must(pipe(back), "pipe");
    if (must(fork(), "fork") == 0) {
        close(there[1]);
        while (read(there[0], buffer, 1) == 1 && write(back[1], buffer, 1) == 1) {
        }
        _exit(0);
    }
    close(there[0]);
    close(back[1]);
    descriptor = there[1];
    second_descriptor = back[0];
}

// Each half of the round trip wakes a task and switches to it.
static void switch_task(long index) {
    must(index % 2 == 0 ? write(descriptor, buffer, 1) : read(second_descriptor, buffer, 1),
         "pipe");
}

// clang-format off
// Functions to probe: one_a, ten_0 to ten_9, and many_a00 to many_b99.
#define ONE(name)                                                                                  \
    __attribute__((noinline)) void name(long index) { __asm__ volatile("" ::"r"(index), "r"(#name)); }
#define TEN(MAKE, name)                                                                            \
    MAKE(name##0) MAKE(name##1) MAKE(name##2) MAKE(name##3) MAKE(name##4)                          \
    MAKE(name##5) MAKE(name##6) MAKE(name##7) MAKE(name##8) MAKE(name##9)
#define HUNDRED(name)                                                                              \
    TEN(ONE, name##0) TEN(ONE, name##1) TEN(ONE, name##2) TEN(ONE, name##3) TEN(ONE, name##4)      \
    TEN(ONE, name##5) TEN(ONE, name##6) TEN(ONE, name##7) TEN(ONE, name##8) TEN(ONE, name##9)
ONE(one_a)
TEN(ONE, ten_)
HUNDRED(many_a)
HUNDRED(many_b)

// Functions that begin as compiled ones usually do, on x86-64. Of these instructions, only push is emulated.
#ifdef __x86_64__
#define SAVE "push %rbx; .cfi_adjust_cfa_offset 8; pop %rbx; .cfi_adjust_cfa_offset -8"
#define BEGINS(name, code)                                                                         \
    void name(long index);                                                                         \
    __asm__(".text; .globl " #name "; .type " #name ", @function; " #name ": .cfi_startproc; "     \
            code "; ret; .cfi_endproc; .size " #name ", . - " #name);
#else
#define BEGINS(name, code) ONE(name)
#endif
BEGINS(begins_push, SAVE)
BEGINS(begins_endbr64, "endbr64;" SAVE)
BEGINS(begins_test, "test %rdi, %rdi; js 1f; 1:")
BEGINS(begins_mov, "mov %rdi, %rax;" SAVE)
// clang-format on

static const struct work {
    const char* name;
    void (*prepare)(void);
    void (*event)(long index);
} works[] = {
    {"read", open_null, read_mixed},
    {"keys", open_null, read_each_size},
    {"process", open_null, read_in_new_process},
    {"open", NULL, open_missing_file},
    {"umask", NULL, set_umask},
    {"signal", NULL, send_ignored_signal},
    {"packet", open_socket, send_packet},
    {"stream", open_connection, exchange_message},
    {"block", open_disk, read_block},
    {"switch", start_echo, switch_task},
    {"one", NULL, one_a},
    {"ten", NULL, ten_9},
    {"many", NULL, many_b99},
    {"push", NULL, begins_push},
    {"endbr64", NULL, begins_endbr64},
    {"test", NULL, begins_test},
    {"mov", NULL, begins_mov},
};

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void run(const struct work* work, long rounds, long events) {
    if (work->prepare)
        work->prepare();
    for (long round = 0; round < rounds; ++round) {
        const double began = now_ns();
        for (long index = 0; index < events; ++index)
            work->event(index);
        printf("%.2f ", (now_ns() - began) / (double)events);
    }
    close(descriptor);
    close(second_descriptor);
    descriptor = second_descriptor = -1;
    while (wait(NULL) > 0) {
    }
    putchar('\n');
    fflush(stdout);
}

int main(int argc, char** argv) {
    if (argc != 2)
        errx(2, "usage: bench_loop CPU");
    cpu_set_t cpu;
    CPU_ZERO(&cpu);
    CPU_SET(strtoul(argv[1], NULL, 10), &cpu);
    must(sched_setaffinity(0, sizeof(cpu), &cpu), "sched_setaffinity");
    char name[16];
    long rounds = 0, events = 0;
    while (scanf("%15s %ld %ld", name, &rounds, &events) == 3) {
        const struct work* work = works;
        while (strcmp(work->name, name) != 0)
            if (++work == works + sizeof(works) / sizeof(works[0]))
                errx(2, "no work is named %s", name);
        run(work, rounds, events);
    }
    return 0;
}
