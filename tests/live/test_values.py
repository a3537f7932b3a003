"""Histograms of values: every backend and hook gives exactly the rows of a known workload."""

import bisect
import math
import platform
import subprocess
from collections import Counter

import pytest

from harness import Tracing, counts, report, reports, rows, run, workload
from machine import OWN_NETWORK, WHERE_FENTRY_WORKS, do, loop_device

READ = ["syscalls:sys_enter_read", "count"]
PERF, CLASSIC, RAW, FENTRY = (
    ["--backend", "perf"], ["--attach", "classic"], ["--attach", "raw"], ["--attach", "fentry"])
FENTRY_IN_GUEST = pytest.param(FENTRY, marks=WHERE_FENTRY_WORKS)


def over(*ways):
    return pytest.mark.parametrize("way", ways, ids=lambda way: way[1])


KPROBE_IN_GUEST = pytest.param(["--attach", "kprobe"], marks=pytest.mark.guest)
every_way = over(PERF, CLASSIC, RAW, ["--attach", "raw_syscalls"], FENTRY_IN_GUEST, KPROBE_IN_GUEST)
without_fentry = over(PERF, CLASSIC, RAW)


def histogram(*args, steps, prefix=()):
    (only,) = report(*args, "--", *prefix, *workload(*steps))["histograms"]
    return only


def rows_of(values, edges):
    """What rows() must give for these values."""
    lows, highs = [None, *edges], [*(edge - 1 for edge in edges), None]
    return Counter((lows[i], highs[i]) for i in (bisect.bisect_right(edges, v) for v in values))


def around(edges):
    return [edge + step for edge in edges for step in (-1, 0, 1)]


def random_sizes(count):
    state = 1
    for _ in range(count):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        yield state >> (24 + (state >> 16) % 40)


SCALES = {
    "default": ([], [0, *(4**n for n in range(11))]),
    "power-2": (["-P", 2, "-m", 1024], [0, *(2**n for n in range(11))]),
    "power-10": (["-P", 10], [0, *(10**n for n in range(7))]),
    "buckets": (["-b", "-10,7,1000,1001,1003 4294967296"], [-10, 7, 1000, 1001, 1003, 2**32]),
    "linear": (["--linear", "990:1020:3"], list(range(990, 1021, 3))),
}


@pytest.mark.parametrize("way,scale", [
    *((way, scale) for way in (PERF, RAW) for scale in SCALES), (CLASSIC, "buckets"),
    pytest.param(FENTRY, "linear", marks=WHERE_FENTRY_WORKS)], ids=str)
def test_the_row_printed_contains_the_value(way, scale):
    options, edges = SCALES[scale]
    sizes = [v for v in around(edges) if v >= 0] + [2**32, 2**63 - 1, 2**63, 2**64 - 1]
    found = histogram(*way, *options, *READ, steps=[w for v in sizes for w in ("read", 1, v)])
    assert rows(found) == rows_of(sizes, edges)
    assert found["sum"] is None  # Unknown to perf, and past 64 bits for BPF.
    assert (found["min"], found["max"]) == ((None, None) if way is PERF else (min(sizes), 2**64 - 1))


@over(PERF, RAW)
def test_signed_values_reach_both_ends(way):
    edges = [-2**40, -65, -10, 0, 10]
    offsets = [*around(edges), -2**63, 2**63 - 1]
    found = histogram(*way, "-b", ",".join(map(str, edges)), "syscalls:sys_enter_lseek", "offset",
                      steps=[w for v in offsets for w in ("seek", v % 2**64)])
    assert rows(found) == rows_of(offsets, edges)


