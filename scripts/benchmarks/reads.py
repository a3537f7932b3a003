"""Read sizes on both backends, and what tracing them costs other syscalls"""

import platform

from contenders import bpftrace_hist, empty_program, khist, perf_stat_hist
from measure import Bench, floor_under

READS = ("syscalls:sys_enter_read", "count")


def syscall_function() -> str:
    return "__arm64_sys_read" if platform.machine() == "aarch64" else "__x64_sys_read"


def run(bench: Bench) -> None:
    read, other = bench.work("read"), bench.work("umask", counted=False)
    ours, counters, bpftrace, script, *floors = bench.compare(
        [read, other], khist(*READS), khist("--backend", "perf", *READS), bpftrace_hist(*READS),
        perf_stat_hist(*READS), empty_program("classic", READS[0]),
        empty_program("raw", "sys_enter"), empty_program("fentry", syscall_function()),
        empty_program("kprobe_multi", syscall_function()))
    floor, table = floor_under(ours, floors), bench.table
    table.cheaper("read sizes", ours.of(read), bpftrace.of(read))
    table.cheaper("read sizes", ours.of(read), script.of(read), 4.5)
    table.within("read sizes", ours.of(read), floor.of(read), 10)
    for unused in floors:
        if unused is not floor and not unused.problem:
            table.cheaper("read sizes", ours.of(read), unused.of(read))
    table.cheaper("read sizes, perf backend", counters.of(read), script.of(read), 1)
    for peer in (bpftrace, script, floor):
        table.cheaper("another syscall meanwhile", ours.of(other), peer.of(other))
