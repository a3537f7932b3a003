"""The manual, the cookbook and the completion are held to the program."""

import os
import re
import subprocess

import pytest

from harness import KHIST, ROOT, TIMEOUT, run
from machine import Waiting, cgroups

pytestmark = pytest.mark.host

MANUAL = (ROOT / "man/khist.8").read_text()


def run_commands(commands, folder):
    """Runs them as they are written, but for 0.1 seconds in place of 10."""
    assert commands
    with cgroups() as (cgroup, _), Waiting("ready") as process:
        environment = {**os.environ, "PATH": f"{KHIST.parent}:{os.environ['PATH']}",
                       "PID": str(process.pid), "CGROUP": str(cgroup)}
        for command in commands:
            command = re.sub(r" 10$", " 0.1", command.removeprefix("sudo "))
            if re.search("uprobe:libc|leaks", command) and "$PID" in command:  # The workload is static.
                command = command.replace("$PID", "$$") + "; exit $?"
            done = subprocess.run(["bash", "-c", command], cwd=folder, env=environment, text=True,
                                  capture_output=True, timeout=TIMEOUT)
            assert done.returncode == 0, f"{command}\n{done.stderr}"


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in (
    "cookbook", "expressions", "first-look", "formats", "perf-backend", "stacks", "tail", "user-probes"))])
def test_the_commands_of_a_page_run(page, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.S)
    lines = [line.split("  #")[0].strip() for block in blocks for line in block.splitlines()]
    run_commands([line for line in lines if line.startswith("khist ") and not line.startswith("khist top")], tmp_path)


def test_the_manuals_examples_run(tmp_path):
    examples = re.search(r"\.SH EXAMPLES\n\.nf\n(.*?)\.fi", MANUAL, re.S)[1]
    for escape, character in [(r"\-", "-"), (r"\(aq", "'"), (r"\(ti", "~")]:
        examples = examples.replace(escape, character)
    run_commands(examples.splitlines(), tmp_path)


def test_the_manual_has_the_options_of_the_help():
    in_help = re.findall(r"^ {2,6}(?:(-\w), )?(--[a-z-]+)", run("--help").stdout, re.M)
    options = re.search(r"\.SH OPTIONS(.*?)\.SH ", MANUAL, re.S)[1].replace("\\-", "-")
    tags = " ".join(re.findall(r"^\.TP\n(.*)", options, re.M))
    assert set(re.findall(r" (--?[a-zA-Z][a-z-]*)", tags)) == {n for pair in in_help for n in pair if n}


def test_the_manual_formats_without_warnings():
    done = subprocess.run(["man", "--warnings", "-l", ROOT / "man/khist.8"], capture_output=True,
                          text=True, check=True)
    assert done.stderr == "" and "DURATIONS" in done.stdout


@pytest.mark.parametrize("line,expected", [
    ("khist lat", {"latency"}),
    ("khist latency ru", {"runq"}),
    ("khist top latency thr", {"throttle"}),
    ("khist latency offcpu --show sta", {"state"}),
    ("khist latency --ke", {"--keep"}),
    ("khist report --ke", set()),
    ("khist --format h", {"heatmap", "html"}),
    ("khist --format=h", {"heatmap", "html"}),
    ("khist report --by h", {"host"}),
    ("khist --attach ", {"auto", "fentry", "kprobe_multi", "kprobe", "raw", "classic", "raw_syscalls"}),
    ("khist -P 2 net:net_dev_q", {"net_dev_queue"}),
    ("khist syscall:pread6", {"pread64"}),
    ("khist -q net:net_dev_xmit l", {"len"}),
    ("khist latency block --by disk,o", {"disk,op"}),
    ("khist --keep ", {"first", "last", "nested"}),
    ("khist net:net_dev_queue --by curtask.tgi", {"curtask.tgid"}),
])
def test_completion(line, expected):
    words = re.findall(r"[^ :=]+|[:=]", line) + [""] * line.endswith(" ")
    script = f"""
        . /usr/share/bash-completion/bash_completion; . "{ROOT}/src/cli/completion.bash"
        COMP_LINE=$1 COMP_POINT=${{#1}}; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _khist; printf '%s\\n' "${{COMPREPLY[@]}}" """
    done = subprocess.run(["bash", "-c", script, "bash", line, *words], capture_output=True, text=True,
                          env={**os.environ, "PATH": f"{KHIST.parent}:{os.environ['PATH']}"})
    assert set(done.stdout.split()) == expected and done.stderr == ""
