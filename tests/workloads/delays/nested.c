// nested N: makes N calls of getppid from inner(), which outer() calls, and then spins in inner()
// for a fifth of a second of CPU time. It keeps its frame pointers.
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void inner(long calls) {
    for (long i = 0; i < calls; ++i)
        getppid();
    const clock_t end = clock() + CLOCKS_PER_SEC / 5;
    while (clock() < end)
        for (volatile int i = 0; i < 100000; ++i) {
        }
}

static void outer(long calls) {
    inner(calls);
}

int main(int argc, char** argv) {
    outer(argc == 2 ? strtol(argv[1], NULL, 10) : 0);
    return 0;
}
