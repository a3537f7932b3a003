"""How start, report and exit grow with the number of probed functions"""

import time
from statistics import median

from contenders import LOOP, Running, khist
from measure import Bench
from table import Figure


def stages(bench: Bench, family: str) -> tuple[float, float, float]:
    calls = 100
    with Running(khist("latency", f"uprobe:{LOOP}:{family}_*", "--by", "func")) as running:
        running.wait_until_counting()
        start = time.monotonic() - running.began
        bench.loop.run(family, 1, calls)
        interrupted = time.monotonic()
        running.interrupt()
        running.wait_for(lambda: '"histograms"' in running.output())
        report = time.monotonic() - interrupted
        running.finish(calls)
        return start, report, time.monotonic() - interrupted


def run(bench: Bench) -> None:
    for family, size in (("one", 1), ("ten", 10), ("many", 200)):
        passes = [stages(bench, family) for _ in range(bench.passes)]
        for stage, seconds in zip(("start", "SIGINT to report", "SIGINT to exit"), zip(*passes)):
            figure = Figure("khist", 1e3 * median(seconds), "ms")
            bench.table.show(f"{size} probed: {stage}", figure)