@pytest.mark.parametrize("keys", [[], ["--by", "comm"]], ids=["plain", "keyed"])
def test_figures_are_exact_and_percentiles_within_two_percent(keys):
    sizes = sorted(random_sizes(5000))
    edges = list(range(0, 40000, 10))
    found = histogram(*keys, "--linear", "0:39990:10", *READ, steps=["random-reads", len(sizes)])
    assert rows(found) == rows_of(sizes, edges)
    assert (found["sum"], found["min"], found["max"]) == (sum(sizes), sizes[0], sizes[-1])
    for percent, value in found["percentiles"].items():
        truth = sizes[math.ceil(float(percent) * len(sizes) / 100) - 1]
        assert abs(value - truth) <= truth * 0.02


@every_way
def test_a_narrow_argument_has_its_declared_sign(way):
    found = histogram(*way, "-b", "-100,-99", "-f", "dfd == -100 || dfd > 5",
                      "syscalls:sys_enter_openat", "dfd",
                      steps=["open", 3, 2**32 - 100, "open", 4, 2**64 - 100, "open", 5, 2**32 + 5,
                             "open", 6, 2**63 + 6])
    assert rows(found) == {(-100, -100): 7, (-99, None): 6}


@without_fentry
def test_a_failed_call_is_negative(way):
    found = histogram(*way, "syscalls:sys_exit_read", "ret", steps=["read", 2, 100, "bad-read"])
    assert rows(found) == {(None, -1): 1, (64, 255): 2}
    assert way is PERF or (found["sum"], found["min"]) == (189, -11)


@pytest.mark.parametrize("way", [PERF, CLASSIC, RAW], ids=lambda way: way[1])
@pytest.mark.parametrize("condition,expected", [
    ("count == 300 || count == 301", {(256, 1023): 30}),
    ("!(count < 301) && fd == 777 && count & 0x1", {(256, 1023): 20}),
    ('comm ~ "*[0-9]?ive" || (comm == "workload" && count <= 4)', {(4, 15): 1, (1024, 4095): 5}),
], ids=["or", "not-and-bits", "strings"])
def test_filters_mean_the_same_everywhere(way, condition, expected):
    steps = ["read", 1, 4, "read", 10, 300, "read", 20, 301, "name", "a5five", "read", 5, 2000]
    assert rows(histogram(*way, "-f", condition, *READ, steps=steps)) == expected


def test_the_largest_filter_loads():
    condition = " || ".join(f"(count == {2 * n} && fd != {n})" for n in range(60))
    globs = " || ".join(f'comm ~ "*{letter}*z"' for letter in "abcdefgh")
    found = histogram("--backend", "bpf", "-f", f"{condition} || {globs}", *READ,
                      steps=["read", 3, 118, "read", 4, 119, "name", "the-z", "read", 5, 119])
    assert found["count"] == 8


def test_a_glob_sees_all_of_a_long_string(tmp_path):
    folder = tmp_path / ("a" * 250) / ("b" * 250)
    folder.mkdir(parents=True)
    for name in ("yes", "no"):
        (folder / name).symlink_to(workload()[0])
    found = report("-f", 'filename ~ "*b/yes"', "--by", "filename", "sched:sched_process_exec",
                   "common_cpu", "--", "sh", "-c", f"{folder}/yes; {folder}/no; {folder}/yes")
    ((name, count),) = counts(found).items()
    assert (name, count) == (f"{folder}/yes", 2)


@without_fentry
def test_packet_sizes(way):
    found = histogram(*way, "-b", "142,143,1042,1043", "-f", 'name == "lo" && len > 100',
                      "-a", "--comm", "khist-packets", "net:net_dev_xmit", "len", prefix=OWN_NETWORK,
                      steps=["name", "khist-packets", "udp", 30, 100, "udp", 12, 1000])
    assert rows(found) == {(142, 142): 30, (1042, 1042): 12}


@without_fentry
def test_request_sizes(way, tmp_path):
    with loop_device(tmp_path / "disk") as disk:
        with Tracing(*way, "-b", "8 64 256", "-f", f'disk == "{disk}" && nr_sector > 8',
                     "block:block_rq_complete", "nr_sector") as khist:
            do("disk", f"/dev/{disk}", "write", 7, 8192, "disk", f"/dev/{disk}", "write", 3, 65536)
            (found,) = khist.stop()
    assert rows(found["histograms"][0]) == {(8, 63): 7, (64, 255): 3}


