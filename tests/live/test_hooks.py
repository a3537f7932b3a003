"""`auto` is exact with more threads than CPUs, and spares other syscalls where it can."""

import errno
import json
import platform
import subprocess
import time
from pathlib import Path

import pytest

from harness import IN_GUEST, Tracing, counts, report, reports, run, workload
from machine import (SLOWDOWN, Waiting, disk_counts, do, function_hook, kernel_preempts,
                     loop_device, objects_of)

THREADS = 8
EACH = 500_000 // SLOWDOWN
READS = workload("threads", THREADS, "read", EACH, 1)
ON_FUNCTIONS = ("fentry", "kprobe_multi", "kprobe")


def total(found):
    assert not found["lost"]["missed"]
    return sum(histogram["count"] for histogram in found["histograms"])


@pytest.mark.parametrize("request_", [
    "syscalls:sys_enter_read count", "syscalls:sys_exit_read ret", "syscall:read count",
    "syscall:read,pread64 count --by func,comm", "latency syscall:read", "latency syscall:read,lseek",
    pytest.param("kfunc:vfs_read count", marks=pytest.mark.guest),
    pytest.param("latency kfunc:vfs_read", marks=pytest.mark.guest)])
def test_busy_threads_are_counted_exactly_and_on_functions(request_):
    found = report(*request_.split(), "--", *READS)
    assert total(found) == THREADS * EACH
    assert not IN_GUEST or found["attach"] == function_hook(request_)


@pytest.mark.parametrize("request_", [
    ["-a", "--comm", "workload", "syscalls:sys_exit_read", "ret"],
    ["latency", "syscall:*", "-f", "func == read"],
    ["-f", "args[0] == 777 && args[2] == 1", "raw_syscalls:sys_enter", "id"],
    ["--attach", "raw_syscalls", "syscall:read", "count"]], ids=" ".join)
def test_what_no_function_can_serve_is_exact_too(request_):
    found = report(*request_, "--", *READS)
    assert total(found) == THREADS * EACH and found["attach"] not in ON_FUNCTIONS


def test_a_tracepoint_that_can_be_preempted_is_exact():
    found = report("-f", "len == 77", "skb:skb_copy_datagram_iovec", "len", "--",
                   *workload("threads", THREADS, "tcp", EACH // 4, 77))
    assert total(found) == THREADS * (EACH // 4)


def test_no_fork_is_missed():
    each = 20_000 // SLOWDOWN
    found = report("syscalls:sys_enter_read", "count", "--", *workload("threads", THREADS, "forks", each))
    assert total(found) == THREADS * each


def test_block_requests_are_exact(tmp_path):
    with loop_device(tmp_path / "disk") as disk, \
            Tracing("latency", "block", "-f", f'disk == "{disk}"') as khist:
        before = disk_counts(disk)["read"]
        do("threads", THREADS, "disk", f"/dev/{disk}", "read", 500, 4096)
        done = disk_counts(disk)["read"] - before
        (found,) = khist.stop()
    # An interrupt that comes during the same program is the kernel's own loss, and is counted.
    assert 0 <= done - found["histograms"][0]["count"] <= (found["lost"]["missed"] or 0) <= 2


@pytest.mark.parametrize("source", ["uprobe:{}:crowded", "usdt:{}:crowd:turn"])
def test_a_preempted_user_probe_keeps_its_own_key(source):
    (program,) = workload(name="crowd")
    each = 12_000
    found = report("--by", "arg0,comm,tid,uid", source.format(program), "arg0", "--", program, each)
    assert sorted((h["key"]["arg0"], h["count"], h["sum"]) for h in found["histograms"]) == \
        [(number, each, number * each) for number in range(1, THREADS + 1)]


@pytest.mark.parametrize("request_", ["syscall:lseek ret", "syscalls:sys_exit_lseek ret"])
def test_a_call_that_seccomp_denies_has_its_exit(request_):
    found = report(*request_.split(), "--by", "ret", "--",
                   *workload("seek", 0, "deny", errno.EXDEV, "seek", 0, "seek", 0, "read", 3, 1))
    assert counts(found) == {0: 1, -errno.EXDEV: 2}


def test_an_exit_tracepoint_counts_a_call_that_was_under_way():
    with Waiting("ready") as target:
        while Path(f"/proc/{target.pid}/syscall").read_text() == "running\n":
            time.sleep(0.001)
        with Tracing("-p", target.pid, "syscalls:sys_exit_read", "ret") as khist:
            target.finish()
            assert total(khist.stop()[0]) == 1


def test_many_calls_sleep_at_once():
    found = report("latency", "syscall:nanosleep", "--", *workload("threads", 300, "sleep", 1, 1_500_000))
    assert total(found) == 300 and found["pending"]["count"] == 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the numbers are x86-64's")
def test_a_call_without_arguments_and_a_new_call():
    found = report("syscall:getppid", "ret", "--", *workload("call", 5, 110))
    assert total(found) == 5
    if not Path("/sys/kernel/tracing/events/syscalls/sys_enter_setxattrat").exists():
        pytest.skip("this kernel has no setxattrat")
    for hook in ("auto", "raw", "classic"):
        found = report("--attach", hook, "syscall:setxattrat", "dfd", "--", *workload("call", 3, 463))
        assert found["histograms"][0]["sum"] == 3 * 777


@pytest.mark.guest
def test_what_the_kernel_skips_is_reported():
    if not kernel_preempts() or platform.machine() != "x86_64":
        pytest.skip("fentry skips events only under kernel preemption")
    each = 30_000
    done = run("--attach", "fentry", "--format", "json", "syscalls:sys_enter_read", "count", "--",
               *workload("threads", THREADS, "read", each, 1))
    (found,) = reports(done.stdout)
    missed = found["lost"]["missed"]
    assert missed > 0 and "missed" in done.stderr
    assert 0 <= found["histograms"][0]["count"] + missed - THREADS * each < 100


def test_a_plain_histogram_runs_as_a_short_program():
    """If the specialiser folds nothing, the counts are still right, and only the size shows it."""
    with Tracing("--attach", "raw", "syscalls:sys_enter_read", "count") as khist:
        (number,) = {number for kind, number in objects_of(khist.process.pid) if kind == "prog"}
        shown = json.loads(subprocess.check_output(["bpftool", "-j", "prog", "show", "id", str(number)]))
    assert shown["bytes_xlated"] < 200 * 8
