"""How much slower real programs run while a hot or a rare syscall is traced"""

import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from contenders import Contender, Running, bpftrace_hist, khist, perf_stat_hist
from measure import Bench, Work, last_cpu
from reads import READS

RARE = ("syscalls:sys_enter_umask", "mask")


def pinned(command: str) -> tuple[str, ...]:
    return ("taskset", "-c", str(last_cpu()), *command.split())


def program(bench: Bench, name: str, command: str, reads: int) -> Work:
    runs = max(1, bench.rounds // 3)

    def seconds() -> float:
        began = time.monotonic()
        subprocess.run(pinned(command), check=True, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL)
        return time.monotonic() - began

    return Work(name, lambda: [seconds() for _ in range(runs)], runs * reads)


@contextmanager
def redis_port() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        command = pinned(f"redis-server --bind 127.0.0.1 --port {port} --dir {folder}")
        with Running(Contender("redis-server", (*command, "--save", ""), None)) as server:
            server.wait_for(lambda: "Ready to accept" in server.output())
            yield port


def redis(bench: Bench, port: int, requests: int) -> Work:
    command = f"redis-benchmark -h 127.0.0.1 -p {port} -t get -n {requests} -c 10 -q"
    return program(bench, "redis", command, requests)


def run(bench: Bench) -> None:
    with redis_port() as port:
        programs = [
            program(bench, "dd", "dd if=/dev/zero of=/dev/null bs=512 count=30000", 30000),
            # tar skips the reading if it writes to /dev/null.
            program(bench, "tar", "tar cf /dev/zero /usr/include/linux /usr/include/c++", 1000),
            redis(bench, port, 3000),
        ]
        unseen = [replace(work, events=0) for work in programs] + [bench.work("umask", 100)]
        for kind, source, works in (("read", READS, programs), ("a rare syscall", RARE, unseen)):
            ours, *peers = bench.compare(
                works, khist(*source), bpftrace_hist(*source), perf_stat_hist(*source))
            for work in programs:
                for peer in peers:
                    bench.table.cheaper(f"{work.name}, tracing {kind}", ours.slowdown(work),
                                        peer.slowdown(work))
