"""Durations: a syscall, block requests, the run queue and a user function"""

from contenders import LOOP, bpftrace, khist, libbpf_tool
from measure import Bench

SYSCALL_LATENCY = """
tracepoint:syscalls:sys_enter_read { @start[tid] = nsecs; }
tracepoint:syscalls:sys_exit_read /@start[tid]/ {
    @ = hist(nsecs - @start[tid]);
    delete(@start, tid);
}
"""


def run(bench: Bench) -> None:
    function = f"{LOOP}:one_a"
    for what, work, peer, times in (
        ("syscall:read", bench.work("read"), bpftrace(SYSCALL_LATENCY), 2),
        # A request waits for a worker on another CPU, which is too noisy for a verdict. The guests
        # of the subject "instructions" give one.
        ("block", bench.work("block", 200), libbpf_tool("biolatency"), None),
        ("runq", bench.work("switch", 1000), libbpf_tool("runqlat"), 1),
        (f"uprobe:{function}", bench.work("one", 500), libbpf_tool("funclatency", function), 1),
    ):
        ours, theirs = bench.compare([work], khist("latency", what), peer)
        bench.table.cheaper(f"latency {what.partition(':/')[0]}", ours.of(work), theirs.of(work),
                            times)
