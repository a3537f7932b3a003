"""--input on perf.data, and the stacks of recordings. perf script is the judge of the counts."""

import os
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from harness import KHIST, ROOT, TIMEOUT, TRACES, WORKLOADS, counts, report, reports, run, workload

sys.path.append(str(ROOT / "scripts" / "benchmarks"))
import synthetic_perf as made_up  # noqa: E402
import synthetic_traces as synthetic  # noqa: E402

pytestmark = pytest.mark.host
SAMPLES = TRACES / "perfdata"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample traces are absent")
SIZES = ("net:net_dev_xmit", "len")
GETPPID = "syscalls:sys_enter_getppid"
CLOCK = ("-e", "cpu-clock", "-F", 2000)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """perf keeps copies of programs under HOME, and khist looks there."""
    monkeypatch.setenv("HOME", str(tmp_path))


def perf(*args):
    return subprocess.run(["perf", *map(str, args)], capture_output=True, check=True, timeout=TIMEOUT).stdout


def record(path, *options, command=tuple(workload(0, name="nested")), cache=False, piped=False):
    written = perf("record", *([] if cache else ["-N"]), "--no-bpf-event", "-o", "-" if piped else path,
                   *options, "--", *command)
    if piped:
        path.write_bytes(written)
    return path


def script(path, *options):
    return perf("script", "-f", "-i", path, *options).decode(errors="replace")


def piped(data, *args, status=0):
    done = subprocess.run([KHIST, "--format", "json", "--input", "-", *args], input=data,
                          capture_output=True, timeout=TIMEOUT)
    assert done.returncode == status, done.stderr
    return reports(done.stdout)[0] if status == 0 else done.stderr.decode()


def total(found):
    return sum(counts(found).values())


@needs_samples
@pytest.mark.parametrize("name, source, events", [
    ("armv7-3.8", "profile", 700), ("callgraph-3.8", "profile", 1768),
    ("tracepoints-pipe", "sched:sched_switch", 297), ("uprobe-pipe", "probe_untitled1:main", 1)])
def test_published_files_agree_with_perf_script(name, source, events):
    path = SAMPLES / f"{name}.data"
    lines = re.findall(r"^ *(.*?) +(-?\d+)/(-?\d+) +\[(\d+)\] +(\S+): *$",
                       script(path, "-F", "comm,pid,tid,cpu,event"), re.M)
    expected = Counter((f"swapper/{int(cpu)}" if tid == "0" else comm, int(pid), int(tid), int(cpu))
                       for comm, pid, tid, cpu, event in lines if source in ("profile", event))
    assert sum(expected.values()) == events
    request = (source, "--by", "comm,pid,tid,cpu")
    assert counts(report("--input", path, *request)) == counts(piped(path.read_bytes(), *request)) == expected


@needs_samples
def test_published_call_chains_agree_with_perf_script():
    path = SAMPLES / "callgraph-3.8.data"
    text = script(path)
    expected = Counter(
        ";".join("0x" + frame for frame in re.findall(r"^\t(ffffffff\w{8}) .*(?<!\[unknown])\)$", sample, re.M)[::-1]) or "[no stack]"
        for sample in text.strip().split("\n\n"))
    done = run("profile", "--by", "kstack", "--input", path, "--format", "json")
    assert "cannot name" in done.stderr
    assert counts(*reports(done.stdout)) == counts(piped(text.encode(), "profile", "--by", "kstack")) == expected


@pytest.mark.parametrize("options, is_piped", [((), False), (("-z",), False), ((), True), (("-z",), True)])
def test_known_calls_in_each_form(options, is_piped, tmp_path):
    path = record(tmp_path / "data", *options, "-e", "syscalls:sys_*_read", "-e", GETPPID, "-m", "8M",
                  command=workload("name", "reader", "read", 20000, 100, "read", 7, 5000), piped=is_piped)
    request = ("latency", "syscall:read", "--comm", "reader", "--by", "count,ret")
    for found in (report("--input", path, *request), piped(path.read_bytes(), *request)):
        assert counts(found) == {(100, 100): 20000, (5000, 5000): 7}
        assert found["lost"] == {"missed": 0, "unmatched": 0, "dropped": 0}
    assert total(report("--input", path, GETPPID)) == 0  # It was enabled, and never fired.


def test_waits_of_all_cpus_agree_with_perf_script(tmp_path):
    path = record(tmp_path / "data", "-a", "-m", "16M", "-e", "sched:sched_switch", "-e", "sched:sched_wakeup",
                  command=["perf", "bench", "sched", "pipe", "-l", 5000])
    request = ("latency", "runq", "--by", "tid")
    found, expected = report("--input", path, *request), piped(script(path, "--ns").encode(), *request)
    assert total(found) >= 5000
    assert found["histograms"] == expected["histograms"]


