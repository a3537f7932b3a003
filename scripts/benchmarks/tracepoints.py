"""Tracepoints in common use, and those that only the classic hook serves"""

from dataclasses import replace

from contenders import bpftrace_hist, empty_program, khist
from measure import Bench, floor_under

COMMON = (
    ("packet", "net:net_dev_start_xmit", "len"),
    ("packet", "skb:kfree_skb", "reason"),
    ("stream", "tcp:tcp_probe", "srtt"),
    ("stream", "sock:sock_send_length", "ret"),
    ("switch", "sched:sched_wakeup", "prio"),
    ("signal", "signal:signal_generate", "sig"),
    ("packet", "kmem:kmem_cache_alloc", "bytes_req"),
)
CLASSIC = (
    ("signal", "signal:signal_generate", "sig"),
    ("umask", "syscalls:sys_enter_umask", "mask"),
)


def run(bench: Bench) -> None:
    for name, event, field in COMMON:
        # Not every step of these works makes exactly one event.
        work = bench.work(name, 1000)
        work = replace(work, events=work.events // 3)
        ours, floor, bpftrace = bench.compare(
            [work], khist(event, field), empty_program("raw", event.partition(":")[2]),
            bpftrace_hist(event, field))
        bench.table.cheaper(event, ours.of(work), bpftrace.of(work), 2)
        bench.table.within(event, ours.of(work), floor_under(ours, [floor]).of(work))
    for name, event, field in CLASSIC:
        work = bench.work(name)
        # Where the kernel happens to put a program moves its cost by a third of the margin.
        ours, floor, bpftrace = replace(bench, passes=bench.passes * 4).compare(
            [work], khist("--attach", "classic", event, field), empty_program("classic", event),
            bpftrace_hist(event, field))
        bench.table.within(event, ours.of(work), floor.of(work), 10)
        bench.table.cheaper(event, ours.of(work), bpftrace.of(work))
