"""--input on text, on made-up binary recordings, and on damaged ones."""

import gzip
import json
import random
import signal
import struct
import subprocess
import sys
from collections import Counter

import pytest

from harness import KHIST, ROOT, TIMEOUT, counts, report, reports, run

sys.path.append(str(ROOT / "scripts" / "benchmarks"))
import synthetic_traces as synthetic  # noqa: E402

pytestmark = pytest.mark.host
SIZES = ("net:net_dev_xmit", "len")


def trace(*lines):
    """Each line is (microseconds, task, event), perhaps followed by the CPU and the flags."""

    def text(time, task, event, cpu=0, flags="....."):
        return f"{task:>22} [{cpu:03}] {flags} {100 + time / 1e6:.6f}: {event}\n"

    return "".join(line + "\n" if isinstance(line, str) else text(*line) for line in lines)


def switch(old, state, new):
    return (
        f"sched_switch: prev_comm=t{old} prev_pid={old} prev_prio=120 prev_state={state} ==> "
        f"next_comm=t{new} next_pid={new} next_prio=120"
    )


def packet(size):
    return f"net_dev_xmit: dev=lo skbaddr=000000001234abcd len={size} rc=0"


def piped(text, *args):
    return report("--input", "-", *args, input=text)


def microseconds(one_report, figure="sum"):
    return {
        next(iter(h["key"].values()), None): h[figure] // 1000 for h in one_report["histograms"]
    }


