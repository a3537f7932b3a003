"""Results do not depend on khist getting a CPU, or on its reader keeping up."""

import fcntl
import os
import signal
import subprocess
import time
from collections import Counter

import pytest

from harness import KHIST, TIMEOUT, counts, in_shell, report, reports, rows, run, workload

SEEKS = ("syscalls:sys_enter_lseek", "offset")


def while_stopped(command):
    """Arguments that run a shell command while khist itself is stopped."""
    return ["--", "sh", "-c", f"kill -STOP $PPID; {command}; kill -CONT $PPID"]


def power_of_four_row(value):
    low = 4 ** ((value.bit_length() - 1) // 2) if value else 0
    return (1 << 20, None) if low >= 1 << 20 else (low, max(low * 4 - 1, 0))


def test_every_key_keeps_its_figures_though_the_cells_run_out():
    calls, keys, threads = 200_000, 4000, 2
    found = report("--by", "fd", "-f", "fd >= 1000", *SEEKS,
                   *while_stopped(in_shell("threads", threads, "spread", calls, keys)))
    assert len(found["histograms"]) == keys
    for histogram in found["histograms"]:
        values = [n * n for n in range(histogram["key"]["fd"] - 1000, calls, keys)] * threads
        assert [histogram[name] for name in ("count", "sum", "min", "max")] == [
            len(values), sum(values), min(values), max(values)]
        assert rows(histogram) == Counter(map(power_of_four_row, values))
        assert histogram["percentiles"]["50"] == pytest.approx(sorted(values)[len(values) // 2 - 1], rel=0.02)


@pytest.mark.host
def test_many_more_threads_than_cpus_overflow_nothing():
    found = report("--by", "fd", "-f", "fd >= 1000", *SEEKS, "--", *workload("threads", 64, "spread", 30_000, 300))
    assert counts(found) == {fd: 6400 for fd in range(1000, 1300)}


@pytest.mark.host
def test_every_stack_is_known_and_the_limit_is_noticed(tmp_path):
    done = run("--format", "json", "--by", "ustack", "-f", "fd == 777", "--break-at", 999_999, *SEEKS, 600,
               "--save", tmp_path / "saved", *while_stopped(in_shell(9000, name="paths")))
    found = counts(reports(done.stdout)[0])
    assert len(found) == 9001 and all("main;go_on" in stack for stack in found if "go_on" in stack)
    assert (tmp_path / "saved").exists()


@pytest.mark.host
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_a_run_that_waits_for_its_reader(how):
    unread, pipe = os.pipe()
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
    with subprocess.Popen([KHIST, "-i", "0.001", *SEEKS], stdout=pipe, stderr=pipe) as khist:
        try:
            os.read(unread, 1)
            time.sleep(0.5)
            khist.send_signal(how)
            assert khist.wait(TIMEOUT) == 1
        finally:
            khist.kill()
    os.close(unread)
    os.close(pipe)
