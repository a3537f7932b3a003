"""--by and the scopes."""

import os
import re
import signal
import subprocess

import pytest

from harness import KHIST, TIMEOUT, Tracing, counts, in_shell, report, reports, run, workload
from machine import OWN_NETWORK, OWN_PIDS, SLOWDOWN, Waiting, cgroups, do, loop_device

READ = ["syscalls:sys_enter_read", "count"]
MARKED = ["-f", "fd == 777"]


def text_keys(found):
    return {tuple(map(str, h["key"].values())): h["count"] for h in found["histograms"]}


def total(found):
    return sum(h["count"] for h in found["histograms"])


@pytest.mark.parametrize("hook", ["classic", "raw"])
def test_several_keys_at_once(hook):
    with cgroups("inner") as (folder, path):
        steps = ["cgroup", folder, "cpu", 0, "name", "a-rather-long-name", "read", 3, 1,
                 "cgroup", folder / "inner", "cpu", 1, "name", "b", "user", 65534, "read", 4, 2]
        found = report("--attach", hook, "--by", "comm,cpu,uid,cgroup,fd", *READ, "--", *workload(*steps))
    assert text_keys(found) == {("a-rather-long-n", "0", "root", path, "777"): 3,
                                ("b", "1", "nobody", f"{path}/inner", "777"): 4}


def test_a_signed_key_is_one_key_however_it_was_extended():
    found = report("--by", "dfd", "-f", "dfd != -1", "syscalls:sys_enter_openat", "flags", "--",
                   *workload("open", 3, 2**32 - 100, "open", 4, 2**64 - 100))
    assert text_keys(found) == {("-100",): 7}


def test_stale_bytes_after_a_name_make_no_second_key():
    steps = ["name", "xxxxxxxxxxxxxxx", "name", "ab", "read", 1, 1, "name", "yyyyyyyyyy",
             "name", "ab", "read", 1, 1, "name", "[irq]", "read", 1, 1]
    found = report("--by", "comm", *READ, "--", *workload(*steps))
    assert counts(found) == {"ab": 2, "\\x5birq]": 1}


def test_addresses_are_shown_without_their_ports():
    with Tracing("--by", "daddr,family", "-f", "data_len == 333", "tcp:tcp_probe", "srtt") as khist:
        do("tcp", 4, 333, "tcp", 5, 333, prefix=OWN_NETWORK)
        (found,) = khist.stop()
    assert counts(found) == {("127.0.0.1", "AF_INET"): 9}


@pytest.mark.parametrize("test,expected", [
    ("daddr == 127.0.0.1", 4), ('daddr == "::ffff:127.0.0.1"', 4), ("daddr == 127.0.0.2", 0),
    ("daddr != ::1", 4)])
def test_a_socket_address_is_filtered_as_it_is_shown(test, expected):
    with Tracing("-f", f"data_len == 334 && {test}", "tcp:tcp_probe", "srtt") as khist:
        do("tcp", 4, 334, prefix=OWN_NETWORK)
        assert counts(khist.stop()[0]) == {(): expected}


@pytest.mark.host
@pytest.mark.parametrize("field", ["saddr", "saddr_v6"])
def test_a_plain_address_is_filtered_as_it_is_shown(field):
    request = ["--by", field, "sock:inet_sock_set_state", "newstate", "-a", "--",
               *OWN_NETWORK, *workload("tcp", 1, 1)]
    assert set(counts(report("-f", f"{field} == 127.0.0.1", *request))) == {"127.0.0.1"}
    assert "127.0.0.1" not in counts(report("-f", f"{field} != 127.0.0.1", *request))


@pytest.mark.host
def test_a_long_name_in_a_filter_is_cut_as_the_kernel_cuts_it():
    name = "a-name-of-more-than-15-bytes"
    found = report("-f", f'comm == "{name}"', *READ, "--", *workload("read", 1, 1, "name", name, "read", 3, 1))
    assert counts(found) == {(): 3}


@pytest.mark.host
def test_a_preempted_task_has_a_state():
    # The real-time sleeper takes the CPU from the reader each time that it wakes.
    spin = ["--", "taskset", "-c", 0, "sh", "-c", f"{in_shell('read', 500_000, 1)} & chrt -f 1 {in_shell('sleep', 200, 100)}; wait"]
    states = counts(report("--by", "prev_state", "sched:sched_switch", "prev_prio", *spin))
    assert states["S"] >= 200 and states.get("R", 0) + states.get("R+", 0) > 0
    assert not any(str(state).startswith("0x") for state in states)
    preempted = counts(report("-f", 'prev_state == "R+" || prev_state == "S"', "--by", "prev_state",
                              "sched:sched_switch", "prev_prio", *spin))
    assert preempted.pop("S") >= 200 and preempted.keys() <= {"R+"}


@pytest.mark.parametrize("options", [["--cumulative"], ["--format", "prometheus"]], ids=lambda words: words[-1])
def test_a_key_that_has_room_keeps_all_its_events(options, tmp_path):
    # The command goes on only when a report has had the first key.
    path = tmp_path / "out"
    later = in_shell("name", "second", "read", 1, 1, "name", "third", "read", 1, 1, "name", "first", "read", 100, 1)
    script = f"{in_shell('name', 'first', 'read', 1, 1)}; until grep -qs 'comm[^ ]*.firs[t]' {path}; do sleep 0.1; done; {later}"
    run("--format", "json", *options, "-i", 0.2, "--by", "comm", "--max-keys", 2, "-o", path, *MARKED, *READ,
        "--", "sh", "-c", script)
    if "prometheus" in options:
        assert re.findall(r'_count{comm="first"} (\d+)', path.read_text())[-1] == "101"
    else:
        assert counts(reports(path.read_text())[-1]) == {"first": 101, "second": 1, "[overflow]": 1}


