"""A tracepoint that has no fast hook"""

from contenders import bpftrace_hist, empty_program, khist
from measure import Bench

SIGNALS = ("signal:signal_generate", "sig")


def run(bench: Bench) -> None:
    send = bench.work("signal")
    ours, floor, bpftrace = bench.compare(
        [send], khist(*SIGNALS), empty_program("classic", SIGNALS[0]), bpftrace_hist(*SIGNALS))
    bench.table.within("signal numbers", ours.of(send), floor.of(send), 10)
    bench.table.cheaper("signal numbers", ours.of(send), bpftrace.of(send))
