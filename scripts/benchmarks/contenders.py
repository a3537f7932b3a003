"""The tools that are measured: how each starts, says that it is ready, and shows its count."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KHIST_BUILD", ROOT / "build"))
KHIST = os.environ.get("KHIST", str(BUILD / "khist"))
# Debian 13's programs are unpacked there, and run with that release's own libraries.
PEERS = Path(os.environ.get("KHIST_PEERS", "/"))
PEER_LIBRARIES = PEERS / "usr" / "lib" / f"{os.uname().machine}-linux-gnu"
LOOP = str(BUILD / "tests" / "bench_loop")
TRACEFS = Path("/sys/kernel/tracing")
PATIENCE = 120  # Seconds.


class Failure(Exception):
    """A tool did not run, or did not count."""


@dataclass(frozen=True)
class Contender:
    name: str
    command: tuple[str, ...]
    # The events that its output shows. An empty program has none.
    count: Callable[[str], int] | None
    is_peer: bool = True
    # Its Tracing line comes too early; it counts for as long as a `sleep` of its own runs.
    sleeps: bool = False


def summing(pattern: str) -> Callable[[str], int]:
    return lambda output: sum(map(int, re.findall(pattern, output)))


count_rows = summing(r"->[^:\n]*: (\d+)")


def count_json(output: str) -> int:
    reports = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    return sum(histogram["count"] for report in reports for histogram in report["histograms"])


def khist(*arguments: str, name: str = "khist") -> Contender:
    return Contender(name, (KHIST, *arguments, "--format", "json"), count_json, is_peer=False)


def peer_program(path: str) -> tuple[str, ...]:
    return str(min(PEER_LIBRARIES.glob("ld-linux-*"))), "--library-path", str(PEER_LIBRARIES), str(PEERS / path)


def bpftrace(program: str) -> Contender:
    # What it prints by itself comes before it has attached; what a probe prints comes after.
    ready = 'interval:ms:50 /!@ready/ { @ready = 1; printf("Tracing\\n"); }'
    command = (*peer_program("usr/bin/bpftrace"), "-B", "line", "-f", "json", "-e", f"{program} {ready}")
    return Contender("bpftrace", command, summing(r'"count": (\d+)'))


def bpftrace_hist(event: str, field: str) -> Contender:
    return bpftrace(f"tracepoint:{event} {{ @ = hist(args.{field}); }}")


def perf_stat_hist(*arguments: str) -> Contender:
    return Contender("perf-stat-hist", ("perf-stat-hist-perf", *arguments), count_rows, sleeps=True)


def libbpf_tool(name: str, *arguments: str) -> Contender:
    return Contender(name, ("stdbuf", "-oL", *peer_program(f"usr/sbin/{name}-libbpf"), *arguments), count_rows)


def empty_program(hook: str, target: str) -> Contender:
    if hook == "classic":
        target = (TRACEFS / "events" / target.replace(":", "/") / "id").read_text().strip()
    command = (str(BUILD / "tests" / "bench_floor"), hook, target)
    return Contender(f"empty {hook}", command, None, is_peer=False)


def sleeper_in(session: int) -> int | None:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, _, rest = stat.read_text(errors="replace").rpartition(")")
        except OSError:
            continue
        if name.endswith("(sleep") and int(rest.split()[3]) == session:
            return int(stat.parent.name)
    return None


class Running:
    """A contender's process, for a `with` block."""

    def __init__(self, contender: Contender) -> None:
        self.contender = contender
        self.file = tempfile.TemporaryFile("a+b", buffering=0)
        self.began = time.monotonic()
        try:
            self.process = subprocess.Popen(
                contender.command, stdin=subprocess.DEVNULL, stdout=self.file, stderr=self.file,
                start_new_session=True)
        except OSError as error:
            raise Failure(f"{contender.name}: {error}") from error

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self.file.close()

    def output(self) -> str:
        descriptor = self.file.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def failure(self, what: str) -> Failure:
        lines = [line[:200] for line in self.output().splitlines() if line.strip()]
        return Failure(f"{self.contender.name} {what}: {lines[-1] if lines else 'no output'}")

    def wait_for(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while True:
            ended = self.process.poll() is not None
            if condition():
                return
            if ended or time.monotonic() > deadline:
                raise self.failure("did not run")
            time.sleep(0.002)

    def wait_until_counting(self) -> None:
        self.wait_for(lambda: "Tracing" in self.output())
        if self.contender.sleeps:
            self.wait_for(lambda: sleeper_in(self.process.pid) is not None)

    def interrupt(self) -> None:
        sleeper = sleeper_in(self.process.pid) if self.contender.sleeps else None
        os.kill(sleeper or self.process.pid, signal.SIGINT)

    def finish(self, events: int) -> str:
        """Waits for the end, and returns the output if it shows at least this many events."""
        self.wait_for(lambda: self.process.poll() is not None)
        output = self.output()
        if self.contender.count and (counted := self.contender.count(output)) < events:
            raise self.failure(f"counted {counted} of {events} events")
        return output

    def stop(self, events: int) -> str:
        self.interrupt()
        return self.finish(events)


def expose_tracefs() -> None:
    """Mounts tracefs wherever a peer looks for it. The caller has a mount namespace of its own."""
    old_place = Path("/sys/kernel/debug/tracing")
    subprocess.run(["mount", "-t", "tmpfs", "none", old_place.parent], check=True)
    old_place.mkdir()
    for place in (TRACEFS, old_place):
        if not place.is_mount():
            subprocess.run(["mount", "-t", "tracefs", "none", place], check=True)
