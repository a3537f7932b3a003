"""khist latency, checked against what the workload knows."""

import re
import subprocess
import time
from pathlib import Path

import pytest

from harness import TIMEOUT, Tracing, counts, in_shell, report, reports, run, workload
from machine import (OWN_NETWORK, SLOWDOWN, WHERE_FENTRY_WORKS, Waiting, cgroups, disk_counts, do,
                     function_hook, loop_device, scsi_disk)

MS = 1_000_000
NO_LOSS = {"unmatched": 0, "dropped": 0}
SEEK, READ = "syscalls:sys_enter_lseek", "syscalls:sys_enter_read"


def losses(found):
    return {name: found["lost"][name] for name in NO_LOSS}


def wait_until_asleep(pid, wanted="S"):
    """A task has the state before it has left the CPU; its syscall shows only afterwards."""
    deadline = time.monotonic() + TIMEOUT
    while Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != wanted or \
            Path(f"/proc/{pid}/syscall").read_text() == "running\n":
        assert time.monotonic() < deadline


@pytest.mark.parametrize("hook", ["classic", "raw", pytest.param("fentry", marks=WHERE_FENTRY_WORKS)])
def test_sleeps_of_known_length(hook):
    found = report("latency", "--attach", hook, "syscall:nanosleep", "--",
                   *workload("sleep", 10, 5000, "sleep", 1, 50_000))
    (histogram,) = found["histograms"]
    assert histogram["count"] == 11 and losses(found) == NO_LOSS and found["pending"]["count"] == 0
    assert histogram["min"] >= 5 * MS and histogram["max"] >= 50 * MS
    assert 100 * MS <= histogram["sum"] <= found["seconds"] * 1000 * MS + MS


@pytest.mark.host
def test_an_exec_into_the_scope_is_no_loss(tmp_path):
    (tmp_path / "newcomer").symlink_to("/bin/true")
    found = report("latency", "syscall:execve", "--comm", "newcomer", "-a", "--", tmp_path / "newcomer")
    assert counts(found) == {(): 0} and losses(found) == NO_LOSS
    found = report("latency", "syscall:execve", "--", "env", "true")
    assert counts(found)[()] >= 1 and losses(found) == NO_LOSS


@pytest.mark.host
@pytest.mark.parametrize("test,status", [("oldest>50ms", 3), ("oldest>1000s", 0), ("pending>0", 3), ("pending>1", 0)])
def test_a_call_that_hangs_can_fail_the_run(test, status):
    with Waiting("ready", "sleep", 1, 600_000_000) as target, \
            Tracing("latency", "syscall:nanosleep", "-p", target.pid, "--fail-if", test) as khist:
        target.process.stdin.close()
        target.process.stdin = None
        while not Path(f"/proc/{target.pid}/wchan").read_text().endswith("nanosleep"):
            assert target.process.poll() is None
        do("sleep", 1, 60_000)
        khist.process.terminate()
        assert khist.process.wait(TIMEOUT) == status


def test_short_durations_keep_their_nanoseconds():
    (histogram,) = report("latency", "syscall:read", "--", *workload("read", 1000, 1))["histograms"]
    assert histogram["count"] == 1000
    assert 0 < histogram["min"] * 1000 <= histogram["sum"] <= histogram["max"] * 1000


@pytest.mark.parametrize("hook", ["classic", "raw"])
def test_every_syscall_by_name(hook):
    found = report("latency", "--attach", hook, "syscall:*", "--by", "func", "--",
                   *workload("fork", "read", 7, 1, "seek", 0, "sleep", 2, 1))
    by_name = counts(found)
    assert [by_name[name] for name in ("read", "lseek", "nanosleep", "clone")] == [14, 2, 4, 1]
    # Neither the command's return from its exec nor a child's from clone is a loss.
    assert "execve" not in by_name and losses(found) == NO_LOSS and found["pending"]["count"] == 0


def test_filters_and_keys_read_either_end():
    found = report("latency", "syscall:read", "-f", "count >= 100 && ret != 200", "--end-filter",
                   "ret != 300", "--by", "count,errno", "--",
                   *workload("read", 1, 5, "read", 2, 100, "read", 3, 200, "read", 4, 300, "bad-read"))
    assert {(str(size), error): n for (size, error), n in counts(found).items()} == {
        ("100", "0"): 2, ("100", "EAGAIN"): 1}
    assert losses(found) == NO_LOSS and found["pending"]["count"] == 0


def test_a_call_in_progress_at_attach_is_no_loss():
    with Waiting("ready", "read", 3, 1) as target:
        wait_until_asleep(target.pid)
        with Tracing("latency", "--attach", "raw", "-p", target.pid, "syscall:read") as khist:
            target.finish()
            (found,) = khist.stop()
    assert found["histograms"][0]["count"] == 3 and found["under_way"] == 1
    assert losses(found) == NO_LOSS and "warning" not in khist.stderr


