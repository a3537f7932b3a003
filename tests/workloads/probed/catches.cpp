// part_outer() does nothing itself: it calls part_try(), which throws, and then part_work(), which
// sleeps.
#include <unistd.h>

extern "C" {

void part_try() {
    if (getpid() != 0)
        throw 1;
}

void part_work() {
    usleep(20000);
}

void part_outer() {
    try {
        part_try();
    } catch (int) {
        part_work();
    }
}
}

int main() {
    for (int round = 0; round < 5; ++round)
        part_outer();
}
