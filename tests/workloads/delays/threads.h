// What the programs that plant a delay share.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static const long second = 1000000000;

static inline long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * second + time.tv_nsec;
}

static inline void check(int succeeded, const char* what) {
    if (!succeeded) {
        perror(what);
        exit(1);
    }
}

static inline void sleep_until(long time) {
    const struct timespec until = {time / second, time % second};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static inline void pin(pid_t thread, size_t cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    check(sched_setaffinity(thread, sizeof set, &set) == 0, "sched_setaffinity");
}

static inline void set_priority(int priority) {
    const struct sched_param parameter = {priority};
    check(sched_setscheduler(0, SCHED_FIFO, &parameter) == 0, "sched_setscheduler");
}

static inline size_t allowed_cpu(int index) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    size_t found = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE && index >= 0; ++cpu)
        if (CPU_ISSET(cpu, &set))
            found = cpu, --index;
    return found;
}
