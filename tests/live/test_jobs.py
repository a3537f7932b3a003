"""Each line of docs/coming-from-bpftrace.md attaches, where this machine has what it names."""

import os
import platform
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, run
from machine import cgroups

LINES = re.findall(r"^khist (.*?)  # ", (ROOT / "docs/coming-from-bpftrace.md").read_text(), re.M)
# What only some machines have, and the refusal on the others.
OPTIONAL = {"counter:": "no such counter", "kvm:": "no event is named"}


@pytest.mark.parametrize("line", [pytest.param(line, marks=pytest.mark.guest if "kfunc:" in line else pytest.mark.host)
                                  for line in LINES])
def test_a_job(line):
    if not platform.release().startswith("7.3."):
        pytest.skip("the page is written for Linux 7.3, and the guest with that kernel runs it")
    for module in re.findall("kfunc:(ext4|ceph)", line):
        subprocess.run(["modprobe", module], check=True)
    postgres = ":".join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    with cgroups() as (cgroup, _):
        words = shlex.split(re.sub(r" 10$", " 0.01", line).replace("$PID", str(os.getpid())).replace("$CGROUP", str(cgroup)))
        done = run(*words, status=None, env={**os.environ, "PATH": f"/usr/bin:{postgres}"})
    if any(name in line and refusal in done.stderr for name, refusal in OPTIONAL.items()):
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
