"""Runs that end badly: killed, out of disk space, or without a reader."""

import itertools
import json
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import IN_GUEST, KHIST, TIMEOUT, Tracing
from machine import objects_of
from main_job import REQUEST, attempt, execute

TRACEFS = Path("/sys/kernel/tracing")
RUNS = [
    REQUEST,
    ["--attach", "classic", "--by", "comm", *REQUEST],
    ["--attach", "raw", "-i", "0.05", *REQUEST],
    ["--backend", "perf", "-b", "1,5000", *REQUEST],
    ["latency", "runq"],
    ["latency", "uprobe:libc:mkdtemp"],
] + [["latency", "kfunc:vfs_rmdir"]] * IN_GUEST
ENDINGS = [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGHUP]


def bpf_objects():
    return {(kind, entry["id"]) for kind in ("prog", "map", "link")
            for entry in json.loads(execute("bpftool", "-j", kind, "show", check=True).stdout)
            # bpftool loads programs of its own to list the rest.
            if not entry.get("name", "").startswith(("libbpf_", "pid_iter"))}


def tracing_state():
    lists = ["set_event", "kprobe_events", "uprobe_events", "enabled_functions"]
    return ({(name, line) for name in lists for line in (TRACEFS / name).read_text().splitlines()}
            | {("instance", path.name) for path in (TRACEFS / "instances").iterdir()})


def assert_soon_empty(leftovers):
    """The kernel frees these things after a grace period, and tells nobody when."""
    deadline = time.monotonic() + TIMEOUT
    while (left := leftovers()) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not left


def cycle(arguments, ending):
    with Tracing(*arguments) as khist:
        held = objects_of(khist.process.pid)
        assert held or "perf" in arguments
        if ending != signal.SIGKILL:
            assert khist.stop(ending)
    return held


@pytest.mark.parametrize("cycles", [10, pytest.param(1000, marks=pytest.mark.long)])
def test_start_and_stop_cycles_leave_no_bpf_object(cycles):
    runs = itertools.islice(itertools.cycle(RUNS), cycles)
    with ThreadPoolExecutor(4) as pool:
        held = set().union(*pool.map(cycle, runs, itertools.cycle(ENDINGS)))
    assert_soon_empty(lambda: held & bpf_objects())


@pytest.mark.guest
def test_a_kill_at_any_step_of_starting_leaves_the_kernel_as_it_was():
    with Tracing(*REQUEST):  # Mounts tracefs.
        pass
    before = bpf_objects() | tracing_state()
    for arguments, call, nth in [
            (REQUEST, "bpf", 8), (RUNS[1], "ioctl", 1), (RUNS[3], "perf_event_open", 3),
            (RUNS[5], "write", 1), (RUNS[6], "write", 1)]:
        killed = execute("strace", "-o", "/dev/null", "-e", f"trace={call}",
                         "-e", f"inject={call}:signal=KILL:when={nth}", KHIST, *arguments, 1)
        assert killed.returncode == -signal.SIGKILL, (arguments, killed.stderr)
    assert_soon_empty(lambda: (bpf_objects() | tracing_state()) - before)


@pytest.fixture(name="disk")
def small_disk(tmp_path):
    execute("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", tmp_path, check=True)
    yield tmp_path
    execute("umount", tmp_path, check=True)


def fill(disk, leave):
    free = os.statvfs(disk)
    (disk / "filler").write_bytes(bytes(free.f_bavail * free.f_frsize - leave))


def assert_names_the_full_disk(done):
    assert done.returncode == 1
    assert re.match(r"khist: .*(space|full)", done.stderr), done.stderr


MANY_ROWS = ["--linear", "0:5000:10"]  # Makes a report larger than the page that is left free.


@pytest.mark.host
@pytest.mark.parametrize("form", ["text", "json", "csv", "prometheus", "html"])
def test_a_full_disk_leaves_no_half_written_report(disk, form):
    fill(disk, leave=4096)
    assert_names_the_full_disk(attempt(*MANY_ROWS, "--format", form, "-o", disk / "report"))
    assert {path.name for path in disk.iterdir() if path.stat().st_size} == {"filler"}
    assert {path.name for path in disk.iterdir()} <= {"filler", "report"}


@pytest.mark.host
@pytest.mark.parametrize("options", [["--append"], ["--format", "prometheus"], ["--format", "html"]])
def test_a_full_disk_keeps_the_earlier_report(disk, options):
    assert attempt(*options, "-o", disk / "report").returncode == 0
    earlier = (disk / "report").read_bytes()
    fill(disk, leave=4096)
    assert_names_the_full_disk(attempt(*MANY_ROWS, *options, "-o", disk / "report"))
    assert (disk / "report").read_bytes() == earlier
    assert {path.name for path in disk.iterdir()} == {"filler", "report"}


@pytest.mark.host
def test_a_failed_write_to_stdout_is_an_error():
    assert_names_the_full_disk(attempt(khist=["sh", "-c", 'exec "$@" >/dev/full', "sh", KHIST]))


@pytest.mark.host
@pytest.mark.parametrize("form", ["text", "json"])
def test_a_closed_pipe_ends_khist_quietly(form):
    with subprocess.Popen([KHIST, "-q", "-i", "0.02", "--format", form, *REQUEST],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as khist:
        assert khist.stdout.read(1)
        khist.stdout.close()
        try:
            assert khist.wait(TIMEOUT) in (0, -signal.SIGPIPE)
        finally:
            khist.kill()
        assert khist.stderr.read() == b""
