"""Instructions added to syscalls, block requests and Redis, counted in guests whose functions can be traced"""

import json
import re
import subprocess
import sys
from dataclasses import asdict, replace

from contenders import (ROOT, Failure, bpftrace, bpftrace_hist, empty_program, expose_tracefs, khist,
                        libbpf_tool)
from keys import cpu_seconds
from latency import SYSCALL_LATENCY
from measure import Bench, Loop, Work
from programs import redis, redis_port
from reads import READS, syscall_function
from specialiser import with_fewer_passes
from table import Figure, Table

# Each guest, and the hook that an empty program is put on there.
GUESTS: dict[str, tuple[list[str], str]] = {
    "7.3": ([], "kprobe_multi"), "6.12 full": (["--preempt", "full"], "kprobe_multi"),
    "6.12 voluntary": (["--preempt", "voluntary"], "fentry")}
RESULTS = ("syscalls:sys_exit_read", "ret")
REQUESTS = 2000


def requests_to(bench: Bench, port: int) -> Work:
    """The server's own instructions for a request. The guest's clock would add its idle time."""
    info = subprocess.check_output(["redis-cli", "-p", str(port), "info", "server"], text=True)
    pid = int(re.findall(r"process_id:(\d+)", info)[0])
    requests = redis(replace(bench, rounds=1), port, REQUESTS)

    def sample() -> list[float]:
        before = cpu_seconds(pid)
        requests.sample()
        return [(cpu_seconds(pid) - before) * 1e9 / REQUESTS]

    return replace(requests, sample=sample)


def count_in_guest(hook: str) -> None:
    """Prints each contender's figures for a read, another syscall and a request, as JSON."""
    expose_tracefs()
    subprocess.run(["modprobe", "loop"], check=True)
    with Loop(0) as loop, redis_port() as port:
        bench = Bench(loop, Table(), rounds=9, passes=1, peers=True)
        works = [bench.work("read", 200), bench.work("umask", 200, counted=False),
                 requests_to(bench, port)]
        results = bench.compare(
            works, khist(*READS), bpftrace_hist(*READS), empty_program(hook, syscall_function()),
            khist("latency", "syscall:read"), bpftrace(SYSCALL_LATENCY),
            khist("syscall:read", "ret"), khist(*RESULTS), bpftrace_hist(*RESULTS),
            *with_fewer_passes(khist(*READS)))
        block = bench.work("block", 50)
        disks = bench.compare([block], khist("latency", "block"), libbpf_tool("biolatency"))
    json.dump([*([asdict(costs.of(work, "insn")) for work in works] for costs in results),
               [asdict(costs.of(block, "insn")) for costs in disks]], sys.stdout)


def run(bench: Bench) -> None:
    for name, (options, hook) in GUESTS.items():
        guest = subprocess.run(
            [str(ROOT / "scripts" / "vm"), "--kernel", name.split()[0], *options, "--icount",
             sys.executable, "-B", __file__, hook], stdout=subprocess.PIPE, text=True, check=False)
        if guest.returncode != 0:
            raise Failure(f"the guest ended with status {guest.returncode}")
        value, peer, floor, timed, timed_peer, result, tracepoint, result_peer, evaluated, unchanged, disks = (
            [Figure(**each) for each in figures] for figures in json.loads(guest.stdout))
        bench.table.within(f"{name}: read sizes", value[0], floor[0])
        bench.table.cheaper("  evaluation", evaluated[0], unchanged[0])
        bench.table.cheaper("  register allocation", value[0], evaluated[0])
        bench.table.cheaper(f"{name}: latency block", disks[0], disks[1], 1)
        for what, ours, theirs, times in (
                ("read sizes", value, peer, 3), ("read latency", timed, timed_peer, 2),
                ("syscall:read ret", result, result_peer, None),
                ("sys_exit_read ret", tracepoint, result_peer, None)):
            bench.table.cheaper(f"{name}: {what}", ours[0], theirs[0], times)
            bench.table.cheaper("  another syscall", ours[1], theirs[1])
            if times:
                bench.table.at_most("  another syscall", ours[1], 0)
            bench.table.cheaper("  a Redis request", ours[2], theirs[2])


if __name__ == "__main__":
    count_in_guest(sys.argv[1])
