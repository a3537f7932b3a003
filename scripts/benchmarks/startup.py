"""Start and exit: the extra time and the peak memory of a one-second run"""

import re
import time
from dataclasses import replace
from statistics import median

from contenders import Contender, Failure, Running, bpftrace, khist, perf_stat_hist
from measure import SETTLING, Bench
from packets import PACKETS
from reads import READS
from table import Figure

EVENTS = 10_000


def one_second(bench: Bench, contender: Contender, work: str) -> tuple[float, float]:
    # Python's own memory would count towards the peak of a process that it starts directly.
    timed = replace(contender, command=("/usr/bin/time", "-f", "peak %M", *contender.command))
    time.sleep(2 * SETTLING)  # Attaching waits for the last tool's probe to be gone.
    with Running(timed) as running:
        running.wait_for(lambda: "Tracing" in running.output())
        time.sleep(0.5)  # Polling for perf-stat-hist's true start would slow that start.
        bench.loop.run(work, 1, EVENTS)
        running.process.wait()
        extra = time.monotonic() - running.began - 1
        peak = re.findall(r"peak (\d+)", running.finish(EVENTS))[-1]
    return 1e3 * extra, int(peak) * 1024 / 1e6


def figures(bench: Bench, contender: Contender, work: str) -> list[Figure]:
    name, units, problem = contender.name, ("ms", "MB"), ""
    try:
        if bench.takes(contender):
            passes = [one_second(bench, contender, work) for _ in range(bench.passes)]
            return [Figure(name, median(values), unit) for values, unit in zip(zip(*passes), units)]
    except Failure as failure:
        problem = str(failure)
    return [Figure(name, None, unit, problem) for unit in units]


def run(bench: Bench) -> None:
    for work, (event, field) in (("read", READS), ("packet", PACKETS)):
        program = f"tracepoint:{event} {{ @ = hist(args->{field}); }} interval:s:1 {{ exit(); }}"
        ours, script, tracer = (figures(bench, contender, work) for contender in (
            khist(event, field, "1"), perf_stat_hist(event, field, "1"), bpftrace(program)))
        bench.table.cheaper(f"{work} sizes, extra time", ours[0], script[0], 2)
        bench.table.cheaper(f"{work} sizes, extra time", ours[0], tracer[0])
        bench.table.at_most(f"{work} sizes, peak memory", ours[1], 20)
        for peer in (script, tracer):
            bench.table.cheaper(f"{work} sizes, peak memory", ours[1], peer[1])
