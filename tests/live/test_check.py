"""khist check says what then happens."""

import pytest

from harness import IN_GUEST, run

READS = ("syscalls:sys_enter_read", "count")
# For some lines of the answer, a run that depends on them and that check does not itself try.
RUNS = {
    "tracepoints": ("net:net_dev_queue", "len"),
    "perf backend": ("--backend", "perf", *READS),
    "BPF classic hook": ("--backend", "bpf", "--attach", "classic", *READS),
    "BPF raw hook": ("--backend", "bpf", "--attach", "raw", *READS),
    "BPF fentry hook": ("--attach", "fentry", "syscalls:sys_enter_write", "count"),
    "BPF kprobe hook": ("--attach", "kprobe", "syscalls:sys_enter_write", "count"),
    "BPF kprobe_multi": ("--attach", "kprobe_multi", "syscalls:sys_enter_write", "count"),
    "task keys (BTF)": ("--by", "tid", *READS),
    "kernel functions": ("kfunc:vfs_write", "arg2"),
    "user functions": ("uprobe:libc:getpass", "arg0"),
    "profile": ("profile:7",),
}


def answers(prefix=()):
    """{line's name: (is it yes, the rest)}"""
    done = run("check", prefix=prefix)
    assert done.stderr == "" and "--attach" not in done.stdout
    lines = done.stdout.split("\n\n")[1].splitlines()
    return {line[:19].strip(): (line[19:].startswith("yes"), line[24:]) for line in lines}


@pytest.mark.parametrize("capabilities", [
    "+all", *(pytest.param(few, marks=[pytest.mark.long] * IN_GUEST)
              for few in ("-all,+perfmon", "-all"))])
def test_check_agrees_with_runs(capabilities):
    run("list", "net:*")  # This mounts tracefs, which the weaker runs could not.
    prefix = ("setpriv", f"--bounding-set={capabilities}")
    said = answers(prefix)
    for name, request in RUNS.items():
        done = run(*request, "0.01", prefix=prefix, status=None)
        assert said[name][0] == (done.returncode == 0), (name, said[name], done.stderr)
    for name, (allowed, reason) in said.items():
        assert allowed or "; " in reason, f"{name} has no remedy: {reason}"
    assert said["BPF classic hook"][0] == (capabilities == "+all")


@pytest.mark.host
def test_an_ordinary_user_is_told_that_tracefs_is_closed():
    run("list", "net:*")
    user = ("setpriv", "--reuid=61234", "--regid=61234", "--clear-groups")
    allowed, reason = answers(user)["tracefs"]
    assert allowed == (run("list", "net:*", prefix=user, status=None).returncode == 0), reason


@pytest.mark.host
def test_check_takes_no_operand():
    assert "no arguments" in run("check", "net:net_dev_xmit", status=2).stderr


@pytest.mark.host
def test_a_missing_privilege_is_not_blamed_on_the_kernels_version():
    run("list", "net:*")
    old_and_weak = ("setarch", "--uname-2.6", "setpriv", "--bounding-set=-all")
    assert "CAP_BPF" in run("--backend", "bpf", *READS, 0.01, prefix=old_and_weak, status=1).stderr


@pytest.mark.host
def test_an_old_version_is_no_reason_to_refuse():
    run("--backend", "bpf", *READS, 0.01, prefix=("setarch", "--uname-2.6"))
