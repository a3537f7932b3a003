"""khist top, in tmux."""

import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import KHIST, TIMEOUT, run, workload

pytestmark = pytest.mark.host

SEEKS = "syscalls:sys_enter_lseek offset -f 'fd == 777' --by comm"


class Pane:
    def __init__(self, folder):
        self.socket = folder / "tmux"
        self.tmux("new-session", "-d", "-x", 110, "-y", 40, "env PS1=ready: ENV= LC_ALL=C.UTF-8 dash -i")
        self.wait_for("ready:")

    def tmux(self, *words):
        return subprocess.check_output(["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *map(str, words)], text=True)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def start(self, arguments):
        """Returns khist's pid, once it has drawn."""
        self.press(f"{shlex.quote(str(KHIST))} top -i 0.1 {arguments}", "Enter")
        self.wait_for("q quit")
        shell = self.tmux("display", "-p", "#{pane_pid}").strip()
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def wait_for(self, pattern):
        deadline = time.monotonic() + TIMEOUT / 3
        while not re.search(pattern, screen := self.screen(), re.M):
            assert time.monotonic() < deadline, screen
            time.sleep(0.02)
        return screen

    def state(self):
        modes = subprocess.check_output(["stty", "-g", "-F", self.tmux("display", "-p", "#{pane_tty}").strip()])
        return modes, self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}")

    def wait_for_state(self, state):
        deadline = time.monotonic() + TIMEOUT / 3
        while self.state() != state:
            assert time.monotonic() < deadline, (self.state(), state)
            time.sleep(0.02)


@pytest.fixture
def pane(tmp_path):
    made = Pane(tmp_path)
    yield made
    made.tmux("kill-server")


def seek(*names_and_offsets):
    steps = [word for name, offset in names_and_offsets for word in ("name", name, "seek", offset)]
    subprocess.run(workload(*steps), check=True)


def test_a_request_moves_sorts_opens_pauses_and_quits(pane):
    pane.start(f"{SEEKS} --worst 2 -i 1")
    seek(("many", 5), ("many", 5), ("many", 5), ("\x1b[2Jbig", 70000))
    pane.wait_for(r"^> \(all 2\).* 4 .*\n  many .* 3 .*\n  \\x1b\[2Jbig")
    pane.press("Space")
    frozen = pane.wait_for("^PAUSED")
    seek(("late", 1))
    time.sleep(1.2)
    assert pane.screen() == frozen
    pane.press("Down")
    chosen = pane.wait_for(r"^> many(.*\n)+comm = many\n.*\n +4 -> 15 +3 \|#+\| +@")
    assert "65536" not in chosen
    pane.press("s")
    pane.wait_for(r"by p99(.*\n){3}  \\x1b\[2Jbig.*\n> many")
    pane.press("Up", "Enter")
    pane.wait_for(r"^comm = \\x1b\[2Jbig\nworst 1:\n.*\n.* 70000 ")
    pane.press("Escape")
    pane.wait_for("all 2")
    pane.press("p")
    pane.wait_for("^  late")
    pane.press("q", "Enter")
    pane.wait_for("^ready:")


def test_the_overview_opens_a_line_and_follows_a_resize(pane):
    pane.start("")
    pane.wait_for(r"^>. CPU samples")
    pane.press("j", "Enter")
    pane.wait_for(r"^runq latency(.*\n)+.*NEWEST LAST")
    pane.press("Left", "End")
    pane.wait_for(r"^>..softirq time")
    for columns, lines in [(60, 8), (3, 2), (120, 50)]:
        pane.tmux("resize-window", "-x", columns, "-y", lines)
        screen = pane.wait_for(rf"\A(.*\n){{{lines - 1}}}q q")
        assert lines < 8 or "softirq time" in screen


@pytest.mark.parametrize("how", ["INT", "TERM", "HUP", "QUIT", "USR2", "ALRM", "SEGV", "ABRT", "KILL", "TSTP"])
def test_the_terminal_is_restored_after_a_signal(pane, how):
    pane.press("ulimit -c 0", "Enter")
    before = pane.state()
    pid = pane.start(SEEKS)
    during = pane.state()
    assert during[0] != before[0] and during[1] != before[1]
    os.kill(pid, signal.Signals["SIG" + how])
    pane.wait_for_state(before)
    if how == "TSTP":
        pane.press("fg", "Enter")
        pane.wait_for_state(during)
        pane.wait_for("q quit")


@pytest.mark.parametrize("line,words", [
    ("top", "-i 1"), ("top latency block", "-i 1"), ("top --by comm", "means nothing here"),
    ("top latency block --format json", "means nothing here"), ("top latency block -- ls", "-p PID")])
def test_refusals(line, words):
    assert words in run(*line.split(), status=2).stderr
