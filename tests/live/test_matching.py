"""A request that names something finds it, or is refused. It is never answered with a quiet 0."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import WORKLOADS, Tracing, counts, report, run, workload
from machine import Waiting, cgroups, do, loop_device

READ = ["syscalls:sys_enter_read", "count"]
MARKED = ["-f", "fd == 777"]


def total(found):
    return sum(h["count"] for h in found["histograms"])


@pytest.mark.guest
def test_every_kernel_function_of_one_name_is_probed():
    assert Path("/proc/kallsyms").read_text().count(" s_next\n") > 1
    lines = Path("/proc/kallsyms").read_text().count("\n")
    found = report("kfunc:s_next", "common_cpu", "--", "sh", "-c", "head -n 2000 /proc/kallsyms >/dev/null")
    assert 2000 <= total(found) < lines


@pytest.mark.guest
def test_a_modules_function_returns_a_signed_number(tmp_path):
    with loop_device(tmp_path / "disk") as disk:
        unknown = f"import fcntl; fcntl.ioctl(open('/dev/{disk}'), 0x4c7f)"
        found = report("kfunc:lo_ioctl", "ret", "--", "sh", "-c", f'/usr/bin/python3 -Sc "{unknown}"; true')
    assert found["histograms"][0]["min"] == -22


@pytest.mark.guest
def test_a_partition_has_its_own_requests(tmp_path):
    with loop_device(tmp_path / "disk") as disk:
        subprocess.run(["addpart", f"/dev/{disk}", "1", "2048", "2048"], check=True)
        try:
            with Tracing("latency", "block", "-f", f'disk == "{disk}p1" && op == write') as khist:
                do("disk", f"/dev/{disk}", "write", 5, 4096, "disk", f"/dev/{disk}p1", "write", 7, 4096)
                assert total(khist.stop()[0]) == 7
        finally:
            subprocess.run(["delpart", f"/dev/{disk}", "1"], check=True)


@pytest.mark.guest
def test_a_disk_without_requests_is_refused():
    subprocess.run(["modprobe", "zram"], check=True)
    refusal = run("latency", "block", "-f", 'disk == "zram0"', 1, status=2).stderr
    assert "no queue of requests" in refusal and "block:block_bio_queue" in refusal


@pytest.mark.guest
def test_write_zeroes_has_one_name(tmp_path):
    with loop_device(tmp_path / "disk") as disk:
        zeroes = ["--by", "rwbs,op", "-f", f"disk == {disk} && nr_sector == 88 && op != write"]
        with Tracing("--attach", "classic", "block:block_rq_issue", *zeroes) as khist:
            preset = counts(report("latency", "block", *zeroes, "-a", "--", "blkdiscard", "-z", "-l", 88 * 512, f"/dev/{disk}"))
            record = counts(khist.stop()[0])
    ((letters, operation),) = record
    assert preset == {(letters, "write_zeroes"): 1}
    assert operation == ("write_zeroes" if letters.startswith("WZ") else "other")


def test_the_kernels_copy_of_a_string_argument():
    if "__filename_val" not in run("list", "syscalls:sys_enter_openat").stdout:
        pytest.skip("this kernel's syscall records have no strings; the guest with Linux 7.3 runs it")
    found = report("--by", "__filename_val", "syscalls:sys_enter_openat", "flags", "--", "cat", "/proc/self/wchan")
    assert counts(found)["/proc/self/wchan"] == 1


@pytest.mark.parametrize("scope", [True, False])
def test_a_cgroup_that_is_made_again_is_the_same(scope):
    with cgroups("web") as (folder, path):
        with Tracing("--by", "cgroup", *(["--cgroup", folder / "web"] * scope), *MARKED, *READ) as khist:
            khist.process.send_signal(signal.SIGSTOP)
            for reads in (1, 20):
                do("cgroup", folder / "web", "read", reads, 1)
                (folder / "web").rmdir()
                (folder / "web").mkdir()
            (folder / "web" / "job").mkdir()
            do("cgroup", folder / "web" / "job", "read", 300, 1)
            (folder / "web" / "job").rmdir()
            khist.process.send_signal(signal.SIGCONT)
            assert counts(khist.stop()[0]) == {f"{path}/web": 21, f"{path}/web/job": 300}


@pytest.mark.host
def test_cgroups_of_version_1():
    pids = Path("/sys/fs/cgroup/pids")
    if not (pids / "tasks").exists():
        pytest.skip("this machine has no cgroups of version 1")
    folder = pids / f"khist-test-{os.getpid()}"
    folder.mkdir()
    only_version_1 = ["unshare", "--mount", "sh", "-c", 'umount -a -t cgroup2; exec "$@"', "sh"]
    try:
        found = report("--by", "cgroup", "--cgroup", folder.name, *READ, "--",
                       *workload("read", 1, 1, "cgroup", folder, "read", 20, 1), prefix=only_version_1)
    finally:
        folder.rmdir()
    assert counts(found) == {f"/{folder.name}": 20}


@contextlib.contextmanager
def other_tool(event):
    number = Path(f"/sys/kernel/tracing/events/{event.replace(':', '/')}/id").read_text()
    with subprocess.Popen(workload("hiding", number, name="bench_floor"), stdout=subprocess.PIPE) as tool:
        tool.stdout.readline()
        yield
        tool.send_signal(signal.SIGINT)


def test_perf_counters_tell_of_another_tools_program():
    event = "syscalls:sys_enter_fchdir"
    with Tracing("--backend", "perf", event, "fd") as khist, other_tool(event):
        (found,) = khist.stop()
    assert found["lost"]["missed"] is None and "another tool" in khist.stderr
    with Tracing("--backend", "perf", event, "fd") as khist, Tracing("--attach", "classic", event, "fd"):
        assert khist.stop()[0]["lost"]["missed"] == 0


@pytest.mark.host
def test_a_containers_file_is_never_taken_for_the_hosts():
    stranger = ["unshare", "--mount", "setpriv", "--reuid", "65534", "sh", "-c", "echo; read -r _"]
    with subprocess.Popen(stranger, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        done = run("-p", process.pid, f"uprobe:{WORKLOADS}/calls:descend", "arg0", 1, status=1,
                   prefix=["setpriv", "--bounding-set", "-sys_ptrace"])
    assert "CAP_SYS_PTRACE" in done.stderr


def test_an_interrupted_call_is_eintr():
    script = "import os, signal; signal.setitimer(0, 0.2, 0.2); signal.signal(14, lambda *_: os._exit(0)); os.read(os.pipe()[0], 4321)"
    found = report("syscall:read", "count", "-f", "errno == EINTR", "--by", "errno", "--", "/usr/bin/python3", "-Sc", script)
    assert counts(found) == {"EINTR": 1}


@pytest.mark.host
def test_the_words_of_pidof_are_all_pids():
    with Waiting("ready", "read", 1, 1) as one, Waiting("ready", "read", 20, 1) as two:
        with Tracing(*MARKED, *READ, "--pid", one.pid, two.pid) as khist:
            one.finish()
            two.finish()
            assert total(khist.stop()[0]) == 21
    assert "until Ctrl-C" in khist.stderr


@pytest.mark.host
@pytest.mark.parametrize("backend", ["bpf", "perf"])
def test_a_class_in_a_glob_is_inverted_as_in_a_source(backend):
    steps = ["name", "reader", "read", 1, 1, "name", "other", "read", 20, 1]
    found = report("--backend", backend, "-f", 'fd == 777 && comm ~ "[^r]*"', *READ, "--", *workload(*steps))
    assert total(found) == 20


@pytest.mark.host
def test_a_filter_may_use_the_unit_of_the_value():
    found = report("--unit", "ms", "-f", "fd == 777 && count > 1s", *READ, "--", *workload("read", 1, 1000, "read", 20, 1001))
    assert total(found) == 20
