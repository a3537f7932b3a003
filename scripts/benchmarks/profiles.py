"""Stacks as keys; profiles of Debian's programs, which have no frame pointers, beside perf's"""

import random
import re
import resource
import shlex
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from contenders import KHIST, PATIENCE, Failure, Running, bpftrace, khist
from measure import Bench
from reads import READS
from table import Figure

RATE = "999"
TOP = 5
QUERY = ("with recursive n(i) as (select 1 union all select i + 1 from n where i < 10000000) "
         "select count(distinct hex(i * 7919 % 1000003)) from n")
SCRIPT = "import json\nfor i in range(3000000): json.loads(json.dumps({'a': [i, str(i)]}))"


def programs(folder: Path) -> dict[str, list[str]]:
    """Each runs for about ten seconds. In a shorter run, most of either tool's time goes on starting."""
    (folder / "text").write_text(" ".join(f"{random.getrandbits(16):x}" for _ in range(3_000_000)))
    socket = shlex.quote(str(folder / "socket"))
    redis = (f"redis-server --port 0 --unixsocket {socket} --save '' & "
             f"until [ -S {socket} ]; do sleep 0.05; done; "
             f"redis-benchmark -s {socket} -q -t set,get -P 16 -n 4000000; "
             f"redis-cli -s {socket} shutdown; wait")
    return {"xz": ["xz", "-T1", "-kf", str(folder / "text")], "sqlite3": ["sqlite3", ":memory:", QUERY],
            "python3": ["/usr/bin/python3", "-c", SCRIPT], "redis": ["sh", "-c", redis]}


def output_and_seconds(*command: str) -> tuple[str, float]:
    """The CPU time is that of the command and of all its descendants."""
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime
    before = used()
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        raise Failure(f"{command[0]}: {error}") from error
    return done.stdout, used() - before


def own_seconds(folder: Path, tool: list[str], program: list[str]) -> tuple[str, float]:
    """The tool's output, and its CPU time without the program's."""
    timed = ["/usr/bin/time", "-f", "%U %S", "-o", str(folder / "time"), *program]
    output, seconds = output_and_seconds(*tool, "--", *timed)
    return output, seconds - sum(map(float, (folder / "time").read_text().split()))


def profile(bench: Bench, folder: Path, name: str, program: list[str]) -> None:
    output, ours = own_seconds(
        folder, [KHIST, f"profile:{RATE}", "--by", "ustack,kstack", "--format", "folded"], program)
    innermost: Counter[str] = Counter()
    whole = samples = 0
    for stack, count in (line.rsplit(" ", 1) for line in output.splitlines()):
        innermost[stack.split(";")[-1]] += int(count)
        samples += int(count)
        whole += 0 if "[truncated]" in stack else int(count)
    bench.table.row(f"{name}: samples with whole stacks", Figure("khist", 100 * whole / samples, "%"), None,
                    "", "at least 95 %", whole >= 0.95 * samples)
    if not bench.peers:
        return bench.table.show(f"{name}: CPU time", Figure("khist", 1e3 * ours, "ms"))
    data = str(folder / "perf.data")
    _, recording = own_seconds(
        folder, ["perf", "record", "-N", "-e", "cpu-clock", "-F", RATE, "--call-graph", "dwarf", "-o", data],
        program)
    # By default perf also looks up inlined functions, which khist does not.
    for what, option, times in (("CPU time", "--inline", 5), ("against --no-inline", "--no-inline", None)):
        _, reporting = output_and_seconds("perf", "report", "--stdio", option, "-i", data)
        bench.table.cheaper(f"{name}: {what}", Figure("khist", 1e3 * ours, "ms"),
                            Figure("perf", 1e3 * (recording + reporting), "ms"), times)
    flat, _ = output_and_seconds("perf", "report", "--stdio", "--no-children", "-g", "none", "--no-inline",
                                 "--sort", "symbol", "-i", data)
    # perf has a line for each address in a function that has no name.
    named = [(symbol, float(share)) for share, symbol in re.findall(r"([\d.]+)% +\[.\] (\S+)", flat)
             if not re.match("0x|0000|.*@plt", symbol)][:TOP]
    # Of a function's aliases, perf takes __libc_read where khist takes read.
    gap = max(abs(100 * (innermost[symbol] or innermost[symbol.removeprefix("__libc_")]) / samples - share)
              for symbol, share in named)
    return bench.table.show(f"{name}: widest gap to perf's top {TOP} shares", Figure("khist", gap, "points"))


def seconds_to_start(bench: Bench) -> float:
    with Running(khist(f"profile:{RATE}", "--by", "func", "-p", str(bench.loop.process.pid))) as running:
        running.wait_until_counting()
        return time.monotonic() - running.began


def run(bench: Bench) -> None:
    read = bench.work("read")
    for key, times in (("ustack", 2), ("kstack", 1)):
        ours, peer = bench.compare([read], khist("--by", key, *READS),
                                   bpftrace(f"tracepoint:{READS[0]} {{ @[{key}] = hist(args.count); }}"))
        bench.table.cheaper(f"read sizes by {key}", ours.of(read), peer.of(read), times)
    start = median(seconds_to_start(bench) for _ in range(bench.passes))
    bench.table.at_most("until counting starts", Figure("khist", 1e3 * start, "ms"), 200)
    with tempfile.TemporaryDirectory() as folder:
        for name, program in programs(Path(folder)).items():
            profile(bench, Path(folder), name, program)
