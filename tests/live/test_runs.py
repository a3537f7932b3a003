"""A run from start to end: intervals, signals, commands, exit statuses and errors."""

import os
import pty
import signal
import subprocess

import pytest

from harness import KHIST, TIMEOUT, Tracing, report, reports, run, workload
from machine import SLOWDOWN, do

READ = ["syscalls:sys_enter_read", "count"]
QUIET_EVENT = ["-f", "count == 98765", *READ]


def total(found):
    return sum(h["count"] for h in found["histograms"])


@pytest.mark.parametrize("options", [[], ["--by", "tid"]], ids=["plain", "keyed"])
def test_intervals_add_up_to_the_whole(options):
    each = 5_000_000 // SLOWDOWN
    made = 0
    with Tracing("-i", 0.05, *options, "-f", "fd == 777 && count == 3", *READ) as khist:
        # In a guest, one round may be over before the second report.
        while os.pread(khist.output.fileno(), 1 << 24, 0).count(b'"max":3,') < 3:
            do("threads", 2, "read", each, 3)
            made += 2 * each
        found = khist.stop()
    assert sum(total(one) > 0 for one in found) > 1 and sum(map(total, found)) == made
    assert sum(h["sum"] for one in found for h in one["histograms"]) == 3 * made


def test_cumulative_reports_only_grow():
    found = reports(run("--format", "json", "-i", 0.02, "--cumulative", *READ, "--",
                        *workload(*["read", 10, 1, "sleep", 1, 20_000] * 5)).stdout)
    totals = list(map(total, found))
    assert len(totals) > 2 and totals == sorted(totals) and totals[-1] == 50


@pytest.mark.host
def test_a_timed_run_ends_on_its_last_interval():
    found = reports(run("--format", "json", "-i", 0.25, *QUIET_EVENT, 0.5).stdout)
    assert 1 <= len(found) <= 2 and sum(one["seconds"] for one in found) >= 0.499


@pytest.mark.host
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_run_with_its_report(how):
    with Tracing(*QUIET_EVENT) as khist:
        do("read", 5, 98765)
        assert list(map(total, khist.stop(how))) == [5]


@pytest.mark.host
def test_nohup_and_a_report_on_request(tmp_path):
    with Tracing(*QUIET_EVENT, prefix=["nohup"]) as khist:
        khist.process.send_signal(signal.SIGHUP)
        do("read", 5, 98765)
        khist.process.send_signal(signal.SIGUSR1)
        while os.fstat(khist.output.fileno()).st_size == 0:
            assert khist.process.poll() is None
        do("read", 2, 98765)
        assert list(map(total, khist.stop())) == [5, 7]
        khist.output.seek(0)
        assert total(report("report", "-", input=khist.output.read())) == 7


