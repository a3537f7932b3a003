// bench_floor classic|hiding TRACEPOINT_ID | raw TRACEPOINT | fentry FUNCTION | kprobe_multi
// FUNCTION Keeps an empty BPF program on a hook until SIGINT: the least that any tool there can
// cost. `hiding` is a classic program that returns 0, which hides the event from perf counters.

#include <err.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

static int load(enum bpf_prog_type type, int result, struct bpf_prog_load_opts options) {
    const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = result},
                                    {.code = BPF_JMP | BPF_EXIT}};
    options.sz = sizeof(options);
    const int program = bpf_prog_load(type, "empty", "GPL", code, 2, &options);
    if (program < 0)
        err(1, "cannot load the program");
    return program;
}

static int attach(const char* hook, const char* target) {
    struct bpf_prog_load_opts options;
    memset(&options, 0, sizeof(options));
    if (strcmp(hook, "raw") == 0)
        return bpf_raw_tracepoint_open(target, load(BPF_PROG_TYPE_RAW_TRACEPOINT, 0, options));
    if (strcmp(hook, "fentry") == 0) {
        options.expected_attach_type = BPF_TRACE_FENTRY;
        options.attach_btf_id = (__u32)libbpf_find_vmlinux_btf_id(target, BPF_TRACE_FENTRY);
        return bpf_raw_tracepoint_open(NULL, load(BPF_PROG_TYPE_TRACING, 0, options));
    }
    if (strcmp(hook, "kprobe_multi") == 0) {
        options.expected_attach_type = BPF_TRACE_KPROBE_MULTI;
        LIBBPF_OPTS(bpf_link_create_opts, link, .kprobe_multi = {.cnt = 1, .syms = &target});
        return bpf_link_create(load(BPF_PROG_TYPE_KPROBE, 0, options), 0, BPF_TRACE_KPROBE_MULTI,
                               &link);
    }
    // A disabled counter adds nothing to the cost; the program runs on every CPU all the same.
    struct perf_event_attr event = {.type = PERF_TYPE_TRACEPOINT,
                                    .size = sizeof(event),
                                    .config = strtoull(target, NULL, 10),
                                    .disabled = 1};
    const int counter = (int)syscall(SYS_perf_event_open, &event, -1, 0, -1, 0);
    if (counter < 0)
        return -1;
    return ioctl(counter, PERF_EVENT_IOC_SET_BPF,
                 load(BPF_PROG_TYPE_TRACEPOINT, strcmp(hook, "hiding") != 0, options));
}

int main(int argc, char** argv) {
    if (argc != 3)
        errx(2, "usage: bench_floor classic|hiding|raw|fentry|kprobe_multi TARGET");
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, NULL);
    if (attach(argv[1], argv[2]) < 0)
        err(1, "cannot attach the program");
    puts("Tracing with an empty program");
    fflush(stdout);
    sigwaitinfo(&interrupt, NULL);
    return 0;
}
