// workload STEP [ARGUMENT...] [STEP...]: runs the steps in order.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "steps.h"

enum { MOST_THREADS = 1024, CPUS_USED = 2 };

static _Thread_local char** words;

void require(int condition, const char* what) {
    if (condition)
        return;
    perror(what);
    _exit(99);
}

const char* next_word(void) {
    require(*words != NULL, "missing argument");
    return *words++;
}

uint64_t next_number(void) {
    return strtoull(next_word(), NULL, 0);
}

static void* run_steps(void* first_word);

static void pin_to(uint64_t cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu % CPUS_USED, &set);
    require(sched_setaffinity(0, sizeof set, &set) == 0, "sched_setaffinity");
}

// cpu NUMBER
static void step_cpu(void) {
    pin_to(next_number());
}

// name TEXT
static void step_name(void) {
    prctl(PR_SET_NAME, next_word());
}

// user UID
static void step_user(void) {
    require(setuid((uid_t)next_number()) == 0, "setuid");
}

// cgroup FOLDER
static void step_cgroup(void) {
    const int procs = openat(open(next_word(), O_PATH), "cgroup.procs", O_WRONLY);
    require(write(procs, "0", 1) == 1, "cgroup.procs");
}

// ready: says so on stdout, and waits for stdin to end.
static void step_ready(void) {
    char byte = 0;
    require(write(STDOUT_FILENO, "ready\n", 6) == 6, "write");
    require(read(STDIN_FILENO, &byte, 1) == 0, "read");
}

// spin MILLISECONDS: uses that much time on the CPU.
static void step_spin(void) {
    for (const clock_t end = clock() + (clock_t)next_number() * 1000; clock() < end;) {
    }
}

// threads COUNT: the remaining steps run in that many new threads, spread over the CPUs.
static void step_threads(void) {
    pthread_t threads[MOST_THREADS];
    const uint64_t count = next_number();
    require(count <= MOST_THREADS, "too many threads");
    for (uint64_t i = 0; i < count; ++i) {
        pin_to(i);
        require(pthread_create(&threads[i], NULL, run_steps, words) == 0, "pthread_create");
    }
    for (uint64_t i = 0; i < count; ++i)
        pthread_join(threads[i], NULL);
    _exit(0);
}

// fork: the remaining steps run in a child, and then here.
static void step_fork(void) {
    const pid_t child = fork();
    int status = 0;
    require(child == 0 || (waitpid(child, &status, 0) == child && status == 0), "child");
}

// forks COUNT: that many children, one after another, each of which makes one read.
static void step_forks(void) {
    for (uint64_t count = next_number(); count > 0; --count) {
        char byte = 0;
        const pid_t child = vfork(); // NOLINT(*-vfork): it is the quickest.
        if (child == 0)
            _exit(read(MARKED_FD, &byte, 1) != 1); // NOLINT(*-vfork)
        require(waitpid(child, NULL, 0) == child, "child");
    }
}

static const struct {
    const char* name;
    void (*run)(void);
} steps[] = {
    {"cpu", step_cpu},
    {"name", step_name},
    {"user", step_user},
    {"cgroup", step_cgroup},
    {"ready", step_ready},
    {"spin", step_spin},
    {"threads", step_threads},
    {"fork", step_fork},
    {"read", step_read},
    {"random-reads", step_random_reads},
    {"bad-read", step_bad_read},
    {"read32", step_read_32_bit},
    {"named-reads", step_named_reads},
    {"seek", step_seek},
    {"open", step_open},
    {"sleep", step_sleep},
    {"hang", step_hang},
    {"spread", step_spread},
    {"udp", step_udp},
    {"tcp", step_tcp},
    {"disk", step_disk},
    {"swamp", step_swamp},
    {"thrash", step_thrash},
    {"deny", step_deny},
    {"call", step_call},
    {"forks", step_forks},
    {"signals", step_signals},
    {"socket-errors", step_socket_errors},
    {"page-cache", step_page_cache},
    {"reclaim", step_reclaim},
    {"io-uring", step_io_uring},
};

static void* run_steps(void* first_word) {
    const size_t count = sizeof steps / sizeof steps[0];
    for (words = first_word; *words != NULL;) {
        const char* name = next_word();
        size_t step = 0;
        while (step < count && strcmp(steps[step].name, name) != 0)
            ++step;
        require(step < count, name);
        steps[step].run();
    }
    return NULL;
}

int main(int argc, char** argv) {
    // Not AT_FDCWD, which the tests count.
    const int zero = openat(-1, "/dev/zero", O_RDONLY);
    require(argc > 0 && dup2(zero, MARKED_FD) == MARKED_FD, "/dev/zero");
    run_steps(argv + 1);
    return 0;
}
