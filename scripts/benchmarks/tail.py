"""What --worst adds to an event, and what khist leaks adds to an allocation"""

import subprocess
from dataclasses import replace

from contenders import BUILD, Contender, Running, khist, libbpf_tool
from measure import Bench
from options import against_plain
from table import Figure

WORST = ["--worst", "10", "--show", "kstack"]
ALLOCATIONS = (str(BUILD / "tests" / "allocations"), "ready", "churn", "200000")


def allocation_time(tool: Contender | None) -> float:
    """Nanoseconds for a malloc and its free. The tool's command is given the pid last."""
    with subprocess.Popen(ALLOCATIONS, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        assert program.stdout
        program.stdout.readline()
        if tool is None:
            return float(program.communicate()[0])
        with Running(replace(tool, command=(*tool.command, "-p", str(program.pid)))) as running:
            running.wait_until_counting()
            return float(program.communicate()[0])


def run(bench: Bench) -> None:
    against_plain(bench, {"read sizes, --worst 10 --show kstack": WORST}, 10)
    read, timed = bench.work("read"), ("latency", "syscall:read")
    plain, *others = bench.compare([read], khist(*timed, name="plain"), khist(*timed, *WORST),
                                   khist(*timed, "--worst", "10", "--show", "file,ustack"))
    bench.table.within("read latency, the same", others[0].of(read), plain.of(read), 10)
    bench.table.within("read latency, --show file,ustack", others[1].of(read), plain.of(read))

    bare = min(allocation_time(None) for _ in range(bench.passes))
    ours, theirs = (
        Figure(tool.name, min(allocation_time(tool) for _ in range(bench.passes)) - bare
               if bench.takes(tool) else None, "ns")
        for tool in (khist("leaks"), libbpf_tool("memleak")))
    bench.table.cheaper("leaks, a malloc and its free", ours, theirs, 2)
