// causes MODE [FILE]: delays a thread called "victim", for a cause that is not its CPU's occupant.
//
//   busy       it spins on its CPU, for a quota to stop it
//   real-time  the same at a real-time priority, for that to be throttled
//   spinner    it waits for a lock on FILE, whose "holder" spins for 100 ms
//   sleeper    the same, but the holder sleeps
//   relay      the same, but the holder reads a pipe, which "source" writes to after a sleep
//
// It prints the victim's id and CPU, begins at a line of input, and stays until the input ends.
#include <fcntl.h>
#include <sys/file.h>

#include "threads.h"

static const long hold = 100000000;
static const char* mode = "";
static int relay[2], held_file, wanted_file;
static pthread_barrier_t start;

static int is_mode(const char* name) {
    return strcmp(mode, name) == 0;
}

static void begin_as(const char* name) {
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&start);
}

static void* victim(void* unused) {
    pin(0, allowed_cpu(0));
    printf("%d %zu\n", gettid(), allowed_cpu(0));
    fflush(stdout);
    begin_as("victim");
    if (wanted_file != 0) {
        check(flock(wanted_file, LOCK_EX) == 0, "flock");
        pause();
    }
    if (is_mode("real-time"))
        set_priority(10);
    // It never spins for long, whatever becomes of the test.
    for (const long end = now() + 5 * second; now() < end;) {
    }
    return unused;
}

static void* holder(void* unused) {
    begin_as("holder");
    const long end = now() + hold;
    char byte = 0;
    if (is_mode("sleeper"))
        sleep_until(end);
    if (is_mode("relay"))
        check(read(relay[0], &byte, 1) > 0, "read");
    if (is_mode("spinner")) {
        // Other work on the machine must not turn its spinning into waiting.
        pin(0, allowed_cpu(1));
        set_priority(5);
        while (now() < end) {
        }
    }
    check(flock(held_file, LOCK_UN) == 0, "flock");
    return unused;
}

static void* source(void* unused) {
    begin_as("source");
    sleep_until(now() + hold);
    check(write(relay[1], "", 1) > 0, "write");
    return unused;
}

int main(int argc, char** argv) {
    mode = argc > 1 ? argv[1] : "";
    void* (*const roles[])(void*) = {victim, holder, source};
    const unsigned threads = argc < 3 ? 1 : is_mode("relay") ? 3 : 2;
    if (argc == 3) {
        held_file = open(argv[2], O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        wanted_file = open(argv[2], O_RDWR | O_CLOEXEC);
        check(wanted_file > 0 && flock(held_file, LOCK_EX) == 0 && pipe(relay) == 0, argv[2]);
    }
    pthread_barrier_init(&start, NULL, threads + 1);
    for (unsigned i = 0; i < threads; ++i) {
        pthread_t thread;
        check(pthread_create(&thread, NULL, roles[i], NULL) == 0, "pthread_create");
    }
    getchar();
    pthread_barrier_wait(&start);
    while (getchar() != EOF) {
    }
    return 0;
}