WRITERS = {
    "text": synthetic.write_text,
    "ctf": synthetic.write_ctf,
    **{
        f"dat{order}{size}": lambda path, bytes_, order=order, size=size: synthetic.write_dat(
            path, bytes_, synthetic.Machine(order, size)
        )
        for order in "<>"
        for size in (4, 8)
    },
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_word_size_and_byte_order_gives_the_same(kind, tmp_path):
    path = tmp_path / "recording"
    blocks = WRITERS[kind](path, 40000)
    by_size = report("--input", path, "--by", "name,comm,len", "-f", "cpu == 1", *SIZES)
    assert counts(by_size) == {("eth0", "sender1", size): blocks for size in synthetic.PACKET_SIZES}
    waits = report("latency", "runq", "--input", path, "--by", "tid")
    assert counts(waits) == {1000: blocks * synthetic.ROUNDS, 1001: blocks * synthetic.ROUNDS}
    assert {(h["min"], h["max"]) for h in waits["histograms"]} == {(synthetic.RUNQ_WAIT_NS,) * 2}
    assert waits["lost"] == {"missed": 0, "unmatched": 0, "dropped": 0}
    refusal = run("--input", path, "--cgroup", "/elsewhere", *SIZES, status=None)
    assert refusal.returncode != 0 and "use --comm or --tid" in refusal.stderr
    listed = run("list", "--input", path).stdout
    assert all(name in listed for name in synthetic.FIELDS)
    if kind.startswith("dat"):
        printed = subprocess.check_output(["trace-cmd", "report", "-N", path], text=True)
        assert printed.count(" len=60 ") == blocks * synthetic.CPUS


def test_intervals_are_in_the_time_of_the_recording():
    text = trace(
        (0, "a-1", "other: x=1"),
        *((t, "a-1", packet(1)) for t in (10, 999, 1000, 3500)),
        (4200, "a-1", "other: x=1"),
    )
    each = reports(
        run("--input", "-", "--format", "json", "-i", "0.001", *SIZES, input=text).stdout
    )
    assert [r["histograms"][0]["count"] for r in each] == [2, 1, 0, 1, 0]
    assert sum(r["seconds"] for r in each) == pytest.approx(0.0042)
    assert counts(piped(text, *SIZES, "0.002")) == {(): 3}


def test_slices_nest_and_pair_by_cookie():
    def mark(time, text, task="ui-7"):
        return (time, task, "tracing_mark_write: " + text)

    text = trace(
        mark(0, "E"),
        mark(1, "B|5|frame"),
        mark(2, "B|5|other"),
        mark(3, "B|5|frame:draw"),
        mark(4, "B|5|frame", "io-8"),
        mark(7, "E|5"),
        mark(8, "S|5|fetch|1"),
        mark(9, "S|5|fetch|2"),
        mark(10, "E"),
        mark(11, "C|5|depth|3"),
        mark(21, "E"),
        mark(28, "F|5|fetch|1", "io-8"),
    )
    every = piped(text, "latency", "slice:*", "--by", "func")
    assert microseconds(every) == {"frame": 20, "other": 8, "frame:draw": 4, "fetch": 20}
    assert microseconds(every, "self") == {"frame": 12, "other": 4, "frame:draw": 4, "fetch": 20}
    assert every["under_way"] == 1 and every["pending"]["count"] == 2
    frames = piped(text, "latency", "slice:frame*", "--by", "func", "-p", 5)
    assert microseconds(frames, "self") == {"frame": 16, "frame:draw": 4}


def test_slices_on_tracks_and_without_a_process():
    marks = ["G|5|net|fetch|1", "G|5|disk|load|1", "B|5|frame", "B|odd", "E", "H|5|disk|1", "E",
             "H|5|net|1"]
    text = trace(*((t, "ui-7", "tracing_mark_write: " + m) for t, m in enumerate(marks)))
    every = piped(text, "latency", "slice:*", "--by", "func")
    assert microseconds(every) == {"fetch": 7, "load": 4, "frame": 4, "odd": 1}
    some = piped(text, "latency", "slice:f*", "--by", "func")
    assert microseconds(some) == {"fetch": 7, "frame": 4} and some["lost"]["unmatched"] == 0


@pytest.mark.parametrize("preempted, dead", [("R+", "Z"), ("R", "x"), ("4096", "64")])
def test_task_states_of_any_kernel(preempted, dead):
    sleeping = "1" if dead.isdigit() else "S"
    text = trace(
        (0, "t1-1", switch(1, preempted, 2)),
        (5, "t2-2", switch(2, sleeping, 1)),
        (9, "t1-1", "sched_waking: comm=t2 pid=2 prio=120 target_cpu=000"),
        (12, "t1-1", switch(1, dead, 2)),
    )
    assert microseconds(piped(text, "latency", "runq", "--by", "comm")) == {"t1": 5, "t2": 3}
    off = piped(text, "latency", "offcpu", "--by", "comm")
    assert microseconds(off) == {"t1": 5, "t2": 7} and off["pending"]["count"] == 0


def test_block_lock_and_interrupt_presets():
    text = trace(
        (0, "a-1", "block_rq_issue: 8,0 W 4096 () 16 + 8 [a]"),
        (1, "a-1", "block_rq_issue: 8,16 R 4096 () 16 + 8 [a]"),
        (2, "a-1", "contention_begin: 00000000deadbeef (flags=MUTEX)"),
        (3, "a-1", "irq_handler_entry: irq=9 name=disk one"),
        (5, "a-1", "block_rq_complete: 8,16 R () 16 + 8 [0]"),
        (9, "a-1", "block_rq_complete: 8,0 W () 16 + 8 [0]"),
        (10, "a-1", "irq_handler_exit: irq=9 ret=handled"),
        (11, "a-1", "softirq_entry: vec=4 [action=BLOCK]"),
        (13, "a-1", "softirq_exit: vec=4 [action=BLOCK]"),
        (22, "a-1", "contention_end: 00000000deadbeef (ret=0)"),
    )
    for what, key, expected in [
        ("block", "disk", {"8,0": 9, "8,16": 4}),
        ("lock", "flags", {"MUTEX": 20}),
        ("irq", "name", {"disk one": 7}),
        ("softirq", "vec", {"BLOCK": 2}),
    ]:
        assert microseconds(piped(text, "latency", what, "--by", key)) == expected


# PREEMPT_RT puts a flag for lazy preemption before that for interrupts.
@pytest.mark.parametrize("flags, in_task", [("d.h..", "....."), ("d..h1..", "..L...."), ("", "")])
def test_an_interrupt_is_not_blamed_on_a_bystander(flags, in_task):
    text = trace(
        (0, "a-1", packet(1), 0, in_task),
        (1, "a-1", "irq_handler_entry: irq=9 name=x", 0, flags),
        (2, "a-1", packet(1), 0, flags),
        (2, "b-2", packet(1), 1, in_task),
        (3, "a-1", "irq_handler_exit: irq=9 ret=handled", 0, flags),
        (4, "a-1", packet(1), 0, in_task),
    )
    assert counts(piped(text, "--by", "comm", *SIZES)) == {"a": 2, "b": 1, "[irq]": 1}
    assert counts(piped(text, "--comm", "a", *SIZES)) == {(): 2}
    assert counts(piped(text, "-f", "common_pid == 1", *SIZES)) == {(): 3}


def test_no_duration_spans_lost_events():
    wake = "sched_wakeup: comm=t2 pid=2 prio=120 target_cpu=000"
    text = trace(
        (0, "t1-1", wake),
        "CPU:0 [LOST 40 EVENTS]",
        (900, "t1-1", wake),
        (903, "t1-1", switch(1, "S", 2)),
    )
    waits = piped(text, "latency", "runq")
    assert microseconds(waits) == {None: 3}
    assert waits["lost"] == {"missed": 40, "unmatched": 1, "dropped": 0}
    assert piped(text.replace("LOST 40", "LOST"), "latency", "runq")["lost"]["missed"] is None


@pytest.mark.parametrize("loss", [
    "CPU:1 [LOST 2 EVENTS]",
    "##### CPU 1 buffer started ####",
    "t3 3 [001] 100.000950: PERF_RECORD_LOST lost 2",
])
def test_no_duration_lies_within_the_loss_of_another_cpu(loss, tmp_path):
    (tmp_path / "trace").write_text(trace(
        (0, "t1-1", switch(1, "S", 0)),
        (3, "t0-0", switch(0, "R", 1)),
        (4, "t3-3", packet(1), 1),
        (10, "t1-1", switch(1, "S", 0)),
        # Here the task runs on CPU 1, and sleeps again.
        (800, "t0-0", "softirq_entry: vec=1 [action=TIMER]"),
        (802, "t0-0", "softirq_exit: vec=1 [action=TIMER]"),
        (900, "t0-0", switch(0, "R", 1)),
        loss,
        (950, "t3-3", packet(1), 1),
        (960, "t1-1", switch(1, "S", 0)),
        (965, "t0-0", switch(0, "R", 1)),
    ))
    off = report("latency", "offcpu", "--input", tmp_path / "trace")
    assert microseconds(off) == {None: 3 + 5} and off["lost"]["unmatched"] == 2
    assert microseconds(report("latency", "softirq", "--input", tmp_path / "trace")) == {None: 2}


def test_calls_that_never_return_are_not_pending():
    text = "# arch : x86_64\n" + trace(
        (0, "a-1", "sys_enter: NR 15 (0, 0, 0, 0, 0, 0)"),
        (1, "a-1", "sys_exit: NR -1 = 0"),
        (2, "a-1", "sys_enter: NR 0 (0, 0, 0, 0, 0, 0)"),
        (3, "a-1", "sys_exit: NR 0 = 0"),
        (4, "a-1", "sys_enter: NR 231 (0, 0, 0, 0, 0, 0)"),
    )
    calls = piped(text, "latency", "syscall:*", "--by", "func")
    assert counts(calls) == {"read": 1}
    assert (calls["pending"]["count"], calls["lost"]["unmatched"]) == (0, 0)


def test_raw_syscalls_are_named_only_where_the_machine_is_known():
    text = trace(
        (0, "a-1", "sys_enter: NR 63 (3, 0, 10, 0, 0, 0)"), (4, "a-1", "sys_exit: NR 63 = -11")
    )
    failed = piped(text, "latency", "syscall:*", "--by", "func,errno")
    assert counts(failed) == {("63", "EAGAIN"): 1}
    assert (
        "what kind of machine"
        in run("--input", "-", "syscall:read", "ret", input=text, status=2).stderr
    )
    assert counts(
        piped("# arch : aarch64\n" + text, "--by", "func", "syscall:read", "args[2]")
    ) == {"read": 1}


@pytest.mark.parametrize(
    "options, named",
    [
        (["--by", "pid"], "pid"),
        (["-p", 1], "pid"),
        (["--by", "uid"], "uid"),
        (["--by", "cgroup"], "cgroup"),
        (["--by", "kstack"], "kstack"),
        (["--by", "queue"], "queue"),
    ],
)
def test_what_the_recording_lacks_is_refused_by_name(options, named):
    assert (
        named
        in run(
            "--input", "-", *options, *SIZES, input=trace((0, "a-1", packet(1))), status=2
        ).stderr
    )


def test_a_clock_of_ticks_gives_values_and_no_durations():
    text = "a-1 [000] ..... 1234: " + packet(5) + "\n"
    assert counts(piped(text, *SIZES)) == {(): 1}
    assert (
        "ticks" in run("latency", "--input", "-", SIZES[0], SIZES[0], input=text, status=1).stderr
    )


def test_text_as_people_save_it(tmp_path):
    text = trace((0, "a-1", packet(1)), (1, "a-1", packet(20)))
    page = '<!DOCTYPE html>\n{0}<script class="trace-data" type="application/text">\n{0}</script>\n'
    old_page = '<html>\nvar linuxPerfData = "\\\n' + text.replace("\n", "\\n\\\n") + '";\n'
    for variant in (
        "\ufeff" + text,
        text.replace("\n", "\r\r\n"),
        "My trace\n\n" + text + "\n\n",
        text[:-1],
        page.format(text),
        page.format(text).replace("\n</script>", "  </script>"),
        old_page,
    ):
        path = tmp_path / "trace"
        path.write_bytes(variant.encode())
        assert counts(report("--input", path, "--by", "len,rc", *SIZES)) == {(1, 0): 1, (20, 0): 1}


def test_truncated_text_says_so():
    text = trace((0, "a-1", packet(1)), (1, "a-1", packet(1500)))
    for cut in (
        text[:-8],
        text[:-75],
        "# entries-in-buffer/entries-written: 2/2\n" + text.splitlines(True)[0],
    ):
        done = run("--input", "-", "--format", "json", *SIZES, input=cut)
        assert "truncated" in done.stderr
        assert counts(json.loads(done.stdout)) == {(): 1}
    damaged = text + "01: " + packet(7) + "\n"
    assert "line 3" in run("--input", "-", *SIZES, input=damaged, status=1).stderr


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (b"hello\n", "no trace records"),
        (random.Random(1).randbytes(9999), "no trace records"),
        (gzip.compress(b"x"), "no trace records"),
        ("a".encode("utf-16"), "UTF-16"),
        (b"PERFILE2" + bytes(99), "is damaged"),
        (b"a\rb\rc\r", "CR"),
    ],
    ids=range(7),
)
def test_a_foreign_file_is_named(content, cause, tmp_path):
    (tmp_path / "file").write_bytes(content)
    assert cause in run("--input", tmp_path / "file", *SIZES, status=1).stderr


