"""Times khist --input on large recordings, beside each format's own tool piped to awk."""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

import synthetic_perf
import synthetic_traces

# The same rows as khist's default. It prints how many packets it counted.
AWK = """/net_dev_xmit/ {
    match($0, /len ?= ?[0-9]+/); size = substr($0, RSTART, RLENGTH); sub(/[^0-9]*/, "", size)
    rows[size > 0 ? int(log(size) / log(4)) : -1]++
} END { for (row in rows) all += rows[row]; print all }"""


@dataclass
class Run:
    seconds: float
    peak_megabytes: float
    output: str


@dataclass
class Kind:
    name: str
    write: Callable[[Path, int], int]
    printer: str
    """What turns it into text for awk, if anything."""
    target: str


def write_zstd_dat(path: Path, size: int) -> int:
    """`size` is that of the pages before they are compressed."""
    plain = path.with_suffix(".plain")
    blocks = synthetic_traces.write_dat(plain, size)
    subprocess.run(
        [
            "trace-cmd",
            "convert",
            "-i",
            plain,
            "-o",
            path,
            "--file-version",
            "7",
            "--compression",
            "zstd",
        ],
        check=True,
        capture_output=True,
    )
    plain.unlink()
    return blocks


def packed_text(program: str) -> Callable[[Path, int], int]:
    """`size` is that of the text before it is compressed."""

    def write(path: Path, size: int) -> int:
        plain = path.with_suffix(".plain")
        blocks = synthetic_traces.write_text(plain, size)
        with path.open("wb") as packed:
            subprocess.run([program, "-1", "-c", plain], stdout=packed, check=True)
        plain.unlink()
        return blocks

    return write


KINDS = [
    Kind("text", synthetic_traces.write_text, "", "200 MB/s or 2x"),
    Kind("text, gzip", packed_text("gzip"), "gzip -dc <", ""),
    Kind("text, zstd", packed_text("zstd"), "zstd -dc <", ""),
    Kind("perf.data", synthetic_perf.write_perf_data, "perf script -i", "10x"),
    Kind("trace.dat", synthetic_traces.write_dat, "trace-cmd report", "5x"),
    Kind("trace.dat, zstd", write_zstd_dat, "trace-cmd report", "5x"),
    Kind("CTF", synthetic_traces.write_ctf, "babeltrace2", "2x"),
]


def best_of(command: str, rounds: int, scratch: Path) -> Run:
    """The peak is that of the largest process. GNU time measures it, since a child of this
    interpreter would start with the interpreter's own."""
    runs = []
    for _ in range(rounds):
        began = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%M", "-o", scratch / "peak", "sh", "-c", command],
            capture_output=True,
            text=True,
            check=False,
        )
        seconds = time.perf_counter() - began
        if done.returncode != 0:
            sys.exit(f"{command} failed: {done.stderr}")
        runs.append(Run(seconds, int((scratch / "peak").read_text()) / 1024, done.stdout))
    return min(runs, key=lambda run: run.seconds)


def require_count(who: str, counted: int, expected: int) -> None:
    if counted != expected:
        sys.exit(f"{who} counted {counted} events of {expected}")


def measure(kind: Kind, khist: Path, megabytes: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory(prefix="khist-bench-") as name:
        scratch = Path(name)
        path = scratch / "recording"
        expected = (
            kind.write(path, megabytes * 10**6) * synthetic_traces.CPUS * synthetic_traces.ROUNDS
        )

        def run_khist(request: str) -> Run:
            run = best_of(
                f"{shlex.quote(str(khist))} {request} --format json "
                f"--input {shlex.quote(str(path))}",
                rounds,
                scratch,
            )
            counted = sum(one["count"] for one in json.loads(run.output)["histograms"])
            require_count(f"khist {request} on {kind.name}", counted, expected)
            return run

        sizes = run_khist("net:net_dev_xmit len")
        waits = run_khist("latency runq --by comm")
        awk, quoted = f"awk {shlex.quote(AWK)}", shlex.quote(str(path))
        peer = best_of(
            f"{kind.printer} {quoted} | {awk}" if kind.printer else f"{awk} {quoted}",
            1 if kind.printer else rounds,
            scratch,
        )
        require_count(f"{kind.printer} awk on {kind.name}", int(peer.output), expected)
    print(
        f"{kind.name:16} {sizes.seconds:7.2f} {megabytes / sizes.seconds:6.0f} "
        f"{sizes.peak_megabytes:7.1f} {peer.seconds:8.2f} {peer.peak_megabytes:7.1f} "
        f"{peer.seconds / sizes.seconds:6.1f}x  {kind.target:15} {waits.seconds:6.2f} "
        f"{waits.peak_megabytes:7.1f}",
        flush=True,
    )


def measure_stacks(khist: Path, rounds: int) -> None:
    """On a real recording, since its frames must have names."""
    with tempfile.TemporaryDirectory(prefix="khist-bench-") as name:
        scratch = Path(name)
        path = shlex.quote(str(scratch / "perf.data"))
        best_of(f"perf record -N -e syscalls:sys_enter_read -m 64M -g -o {path} -- "
                "dd if=/dev/zero of=/dev/null bs=64 count=1M", 1, scratch)
        ours = best_of(f"{shlex.quote(str(khist))} syscalls:sys_enter_read --by comm,ustack,kstack "
                       f"--format folded --input {path}", rounds, scratch)
        peer = best_of(f"perf script -i {path} | awk '/sys_enter/ {{ n++ }} END {{ print n }}'", 1, scratch)
    samples = sum(int(line.rpartition(" ")[2]) for line in ours.output.splitlines())
    require_count("khist on stacks", samples, int(peer.output))
    print(f"Stacks of {samples:,} samples: khist {ours.seconds:.2f} s and {ours.peak_megabytes:.1f} MB, "
          f"perf script and awk {peer.seconds:.2f} s: {peer.seconds / ours.seconds:.1f}x, target 10x")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--khist", type=Path, required=True, help="the program to time")
    parser.add_argument("--megabytes", type=int, default=100, help="the size of each recording")
    parser.add_argument("--rounds", type=int, default=3, help="khist's time is the best of these")
    options = parser.parse_args(argv)
    print(
        f"Packet sizes from recordings of {options.megabytes} MB, and latency runq --by comm.\n"
        "The peer is awk, after the format's own tool where the file is not plain text.\n"
        f"{'':16} {'khist s':>7} {'MB/s':>6} {'peak MB':>7} {'peer s':>8} {'peak MB':>7} "
        f"{'ratio':>7}  {'target':15} {'runq s':>6} {'peak MB':>7}"
    )
    for kind in KINDS:
        measure(kind, options.khist.resolve(), options.megabytes, options.rounds)
    measure_stacks(options.khist.resolve(), options.rounds)


if __name__ == "__main__":
    main()