def test_disks_are_named(tmp_path):
    with loop_device(tmp_path / "disk") as disk:
        with Tracing("--by", "disk", "-f", "bytes == 12288", "block:block_rq_issue", "bytes") as khist:
            do("disk", f"/dev/{disk}", "write", 6, 12288)
            (found,) = khist.stop()
    assert counts(found)[disk] == 6


def test_keys_past_the_limit_overflow_and_totals_stay_exact():
    done = run("--format", "json", "--by", "comm", "--max-keys", 100, *READ, "--",
               *workload("threads", 2, "named-reads", 1000))
    found = counts(reports(done.stdout)[0])
    assert found.pop("[overflow]") == 1800 and "overflow" in done.stderr
    assert len(found) == 100 and set(found.values()) == {2}


@pytest.mark.host
def test_more_cells_than_a_bank_holds_are_drained_in_time():
    names = 200_000
    found = report("--by", "comm", "--max-keys", 30_000, *READ, "--", *workload("named-reads", names))
    assert total(found) == names and len(found["histograms"]) == 30_001


@pytest.mark.parametrize("event", ["timer:hrtimer_expire_entry", "irq:softirq_entry"])
def test_an_interrupt_is_not_blamed_on_the_task_it_interrupted(event):
    steps = ["name", "khist-bystander", "read", 1_000_000 // SLOWDOWN, 1]
    request = ["-f", 'task.comm == "khist-bystander"', event, "common_cpu"]
    with Tracing("--by", "comm,pid", *request) as keyed:
        with Tracing("--comm", "khist-bystander", *request) as scoped:
            do(*steps, "udp", 1, 1)
            assert total(scoped.stop()[0]) == 0
        assert set(counts(keyed.stop()[0])) == {("[irq]", "[irq]")}


def test_a_task_is_blamed_for_its_own_packets():
    found = report("--by", "comm", "-f", "len == 242", "net:net_dev_xmit", "len", "--",
                   *workload("udp", 9, 200))
    assert counts(found) == {"workload": 9}


def test_a_pid_includes_later_threads_and_a_tid_does_not():
    with Waiting("ready", "read", 5, 1, "threads", 3, "fork", "read", 10, 1) as target:
        with Tracing("-p", target.pid, *MARKED, *READ) as process, \
                Tracing("-t", target.pid, *MARKED, *READ) as thread:
            do("read", 100, 1)
            target.finish()
            assert (total(process.stop()[0]), total(thread.stop()[0])) == (35, 5)


def test_a_cgroup_includes_those_below_it():
    with cgroups("web", "web/a", "other") as (folder, _):
        with Tracing("--cgroup", folder / "web", *READ) as khist:
            do("read", 1, 1, "cgroup", folder / "web", "read", 20, 1, "cgroup", folder / "web/a",
               "read", 300, 1, "cgroup", folder / "other", "read", 4000, 1)
            assert total(khist.stop()[0]) == 320


def test_comm_and_cpu():
    with Tracing("--comm", "khist-scope-test-long", "-C", 1, *READ) as khist:
        do("cpu", 1, "read", 1, 1, "name", "khist-scope-test-long", "read", 20, 1, "cpu", 0, "read", 300, 1)
        assert total(khist.stop()[0]) == 20


def test_a_command_includes_its_descendants_and_nobody_else():
    script = in_shell("fork", "fork", "read", 10, 1)
    with Waiting("ready", "read", 1000, 1) as stranger:
        wake = f"kill -CONT {stranger.pid}"
        stranger.process.send_signal(signal.SIGSTOP)
        stranger.process.stdin.close()
        stranger.process.stdin = None
        found = report(*MARKED, *READ, "--", "sh", "-c", f"{wake}; ({script}) & {script}; wait")
        assert stranger.process.wait(TIMEOUT) == 0
    assert total(found) == 80


def in_namespace(script):
    done = subprocess.run([*OWN_PIDS, "sh", "-c", script], capture_output=True, text=True,
                          timeout=TIMEOUT, env={**os.environ, "K": str(KHIST), "W": workload()[0]})
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("scope", ["-p 2", "-t 2", "-a -f common_pid==2"])
def test_pids_are_the_callers_in_a_namespace(scope, tmp_path):
    os.mkfifo(tmp_path / "go")
    os.mkfifo(tmp_path / "done")
    # The workload is process 2. It is stopped until khist's command continues it.
    done = in_namespace(f"""
        "$W" ready read 7 9 <{tmp_path}/go >{tmp_path}/done &
        exec 3>{tmp_path}/go 4<{tmp_path}/done; read -r _ <&4; kill -STOP 2; exec 3>&-
        "$K" {scope} --format json --by pid,tid syscalls:sys_exit_read ret \\
            -- sh -c 'kill -CONT 2; "$W" read 100 1; cat <&4'""")
    (found,) = reports(done.stdout)
    assert list(text_keys(found)) == [("2", "2")] and found["histograms"][0]["sum"] == 63


def test_a_command_and_outsiders_in_a_namespace():
    done = in_namespace('"$K" --format json --by pid syscalls:sys_enter_read count -- "$W" fork read 6 1')
    assert text_keys(reports(done.stdout)[0]) == {("3",): 6, ("4",): 6}
    with Tracing("--by", "pid", "-f", "count == 54321", *READ, "-a", "--", "cat",
                 prefix=OWN_PIDS, stdin=subprocess.PIPE) as khist:
        do("read", 8, 54321)
        khist.process.stdin.close()
        assert counts(khist.finish()[0]) == {"[outside]": 8}
