// Steps that stir parts of the kernel, so that their tracepoints fire. They make no known number of
// events.
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "steps.h"

static char data[1 << 16];

static void do_nothing(int signal_number) {
    (void)signal_number;
}

// signals: from a process, from the kernel and from a timer; and a child that execs.
void step_signals(void) {
    signal(SIGUSR1, do_nothing);
    signal(SIGALRM, do_nothing);
    raise(SIGUSR1);
    kill(getpid(), SIGUSR1);
    const struct itimerval soon = {.it_value = {0, 1000}};
    setitimer(ITIMER_REAL, &soon, NULL);
    usleep(20000);
    if (fork() == 0)
        _exit(execl("/proc/self/exe", "workload", NULL));
    wait(NULL);
}

// socket-errors: a full UDP queue, a refused datagram, a reset and a retransmission.
void step_socket_errors(void) {
    int server = -1;
    int client = -1;
    const int smallest = 0;
    connect_pair(SOCK_DGRAM, "127.0.0.1", &server, &client);
    setsockopt(server, SOL_SOCKET, SO_RCVBUF, &smallest, sizeof smallest);
    for (int i = 0; i < 10; ++i)
        send(client, data, 2000, 0);
    close(server);
    send(client, data, 10, 0);

    connect_pair(SOCK_STREAM, "127.0.0.78", &server, &client);
    const int accepted = accept(server, NULL, NULL);
    struct sock_filter drop = BPF_STMT(BPF_RET, 0);
    const struct sock_fprog filter = {1, &drop};
    require(setsockopt(accepted, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0,
            "filter");
    send(client, data, 100, 0);
    usleep(300000);
    setsockopt(accepted, SOL_SOCKET, SO_DETACH_FILTER, &smallest, sizeof smallest);
    struct pollfd arrived = {accepted, POLLIN, 0};
    poll(&arrived, 1, -1);
    close(accepted); // With data unread, this resets the connection.
    recv(client, data, 1, 0);
    close(client);
}

// page-cache DEVICE: buffered writes and reads, and faults on a mapping.
void step_page_cache(void) {
    const int disk = open(next_word(), O_RDWR);
    require(pwrite(disk, data, sizeof data, 0) > 0 && fsync(disk) == 0, "write");
    posix_fadvise(disk, 0, 0, POSIX_FADV_DONTNEED);
    require(pread(disk, data, sizeof data, 0) > 0, "read");
    const volatile char* mapped = mmap(NULL, 1 << 20, PROT_READ, MAP_SHARED, disk, 0);
    for (size_t at = 0; at < 1 << 20; at += 1 << 17)
        data[0] = mapped[at];
}

// thrash DEVICE: touches the pages of its first 4 MiB in turn, for ever.
void step_thrash(void) {
    const size_t size = 4 << 20;
    char* mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, open(next_word(), O_RDONLY), 0);
    require(mapped != MAP_FAILED && madvise(mapped, size, MADV_RANDOM) == 0, "mmap");
    for (size_t at = 0;; at = (at + 4096) % size)
        data[0] = ((volatile char*)mapped)[at];
}

// reclaim FOLDER: has the kernel take memory back from that cgroup.
void step_reclaim(void) {
    const int reclaim = openat(open(next_word(), O_PATH), "memory.reclaim", O_WRONLY);
    for (int i = 0; i < 2000; ++i) { // These leave entries in a cache that has a shrinker.
        snprintf(data, sizeof data, "/no-such-file-%d", i);
        (void)access(data, F_OK);
    }
    // It fails, as there is less than this, but only after trying.
    require(write(reclaim, "1G", 2) != 0, "memory.reclaim");
}

// io-uring: requests that complete at once, in a worker and after a poll.
void step_io_uring(void) {
    struct io_uring_params ring = {0};
    const int fd = (int)syscall(SYS_io_uring_setup, 8, &ring);
    if (fd < 0)
        return; // Some kernels forbid it.
    const int shared = PROT_READ | PROT_WRITE;
    char* queue = mmap(NULL, 4096, shared, MAP_SHARED, fd, IORING_OFF_SQ_RING);
    struct io_uring_sqe* entries = mmap(NULL, 4096, shared, MAP_SHARED, fd, IORING_OFF_SQES);
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    const struct io_uring_sqe requests[] = {
        {.opcode = IORING_OP_READ,
         .fd = ends[0],
         .addr = (uintptr_t)data,
         .len = 5,
         .user_data = 11},
        {.opcode = IORING_OP_NOP, .user_data = 12},
        {.opcode = IORING_OP_FSYNC, .fd = MARKED_FD, .user_data = 13},
        {.opcode = IORING_OP_WRITE,
         .flags = IOSQE_ASYNC,
         .fd = ends[1],
         .addr = (uintptr_t)data,
         .len = 3,
         .user_data = 14}};
    const unsigned count = sizeof requests / sizeof requests[0];
    memcpy(entries, requests, sizeof requests);
    for (unsigned i = 0; i < count; ++i)
        ((unsigned*)(queue + ring.sq_off.array))[i] = i;
    __atomic_store_n((unsigned*)(queue + ring.sq_off.tail), count, __ATOMIC_RELEASE);
    syscall(SYS_io_uring_enter, fd, count, count, IORING_ENTER_GETEVENTS, NULL, 0);
}