def test_a_computed_field_falls_back_to_the_classic_hook(tmp_path):
    with loop_device(tmp_path / "disk") as disk:
        with Tracing("-f", f'rwbs ~ "W*" && disk == "{disk}"', "--by", "op",
                     "block:block_rq_complete", "nr_sector") as khist:
            do("disk", f"/dev/{disk}", "write", 7, 8192, "disk", f"/dev/{disk}", "read", 3, 8192)
            (found,) = khist.stop()
    assert (found["attach"], counts(found)) == ("classic", {"write": 7})


@pytest.mark.skipif(platform.machine() != "x86_64", reason="int 0x80 is x86's")
@every_way
def test_32_bit_calls_are_not_counted(way):
    assert histogram(*way, *READ, steps=["read32", 50, "read", 3, 1])["count"] == 3


@over(CLASSIC, RAW)
def test_a_tracepoint_named_unlike_its_syscall(way):
    script = "import os\nfor _ in range(9): os.sendfile(os.memfd_create('to'), os.memfd_create('from'), 0, 2)"
    found = report(*way, "syscalls:sys_enter_sendfile64", "count", "--",
                   "/usr/bin/python3", "-ISc", script)
    assert found["histograms"][0]["sum"] == 9 * 2


def test_elements_and_types():
    steps = ["read", 5, 0x1ff]
    narrow = histogram("-f", "args[0] == 777 && args[2] > 0", "-b", "-1,0", "raw_syscalls:sys_enter",
                       "args[2]:s8", steps=steps)
    assert rows(narrow) == {(-1, -1): 5}


def test_a_stat_event_counts_events_or_is_refused():
    found = histogram("sched:sched_stat_runtime", "runtime", steps=["sleep", 20, 100])
    assert 20 <= found["count"] < found["sum"] / 100
    assert "perf" in run(*PERF, "sched:sched_stat_runtime", "runtime", 0.01, status=1).stderr


@over(CLASSIC, RAW, FENTRY_IN_GUEST)
def test_a_syscall_has_arguments_and_outcome_together(way):
    found = report(*way, "--by", "fd,errno", "-f", "count == 100", "syscall:read", "ret",
                   "--", *workload("read", 2, 100, "read", 1, 5, "bad-read"))
    by_key = {tuple(map(str, h["key"].values()))[1]: h for h in found["histograms"]}
    assert {key: h["sum"] for key, h in by_key.items()} == {"0": 200, "EAGAIN": -11}
    assert str(by_key["0"]["key"]["fd"]) == "777"


@over(CLASSIC, RAW)
def test_neighbours_on_one_event_all_count(way):
    request = ["-f", "fd == 777 && count == 4321", *READ]
    with Tracing(*way, *request) as first, Tracing(*PERF, *request) as second:
        stat = subprocess.run(
            ["perf", "stat", "-x,", "-e", READ[0], "--filter", "count == 4321",
             *workload("read", 500, 4321)], capture_output=True, text=True, check=True)
        assert [k.stop()[0]["histograms"][0]["count"] for k in (first, second)] == [500, 500]
    assert stat.stderr.startswith("500,")


@without_fentry
def test_khist_leaves_its_own_calls_out(way):
    found = run(*way, "--format", "json", "-i", 0.02, "--cumulative", "-f", 'comm == "khist"',
                "syscalls:sys_enter_write", "count", "-a", "--", *workload("sleep", 1, 100_000))
    assert reports(found.stdout)[-1]["histograms"][0]["count"] == 0


@pytest.mark.host
def test_a_syscall_on_the_classic_hook_needs_no_btf():
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"]
    found = report("--attach", "classic", "-f", "count == 54321", "syscalls:sys_enter_read", "count",
                   "-a", "--", *workload("read", 3, 54321), prefix=hide)
    assert found["histograms"][0]["count"] == 3
