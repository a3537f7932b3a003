// delays MODE: delays a thread called "victim" once, by at least 50 ms, for a known cause.
//
//   spin     its timer fires while "culprit" spins on its CPU at a higher priority
//   migrate  the same, but the culprit then moves it to another CPU
//   remote   it reads a pipe, which the culprit writes to from another CPU
//   flood    it reads a pipe, while the culprit makes 300,000 system calls on its CPU
//
// It prints the two thread ids and CPUs, and begins at a line of input.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static const long delay = 50000000;
static const long second = 1000000000;
static int uses_timer, wake[2], asleep[2];
static volatile long deadline;

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * second + time.tv_nsec;
}

static void check(int succeeded, const char* what) {
    if (!succeeded) {
        perror(what);
        exit(1);
    }
}

static void sleep_until(long time) {
    const struct timespec until = {time / second, time % second};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void pin(pid_t thread, size_t cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    check(sched_setaffinity(thread, sizeof set, &set) == 0, "sched_setaffinity");
}

static void set_priority(int priority) {
    const struct sched_param parameter = {priority};
    check(sched_setscheduler(0, SCHED_FIFO, &parameter) == 0, "sched_setscheduler");
}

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

static size_t allowed_cpu(int index) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    size_t found = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE && index >= 0; ++cpu)
        if (CPU_ISSET(cpu, &set))
            found = cpu, --index;
    return found;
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
