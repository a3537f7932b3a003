"""Counts and memory with every CPU busy. scripts/test-kernels also runs these on 64 CPUs."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import TIMEOUT, Tracing, counts, workload

CPUS = sorted(os.sched_getaffinity(0))
EACH = 300
MIB = 1 << 20
MARKED = ("-f", "fd == 777")


def read_on_every_cpu():
    """Each CPU has reads of its own size."""
    readers = [subprocess.Popen(["taskset", "-c", str(cpu), *workload("read", EACH, cpu + 1)]) for cpu in CPUS]
    assert [reader.wait(TIMEOUT) for reader in readers] == [0] * len(CPUS)


def bytes_in_maps(pid):
    text = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    return sum({number: int(size) for size, number in re.findall(r"memlock:\s+(\d+)\nmap_id:\s+(\d+)", text)}.values())


@pytest.mark.parametrize("request_", [
    "syscalls:sys_enter_read count -i 0.5", "syscalls:sys_enter_read count --linear 0:4000:1",
    "latency syscall:read --worst 1000 --show kstack", "latency syscall:read --by comm,file,kstack",
    "latency syscall:read --by ustack,kstack --worst 1000 --show file"])
def test_totals_are_exact_and_the_tables_keep_their_bound(request_):
    with Tracing(*request_.split(), *MARKED) as khist:
        size = bytes_in_maps(khist.process.pid)
        read_on_every_cpu()
        found = khist.stop()
    assert sum(histogram["count"] for one in found for histogram in one["histograms"]) == EACH * len(CPUS)
    assert 0 < size < 64 * MIB


def test_each_cpu_has_its_own_figures_and_the_worst_are_merged():
    with Tracing("syscalls:sys_enter_read", "count", "--by", "cpu", "--worst", EACH + 1, *MARKED) as khist:
        read_on_every_cpu()
        (found,) = khist.stop()
    assert counts(found) == dict.fromkeys(CPUS, EACH)
    assert all(h["min"] == h["max"] == h["key"]["cpu"] + 1 for h in found["histograms"])
    assert [event["cpu"] for event in found["worst"]] == [cpu for cpu in CPUS[::-1] for _ in range(EACH)][:EACH + 1]