def test_lost_records_are_counted_once(tmp_path):
    calls = 200_000
    # The command stops perf meanwhile, so that its smallest buffer must overflow.
    path = record(tmp_path / "data", "-m", 1, "-e", GETPPID, command=[
        "bash", "-c", f'kill -STOP $PPID; "$0" {calls}; kill -CONT $PPID; sleep 0.1; "$0" 5', WORKLOADS / "nested"])
    found = report("--input", path, GETPPID, "--comm", "nested")
    assert total(found) == script(path, "-F", "comm").split().count("nested") < calls / 2
    # The records of the processes' own starts and ends are among the lost.
    assert calls + 5 <= total(found) + found["lost"]["missed"] < calls + 100


def inner_frames(found, depth=3):
    frames = Counter()
    for stack, count in counts(found).items():
        frames[tuple(stack.split(";")[-depth:])] += count
    return frames


@pytest.mark.parametrize("options, is_piped", [((), False), (("-z",), False), ((), True)])
def test_a_profile_has_the_stacks_that_perf_script_prints(options, is_piped, tmp_path):
    path = record(tmp_path / "data", *options, *CLOCK, "-g", piped=is_piped)
    text = script(path)
    own = len(re.findall(r"^\t +\w+ inner\+.*\n\t +\w+ outer\+.*\n\t +\w+ main\+", text, re.M))
    request = ("profile", "--by", "ustack")
    for found in (report("--input", path, *request), piped(text.encode(), *request)):
        assert total(found) == text.count("cpu-clock")
        assert inner_frames(found)["main", "outer", "inner"] == own > 100


def test_copied_stacks_are_unwound_through_code_without_frame_pointers(tmp_path):
    path = record(tmp_path / "data", "--call-graph", "dwarf", "-m", "8M", "-e", GETPPID,
                  command=workload(300, name="nested"))
    ((stack, calls),) = counts(report("--input", path, GETPPID, "--by", "ustack")).items()
    frames = stack.split(";")
    assert (calls, frames[0], frames[-4:-1]) == (300, "_start", ["main", "outer", "inner"])
    assert "getppid" in frames[-1]
    # A copy of 16 bytes ends within the frame of inner().
    path = record(tmp_path / "short", "--call-graph", "dwarf,16", "-e", GETPPID, command=workload(3, name="nested"))
    (stack,) = counts(report("--input", path, GETPPID, "--by", "ustack"))
    assert stack.startswith("[truncated];inner;")


def test_a_profile_without_call_chains_has_one_frame(tmp_path):
    path = record(tmp_path / "data", *CLOCK)
    text = script(path)
    for found in (report("--input", path, "profile", "--by", "ustack"),
                  piped(text.encode(), "counter:cpu-clock", "--by", "ustack")):
        assert counts(found)["inner"] == text.count(" inner+") > 100
    periods = report("--input", path, "profile", "period")["histograms"][0]
    assert periods["min"] == periods["max"] == 500_000


def test_a_tracepoint_has_its_kernel_stack(tmp_path):
    path = record(tmp_path / "data", "-g", "-e", "sched:sched_switch", "--filter", "prev_state == 1",
                  command=[sys.executable, "-Sc", "import time\nfor _ in range(9): time.sleep(0.002)"])
    request = ("sched:sched_switch", "--by", "kstack")
    for found in (report("--input", path, *request), piped(script(path).encode(), *request)):
        ((stack, sleeps),) = (entry for entry in counts(found).items() if "nanosleep" in entry[0])
        assert sleeps == 9 and stack.endswith("schedule") and "do_syscall_64" in stack


@pytest.mark.parametrize("options, cache", [((), True), ((), False), (("-B",), False)])
def test_another_build_never_lends_its_names(options, cache, tmp_path):
    program = shutil.copy(WORKLOADS / "nested", tmp_path)
    path = record(tmp_path / "data", *options, *CLOCK, command=[program], cache=cache)
    os.remove(program)
    shutil.copy(WORKLOADS / "workload", program)
    ((commonest, _),) = Counter(counts(report("--input", path, "profile", "--by", "ustack"))).most_common(1)
    assert commonest == "inner" if cache else re.fullmatch(r"\[nested]|nested\+0x\w+", commonest)


def test_a_group_has_only_its_leaders_samples(tmp_path):
    path = record(tmp_path / "data", "-e", "{cpu-clock,page-faults}:S")
    assert total(report("--input", path, "profile")) == script(path).count("cpu-clock") > 100
    assert "no samples" in run("--input", path, "counter:page-faults", status=2).stderr


