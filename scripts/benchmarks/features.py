"""Features on inputs that khist was not tuned to: many rows and keys, strings, stacks, all CPUs"""

import os
import tempfile
from contextlib import ExitStack

from measure import Bench, Loop, last_cpu
from options import against_plain


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        against_plain(bench, {
            "4,000 rows": ["--linear", "0:68000:17"],
            "a string filter": ["-f", 'comm == "bench_loop"'],
            "a glob filter": ["-f", 'comm ~ "*ch_l[a-z]?p"'],
            "thousands of keys": ["--by", "count"],
            "kernel stacks": ["--by", "kstack"],
            "user stacks": ["--by", "ustack"],
            "the flight recorder": ["--break-at", "1024G", "--save", f"{folder}/never.dat"],
        }, None)
    with ExitStack() as neighbours:
        for cpu in os.sched_getaffinity(0) - {last_cpu()}:
            neighbours.enter_context(Loop(cpu)).begin("read", 1, 10**12)
        against_plain(bench, {"by comm, every CPU reading": ["--by", "comm"]}, None)