@pytest.mark.parametrize("compression", [None, "none", "zstd"])
def test_a_damaged_trace_dat_never_crashes_or_comes_short(compression, tmp_path):
    path = tmp_path / "trace.dat"
    packets = synthetic.write_dat(path, 20000) * synthetic.CPUS * synthetic.ROUNDS
    if compression:
        subprocess.run(
            [
                "trace-cmd",
                "convert",
                "-i",
                path,
                "-o",
                tmp_path / "v7",
                "--file-version",
                "7",
                "--compression",
                compression,
            ],
            check=True,
            capture_output=True,
        )
        path = tmp_path / "v7"
    whole = path.read_bytes()
    assert counts(report("--input", path, *SIZES)) == {(): packets}
    for size in (11, 40, len(whole) // 3, len(whole) // 2, len(whole) - 400):
        path.write_bytes(whole[:size])
        assert "truncated" in run("--input", path, *SIZES, status=1).stderr
    dice = random.Random(2)
    for _ in range(25):
        damaged = bytearray(whole)
        at = dice.choice([place for place, byte in enumerate(whole) if byte])
        damaged[at : at + 4] = dice.randbytes(4)
        path.write_bytes(damaged)
        done = run("--input", path, "--by", "name,comm", *SIZES, status=None)
        assert done.returncode == 0 or (
            done.returncode in (1, 2) and done.stderr.startswith(("khist: ", "Tracing "))
        )


def test_pages_of_a_trace_dat_tell_of_loss_and_of_damage(tmp_path):
    path = tmp_path / "trace.dat"
    synthetic.write_dat(path, 20000)
    pages = bytearray(path.read_bytes())
    commit = len(pages) - synthetic.PAGE + 8
    (used,) = struct.unpack_from("<Q", pages, commit)
    struct.pack_into("<Q", pages, commit, used | 3 << 30)
    struct.pack_into("<Q", pages, commit + 8 + used, 77)
    path.write_bytes(pages)
    assert report("--input", path, *SIZES)["lost"]["missed"] == 77
    struct.pack_into("<Q", pages, commit, 5000)
    path.write_bytes(pages)
    assert "damaged" in run("--input", path, *SIZES, status=1).stderr
    pages[-synthetic.PAGE:] = bytes(synthetic.PAGE)
    path.write_bytes(pages)
    assert "damaged" in run("--input", path, *SIZES, status=1).stderr


def test_no_duration_lies_within_the_overwritten_part_of_a_trace_dat(tmp_path):
    path = tmp_path / "trace.dat"
    blocks = synthetic.write_dat(path, 4 * synthetic.PAGE * synthetic.CPUS)
    pages = bytearray(path.read_bytes())
    # CPU 1 has lost all but its last page.
    for page in range(2, blocks + 1):
        struct.pack_into("<Q", pages, len(pages) - page * synthetic.PAGE + 8, 0)
    pages[-synthetic.PAGE + 11] |= 0x80
    path.write_bytes(pages)
    waits = report("latency", "runq", "--input", path)
    assert counts(waits) == {(): synthetic.CPUS * synthetic.ROUNDS - 1}


def test_events_that_a_full_buffer_turned_away_are_missed(tmp_path):
    path = tmp_path / "trace.dat"
    synthetic.write_dat(path, 20000)
    stats = b"CPU: 0\nentries: 0\noverrun: 0\ncommit overrun: 2\ndropped events: 40\n\0"
    option = struct.pack("<HI", 2, len(stats)) + stats
    head, rest = path.read_bytes().split(b"options  \0")
    path.write_bytes(head + b"options  \0" + option + rest[:44] + rest[44 + len(option):])
    assert report("--input", path, *SIZES)["lost"]["missed"] == 42


def test_what_follows_discarded_events_of_the_kernel_is_not_guessed(tmp_path):
    def stream(cpu, *packets):
        """Each packet is how many events were discarded so far, and its own."""
        data = b""
        for number, (discarded, events) in enumerate(packets, 1):
            body = b"".join(synthetic.ctf_event(event, 0) for event in events)
            bits = (52 + len(body)) * 8
            data += struct.pack("<IIQQQQIQ", 0xC1FC1FC1, 0, number << 32, (number + 1 << 32) - 1,
                                bits, bits, cpu, discarded) + body
        (tmp_path / f"channel0_{cpu}").write_bytes(data)

    (tmp_path / "metadata").write_text(
        synthetic.ctf_metadata().replace("u32 cpu_id;", "u32 cpu_id; u64 events_discarded;"))
    wake, switch_in, send = list(synthetic.block_events(0))[:3]
    stream(0, (0, [wake, switch_in, send]), (5, [send]), (5, []), (5, [send]))
    assert counts(report("--input", tmp_path, "--by", "task.comm", *SIZES)) == {
        "sender0": 1, "<...>": 2}
    # CPU 1's first wait lies in CPU 0's silence, and its second after it.
    cycle = list(synthetic.block_events(1))[:4]
    stream(1, (0, []), (0, []), (0, cycle), (0, []), (0, cycle))
    waits = report("latency", "runq", "--input", tmp_path, "--by", "comm")
    assert counts(waits) == {"sender0": 1, "sender1": 1} and waits["lost"]["missed"] == 5


def test_a_damaged_ctf_trace_never_crashes_or_comes_short(tmp_path):
    folder = tmp_path / "ctf"
    assert "no CTF trace" in run("--input", tmp_path, *SIZES, status=1).stderr
    synthetic.write_ctf(folder, 10000)
    dice = random.Random(3)
    statuses = Counter()
    for path in (folder / "channel0_1", folder / "metadata"):
        whole = path.read_bytes()
        path.write_bytes(whole[:-9])
        assert "truncated" in run("--input", folder, *SIZES, status=1).stderr
        for _ in range(15):
            at = dice.randrange(min(len(whole), 60 if path.name != "metadata" else 9999))
            path.write_bytes(whole[:at] + dice.randbytes(1) + whole[at + 1 :])
            statuses[run("--input", folder, *SIZES, status=None).returncode] += 1
        path.write_bytes(whole)
    assert statuses[1] > 0 and set(statuses) <= {0, 1, 2}


def test_a_pipe_is_read_as_it_comes_and_a_signal_ends_the_run():
    with subprocess.Popen(
        [KHIST, "--input", "-", "--format", "json", "-i", "1", *SIZES],
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as khist:
        khist.stdin.write(
            trace((0, "a-1", packet(1)), (1, "a-1", packet(1)), (1_500_000, "a-1", packet(1)))
        )
        khist.stdin.flush()
        assert counts(json.loads(khist.stdout.readline())) == {(): 2}
        khist.send_signal(signal.SIGINT)
        assert khist.wait(TIMEOUT) == 0
        assert len(reports(khist.stdout.read())) == 1


def test_a_signal_ends_a_long_row_of_empty_intervals(tmp_path):
    path = tmp_path / "trace"
    path.write_text(trace((0, "a-1", packet(1)), (10**9, "a-1", packet(1))))
    with subprocess.Popen([KHIST, "--input", path, "--format", "json", "-i", "0.001", *SIZES],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as khist:
        khist.stdout.readline()
        khist.send_signal(signal.SIGINT)
        # More than the pipe can have held when the signal was sent.
        assert len(khist.stdout.read(2 << 20)) < 2 << 20
        assert khist.wait(TIMEOUT) == 0


def test_a_time_far_in_the_future_is_refused_at_once():
    text = trace((0, "a-1", packet(1)), (10**12, "a-1", packet(1)))
    done = run("--input", "-", "--format", "json", "-i", 1, *SIZES, input=text, status=1)
    assert len(reports(done.stdout)) == 1 and "has no record for" in done.stderr
    assert counts(report("--input", "-", *SIZES, 5, input=text)) == {(): 1}


def test_a_tasks_name_may_look_like_a_line():
    name = "x 1 [0] 1.5: y:"
    text = f"{name:>16}  4321 [001]   100.000001: net:{packet(7)}\n" * 3
    assert counts(piped(text, "--by", "comm,tid", *SIZES)) == {(name, 4321): 3}


def test_packets_of_ctf_metadata_are_whole_or_refused(tmp_path):
    tmp_path /= "ctf"
    synthetic.write_ctf(tmp_path, 100)
    text = (tmp_path / "metadata").read_bytes()
    bits = (37 + len(text)) * 8
    whole = struct.pack("<I16sIII5B", 0x75D11D57, bytes(16), 0, bits, bits, 0, 0, 0, 1, 8) + text
    for size in (20, 40, len(whole) // 2):
        (tmp_path / "metadata").write_bytes(whole[:size])
        assert "truncated" in run("--input", tmp_path, *SIZES, status=1).stderr


def test_no_output_goes_inside_a_ctf_trace(tmp_path):
    synthetic.write_ctf(tmp_path / "kernel", 100)
    stream = tmp_path / "kernel" / "channel0_1"
    before = stream.read_bytes()
    assert "inside the input" in run("--input", tmp_path, *SIZES, "-o", stream, status=2).stderr
    assert stream.read_bytes() == before


def test_a_percentile_is_exact_where_its_bucket_has_one_value():
    found = piped(trace(*((0, "a-1", packet(size)) for size in [5] + [10240] * 50 + [70000])), *SIZES)
    again = report("report", "-", input=json.dumps(found))
    assert found["histograms"][0]["percentiles"]["50"] == again["histograms"][0]["percentiles"]["50"] == 10240


def test_a_merge_keeps_every_saved_key(tmp_path):
    text = trace(*((0, "a-1", packet(size)) for size in range(30_000)))
    for name in ("total", "new"):
        run("--input", "-", "--by", "len", "--max-keys", 30_000, *SIZES, "--format", "json", "-o", tmp_path / name, input=text)
    run("report", "--format", "json", "-o", tmp_path / "total", tmp_path / "total", tmp_path / "new")
    assert counts(json.loads((tmp_path / "total").read_text())) == dict.fromkeys(range(30_000), 2)


def test_a_pipe_is_searched_only_so_far_and_counted_to_its_end():
    text = (
        trace((0, "a-1", packet(1)))
        + ("#" * 9999 + "\n") * 3400
        + trace((1, "a-1", packet(1)), (2, "a-1", "late: x=1"))
    )
    assert counts(piped(text, *SIZES)) == {(): 2}
    assert "32 MiB" in run("--input", "-", "any:late", "x", input=text, status=2).stderr


def test_a_syscall_that_first_comes_late_in_a_pipe_is_not_passed_over():
    def call(time, name):
        return trace((time, "a-1", f"sys_{name}(fd: 3)"), (time + 1, "a-1", f"sys_{name} -> 0x0"))

    text = call(0, "fsync") + ("#" * 9999 + "\n") * 3400 + call(2, "close")
    done = run("latency", "syscall:*", "--input", "-", input=text, status=1)
    assert "sys_exit_close first comes at line 3404" in done.stderr
