"""The flight recorder: --break-at, --save and --record, with planted causes."""

import json
import os
import select
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import KHIST, TIMEOUT, Tracing, counts, report, reports, run, workload

TRACEFS = Path("/sys/kernel/tracing")
MS = 1000000
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")


def catch(mode, saved, *what):
    """Records the one delay that the workload plants."""
    with subprocess.Popen(workload(mode, name="delays"), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as planter:
        victim, culprit, home, other = map(int, planter.stdout.readline().split())
        with Tracing("latency", *what, "-t", victim, "--break-at", "40ms", "--save", saved) as khist:
            planter.communicate("\n", TIMEOUT)
            assert khist.process.wait(TIMEOUT) == 0, khist.process.stderr.read()
            assert not instances_of(khist.process.pid)
            khist.output.seek(0)
            (counted,) = reports(khist.output.read())
            printed = khist.process.stderr.read()
    found = json.loads(run("explain", "--format", "json", saved).stdout)
    assert found["comm"] == "victim"
    assert found["length_ns"] == counted["histograms"][0]["max"]
    return SimpleNamespace(culprit=culprit, home=home, other=other, printed=printed, **found)


def instances_of(pid):
    # If another run removes the instance before it is held, khist makes one with a suffix.
    return [path for name in (f"khist-{pid}", f"khist-{pid}-*")
            for path in (TRACEFS / "instances").glob(name)]


def longest(found, stage):
    return next(o for o in found.occupants if o["stage"] == stage)


def test_a_spinner_is_named(tmp_path):
    saved = tmp_path / "slow.dat"
    found = catch("spin", saved, "runq")
    assert found.stages == {"schedule": found.length_ns}
    assert (found.cpu, longest(found, "schedule")["name"]) == (found.home, "culprit")
    assert "went to culprit" in found.printed and "real-time priority 20" in found.printed
    assert not found.missing and all(cause["kind"] == "affinity" for cause in found.causes)
    assert os.listdir(tmp_path) == ["slow.dat"]
    text = subprocess.run(["trace-cmd", "report", saved], capture_output=True, text=True,
                          errors="replace", check=True).stdout
    assert "khist outlier:" in text and "==> victim" in text


@pytest.mark.host
def test_a_sleep_is_split_into_all_its_stages(tmp_path):
    found = catch("spin", tmp_path / "slow.dat", "syscall:clock_nanosleep")
    assert {"timer", "wakeup", "schedule", "run"} <= set(found.stages)
    assert sum(found.stages.values()) == found.length_ns
    assert longest(found, "schedule")["name"] == "culprit"


@needs_two_cpus
@pytest.mark.host
def test_wakeup_from_another_cpu(tmp_path):
    saved = tmp_path / "slow.dat"
    found = catch("remote", saved, "syscall:read")
    assert found.stages["sleep"] >= 50 * MS and "timer" not in found.stages
    assert f"on another CPU, CPU {found.other}" in found.notes[0] and "culprit" in found.notes[0]
    assert "syscalls:sys_exit_read" in run("list", "--input", saved).stdout


@needs_two_cpus
@pytest.mark.host
def test_migration(tmp_path):
    found = catch("migrate", tmp_path / "slow.dat", "offcpu")
    assert found.cpu == found.other and "run" not in found.stages
    assert f"The task migrated from CPU {found.home} to CPU {found.other}." in found.notes
    assert (longest(found, "schedule")["name"], longest(found, "schedule")["cpu"]) == (
        "culprit", found.home)


@pytest.mark.host
def test_a_buffer_that_begins_too_late(tmp_path):
    found = catch("flood", tmp_path / "slow.dat", "syscall:read", "--record", "raw_syscalls")
    assert "The buffer begins too late" in found.missing[0]
    assert sum(found.stages.values()) < found.length_ns


@pytest.mark.host
def test_a_block_request(tmp_path):
    saved, image = tmp_path / "slow.dat", tmp_path / "disk"
    image.write_bytes(bytes(1 << 20))
    made = subprocess.run(["losetup", "--find", "--show", image], capture_output=True, text=True)
    if made.returncode != 0:
        pytest.skip("there is no loop device: " + made.stderr)
    device = made.stdout.strip()
    try:
        number = os.stat(device).st_rdev
        run("latency", "block", "-a", "-f", f"dev == {os.major(number) << 20 | os.minor(number)}",
            "--break-at", "1ns", "--save", saved, "--",
            "dd", f"if={device}", "of=/dev/null", "iflag=direct", "bs=4096", "skip=3", "count=1")
    finally:
        subprocess.run(["losetup", "--detach", device], check=True)
    found = json.loads(run("explain", "--format", "json", saved).stdout)
    assert found["stages"] == {"device": found["length_ns"]}
    assert "of 8 sectors at sector 24" in found["notes"][0]


@pytest.mark.host
def test_the_top_level_buffer_is_never_opened_for_writing(tmp_path):
    log = tmp_path / "calls"
    run("latency", "syscall:clock_nanosleep", "--break-at", "1ms", "--save", tmp_path / "slow.dat",
        "--", "sleep", "0.01", prefix=["strace", "-f", "-o", log, "-e", "trace=openat"])
    written = [call for call in log.read_text().splitlines()
               if str(TRACEFS) in call and "O_RDONLY" not in call]
    assert written and all("/instances/khist-" in call for call in written)


@pytest.mark.guest
def test_top_level_options_do_not_spoil_the_recording(tmp_path):
    run("list", "sched:sched_switch")  # It mounts tracefs.
    options = [TRACEFS / "options" / name for name in ("stacktrace", "userstacktrace")]
    try:
        for option in options:
            option.write_text("1")
        run("latency", "syscall:clock_nanosleep", "--break-at", "1ms", "--save",
            tmp_path / "slow.dat", "--", "sleep", "0.01")
    finally:
        for option in options:
            option.write_text("0")
    assert "user_stack" not in run("list", "--input", tmp_path / "slow.dat").stdout
    calls = report("--input", tmp_path / "slow.dat", "syscalls:sys_enter_clock_nanosleep", "--by", "kstack")
    assert set(counts(calls)) == {"[no stack]"}


@pytest.mark.host
def test_an_outlier_is_saved_though_nobody_reads_the_report(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    saved = tmp_path / "saved.dat"
    subprocess.run([KHIST, "-q", "--break-at", "300", "--save", saved, "syscalls:sys_enter_read", "count",
                    "--", *workload("read", 1, 300)], stdout=writer, timeout=TIMEOUT, check=True)
    os.close(writer)
    # The task was khist's child until its exec.
    assert json.loads(run("explain", "--format", "json", saved).stdout)["comm"] == "workload"


def test_without_an_outlier_nothing_is_saved(tmp_path):
    run("latency", "runq", "--break-at", "100s", "--save", tmp_path / "slow.dat", "--", "true")
    assert os.listdir(tmp_path) == []


@pytest.mark.host
def test_refusals_come_before_counting(tmp_path):
    taken = tmp_path / "taken.dat"
    taken.write_text("precious")
    for status, words, *options in [
            (1, "never overwrites", "--save", taken),
            (1, "cannot write", "--save", tmp_path / "absent" / "slow.dat"),
            (2, "did you mean sched:sched_switch", "--save", tmp_path / "slow.dat",
             "--record", "sched:sched_swich")]:
        done = run("latency", "runq", "--break-at", "1ms", *options, status=status)
        assert words in done.stderr and "Tracing" not in done.stdout
    assert (os.listdir(tmp_path), taken.read_text()) == (["taken.dat"], "precious")


@pytest.mark.host
def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    saved = tmp_path / "slow.dat"
    done = run("latency", "syscall:clock_nanosleep", "--break-at", "1ms", "--save", saved,
               "--", "sh", "-c", 'echo precious > "$0"; sleep 0.01', saved)
    assert saved.read_text() == "precious\n" and "slow.dat.1" in done.stderr
    run("explain", tmp_path / "slow.dat.1")


def start_idle_recorder(tmp_path):
    """Returns khist, and a descriptor of the process that would clear up after it."""
    khist = Tracing("latency", "runq", "--break-at", "100s", "--save", tmp_path / "slow.dat")
    pid = khist.process.pid
    (sweeper,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return khist, os.pidfd_open(int(sweeper))


def await_exit(process):
    assert select.select([process], [], [], TIMEOUT)[0]
    os.close(process)


def another_run():
    run("syscalls:sys_enter_read", "count", "--", "true")


def test_a_live_instance_stays_and_sigkill_leaves_none(tmp_path):
    khist, sweeper = start_idle_recorder(tmp_path)
    with khist:
        another_run()
        assert instances_of(khist.process.pid)
    await_exit(sweeper)
    assert not instances_of(khist.process.pid)


def test_the_next_run_removes_what_a_wider_kill_leaves(tmp_path):
    khist, sweeper = start_idle_recorder(tmp_path)
    with khist:
        signal.pidfd_send_signal(sweeper, signal.SIGKILL)
        await_exit(sweeper)
        # While a file of it is open, no run can remove it.
        switch = open(instances_of(khist.process.pid)[0] / "tracing_on")
    with switch:
        assert switch.read() == "0\n"
    another_run()
    assert not instances_of(khist.process.pid)