def test_a_call_that_hangs_is_pending():
    with Waiting("ready", "sleep", 1, 600_000_000) as target:
        with Tracing("latency", "-p", target.pid, "syscall:nanosleep") as khist:
            target.process.stdin.close()
            target.process.stdin = None
            while "nanosleep" not in Path(f"/proc/{target.pid}/wchan").read_text() + Path(
                    f"/proc/{target.pid}/stack").read_text():
                assert target.process.poll() is None
            (found,) = khist.stop()
    assert found["histograms"][0]["count"] == 0 and found["pending"]["count"] == 1


@pytest.mark.parametrize("stuck", [100_000, pytest.param(400_000, marks=pytest.mark.host)])
def test_starts_that_never_end_do_not_block_later_pairs(stuck):
    pairs = [word for n in range(2**30, 2**30 + 50) for word in ("seek", n, "read", 1, n)]
    found = report("latency", SEEK, READ, "--match", "offset=count", "--",
                   *workload("hang", stuck, *pairs))
    assert found["histograms"][0]["count"] == 50
    assert found["pending"]["count"] + found["lost"]["dropped"] == stuck
    assert (found["lost"]["dropped"] == 0) == (stuck == 100_000)


@pytest.mark.parametrize("keep", ["first", "last"])
def test_which_of_two_starts_counts(keep):
    found = report("latency", SEEK, READ, "--keep", keep, "--by", "offset", "--",
                   *workload("read", 1, 1, "seek", 1, "sleep", 1, 20_000, "seek", 2, "read", 1, 1))
    (histogram,) = found["histograms"]
    assert str(histogram["key"]["offset"]) == ("1" if keep == "first" else "2")
    assert keep == "last" or histogram["min"] >= 20 * MS
    assert (histogram["count"], found["lost"]["unmatched"]) == (1, int(keep == "last"))


@pytest.mark.guest
def test_a_reused_thread_number_does_not_end_a_dead_threads_start():
    again = "echo 30000 >/proc/sys/kernel/ns_last_pid"
    script = f"{again}; {in_shell()} seek 12345; {again}; {in_shell()} read 1 12345; true"
    found = report("latency", SEEK, READ, "-f", "offset == 12345", "--end-filter", "count == 12345",
                   "--", "sh", "-c", script)
    assert found["histograms"][0]["count"] == 0 and found["under_way"] == 1


def test_from_one_event_to_the_next():
    found = report("latency", SEEK, SEEK, "--", *workload(*["seek", 0, "sleep", 1, 2000] * 5))
    assert found["histograms"][0]["count"] == 4 and found["histograms"][0]["min"] >= 2 * MS


def test_an_end_that_comes_twice_is_a_loss():
    done = run("--format", "json", "latency", SEEK, READ, "--end-filter", "fd == 777", "--",
               *workload("seek", 1, "read", 2, 1))
    assert reports(done.stdout)[0]["lost"]["unmatched"] == 1 and "1 unmatched" in done.stderr


def test_the_life_of_a_connection_from_one_event():
    state = "sock:inet_sock_set_state"
    with Tracing("latency", state, state, "--match", "skaddr", "--end-filter", "newstate == TCP_CLOSE",
                 "-f", "newstate == TCP_ESTABLISHED && daddr == 127.0.0.77") as khist:
        do(*["tcp", 1, 1] * 6, prefix=OWN_NETWORK)
        (found,) = khist.stop()
    assert found["histograms"][0]["count"] == 6 and losses(found) == NO_LOSS


@pytest.mark.parametrize("test,pairs", [("fd == 777 && offset == 1", 1), ("offset == 1 || count == 77", 2),
                                        ("count - offset == 75 || comm == nobody", 1), ("latency > 10s", 0)])
def test_a_filter_reads_each_name_at_one_end_whatever_its_term(test, pairs):
    steps = ["seek", 1, "read", 1, 5, "seek", 2, "read", 1, 77, "seek", 3, "read", 1, 5]
    found = report("latency", SEEK, READ, "--keep", "last", "-f", test, "--", *workload(*steps))
    assert found["histograms"][0]["count"] == pairs


@pytest.mark.host
def test_no_wait_for_a_cpu_includes_a_sleep():
    found = report("latency", "runq", "--", *workload("threads", 300, "sleep", 2, 2_000_000))
    assert found["histograms"][0]["count"] >= 900 and found["histograms"][0]["max"] < 2000 * MS
    assert found["pending"]["count"] == 0


def test_softirqs_pair_on_cpu_and_vector():
    found = report("latency", "irq:softirq_raise", "irq:softirq_entry", "--match", "cpu,vec", "--keep", "first",
                   "--by", "vec", "-a", "--", *workload("udp", 200, 10))
    assert counts(found)["NET_RX"] >= 200


