"""Each format, the files that they go to, and --fail-if."""

import csv
import fcntl
import io
import os
import pty
import re
import signal
import stat
import struct
import subprocess
import termios
import time

import pytest

from harness import KHIST, TIMEOUT, counts, reports, run
from named_reads import HOSTILE_COUNTS, READS, hostile_reader, reader

pytestmark = pytest.mark.host

FORMATS = ["text", "table", "json", "csv", "prometheus", "heatmap", "html", "folded"]
SIZES = [(b"reads", 0, 1), (b"reads", 300, 1000), (b"reads", 1023, 77), (b"reads", 1 << 20, 500)]
NOTHING = ["--comm", "no such name", *READS]


def start(*args, **options):
    """khist, once it has said on stderr that it counts."""
    process = subprocess.Popen([KHIST, *map(str, args)], stderr=subprocess.PIPE, **options)
    assert process.stderr.readline().startswith(b"Tracing ")
    return process


def check_with_promtool(page):
    done = subprocess.run(["promtool", "check", "metrics"], input=page, text=True,
                          capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def in_private_mounts(script):
    """A prefix that runs the shell script, and then the command, in a mount namespace."""
    return ["unshare", "--mount", "sh", "-ec", script, "sh"]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    path = tmp_path_factory.mktemp("hostile") / "saved.json"
    run("--by", "comm", "--format", "json", "-o", path, *READS, "--", *hostile_reader())
    return path


@pytest.mark.parametrize("options", [[], ["-P", "2", "-m", "1000"], ["-b", "10 300 1024"]])
def test_text_is_what_perf_stat_hist_prints(options, tmp_path):
    # The script says that it traces before it does. Its own `sleep` is the first moment at which
    # it counts, so a stand-in for that makes the reads.
    sleep = tmp_path / "sleep"
    sleep.write_text(f"#!{reader()[0]}\nimport os\nos.execv({reader()[0]!r}, {reader(*SIZES)!r})\n")
    sleep.chmod(0o755)
    arguments = [*options, "-f", "fd == 77 && comm == 'reads'", *READS[2:], "100"]
    mount = ('mount -t tmpfs none /sys/kernel/debug; mkdir /sys/kernel/debug/tracing; '
             'mount -t tracefs none /sys/kernel/debug/tracing; exec "$@"')
    theirs = subprocess.run(
        [*in_private_mounts(mount), "perf-stat-hist-perf", *arguments], text=True, check=True,
        capture_output=True, env={"PATH": f"{tmp_path}:/usr/sbin:/usr/bin", "LC_ALL": "C"}).stdout
    assert "######" in theirs
    ours = run(*arguments, "--", *reader(*SIZES)).stdout
    rows, summary = ours.rsplit("\n\n", 1)
    assert rows + "\n" == theirs
    assert re.fullmatch(r"count 1578, mean \d+, min 0, p50 \d+, p90 \d+, p99 \d+, max 1048576\n",
                        summary)


def test_hostile_names_survive_json_and_csv(hostile):
    assert counts(reports(hostile.read_text())[0]) == HOSTILE_COUNTS
    table = csv.DictReader(io.StringIO(run("report", "--format", "csv", hostile).stdout))
    found = {line["comm"]: int(line["count"]) for line in table if line["low"] == "256"}
    assert found == {name.replace("=", "'=", name[0] == "="): n for name, n in HOSTILE_COUNTS.items()}


@pytest.mark.parametrize("name", ["text", "table", "folded", "heatmap"])
def test_hostile_names_are_inert_on_a_terminal(hostile, name):
    text = run("report", "--format", name, hostile).stdout
    assert all(line.isprintable() for line in text.split("\n"))
    if name == "folded":
        assert dict(line.rsplit(" ", 1) for line in text.splitlines()) == {
            key.replace(";", ":"): str(times) for key, times in HOSTILE_COUNTS.items()}
    elif name != "heatmap":
        assert all(key in text for key in HOSTILE_COUNTS)


def test_hostile_names_are_valid_labels(hostile):
    page = run("report", "--format", "prometheus", hostile).stdout
    check_with_promtool(page)
    found = re.findall(r'_count_count\{comm="(.*)"\} (\d+)', page)
    assert {re.sub(r"\\(.)", r"\1", name): int(n) for name, n in found} == HOSTILE_COUNTS


@pytest.mark.parametrize("request_", [
    NOTHING,
    ["--by", "comm", *NOTHING],
    ["--backend", "perf", "-f", "fd == 7777", *READS[2:]],
    ["latency", "--comm", "no such name", "syscall:read"],
    ["--by", "comm", "--comm", "no such name", "profile:10"],
], ids=["plain", "keyed", "perf", "latency", "profile"])
def test_no_events_make_valid_output_in_every_format(request_):
    saved = run(*request_, "--format", "json", "0.01").stdout
    assert sum(counts(reports(saved)[0]).values()) == 0
    for name in FORMATS:
        text = run("report", "--format", name, "-", input=saved).stdout
        assert bool(text) == (name != "folded")
        assert not re.search(r"\b(nan|(?<!\+)inf)\b", text, re.IGNORECASE), text
        if name == "prometheus":
            check_with_promtool(text)


@pytest.mark.parametrize("name", FORMATS)
def test_the_banner_is_on_stdout_only_for_people(name):
    done = run("--format", name, *READS, "--", *reader((b"x", 300, 4321)))
    assert done.stdout.startswith("Tracing ") == (name in ("text", "table", "heatmap"))
    assert (done.stdout + done.stderr).count("Tracing ") == 1
    assert "4321" in done.stdout


def test_prometheus_file_is_cumulative_and_replaced_whole(tmp_path):
    page, link = tmp_path / "page.prom", tmp_path / "link.prom"
    page.write_text("old\n")
    page.chmod(0o640)
    link.symlink_to(page.name)
    with open(page) as before:
        run("--format", "prometheus", "--unit", "bytes", "-i", "0.02", "-o", link, *READS,
            "--", *reader(*SIZES, pause=0.03))
        assert before.read() == "old\n"
    check_with_promtool(page.read_text())
    assert '_bytes_bucket{le="1023"} 1078\n' in page.read_text()
    assert "_bytes_count 1578\n" in page.read_text()
    assert link.is_symlink() and stat.S_IMODE(page.stat().st_mode) == 0o640
    assert sorted(tmp_path.iterdir()) == [link, page]


def test_a_file_is_replaced_only_once_counting_has_begun(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("kept\n" * 1000)
    for path in old, new:
        run("-o", path, "syscalls:sys_enter_read", "no_such_field", status=2)
    assert old.read_text() == "kept\n" * 1000 and not new.exists()
    assert "no/file" in run("-o", tmp_path / "no/file", *NOTHING, status=1).stderr
    run("-o", old, *NOTHING, "0.01")
    assert "kept" not in old.read_text() and "count 0" in old.read_text()


def test_append_keeps_one_csv_header_and_mends_a_cut_line(tmp_path):
    path = tmp_path / "log.csv"
    arguments = ["--format", "csv", "-b", "10", "-o", path, "--append", *NOTHING, "0.01"]
    run(*arguments)
    path.write_text(path.read_text() + "2027")
    run(*arguments)
    lines = path.read_text().splitlines()
    assert lines[0] == "time,low,high,count" and lines[3] == "2027" and len(lines) == 6
    assert "header" in run("--by", "comm", *arguments, status=2).stderr
    assert path.read_text().splitlines() == lines


def test_dev_stdout_and_fifos_are_written_to_and_not_replaced(tmp_path):
    log, fifo = tmp_path / "log", tmp_path / "fifo"
    log.write_text("earlier\n")
    arguments = ["--format", "prometheus", *NOTHING, "0.01", "-o"]
    with open(log, "a") as stdout:
        assert start(*arguments, "/dev/stdout", stdout=stdout).wait(TIMEOUT) == 0
    assert log.read_text().startswith("earlier\n# HELP")
    os.mkfifo(fifo)
    with subprocess.Popen(["cat", fifo], stdout=subprocess.PIPE) as cat:
        run(*arguments, fifo)
        assert cat.stdout.read().startswith(b"# HELP")
    assert fifo.is_fifo()


@pytest.mark.parametrize("name", ["json", "html"])
def test_a_full_disk_leaves_only_whole_reports(name, tmp_path):
    script = (f'mount -t tmpfs -o size=8k none {tmp_path}; cd {tmp_path}; echo old >out; '
              'status=0; "$@" || status=$?; ls -A; cat out; exit $status')
    done = run("--format", name, "-i", "0.005", "-o", "out", *NOTHING, status=1,
               prefix=in_private_mounts(script))
    assert "No space left" in done.stderr
    listing, content = done.stdout.split("\n", 1)
    assert listing == "out" and content.endswith("\n")
    assert content == "old\n" if name == "html" else len(reports(content)) > 1


def test_a_closed_pipe_ends_the_run_quietly():
    process = start("--format", "json", "-i", "0.01", *NOTHING, stdout=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(TIMEOUT) == 0
    assert process.stderr.read() == b""


def test_a_report_on_sigusr1_is_not_counted_twice():
    process = start("--format", "json", "--comm", "usr1 reads", *READS, stdout=subprocess.PIPE)
    lines = []
    for how in signal.SIGUSR1, signal.SIGUSR1, signal.SIGINT:
        subprocess.run(reader((b"usr1 reads", 9, 10)), check=True)
        process.send_signal(how)
        lines.append(process.stdout.readline().decode())
    assert process.wait(TIMEOUT) == 0
    assert [counts(one)[()] for one in reports("".join(lines))] == [10, 20, 30]
    merged = run("report", "--format", "json", "-", input="".join(lines)).stdout
    assert counts(reports(merged)[0]) == {(): 30}
    assert run("report", "--format", "folded", "-", input="".join(lines)).stdout.endswith(" 30\n")


def test_a_live_page_is_there_before_the_run_ends(tmp_path):
    page = tmp_path / "page.html"
    process = start("--format", "html", "-i", "0.02", "-o", page, *NOTHING)
    try:
        deadline = time.monotonic() + TIMEOUT
        while not page.exists():
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
    finally:
        process.kill()
        process.wait()
    assert page.read_text().endswith("</html>\n")


@pytest.mark.parametrize("columns, no_color", [(30, "1"), (80, ""), (200, "1")])
def test_the_heat_map_fits_the_terminal(columns, no_color):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    subprocess.run([KHIST, "-q", "--format", "heatmap", "--linear", "0:2000:5", *READS, "--",
                    *reader(*SIZES)], stdout=slave, check=True, timeout=TIMEOUT,
                   env={**os.environ, "NO_COLOR": no_color, "TERM": "xterm"})
    os.write(slave, b"\0")
    text = b""
    while not text.endswith(b"\0"):
        text += os.read(master, 65536)
    os.close(slave)
    os.close(master)
    assert (b"\x1b[" in text) == (not no_color)
    lines = re.sub(r"\x1b\[[0-9;]*m", "", text.decode()[:-1]).splitlines()
    assert columns - 2 <= max(map(len, lines)) <= columns
    assert re.search(r"\|[ .]*@.*#\|", lines[-1])


@pytest.mark.parametrize("condition, status", [
    ("count==1578", 3), ("count>1578", 0), ("p50<310", 3), ("p99<1M", 0), ("max>=1M", 3),
    ("p99>20ms", 2), ("median>1", 2)])
def test_fail_if(condition, status):
    done = run("--fail-if", condition, *READS, "--", *reader(*SIZES), status=status)
    assert ("count 1578" in done.stdout) == (status != 2)
    assert (f"{condition} holds" in done.stderr) == (status == 3)


def test_fail_if_does_not_pass_what_it_cannot_know():
    assert "no events" in run("--fail-if", "p99>1", *NOTHING, "0.01", status=1).stderr
    done = run("--backend", "perf", "--fail-if", "p99>1", *READS, "--", *reader(*SIZES), status=1)
    assert "perf" in done.stderr
