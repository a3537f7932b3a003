// crowd COUNT: eight threads, each of which passes its own number to two probes that many times.
#include <pthread.h>
#include <stdlib.h>
#include <sys/sdt.h>

enum { THREADS = 8 };

static long count;

__attribute__((noinline)) void crowded(long number) {
    DTRACE_PROBE1(crowd, turn, number);
}

static void* take_turns(void* number) {
    for (long i = 0; i < count; ++i)
        crowded(*(const long*)number);
    return NULL;
}

int main(int argc, char** argv) {
    count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    pthread_t threads[THREADS];
    long numbers[THREADS];
    for (int i = 0; i < THREADS; ++i) {
        numbers[i] = i + 1;
        pthread_create(&threads[i], NULL, take_turns, &numbers[i]);
    }
    for (int i = 0; i < THREADS; ++i)
        pthread_join(threads[i], NULL);
    return 0;
}