def test_block_requests_agree_with_diskstats(tmp_path):
    with loop_device(tmp_path / "a") as a, loop_device(tmp_path / "b") as b:
        with Tracing("latency", "block", "--by", "disk,op", "-f", f'disk == "{a}" || disk == "{b}"') as khist:
            before = {disk: disk_counts(disk) for disk in (a, b)}
            # The same sector on both at once.
            other = subprocess.Popen(workload("disk", f"/dev/{b}", "write", 200, 4096))
            do("disk", f"/dev/{a}", "read", 150, 4096, "disk", f"/dev/{a}", "sync", 20, 65536)
            assert other.wait(TIMEOUT) == 0
            after = {disk: disk_counts(disk) for disk in (a, b)}
            (found,) = khist.stop()
    done = {(disk, op): after[disk][op] - before[disk][op] for disk in (a, b) for op in after[disk]}
    # diskstats counts the empty write that asks for each flush too, which no driver ever sees.
    done[a, "write"] -= done[a, "flush"]
    assert counts(found) == {key: count for key, count in done.items() if count}
    assert counts(found)[a, "write"] == 20 and counts(found)[b, "write"] == 200


@pytest.mark.guest
def test_a_request_that_is_requeued_or_completes_in_parts_is_one_sample():
    with scsi_disk() as driver, Tracing("latency", "block", "--by", "op") as timed, \
            Tracing("block:block_rq_requeue", "nr_sector") as requeues, \
            Tracing("-f", "nr_sector > 0 && nr_sector < 128", "block:block_rq_complete", "nr_sector") as parts:
        before = disk_counts("sda")["read"]
        for fault in ("0x8000", "0x100"):  # Now and then the host is busy; or a transfer is short.
            (driver / "opts").write_text(fault)
            (driver / "every_nth").write_text("10")
            do("disk", "/dev/sda", "read", 50, 65536)
        done = disk_counts("sda")["read"] - before
        (found,) = timed.stop()
        assert requeues.stop()[0]["histograms"][0]["count"] >= 5
        assert parts.stop()[0]["histograms"][0]["count"] >= 2
    assert counts(found) == {"read": done} and done == 100
    assert losses(found) == NO_LOSS and found["pending"]["count"] == 0


@pytest.mark.parametrize("scheduler", ["none", "mq-deadline"])
def test_a_request_belongs_to_the_task_that_made_it(scheduler, tmp_path):
    with loop_device(tmp_path / "disk") as disk:
        Path(f"/sys/block/{disk}/queue/scheduler").write_text(scheduler)
        write = ["disk", f"/dev/{disk}", "write"]
        with Tracing("latency", "block", "--comm", "mine", "--by", "comm,bytes", "-f", "bytes > 4096") as khist:
            do(*write, 7, 8192, "name", "mine", *write, 30, 8192, *write, 5, 4096)
            (found,) = khist.stop()
    assert counts(found) == {("mine", 8192): 30}


def test_block_requests_have_the_records_rwbs(tmp_path):
    with loop_device(tmp_path / "disk") as disk:
        request = ["--by", "rwbs,nr_sector", "-f", f'disk == "{disk}"']
        with Tracing("latency", "block", *request) as timed, \
                Tracing(*request, "block:block_rq_issue", "bytes") as issued:
            do("disk", f"/dev/{disk}", "read", 3, 4096, "disk", f"/dev/{disk}", "sync", 4, 8192)
            found = counts(timed.stop()[0])
            assert found == counts(issued.stop()[0]) and len(found) >= 3


