"""What the tests set up on the machine, and take down again."""

import contextlib
import os
import platform
import re
import subprocess
import time
from pathlib import Path

import pytest

from harness import IN_GUEST, TIMEOUT, workload

# A network of its own, with loopback up, for the command that follows.
OWN_NETWORK = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
OWN_PIDS = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
# Emulated CPUs are about this much slower.
SLOWDOWN = 50 if IN_GUEST else 1


NO_FENTRY = platform.machine() == "aarch64" and platform.release().startswith("6.1.")
WHERE_FENTRY_WORKS = [
    pytest.mark.guest, pytest.mark.skipif(NO_FENTRY, reason="Linux 6.1 has no fentry on arm64")]


def kernel_preempts():
    """In a guest, whether kernel code can be preempted."""
    modes = Path("/sys/kernel/debug/sched/preempt")
    if modes.exists():
        return not re.search(r"\((none|voluntary)\)", modes.read_text())
    return "PREEMPT" in os.uname().version


def function_hook(request):
    """In a guest, the hook that `auto` must take for a busy syscall or a kernel function."""
    release = tuple(map(int, platform.release().split(".")[:2]))
    if NO_FENTRY:
        return "kprobe" if "kfunc" in request else "raw"
    if not kernel_preempts():
        return "fentry"
    has_few_returns = release < (6, 14) and "latency kfunc" in request
    return "kprobe" if release < (6, 2) or has_few_returns else "kprobe_multi"


def do(*steps, prefix=()):
    """Runs a workload to its end."""
    subprocess.run([*prefix, *workload(*steps)], check=True, timeout=TIMEOUT)


class Waiting:
    """A workload that has reached its `ready` step. finish() lets it run the rest."""

    def __init__(self, *steps):
        self.process = subprocess.Popen(
            workload(*steps), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self.process.pid
        assert self.process.stdout.readline() == b"ready\n"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def finish(self):
        self.process.stdin.close()
        self.process.stdin = None
        assert self.process.wait(TIMEOUT) == 0


@contextlib.contextmanager
def cgroups(*children):
    """A new cgroup with these below it. Yields its folder and its path from the root."""
    root = Path("/sys/fs/cgroup")
    root = root if (root / "cgroup.controllers").exists() else root / "unified"
    top = root / f"khist-test-{os.getpid()}"
    folders = [top, *(top / child for child in children)]
    for folder in folders:
        folder.mkdir()
    try:
        yield top, f"/{top.name}"
    finally:
        for folder in reversed(folders):
            folder.rmdir()


@contextlib.contextmanager
def cpu_quota(percent):
    """A new cgroup that may use this much of one CPU. Yields its folder."""
    version_1 = Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us").exists()
    folder = Path("/sys/fs/cgroup", "cpu" if version_1 else "", f"khist-quota-{os.getpid()}")
    if not version_1:
        (folder.parent / "cgroup.subtree_control").write_text("+cpu")
    folder.mkdir()
    try:
        (folder / ("cpu.cfs_quota_us" if version_1 else "cpu.max")).write_text(str(percent * 1000))
        yield folder
    finally:
        folder.rmdir()


@contextlib.contextmanager
def loop_device(file):
    """A loop device over a new file. Yields its name."""
    with open(file, "wb") as image:
        image.truncate(4 << 20)
    path = subprocess.check_output(["losetup", "--find", "--show", file], text=True).strip()
    try:
        yield Path(path).name
    finally:
        subprocess.run(["losetup", "--detach", path], check=True)


@contextlib.contextmanager
def scsi_disk():
    """In a guest, /dev/sda, which can be made slow or faulty. Yields its driver's folder."""
    if not any(Path("/lib/modules").glob(f"{os.uname().release}/kernel/drivers/scsi/scsi_debug.ko*")):
        pytest.skip("this kernel has no scsi_debug")
    subprocess.run(["modprobe", "sd_mod"], check=True)
    subprocess.run(["modprobe", "scsi_debug", "dev_size_mb=4", "delay=0"], check=True)
    driver = Path("/sys/bus/pseudo/drivers/scsi_debug")
    deadline = time.monotonic() + TIMEOUT
    while not Path("/sys/block/sda/queue/scheduler").exists() or not Path("/dev/sda").exists():
        assert time.monotonic() < deadline
    do("disk", "/dev/sda", "read", 1, 4096)  # Opening it waits for the scan of its partitions.
    try:
        yield driver
    finally:
        for setting in ("opts", "every_nth", "ndelay", "delay"):
            with contextlib.suppress(OSError):  # A request may still be under way.
                (driver / setting).write_text("0")


def disk_counts(name):
    """Completed requests, from /proc/diskstats."""
    for line in Path("/proc/diskstats").read_text().splitlines():
        fields = line.split()
        if fields[2] == name:
            return {"read": int(fields[3]), "write": int(fields[7]), "flush": int(fields[18])}
    raise AssertionError(f"no disk {name}")


def objects_of(pid):
    """The BPF objects that a process holds, as (kind, id)."""
    text = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    return {(kind, int(number))
            for kind, number in re.findall(r"^(prog|map|link)_id:\s*(\d+)$", text, re.M)}
