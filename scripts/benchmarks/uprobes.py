"""Probes on user functions, and how many functions of real libraries have a cheap place"""

import os
import re
import subprocess
from dataclasses import replace

from contenders import KHIST, LOOP, PEER_LIBRARIES, Failure, bpftrace, khist
from measure import Bench
from table import Figure

LIBRARIES = ("libc", "libsqlite3", "libcrypto", "libssl")


def cheap_share(request: list[str], moves: bool) -> Figure:
    """The percentage of the functions whose probe is on an instruction that the kernel emulates."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle:  # No other process is probed.
        done = subprocess.run(
            [KHIST, *request, "-v", "-p", str(idle.pid), "0.01"], capture_output=True, text=True,
            check=False, env={**os.environ, "KHIST_MOVE_PROBES": str(int(moves))})
    found = re.search(r"(\d+) of (\d+) functions have none", done.stderr)
    if done.returncode != 0 or not found:
        raise Failure(f"khist {' '.join(request)}: {done.stderr.strip()[-200:]}")
    return Figure("khist" if moves else "at the entry", 100 - 100 * int(found[1]) / int(found[2]), "%")


def floors(bench: Bench) -> list[Figure]:
    """Probes that do nothing, on an instruction that the kernel emulates: at the entry, and at both ends."""
    work, probe = bench.work("push", 200), f"probe:{LOOP}:begins_push {{ }}"
    return [costs.of(work) for costs in bench.compare(
        [work], *(replace(bpftrace(program), name="empty probes", count=None)
                  for program in (f"u{probe}", f"u{probe} uret{probe}")))]


def run(bench: Bench) -> None:
    for instruction in ("endbr64", "test", "mov"):
        function = f"{LOOP}:begins_{instruction}"
        work = bench.work(instruction, 200)
        value, peer_value, duration, peer_duration = bench.compare(
            [work], khist(f"uprobe:{function}", "arg0"),
            bpftrace(f"uprobe:{function} {{ @ = hist(arg0); }}"),
            khist("latency", f"uprobe:{function}"),
            bpftrace(f"uprobe:{function} {{ @start[tid] = nsecs; }} uretprobe:{function} /@start[tid]/ "
                     "{ @ = hist(nsecs - @start[tid]); delete(@start[tid]); }"))
        bench.table.cheaper(f"a value, at {instruction}", value.of(work), peer_value.of(work), 5)
        bench.table.cheaper(f"a duration, at {instruction}", duration.of(work), peer_duration.of(work), 4)
    for what, ours, floor in zip(("a value", "a duration"), (value, duration), floors(bench)):
        bench.table.within(f"{what}, against the floor", ours.of(work), floor)
    for library in LIBRARIES:
        newer = min(PEER_LIBRARIES.glob(f"{library}.so.*"))
        for name, file in ((library, library), (f"Debian 13's {library}", newer)):
            source = f"uprobe:{file}:*"
            for what, request in (("arg0", [source, "arg0"]), ("durations", ["latency", source])):
                bench.table.row(f"cheap entries in {name}, {what}", cheap_share(request, True),
                                cheap_share(request, False), "", "", None)
