// frameless MODE[,MODE...] COUNT [ARGUMENT...]: that many calls of lseek on the descriptor 777,
// from a kind of stack that is hard to unwind. It has no frame pointers.
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "as_declared.h"

static long count;

AS_DECLARED void seek(void) {
    for (long i = 0; i < count; ++i)
        lseek(777, 1, SEEK_SET);
}

AS_DECLARED void plain(void) {
    seek();
}

AS_DECLARED void allocating(void) {
    volatile char* room = alloca((size_t)count % 64 + 100);
    room[0] = 0;
    seek();
}

// Realigning the stack beside alloca makes the unwind information use expressions.
AS_DECLARED void realigned(void) {
    _Alignas(256) volatile char aligned[256];
    volatile char* room = alloca((size_t)count % 64 + 100);
    aligned[0] = 0;
    room[0] = aligned[0];
    seek();
}

// Most of its pages are never touched, so they cannot be read.
AS_DECLARED void large(void) {
    volatile char room[100000];
    room[0] = 0;
    seek();
    room[1] = room[0];
}

AS_DECLARED void handler(int number) {
    (void)number;
    seek();
}

AS_DECLARED void signalled(void) {
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
}

AS_DECLARED void* in_thread(void* unused) {
    seek();
    return unused;
}

AS_DECLARED void threaded(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
}

AS_DECLARED void recurse(int depth) { // NOLINT(misc-no-recursion)
    if (depth == 0)
        seek();
    else
        recurse(depth - 1);
}

// The vDSO makes a syscall for this clock.
AS_DECLARED void timing(void) {
    struct timespec time;
    for (long i = 0; i < count; ++i)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
}

// Each library is unloaded before the next, which therefore gets its address. It waits for a line
// after loading each.
AS_DECLARED void loading(char** arguments) {
    for (; arguments[0] && arguments[1]; arguments += 2) {
        void* library = dlopen(arguments[0], RTLD_NOW);
        void (*function)(void (*)(void)) = NULL;
        *(void**)&function = library ? dlsym(library, arguments[1]) : NULL;
        if (!function)
            exit(1);
        puts("loaded");
        fflush(stdout);
        getchar();
        function(seek);
        dlclose(library);
    }
}

// A function with a frame pointer that calls its argument, and its line in a perf map.
AS_DECLARED void generating(void) {
#ifdef __aarch64__
    const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
    const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#endif
    char* memory = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, code, sizeof code);
    __builtin___clear_cache(memory, memory + sizeof code);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "w");
    if (!map)
        exit(1);
    fprintf(map, "%p 100 replaced\r\n\r\n%p %zx jit: a;b\r\n", (void*)memory, (void*)memory,
            sizeof code);
    fclose(map);
    puts("ready");
    fflush(stdout);
    void (*function)(void (*)(void)) = NULL;
    *(void**)&function = memory;
    function(seek);
    getchar();
}

// 1,024 stacks, in turn.
AS_DECLARED void right(long path, int depth);

AS_DECLARED void left(long path, int depth) { // NOLINT(misc-no-recursion)
    if (depth == 0)
        lseek(777, 1, SEEK_SET);
    else
        (path % 2 == 0 ? left : right)(path / 2, depth - 1);
}

AS_DECLARED void right(long path, int depth) { // NOLINT(misc-no-recursion)
    if (depth == 0)
        lseek(777, 2, SEEK_SET);
    else
        (path % 2 == 0 ? left : right)(path / 2, depth - 1);
}

AS_DECLARED void branching(void) {
    for (long i = 0; i < count; ++i)
        left(i, 10);
}

AS_DECLARED void deep(void) {
    recurse(200);
}

AS_DECLARED void bottomless(void) {
    recurse(300);
}

int main(int argc, char** argv) {
#define MODE(name)                                                                                 \
    { #name, name }
    static const struct {
        const char* name;
        void (*run)(void);
    } modes[] = {MODE(plain),     MODE(allocating), MODE(realigned), MODE(large),
                 MODE(signalled), MODE(threaded),   MODE(timing),    MODE(generating),
                 MODE(branching), MODE(deep),       MODE(bottomless)};
    if (argc < 3)
        return 2;
    count = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "loading") == 0)
        loading(argv + 3);
    for (size_t i = 0; i < sizeof modes / sizeof modes[0]; ++i)
        if (strstr(argv[1], modes[i].name))
            modes[i].run();
    return 0;
}