def switches(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", status)))


# A host's kernel may leave some switches out of its tracepoint, for perf's counters too.
@pytest.mark.guest
@pytest.mark.parametrize("what", ["runq", "offcpu"])
def test_one_wait_for_each_switch_with_the_waker_elsewhere(what):
    """The workload is woken by timers and by this test, and is preempted by a rival."""
    spin = ["read", max(300_000 // SLOWDOWN, 50_000), 1]
    with cgroups() as (folder, _), Waiting("cpu", 0, "cgroup", folder, "name", "waiter", "ready",
                                           "sleep", 20, 1000, *spin, "sleep", 1, 600_000_000) as target:
        wait_until_asleep(target.pid)
        before = switches(target.pid)
        with Tracing("latency", what, "--cgroup", folder, "--by", "comm,cpu") as khist:
            target.process.stdin.close()
            target.process.stdin = None
            do("cpu", 0, *spin * 2)
            while Path(f"/proc/{target.pid}/syscall").read_text() == "running\n" or \
                    int(re.search(r"syscr: (\d+)", Path(f"/proc/{target.pid}/io").read_text())[1]) < spin[1]:
                assert target.process.poll() is None
            waits = switches(target.pid) - before
            (found,) = khist.stop()
    assert waits > 21  # Some were preemptions.
    # It was off the CPU when counting began, and is so again.
    began_before = int(what == "offcpu")
    assert list(counts(found).values()) == [waits - began_before]
    assert found.get("under_way", 0) == found["pending"]["count"] == began_before
    assert losses(found) == NO_LOSS


def test_the_idle_task_never_waits():
    found = report("latency", "runq", "--by", "pid", "-a", "--", *workload("sleep", 50, 500))
    assert "0" not in map(str, counts(found)) and sum(counts(found).values()) >= 50


@pytest.mark.host
def test_runq_is_within_cyclictests_own_figures():
    done = run("latency", "runq", "--format", "json", "--by", "tid", "--", "cyclictest", "-q", "-t1",
               "-p1", "-i1000", "-l300", "-N", "--default-system")
    tid, loops, worst = map(int, re.search(r"T: 0 \(\s*(\d+)\).*C:\s*(\d+).*Max:\s*(\d+)", done.stderr).groups())
    (waits,) = [h for h in reports(done.stdout)[0]["histograms"] if int(h["key"]["tid"]) == tid]
    # cyclictest measures from the timer to its own code, which includes this wait.
    assert loops * 0.9 <= waits["count"] <= loops + 20 and waits["percentiles"]["90"] <= worst


@pytest.mark.parametrize("what,key", [("softirq", "vec"), ("irq", "name"), ("lock", "flags")])
def test_handlers_and_locks(what, key, tmp_path):
    """Writes to a disk raise interrupts, and threads that map memory contend for its lock."""
    script = ("import mmap, os, sys, threading\n"
              "def churn():\n"
              "    for _ in range(int(sys.argv[2])): mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()\n"
              "threads = [threading.Thread(target=churn) for _ in range(4)]\n"
              "[t.start() for t in threads]; [t.join() for t in threads]\n"
              "file = os.open(sys.argv[1], os.O_CREAT | os.O_WRONLY); os.write(file, b'x'); os.fsync(file)")
    for rounds in (500, 2000, 8000):  # A guest's CPUs take turns, so a short run may have no contention.
        found = report("latency", what, "--by", key, "-a", "--", "/usr/bin/python3", "-ISc", script,
                       tmp_path / "file", rounds // SLOWDOWN)
        if found["histograms"]:
            break
    assert found["histograms"] and found["lost"]["unmatched"] <= 4 + (found["lost"]["missed"] or 0)
    for histogram in found["histograms"]:
        assert 0 < histogram["min"] <= histogram["max"] <= found["seconds"] * 1000 * MS
        assert what == "lock" or not str(histogram["key"][key]).isdigit()


@pytest.mark.guest
@pytest.mark.parametrize("hook", ["auto", "classic"])
def test_kernel_functions(hook):
    command = ["--", *workload("read", 30, 100, "read", 4, 7, "bad-read")]
    found = report("--attach", hook, "kfunc:vfs_read", "count", "-f", "count <= 100", *command)
    assert found["histograms"][0]["sum"] == 3128
    assert found["attach"] == (function_hook("kfunc") if hook == "auto" else "kprobe")
    found = report("--attach", hook, "kfunc:vfs_read", "ret", "-f", "count == 100", *command)
    assert found["histograms"][0]["sum"] == 3000 - 11
    found = report("latency", "--attach", hook, "kfunc:[kv][sf][ys]*_read", "--by", "func", *command)
    outer, inner = ({h["key"]["func"]: h for h in found["histograms"]}[f] for f in ("ksys_read", "vfs_read"))
    assert outer["count"] == inner["count"] == 35 and losses(found) == NO_LOSS
    assert outer["self"] == outer["sum"] - inner["sum"]


@pytest.mark.guest
def test_kprobes_follow_many_sleeping_calls_and_leave_no_definition():
    request = ["--attach", "classic", "kfunc:hrtimer_nanosleep", "ret"]
    definitions = Path("/sys/kernel/tracing/kprobe_events")
    with Tracing(*request):  # It is killed.
        assert "khist_" in definitions.read_text()
    found = report(*request, "--", *workload("threads", 40, "sleep", 2, 300_000))
    assert found["histograms"][0]["count"] == 80 and "khist_" not in definitions.read_text()


@pytest.mark.host
def test_kernel_functions_work_or_are_refused_in_one_line():
    done = run("--format", "json", "kfunc:vfs_read", "count", "--", *workload("read", 3, 1), status=None)
    if done.returncode == 0:
        assert reports(done.stdout)[0]["histograms"][0]["count"] == 3
    else:
        assert done.returncode == 1 and done.stderr.count("\n") == 1 and "kernel functions" in done.stderr
