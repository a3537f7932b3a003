"""--pending and khist leaks: what has started and not ended."""

import collections
import re
import subprocess

import pytest

from harness import IN_GUEST, TIMEOUT, Tracing, counts, report, reports, run, workload
from machine import Waiting

KINDS = {"by_malloc": 1000, "by_calloc": 770, "by_new": 333, "by_aligned_new": 192, "by_realloc_of_null": 55,
         "by_realloc": 200000, "by_failed_realloc": 41, "by_memalign": 500, "by_aligned_alloc": 640,
         "by_posix_memalign": 90}


def allocations(*args):
    return workload(*args, name="allocations")


def test_pending_has_what_waits_and_not_what_has_ended():
    with Waiting("ready", "name", "stuck", "threads", 3, "sleep", 5, 100, "sleep", 1, 600_000_000) as stuck, \
            Tracing("latency", "syscall:nanosleep", "-p", stuck.pid, "--pending", "--by", "comm,rqtp->tv_sec",
                    "--worst", 2) as khist:
        stuck.process.stdin.close()
        stuck.process.stdin = None
        run("latency", "syscall:nanosleep", 3 if IN_GUEST else 0.3)
        (found,) = khist.stop()
    assert counts(found) == {("stuck", 600): 3} and found["pending"]["count"] == 3
    (ages,) = found["histograms"]
    assert 0 < ages["min"] <= ages["max"] == found["pending"]["oldest"] <= found["seconds"] * 1e9
    assert [(event["comm"], event["pid"]) for event in found["worst"]] == [("stuck", stuck.pid)] * 2


@pytest.mark.host
def test_a_later_report_of_what_is_pending_replaces_the_earlier_ones():
    saved = run("--json", "latency", "syscall:nanosleep", "--pending", "-i", 0.1, 0.55,
                "--", *workload("sleep", 1, 700_000)).stdout
    assert [one["histograms"][0]["count"] for one in reports(saved)] == [1] * 6
    assert report("report", "-", input=saved)["histograms"] == reports(saved)[-1]["histograms"]
    assert "heat" in run("report", "--format", "html", "-", input=saved).stdout


@pytest.mark.host
@pytest.mark.parametrize("line,words", [
    ("latency syscall:read --pending --by ret", "only at the end"),
    ("latency block --pending --format prometheus", "can shrink"),
    ("latency block --pending --cumulative -i 1", "drop --cumulative"),
    ("latency tcplife --pending -p 1", "only at its end"),
    ("latency tcplife -f comm==x", "use --comm"),
    ("leaks 1", "khist leaks -p PID"),
    ("leaks -p 1 --worst 3", "means nothing here"),
])
def test_what_cannot_be_held_is_refused(line, words):
    assert words in run(*line.split(), status=2).stderr


def test_each_allocator_leaks_its_exact_bytes():
    found = report("leaks", "--", *allocations("kinds", 7))
    leaked = collections.Counter()
    for histogram in found["histograms"]:
        for name in re.findall(r"\b(?:none_)?by_\w+", histogram["key"]["ustack"]):
            leaked[name] += histogram["sum"]
    assert leaked == {name: size * 7 for name, size in KINDS.items()}
    sums = [histogram["sum"] for histogram in found["histograms"]]
    assert sums == sorted(sums, reverse=True) and not any(found["lost"].values())


def test_blocks_that_other_threads_free_are_no_leaks():
    rounds = 300 if IN_GUEST else 5000
    with subprocess.Popen(allocations("ready", "threads", rounds), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        with Tracing("leaks", "-p", program.pid, "--by", "size") as khist:
            program.communicate(timeout=TIMEOUT)
            (found,) = khist.stop()
    sizes = counts(found)
    assert sizes[777] == 8 * rounds // 100 and 776 not in sizes and 24 not in sizes
    assert not any(found["lost"].values())


@pytest.mark.host
@pytest.mark.parametrize("blocks", [3_000_000, pytest.param(4_500_000, marks=pytest.mark.long)])
def test_millions_of_blocks_are_held_or_counted_as_dropped(blocks):
    found = report("leaks", "-f", "size == 24", "--by", "comm", "--", *allocations("hold", blocks))
    assert counts(found)["allocations"] + found["lost"]["dropped"] == blocks
    assert (found["lost"]["dropped"] > 0) == (blocks > 1 << 22)


@pytest.mark.host
def test_leaks_read_as_bytes_and_blocks():
    text = run("leaks", "--", *allocations("kinds", 7)).stdout
    assert re.search(r"by_malloc\n(    .*\n)+7000 bytes in 7 blocks of 1000\n", text)
