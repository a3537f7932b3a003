// delays MODE: delays a thread called "victim" once, by at least 50 ms, for a known cause.
//
//   spin     its timer fires while "culprit" spins on its CPU at a higher priority
//   migrate  the same, but the culprit then moves it to another CPU
//   remote   it reads a pipe, which the culprit writes to from another CPU
//   flood    it reads a pipe, while the culprit makes 300,000 system calls on its CPU
//
// It prints the two thread ids and CPUs, and begins at a line of input.
#include "threads.h"

static const long delay = 50000000;
static int uses_timer, wake[2], asleep[2];
static volatile long deadline;

static void* victim(void* unused) {
    pthread_setname_np(pthread_self(), "victim");
    set_priority(10);
    pid_t self = gettid();
    check(write(asleep[1], &self, sizeof self) > 0, "write");
    // It waits in another system call than the one that is measured, and before khist starts.
    check(readv(wake[0], &(struct iovec){&self, 1}, 1) > 0, "readv");
    deadline = now() + delay / 2;
    if (uses_timer)
        sleep_until(deadline);
    else
        check(read(wake[0], &self, 1) > 0, "read");
    return unused;
}

int main(int argc, char** argv) {
    const char* mode = argc == 2 ? argv[1] : "";
    uses_timer = strcmp(mode, "spin") == 0 || strcmp(mode, "migrate") == 0;
    const size_t home = allowed_cpu(0);
    const size_t other = allowed_cpu(1);
    pthread_setname_np(pthread_self(), "culprit");
    pin(0, home);
    // Below the victim and on its CPU, this thread runs only while the victim sleeps.
    set_priority(5);
    pthread_t thread;
    pid_t victim_id = 0;
    check(pipe(wake) == 0 && pipe(asleep) == 0, "pipe");
    check(pthread_create(&thread, NULL, victim, NULL) == 0, "pthread_create");
    check(read(asleep[0], &victim_id, sizeof victim_id) > 0, "read");
    printf("%d %d %zu %zu\n", victim_id, gettid(), home, other);
    fflush(stdout);
    getchar();
    check(write(wake[1], "", 1) > 0, "write");

    if (uses_timer) {
        set_priority(20);
        while (now() < deadline + delay) {
        }
        if (strcmp(mode, "migrate") == 0)
            pin(victim_id, other);
    } else {
        if (strcmp(mode, "remote") == 0)
            pin(0, other);
        else
            for (int i = 0; i < 300000; ++i)
                getppid();
        sleep_until(deadline + delay);
        check(write(wake[1], "", 1) > 0, "write");
    }
    return pthread_join(thread, NULL);
}
