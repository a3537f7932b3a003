// calls MODE COUNT: calls its own functions a known number of times.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void nap(long milliseconds) {
    const struct timespec length = {0, milliseconds * 1000000};
    nanosleep(&length, NULL);
}

int negate(int number, double unused, unsigned char small, const char* text) {
    (void)unused, (void)small, (void)text;
    return -number;
}
int negate_alias(int, double, unsigned char, const char*) __attribute__((alias("negate")));

void parse_leaf(void) {
    nap(2);
}

void parse_outer(void) {
    nap(1);
    parse_leaf();
    parse_leaf();
}

void descend(int depth) {
    nap(2);
    if (depth > 1)
        descend(depth - 1);
}

void* reserve(size_t bytes) {
    return malloc(bytes);
}

void small_site(void) {
    free(reserve(1001));
}

void large_site(void) {
    free(reserve(70001));
}

void spin(long milliseconds) {
    const clock_t start = clock();
    while (clock() - start < milliseconds * (CLOCKS_PER_SEC / 1000))
        for (volatile int i = 0; i < 1000000; ++i) {
        }
}

static void run_once(const char* mode) {
    if (strcmp(mode, "negate") == 0) {
        negate(-7, 0.5, 200, "");
    } else if (strcmp(mode, "parse") == 0) {
        parse_outer();
    } else if (strcmp(mode, "descend") == 0) {
        descend(3);
    } else if (strcmp(mode, "allocate") == 0) {
        small_site();
        small_site();
        large_site();
    } else if (strcmp(mode, "spin") == 0) {
        spin(200);
    } else {
        exit(2);
    }
}

int main(int argc, char** argv) {
    if (argc < 3)
        return 2;
    // With a third argument, it says that it runs and waits for its input to end.
    if (argc > 3) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    for (long left = strtol(argv[2], NULL, 10); left > 0; --left)
        run_once(argv[1]);
    return 0;
}