@pytest.mark.host
@pytest.mark.parametrize("command,status", [
    (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -9 $$"], 137), (["/no/such"], 127), (["/dev/null"], 126)])
def test_the_status_is_the_commands(command, status):
    run(*READ, "--", *command, status=status)


@pytest.mark.host
@pytest.mark.parametrize("program,status", [("no-such-program", 127), ("", 127), ("/tmp", 126), ("plain", 126)])
def test_a_command_that_cannot_run_replaces_no_report(program, status, tmp_path):
    (tmp_path / "plain").touch()
    earlier = tmp_path / "report"
    earlier.write_text("earlier")
    done = run("-o", earlier, *READ, "--", program, status=status, env={"PATH": f"/usr/bin:{tmp_path}"})
    assert done.stderr.startswith(f"khist: cannot run {program}: ") and done.stderr.count("\n") == 1
    assert earlier.read_text() == "earlier"


@pytest.mark.host
@pytest.mark.parametrize("path", ["/usr/bin:", ":/usr/bin", "/none::/usr/bin", "."])
def test_a_command_is_found_where_a_shell_finds_it(path, tmp_path):
    (tmp_path / "mine").write_text("#!/bin/sh\nexit 9\n")
    (tmp_path / "mine").chmod(0o755)
    run(*READ, "--", "mine", status=9, env={"PATH": path}, cwd=tmp_path)


@pytest.mark.host
def test_fail_if_outranks_the_commands_status():
    run("--fail-if", "count>=0", *READ, "--", "sh", "-c", "exit 7", status=3)


@pytest.mark.host
@pytest.mark.parametrize("tests,status", [
    (["count>1", "max>1G"], 3), (["max>1G", "count>1"], 3), (["count>5", "max>1G"], 0)])
def test_any_of_several_tests_fails_the_run(tests, status):
    run(*(f"--fail-if={test}" for test in tests), *READ, "--", *workload("read", 2, 1), status=status)


@pytest.mark.host
def test_a_test_that_holds_outranks_one_that_cannot_be_known():
    run("--fail-if", "p99>1", "--fail-if", "count<1", *QUIET_EVENT, 0.01, status=3)
    run("--fail-if", "p99>1", "--fail-if", "count>1", *QUIET_EVENT, 0.01, status=1)


@pytest.mark.host
@pytest.mark.parametrize("options,status", [
    (["--fail-if", "count<1", 0.2], 3), (["--fail-if", "count>1", 0.2], 0),
    (["--fail-if", "count>1", "-i", 0.1], 1), ([], 0)])
def test_a_closed_pipe_ends_the_run_and_passes_no_test(options, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([KHIST, "-q", *QUIET_EVENT, *map(str, options)], stdout=writer, timeout=TIMEOUT)
    os.close(writer)
    assert done.returncode == status


@pytest.mark.host
def test_a_process_list_may_have_a_line_for_each():
    found = report("-p", f"{os.getpid()}\n1\n", *QUIET_EVENT, 0.01)
    assert f"1,{os.getpid()}" in str(found)


@pytest.mark.host
def test_too_few_descriptors_are_not_blamed_on_the_kernel():
    for limit in (8, 16, 27):
        done = run("--backend", "bpf", *READ, "--", "true", prefix=["prlimit", f"--nofile={limit}"], status=1)
        assert "ulimit -n" in done.stderr


@pytest.mark.host
def test_the_output_may_not_replace_the_input(tmp_path):
    saved, trace = tmp_path / "saved.json", tmp_path / "trace.txt"
    run("--format", "json", "-o", saved, *READ, "--", *workload("read", 2, 1))
    trace.write_text("  dd-7 [000] ..... 1.000000: kmalloc: bytes_req=8\n")
    before = saved.read_text(), trace.read_text()
    assert "also the input" in run("report", saved, "-o", saved, status=2).stderr
    assert "also the input" in run("--input", trace, "-o", trace, "kmem:kmalloc", "bytes_req", status=2).stderr
    assert (saved.read_text(), trace.read_text()) == before
    run("report", saved, "--format", "json", "-o", saved)
    assert total(reports(saved.read_text())[0]) == 2


@pytest.mark.host
def test_after_seconds_khist_waits_for_the_command():
    done = run(*READ, 0.05, "--", "sh", "-c", "sleep 0.3; echo late; exit 4", status=4)
    assert done.stdout.endswith("late\n")


@pytest.mark.host
def test_nothing_leaks_into_the_command():
    script = "ls /proc/self/fd; grep -E 'SigBlk|SigIgn' /proc/self/status; ulimit -n"
    alone = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout
    assert alone in run("--format", "json", *READ, "--", "sh", "-c", script).stderr


@pytest.mark.host
def test_a_signal_reaches_the_command():
    with Tracing(*READ, "--", "sh", "-c", "echo running; exec sleep 600") as khist:
        assert khist.process.stderr.readline() == "running\n"
        khist.process.terminate()
        assert khist.process.wait(TIMEOUT) == 128 + signal.SIGTERM


@pytest.mark.host
def test_a_refused_request_never_runs_the_command(tmp_path):
    run("--backend", "perf", "--by", "comm", *READ, "--", "touch", tmp_path / "ran", status=1)
    assert not (tmp_path / "ran").exists()


@pytest.mark.host
def test_progress_shows_only_on_a_terminal():
    leader, follower = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run([KHIST, *QUIET_EVENT, "1.3"], stdout=subprocess.DEVNULL, stderr=follower,
                   env=environment, check=True, timeout=TIMEOUT)
    os.close(follower)
    assert b"s left" in os.read(leader, 4096)
    os.close(leader)
    assert run(*QUIET_EVENT, 1.1).stderr == ""


@pytest.mark.host
@pytest.mark.parametrize("arguments,says", [
    ([], "SOURCE is missing"),
    (["net:net_dev_xmti", "len"], "did you mean net:net_dev_xmit?"),
    (["net:net_dev_xmit", "lem"], "did you mean len?"),
    (["net:net_dev_xmit", "name"], "--by name"),
    (["net:net_dev_xmit", "--break-at", "5"], "needs a VALUE"),
    (["net:net_dev_xmit", "len", "-3"], "seconds"),
    (["-f", "len > 5 && nam == 1", "net:net_dev_xmit", "len"], "\n  len > 5 && nam == 1\n             ^"),
    (["-f", "(" * 40 + "len > 5" + ")" * 40, "net:net_dev_xmit", "len"], "nested more than 32"),
    (["--linear", "0:1G:1", *READ], "limit is 4096"),
    (["--match", "cpu", *READ], "khist latency"),
    (["--fromat", "json", *READ], "did you mean --format?"),
    (["list", "--top", "3"], "means nothing"),
    (["lateny", "block"], "did you mean latency?"),
    (["latency", "blok"], "did you mean block?"),
    (["latency", "disk"], "khist latency block"),
    (["latency", "nanosleep"], "syscall:nanosleep"),
    (["latency", "net:net_dev_xmit"], "needs two"),
    (["latency", "syscall:raed"], "read"),
    (["-p", "4194303", *READ], "no process"),
    (["-p", "nginx", *READ], "use --comm nginx"),
    (["-C", "4000", *READ], "no CPU"),
    (["-C", "1-0", *READ], "write 0-1"),
    ([*READ, "1", "2"], '"1" is one argument too many'),
    (["runq"], "khist latency runq"),
    (["syscalls:read", "count"], "did you mean syscall:read?"),
    (["syscalls:sys_enter_*", "count"], "khist 'syscall:*'"),
    (["-f", "daddr == localhost", "tcp:tcp_probe", "srtt"], "not an IP address"),
    (["--fail-if", "oldest>1s", *READ], "khist latency"),
    (["--cgroup", "/etc", *READ], "not a cgroup"),
    (["--by", "\x1b[2J", *READ], "\\x1b[2J"),
])
def test_a_wrong_request_names_cause_and_remedy(arguments, says):
    done = run(*arguments, status=2)
    assert done.stderr.startswith("khist: ") and says in done.stderr and done.stdout == ""


@pytest.mark.host
def test_options_are_read_as_getopts_reads_them():
    found = report(READ[0], "-qb-10,0,10", "count", "-f", "count == 98765", "--host=a=b", "0.01")
    assert found["host"] == "a=b"
    assert [row["low"] for row in found["histograms"][0]["buckets"]] == [None, -10, 0, 10]


@pytest.mark.host
def test_help_is_also_a_word():
    assert run("help").stdout == run("--help").stdout
    assert run("help", "report").stdout == run("report", "--help").stdout != run("help").stdout


@pytest.mark.host
def test_list():
    assert "net:net_dev_queue" in run("list", "net:*").stdout.split()
    for pattern, field in [("net:net_dev_xmit", "len u32"), ("sys_enter_openat2", "dfd s32"),
                           ("block", "disk u32"), ("syscall:read", "errno s32"), ("kfunc:vfs_read", "ret s64")]:
        assert field in " ".join(run("list", pattern).stdout.split())