def test_what_a_file_lacks_is_refused(tmp_path):
    path = record(tmp_path / "data", "-e", "cpu-clock", "-e", "page-faults",
                  "-e", "syscalls:sys_*_getppid", "-F", 99)
    assert run("list", "--input", path).stdout.split() == [
        "counter:cpu-clock", "counter:page-faults", GETPPID, "syscalls:sys_exit_getppid"]
    for request, words in [
            (["profile"], "counter:cpu-clock or counter:page-faults"),
            (["profile:99"], "write profile alone"),
            (["counter:cycles"], "no samples of counter:cycles"),
            ([GETPPID, "--by", "kstack"], "perf record -g"),
            (["latency", "syscall:getppid"], "only a sample")]:
        assert words in run("--input", path, *request, status=2).stderr


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("long_size", [4, 8])
def test_any_word_size_and_byte_order(order, long_size, tmp_path):
    writer = made_up.PerfWriter(synthetic.Machine(order, long_size))
    records = writer.names() + b"".join(writer.rounds(5))
    for data in (writer.file(records), writer.pipe_header() + records):
        assert counts(piped(data, *SIZES, "--by", "comm,name,len")) == {
            (f"sender{cpu}", "eth0", size): 5 for cpu in (0, 1) for size in synthetic.PACKET_SIZES}
        waits = piped(data, "latency", "runq")["histograms"][0]
        assert (waits["count"], waits["min"], waits["max"]) == (80, 7000, 7000)


def test_a_wait_that_ends_on_a_cpu_which_was_copied_first(tmp_path):
    writer = made_up.PerfWriter()
    wakeup, switch, *_ = synthetic.block_events(0)
    end_of_round = writer.record(made_up.FINISHED_ROUND)
    records = b"".join(writer.sample(switch, second * 10**9) + end_of_round +
                       writer.sample(replace(wakeup, cpu=1), second * 10**9) + end_of_round for second in (1, 2, 3))
    waits = piped(writer.file(records), "latency", "runq")["histograms"][0]
    assert (waits["count"], waits["max"]) == (3, 7000)


def test_no_duration_spans_a_loss_and_final_counts_add_only_the_rest():
    writer = made_up.PerfWriter()
    wakeup, switch, *_ = synthetic.block_events(0)
    records = (writer.sample(wakeup, 10**9) + writer.side_record(made_up.LOST, writer.pack("QQ", 1, 40), 2 * 10**9)
               + writer.sample(switch, 3 * 10**9) + writer.side_record(made_up.LOST_SAMPLES, writer.pack("Q", 42)))
    found = piped(writer.file(records), "latency", "runq")
    assert (total(found), found["lost"]["missed"]) == (0, 42) and found["lost"]["unmatched"] > 0


def test_damage_gives_status_1_and_never_a_short_count(tmp_path):
    writer, chance = made_up.PerfWriter(), random.Random(1)
    records = b"".join(writer.rounds(3))
    whole, start = writer.file(records), len(writer.file_header(0))
    for end in [9, 20, 103, len(whole) - 1, *chance.sample(range(104, len(whole)), 12)]:
        assert re.search("truncated|damaged", piped(whole[:end], *SIZES, status=1)), end
    assert "ends within a record" in piped(writer.pipe_header() + records[:-3], *SIZES, status=1)
    assert "unfinished" in piped(writer.file_header(0) + records, *SIZES, status=1)
    for place in chance.sample(range(start, start + len(records) - 512), 12):
        assert "damaged" in piped(whole[:place] + bytes(512) + whole[place + 512:], *SIZES, status=1), place


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak(size):
        blocks = made_up.write_perf_data(tmp_path / "data", size)
        with subprocess.Popen(["time", "-f", "%M", KHIST, "--format", "json", "latency", "runq", "--input",
                               tmp_path / "data"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as khist:
            output, errors = khist.communicate(timeout=TIMEOUT)
        assert total(*reports(output)) == blocks * synthetic.CPUS * synthetic.ROUNDS
        return int(errors.split()[-1])
    assert peak(40_000_000) < peak(400_000) + 2048


def test_the_stack_records_of_a_trace_dat(tmp_path):
    """The flight recorder has the kernel write one after each switch to sleep."""
    sleeper = "import time\nfor _ in range(9): time.sleep(0.002)\ntime.sleep(0.3)"
    program = tmp_path / f"s{os.getpid()}"
    program.symlink_to(sys.executable)
    run("latency", "syscall:clock_nanosleep", "--break-at", "300ms", "--save", tmp_path / "slow.dat",
        "--", program, "-Sc", sleeper)
    found = counts(report("--input", tmp_path / "slow.dat", "sched:sched_switch", "--by", "prev_state,kstack",
                          "-f", f'prev_comm == "{program.name}"'))
    ((state, stack),) = (key for key in found if "nanosleep" in key[1])
    assert (state, found[state, stack]) == ("S", 10) and stack.endswith("schedule")
    assert all(stack == "[no stack]" for state, stack in found if state.startswith("R"))
