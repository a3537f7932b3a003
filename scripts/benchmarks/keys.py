"""Read sizes by comm, and 10,000 keys reported every second"""

import re
import time
from pathlib import Path

from contenders import KHIST, Contender, Running, bpftrace, count_json, khist, summing
from measure import Bench
from reads import READS
from table import Figure

KEYS = 10_000


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def map_mebibytes(pid: int) -> float:
    sizes = {}
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        if found := re.search(r"memlock:\s+(\d+)\nmap_id:\s+(\d+)", info.read_text()):
            sizes[found[2]] = int(found[1])
    return sum(sizes.values()) / 2**20


def report_many_keys(bench: Bench, contender: Contender) -> tuple[Figure, Figure]:
    """khist's share of a core while every key has events in every interval, and its maps."""
    bursts = 2 * (bench.passes + 1)
    with Running(contender) as running:
        running.wait_until_counting()
        pid = running.process.pid
        time.sleep(0.5)  # Whole intervals then fall between the two readings.
        began, used = time.monotonic(), cpu_seconds(pid)
        for burst in range(1, bursts + 1):
            bench.loop.run("keys", 1, KEYS)
            time.sleep(max(0, began + burst / 2 - time.monotonic()))
        share = 100 * (cpu_seconds(pid) - used) / (time.monotonic() - began)
        memory = map_mebibytes(pid)
        running.stop(bursts * KEYS)
    return Figure("khist", share, "%"), Figure("khist", memory, "MiB")


def run(bench: Bench) -> None:
    read = bench.work("read")
    ours, peer = bench.compare(
        [read], khist("--by", "comm", *READS),
        bpftrace(f"tracepoint:{READS[0]} {{ @[comm] = hist(args->count); }}"))
    bench.table.cheaper("read sizes by comm", ours.of(read), peer.of(read), 2)

    command = (KHIST, "--by", "count", "-i", "1", "-p", str(bench.loop.process.pid), *READS)
    for name, count in (("text", summing(r"\bcount:? (\d+)")), ("json", count_json)):
        contender = Contender("khist", (*command, "--format", name), count)
        share, memory = report_many_keys(bench, contender)
        bench.table.at_most(f"10,000 keys at -i 1 as {name}, of a core", share, 5)
    bench.table.at_most("10,000 keys, kernel memory", memory, 64)
