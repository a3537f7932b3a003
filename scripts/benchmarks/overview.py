"""How much overview and top slow Redis, and their own use of a CPU"""

import os
import re
import shlex
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from contenders import KHIST, Contender, Running
from measure import Bench
from programs import redis_port
from table import Figure

REQUESTS = 300_000  # Several seconds, since some probes rest for part of each.
TOP = ("script", "--quiet", "--flush", "--command", f"exec {shlex.quote(KHIST)} top", "/dev/null")


def rate_of(port: int) -> float:
    output = subprocess.check_output(
        ["taskset", "-c", "0", "redis-benchmark", "-p", str(port), "-t", "get", "-n", str(REQUESTS), "--csv"], text=True)
    return float(re.findall(r'"GET","([\d.]+)"', output)[0])


def user_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11]) / os.sysconf("SC_CLK_TCK")


@contextmanager
def watching(name: str) -> Iterator[int]:
    """Yields khist's pid once it is counting."""
    if name == "overview":
        with Running(Contender(name, (KHIST, name, "600"), None)) as running:
            running.wait_until_counting()
            yield running.process.pid
        return
    with subprocess.Popen(TOP, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                          env={**os.environ, "TERM": "xterm", "LINES": "50", "COLUMNS": "120"}) as terminal:
        time.sleep(2)
        yield int(Path(f"/proc/{terminal.pid}/task/{terminal.pid}/children").read_text())
        terminal.communicate(b"q")


def run(bench: Bench) -> None:
    with redis_port() as port:
        for name in ("overview", "top"):
            slowdowns, shares, after = [], [], rate_of(port)
            for _ in range(bench.passes * 2):
                with watching(name) as pid:
                    began, used = time.monotonic(), user_seconds(pid)
                    traced = rate_of(port)
                    shares.append((user_seconds(pid) - used) / (time.monotonic() - began))
                time.sleep(0.5)
                before, after = after, rate_of(port)
                slowdowns.append((before + after) / 2 / traced - 1)
            bench.table.at_most(f"{name}, Redis slowed", Figure("khist", 100 * median(slowdowns), "%"), 3)
            bench.table.at_most(f"{name}, user time", Figure("khist", 100 * sum(shares) / len(shares), "%"), 2)
