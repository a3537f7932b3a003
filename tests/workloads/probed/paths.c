// paths COUNT: one lseek to offset 1 from each of that many call stacks, 100 frames deep, and then
// one to offset 999999. All are on the descriptor 777.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DEPTH = 100 };

static void left(long path, int depth);
static void right(long path, int depth);

static void go_on(long path, int depth) { // NOLINT(misc-no-recursion)
    if (depth >= DEPTH)
        syscall(SYS_lseek, 777, 1, SEEK_SET);
    else
        (path % 2 == 0 ? left : right)(path / 2, depth + 2);
}

static void left(long path, int depth) { // NOLINT(misc-no-recursion)
    go_on(path, depth);
}

static void right(long path, int depth) { // NOLINT(misc-no-recursion)
    go_on(path, depth);
}

int main(int argc, char** argv) {
    for (long path = argc > 1 ? strtol(argv[1], NULL, 10) : 0; path-- > 0;)
        go_on(path, 0);
    syscall(SYS_lseek, 777, 999999, SEEK_SET);
    return 0;
}
