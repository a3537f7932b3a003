"""Machines that allow less: each request ends in exact counts, or in one line with the remedy."""

import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import KHIST, run
from main_job import READER, READS, REQUEST, SIZE, assert_exact, attempt, execute

pytestmark = pytest.mark.guest

TRACEFS = Path("/sys/kernel/tracing")
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
LOCKDOWN = Path("/sys/kernel/security/lockdown")

# Lines of `khist check`, and a request that each one speaks for.
REQUESTS = {
    "syscalls": REQUEST,
    "perf on own tasks": ["--backend", "perf", *REQUEST],
    "BPF classic hook": ["--attach", "classic", "-a", *REQUEST],  # A scope would need BTF too.
    "BPF raw hook": ["--attach", "raw", *REQUEST],
    "BPF fentry hook": ["--attach", "fentry", *REQUEST],
    "task keys (BTF)": ["--by", "pid,cgroup", *REQUEST],
    "kernel functions": ["-f", f"arg2 == {SIZE}", "kfunc:vfs_read", "arg2"],
}


def survey(remedy, khist=(KHIST,)):
    """Tries each request, holds `khist check` to the outcome, and returns those that counted."""
    check = execute(*khist, "check", cwd="/", check=True).stdout
    answers = dict(re.findall(r"^(.+?) +(yes|no)\b", check, re.M))
    counted = {}
    for name, request in REQUESTS.items():
        done = attempt(khist=khist, request=request)
        # The line on task keys speaks for all events, and a syscall's need less of the kernel.
        # On arm64 a syscall's need more of the raw hook than those of the tracepoint that check tries.
        if not (name == "task keys (BTF)" and done.returncode == 0 or
                name == "BPF raw hook" and os.uname().machine == "aarch64" and "lockdown" in done.stderr):
            assert (answers[name] == "yes") == (done.returncode == 0), (name, check, done.stderr)
        if done.returncode == 0:
            counted[name] = assert_exact(done)
        else:
            assert (done.returncode, done.stdout) == (1, ""), (name, done.stderr)
            # Only x86-64 has fentry in these kernels.
            assert re.fullmatch(f"khist: .*({remedy}{'|fentry' * ('fentry' in name)}).*\n",
                                done.stderr), (name, done.stderr)
    return counted


@contextmanager
def setting(path, value):
    before = path.read_text()
    path.write_text(value)
    try:
        yield
    finally:
        path.write_text(before)


@pytest.fixture(autouse=True, scope="module")
def tracefs_is_mounted():
    run("list", "sched:sched_switch")


@pytest.fixture(name="user", scope="module")
def unprivileged_user():
    """Makes the command line of khist as nobody, in group 0, with these capabilities."""
    copy = shutil.copy(KHIST, "/dev/shm/khist")  # The checkout may be closed to other users.

    def command(*capabilities):
        granted = ",".join(["-all", *(f"+{name}" for name in capabilities)])
        return ["setpriv", "--reuid=65534", "--regid=65534", "--groups=0", f"--inh-caps={granted}",
                f"--ambient-caps={granted}", copy]
    yield command
    Path(copy).unlink()


@pytest.fixture(name="readable_tracefs")
def open_tracefs_to_its_group():
    TRACEFS.chmod(0o750)
    yield
    TRACEFS.chmod(0o700)


def test_without_btf():
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"]
    counted = survey("BTF", [*hide, KHIST])
    assert counted.keys() == {"syscalls", "perf on own tasks", "BPF classic hook"}


@pytest.mark.parametrize("capabilities", [(), ("bpf", "perfmon")], ids=["nothing", "bpf+perfmon"])
def test_a_user_who_cannot_read_tracefs_is_told_so(user, capabilities):
    done = attempt(khist=user(*capabilities))
    assert done.returncode == 1
    assert re.fullmatch("khist: .*(tracefs|/tracing).*(root|sudo|CAP_).*\n", done.stderr)


@pytest.mark.usefixtures("readable_tracefs")
class TestUsersWhoCanReadTracefs:
    def test_bpf_and_perfmon_allow_everything(self, user):
        with setting(PARANOID, "2"):
            counted = survey("CAP_", user("bpf", "perfmon"))
        assert counted.keys() >= REQUESTS.keys() - {"BPF fentry hook"}
        assert counted["syscalls"]["backend"] == "bpf"

    def test_bpf_and_perfmon_where_perf_events_are_shut(self, user):
        """At 3, Debian's default, perf_event_open needs CAP_SYS_ADMIN. The raw hook does not use it."""
        with setting(PARANOID, "3"):
            counted = survey("perf_event_paranoid", user("bpf", "perfmon"))
        assert {"syscalls", "BPF raw hook"} <= counted.keys()

    def test_perfmon_alone_falls_back_to_perf(self, user):
        with setting(PARANOID, "2"):
            counted = survey("CAP_BPF", user("perfmon"))
        assert counted.keys() == {"syscalls", "perf on own tasks"}
        assert counted["syscalls"]["backend"] == "perf"

    def test_no_capability(self, user):
        with setting(PARANOID, "3"):
            assert survey("CAP_|perf_event_paranoid", user()) == {}


@pytest.mark.last
@pytest.mark.parametrize("level", ["integrity", "confidentiality"])
def test_lockdown(level):
    LOCKDOWN.write_text(level)
    refused = REQUESTS.keys() - survey("lockdown").keys() - {"BPF fentry hook"}
    assert not refused if level == "integrity" else "syscalls" not in refused


SECOND_CPU = Path("/sys/devices/system/cpu/cpu1/online")


@pytest.mark.parametrize("scope", [["-a"], []], ids=["system", "command"])
@pytest.mark.parametrize("online_at_start", ["0", "1"])
@pytest.mark.parametrize("method", ["attach auto", "attach classic", "backend perf"])
def test_a_cpu_that_comes_and_goes(method, online_at_start, scope):
    read = " ".join(READER)
    script = (f"taskset -c 0 {read}; echo 1 >{SECOND_CPU}; taskset -c 1 {read}; echo 0 >{SECOND_CPU}; "
              f"echo 1 >{SECOND_CPU}; taskset -c 1 {read}; echo 0 >{SECOND_CPU}")
    with setting(SECOND_CPU, online_at_start):
        done = run("-q", "--format", "json", *f"--{method}".split(), *scope, *REQUEST,
                   "--", "sh", "-ec", script)
    report = json.loads(done.stdout)
    count = report["histograms"][0]["count"]
    if report["backend"] == "perf" and scope and count != 3 * READS:
        # A CPU has no counters until khist hears that it is back.
        assert READS <= count < 3 * READS
        assert re.search(r"CPU.* 1\b", done.stderr)
    else:
        assert count == 3 * READS
