"""The main job with a known answer, for the tests that vary where and how khist runs."""

import json
import subprocess

from harness import KHIST, TIMEOUT

SIZE = 4321
READS = 500
REQUEST = ["-f", f"count == {SIZE}", "syscalls:sys_enter_read", "count"]
READER = ["dd", "if=/dev/zero", "of=/dev/null", f"bs={SIZE}", f"count={READS}", "status=none"]


def execute(*command, **options):
    return subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=TIMEOUT,
                          **options)


def attempt(*options, khist=(KHIST,), request=REQUEST):
    """Runs the job outside the checkout. `khist` is the command line that starts the program."""
    return execute(*khist, "-q", "--format", "json", *options, *request, "--", *READER, cwd="/")


def assert_exact(done):
    """Checks that a run counted each read once, in the right row, and returns its report."""
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    (histogram,) = report["histograms"]
    (row,) = [row for row in histogram["buckets"] if row["count"]]
    assert (histogram["count"], row["count"]) == (READS, READS)
    assert row["low"] <= SIZE <= row["high"]
    return report
