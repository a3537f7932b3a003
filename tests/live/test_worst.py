"""--worst and --show: the true largest events."""

import csv
import io
import time

import pytest

from harness import IN_GUEST, in_shell, report, reports, run, workload
from machine import loop_device

SEEKS = ("syscalls:sys_enter_lseek", "offset")
CALLS = 4000 if IN_GUEST else 100_000


def values(one):
    return [event["value"] for event in one["worst"]]


@pytest.mark.parametrize("most", [10, 1000])
def test_every_value_a_new_record_on_all_cpus_while_khist_is_stopped(most):
    calls = CALLS // (1 if most == 10 else 10)
    found = report(*SEEKS, "-f", "fd >= 1000", "--worst", most, "--by", "fd", "--show", "offset % 1000,kstack",
                   "--", "sh", "-c", f"kill -STOP $PPID; {in_shell('threads', 8, 'spread', calls, 7)}; kill -CONT $PPID")
    assert values(found) == sorted([n * n for n in range(calls)] * 8, reverse=True)[:most]
    assert len({event["tid"] for event in found["worst"][:8]}) == 8
    for event in found["worst"]:
        assert event["key"] == {"fd": 1000 + round(event["value"] ** 0.5) % 7} and event["comm"] == "workload"
        assert event["show"]["offset % 1000"] == event["value"] % 1000 and event["show"]["kstack"] != "[overflow]"


def test_many_threads_that_are_preempted_inside_a_user_probe():
    calls = CALLS // 50
    found = report(f"uprobe:{workload()[0]}:syscall", "arg2", "-f", "arg1 >= 1000 && arg1 < 1010", "--worst", 100,
                   "--show", "ustack", "--", *workload("threads", 64, "spread", calls, 1))
    assert values(found) == [(calls - 1) ** 2] * 64 + [(calls - 2) ** 2] * 36


def test_random_and_negative_values():
    before = time.time_ns()
    found = report(*SEEKS, "--worst", 3, "--", *workload("cpu", 1, "seek", -5, "seek", -1, "seek", -9, "seek", -7))
    assert values(found) == [-1, -5, -7] and {event["cpu"] for event in found["worst"]} == {1}
    assert all(before < int(event["time_ns"]) < time.time_ns() for event in found["worst"])
    state, sizes = 1, []
    for _ in range(CALLS):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        sizes.append(state >> (24 + (state >> 16) % 40))
    found = report("syscall:read", "count", "--worst", 25, "--", *workload("random-reads", CALLS))
    assert values(found) == sorted(sizes, reverse=True)[:25]


def test_a_slow_call_shows_its_file_and_a_request_its_task(tmp_path):
    with loop_device(tmp_path / "disk") as disk:
        steps = workload("name", "writer", "disk", f"/dev/{disk}", "sync", 5, 4096)
        calls = report("latency", "syscall:fdatasync", "--worst", 2, "--show", "file", "--", *steps)
        blocks = report("latency", "block", "-f", f'disk == {disk} && op == write', "--worst", 9, "--show", "bytes", "--", *steps)
    assert [event["show"] for event in calls["worst"]] == [{"file": f"/dev/{disk}"}] * 2
    assert values(calls)[0] == calls["histograms"][0]["max"]
    assert [(event["comm"], event["show"]["bytes"]) for event in blocks["worst"]] == [("writer", 4096)] * 5
    assert sum(values(blocks)) == blocks["histograms"][0]["sum"]


def test_a_long_sleep_shows_where_it_slept():
    found = report("latency", "offcpu", "--worst", 1, "--show", "state,kstack", "--",
                   *workload("sleep", 5, 1000, "sleep", 1, 500_000))
    (event,) = found["worst"]
    assert event["value"] > 4e8 and event["show"]["state"] == "S" and "nanosleep" in event["show"]["kstack"]


@pytest.fixture(scope="module")
def intervals():
    return run("--json", *SEEKS, "--worst", 3, "--by", "fd", "--show", "whence", "-i", 0.1, "--", *workload(
        "name", "=cmd()", "seek", 50, "seek", 10, "sleep", 1, 250_000, "seek", 40, "seek", 30, "seek", 20, "seek", 5)).stdout


@pytest.mark.host
def test_each_interval_has_its_own_and_report_merges_them(intervals):
    assert [values(one) for one in reports(intervals) if one["worst"]] == [[50, 10], [40, 30, 20]]
    merged = run("report", "--json", "-", input=intervals).stdout
    assert values(reports(merged)[0]) == [50, 40, 30]
    again = report("report", "--worst", 2, "--by", "host", "-", input=merged)
    assert values(again) == [50, 40] and again["worst"][0]["key"] == {"host": again["host"]}
    assert again["worst"][0]["show"] == {"whence": 0}


@pytest.mark.host
def test_a_sum_is_no_deeper_than_its_parts(intervals):
    shallow = run("--json", *SEEKS, "--worst", 1, "--by", "fd", "--", *workload("seek", 45, "seek", 44)).stdout
    assert values(report("report", "-", input=intervals + shallow)) == [50]
    without = run("--json", *SEEKS, "--by", "fd", "--", *workload("seek", 99)).stdout
    done = run("report", "--json", "-", input=intervals + without)
    assert values(reports(done.stdout)[0]) == [] and "their sum has none" in done.stderr


@pytest.mark.host
def test_each_format_lists_them(intervals):
    for name in ("text", "table"):
        lines = run("report", "--format", name, "-", input=intervals).stdout.split("worst 3:\n")[1].splitlines()
        assert lines[0].split() == "TIME OFFSET COMM PID TID CPU FD WHENCE".split()
        assert [line.split()[1:3] for line in lines[1:]] == [["50", "=cmd()"], ["40", "=cmd()"], ["30", "=cmd()"]]
    table = list(csv.DictReader(io.StringIO(run("report", "--format", "csv", "-", input=intervals).stdout)))
    assert sum(int(line["count"] or 0) for line in table) == 6
    assert [(line["worst"], line["low"], line["worst.comm"]) for line in table if line["worst"]][:2] == [
        ("1", "50", "'=cmd()"), ("2", "10", "'=cmd()")]


@pytest.mark.host
def test_a_recording_has_them_too():
    trace = "".join(f"  app-7 [001] ..... {10 + n}.000000: sys_enter: NR {number} (0, 0, 0, 0, 0, 0)\n"
                    for n, number in enumerate([3, 9, 1, 8]))
    found = report("raw_syscalls:sys_enter", "id", "--worst", 2, "--input", "-", input=trace)
    assert found["worst"] == [
        {"value": value, "time_ns": f"{second}000000000", "comm": "app", "pid": None, "tid": 7, "cpu": 1,
         "key": {}, "show": {}} for value, second in [(9, 11), (8, 13)]]


@pytest.mark.host
@pytest.mark.parametrize("line,words", [
    ("syscall:read count --show fd", "add --worst 10"),
    ("syscall:read --worst 3", "needs a VALUE"),
    ("syscall:read count --worst 1001", "1 to 1000"),
    ("syscall:read count --worst 3 --format prometheus", "no place for --worst"),
    ("syscalls:sys_enter_read count --worst 3 --backend perf", "--worst"),
])
def test_refusals(line, words):
    done = run(*line.split(), status=None)
    assert done.returncode != 0 and words in done.stderr
