"""Every entry of the raw hook's table gives what the tracepoint's record has."""

import collections
import contextlib
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import IN_GUEST, ROOT, TIMEOUT, workload
from machine import OWN_NETWORK, cgroups, loop_device

TABLE = (ROOT / "src/collect/bpf/raw_table.cpp").read_text()
GROUPS = sorted(set(re.findall(r'^ +\{"(\w+)", \{"', TABLE, re.M)))
NETWORK = ["udp", 20, 100, "socket-errors", "tcp", 20, 5000]


@contextlib.contextmanager
def steps_for(group, folder):
    """What makes the group's events fire."""
    if group in ("net", "skb", "sock", "tcp", "udp", "timer"):
        yield NETWORK
    elif group in ("signal", "sched", "io_uring"):
        yield ["signals", "io-uring", "cpu", 0, "cpu", 1, "threads", 2, "sleep", 5, 100]
    elif group == "lock":
        yield ["threads", 8, "forks", 40 if IN_GUEST else 1000]
    else:
        with loop_device(folder / "disk") as disk, cgroups() as (cgroup, _):
            # Without a scheduler, no request is inserted.
            Path(f"/sys/block/{disk}/queue/scheduler").write_text("mq-deadline")
            reclaims = group == "vmscan"
            if reclaims:
                (cgroup.parent / "cgroup.subtree_control").write_text("+memory")
            yield [*["cgroup", cgroup] * reclaims, "page-cache", f"/dev/{disk}",
                   "disk", f"/dev/{disk}", "sync", 3, 8192, "io-uring", *["reclaim", cgroup] * reclaims]


@pytest.mark.parametrize("group", [
    pytest.param(group, marks=[pytest.mark.guest] * (group == "vmscan")) for group in GROUPS])
def test_the_raw_hook_reads_what_the_record_has(group, tmp_path):
    with steps_for(group, tmp_path) as steps:
        command = shlex.join([*OWN_NETWORK, *workload("name", "khist-compared", *steps)])
        done = subprocess.run(workload(group, command, name="compare_hooks"), capture_output=True,
                              text=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr
    fired = collections.Counter()
    for row, event, count, lacking, missed, fields in map(str.split, done.stdout.splitlines()):
        assert fields != "-", f"the table does not know the arguments of {event} in this kernel"
        assert int(lacking) <= int(missed), (event, fields, count, lacking, done.stderr)
        if "shrink_slab" not in event:
            fired[row] += int(count) - int(lacking)
    # Whether locks are contended, and whether handlers and shrinkers run, is up to the machine.
    assert fired and (all(fired.values()) or group in ("lock", "irq")), done.stdout
