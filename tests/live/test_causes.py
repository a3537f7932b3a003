"""khist explain names what delayed a task, and not who happened to have its CPU."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import IN_GUEST, TIMEOUT, Tracing, run, workload
from test_explain import US, explain_lines, khist_mark, line, mark, switch, waking
from test_html import CHROMIUM, inspect

MS = 1000 * US
CGROUPS = Path("/sys/fs/cgroup")
IS_VERSION_2 = (CGROUPS / "cgroup.controllers").exists()
HOME_CPU = min(os.sched_getaffinity(0))


def catch(saved, what, *arguments, cgroup=None, threshold="40ms"):
    """Explains the first long delay of the workload's victim. The text is under "text"."""
    with subprocess.Popen(workload(*arguments, name="causes"), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as planter:
        victim = int(planter.stdout.readline().split()[0])
        if cgroup:
            (cgroup / "cgroup.procs").write_text(str(planter.pid))
        with Tracing("latency", what, "-t", victim, "--break-at", threshold, "--save", saved) as khist:
            print(file=planter.stdin, flush=True)
            text = khist.process.stderr.read()
            assert khist.process.wait(TIMEOUT) == 0, text
    found = json.loads(run("explain", "--format", "json", saved).stdout)
    return {**found, "text": text}


@contextlib.contextmanager
def cpu_cgroup(limits):
    if IS_VERSION_2:
        (CGROUPS / "cgroup.subtree_control").write_text("+cpu")
    folder = (CGROUPS if IS_VERSION_2 else CGROUPS / "cpu") / f"khist-test-{os.getpid()}"
    folder.mkdir()
    try:
        for name, value in limits.items():
            (folder / name).write_text(value)
        yield folder
    finally:
        folder.rmdir()


@contextlib.contextmanager
def innocent_spinner(policy):
    code = (f"import os\nos.sched_setaffinity(0, [{HOME_CPU}])\nos.sched_setscheduler(0, {policy}, os.sched_param(0))\n"
            "open('/proc/self/comm', 'w').write('innocent')\nprint(flush=True)\nwhile True: pass")
    with subprocess.Popen([sys.executable, "-Sc", code], stdout=subprocess.PIPE) as spinner:
        try:
            spinner.stdout.readline()
            yield
        finally:
            spinner.kill()


@pytest.mark.parametrize("policy", [
    pytest.param(None, marks=pytest.mark.host), os.SCHED_IDLE, pytest.param(os.SCHED_OTHER, marks=pytest.mark.host)])
def test_a_quota_is_named_whoever_has_the_cpu(policy, tmp_path):
    # The period is long, so that a wait behind the machine's other work never reaches the threshold.
    limits = {"cpu.max": "20000 400000"} if IS_VERSION_2 else {
        "cpu.cfs_period_us": "400000", "cpu.cfs_quota_us": "20000"}
    with cpu_cgroup(limits) as cgroup, contextlib.nullcontext() if policy is None else innocent_spinner(policy):
        found = catch(tmp_path / "slow.dat", "runq", "busy", cgroup=cgroup, threshold="150ms")
    cause = found["causes"][0]
    assert (cause["kind"], cause["certain"]) == ("quota", True), found["text"]
    assert cause["total_ns"] > 0.9 * found["length_ns"]
    assert f"/{cgroup.name} may use 20 ms of CPU time in every 400 ms" in cause["evidence"]
    assert "CPU quota stopped the task" in found["text"] and "went to" not in found["text"]
    # On a busy machine, the spinner need not be the one that had the CPU longest.
    longest = found["occupants"][0]
    assert longest["bystander_ns"] > longest["total_ns"] / 2 and "not the cause" in found["text"]


def test_real_time_throttling_is_named(tmp_path):
    own_limit = CGROUPS / "cpu" / "cpu.rt_runtime_us"
    if not IN_GUEST and not own_limit.exists():
        pytest.skip("only a guest's whole machine may be throttled, and here cgroups have no limit of their own")
    limits = {"cpu.rt_period_us": "200000", own_limit.name: "20000"}
    with contextlib.nullcontext() if IN_GUEST else cpu_cgroup(limits) as cgroup, innocent_spinner(os.SCHED_OTHER):
        found = catch(tmp_path / "slow.dat", "runq", "real-time", cgroup=cgroup, threshold="25ms")
    assert found["causes"][0]["kind"] == "rt_throttling", found["text"]
    assert "real-time throttling stopped the task" in found["text"] and "went to" not in found["text"]


def wait_for_lock(folder, holder, what="syscall:flock"):
    found = catch(folder / "slow.dat", what, holder, folder / "<b>lock")
    sleep = found["chain"][0]["sleep"]
    assert (sleep["call"], sleep["file"]) == ("flock", str(folder / "<b>lock")), found["text"]
    assert any("lock_inode_wait" in frame or "flock" in frame for frame in sleep["kstack"])
    assert f"in flock on {folder}/<b>lock" in found["text"] and "until holder" in found["text"]
    return found


@pytest.mark.host
@pytest.mark.parametrize("what", ["syscall:flock", "offcpu"])
def test_a_holder_that_spins(what, tmp_path):
    found = wait_for_lock(tmp_path, "spinner", what)
    _, holder = found["chain"]
    assert holder["comm"] == "holder" and holder["running_ns"] > 40 * MS and holder["sleep"] is None
    assert "was mostly busy on a CPU" in found["text"]


def test_a_holder_that_sleeps(tmp_path):
    found = wait_for_lock(tmp_path, "sleeper")
    _, holder = found["chain"]
    assert holder["asleep_ns"] > 40 * MS
    assert (holder["sleep"]["call"], holder["sleep"]["interrupt"]) == ("clock_nanosleep", "timer hrtimer_wakeup")
    assert "was mostly asleep itself" in found["text"] and "busy" not in found["text"]


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    folder = tmp_path_factory.mktemp("relay")
    return folder, wait_for_lock(folder, "relay")


@pytest.mark.host
def test_wakeups_are_followed_back(relay):
    assert [(link["comm"], link["sleep"]["call"]) for link in relay[1]["chain"]] == [
        ("victim", "flock"), ("holder", "read"), ("source", "clock_nanosleep")]


@pytest.mark.host
def test_the_file_for_perfetto(relay):
    folder, found = relay
    run("explain", "--format", "perfetto", "-o", folder / "slow.json", folder / "slow.dat")
    events = json.loads((folder / "slow.json").read_text())["traceEvents"]
    lanes = {e["pid"]: e["args"]["name"].split(" (")[0] for e in events if e["name"] == "process_name"}
    assert list(lanes.values())[:4] == ["Stages", "victim", "holder", "source"]
    assert f"CPU {HOME_CPU}" in lanes.values()
    slices = [{**e, "ts": round(e["ts"] * 1000), "dur": round(e["dur"] * 1000)} for e in events if e["ph"] == "X"]
    assert sum(e["dur"] for e in slices if lanes[e["pid"]] == "Stages") == found["length_ns"]
    assert any(e["cat"] == "timer" and e["name"] == "hrtimer_wakeup" for e in slices)
    for earlier, later in zip(slices, slices[1:]):  # Perfetto drops slices that overlap in part.
        assert earlier["tid"] != later["tid"] or earlier["ts"] + earlier["dur"] <= later["ts"]
    ends = [e for e in events if e["ph"] in "sf"]
    arrows = {(lanes[start["pid"]], lanes[end["pid"]]) for start, end in zip(ends[::2], ends[1::2])}
    assert {("source", "holder"), ("holder", "victim")} <= arrows
    for end in ends:  # It also drops an arrow that has no slice to hold on to.
        assert lanes[end["pid"]] not in ("victim", "holder") or any(
            e["tid"] == end["tid"] and 0 <= round(end["ts"] * 1000) - e["ts"] <= e["dur"] for e in slices)


@pytest.mark.host
@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_the_page(relay):
    folder, _ = relay
    run("explain", "--format", "html", "-o", folder / "page.html", folder / "slow.dat")
    found = inspect(folder, """
        const top = page.querySelector("canvas").getBoundingClientRect().top;
        const y = all("#names .lane")[1].getBoundingClientRect().top - top + 9, root = page.documentElement;
        const tip = pointAt("pointermove", 100, y), wasWhole = page.querySelector("#whole").disabled;
        pointAt("dblclick", 100, y);
        return {tip, wasWhole, isWhole: page.querySelector("#whole").disabled, lanes: texts("#names .lane"),
                findings: texts("#findings li"), elements: all("b, img, link").length,
                overflow: root.scrollWidth - root.clientWidth};""", width=400)
    assert [name.split(" (")[0] for name in found["lanes"][:4]] == ["Stages", "victim", "holder", "source"]
    assert found["tip"].startswith(f"asleep in flock on {folder}/<b>lock") and "woken by holder" in found["tip"]
    assert any("<b>lock" in finding for finding in found["findings"])
    assert (found["elements"], found["overflow"], found["wasWhole"], found["isWhole"]) == (0, 0, True, False)


# The rest are traces that are written here, for what cannot be planted reliably on a busy machine.

def refill(micros, cpu=1, function="sched_cfs_period_timer"):
    return [line(micros, cpu, 9, f"hrtimer_expire_entry: hrtimer=00000000000000b0 function={function} now=5"),
            line(micros + 5, cpu, 9, "hrtimer_expire_exit: hrtimer=00000000000000b0")]


def waited(occupant, *middle, notes=(), priorities=None, other_cpu=9):
    """The task is preempted, and has its CPU again 50 ms later."""
    text = "".join([switch(0, 1, 8, "S", other_cpu), switch(1000, 0, 7, "R", occupant), *middle,
                    switch(51000, 0, occupant, "R", 7), khist_mark(51000, 50000, "runq"),
                    *(line(52000, 1, 9, f"tracing_mark_write: khist {note}") for note in notes)])
    for tid, priority in (priorities or {}).items():
        for side in ("prev", "next"):
            text = text.replace(f"{side}_pid={tid} {side}_prio=120", f"{side}_pid={tid} {side}_prio={priority}")
    found = explain_lines([text])
    return [(cause["kind"], cause["certain"]) for cause in found["causes"]], run("explain", "-", input=text).stdout


QUOTA = "quota: 20000000 100000000 900000000 /shop"


@pytest.mark.host
@pytest.mark.parametrize("occupant, middle, options, causes", [
    (0, refill(50900), {}, [("quota", True)]),
    (8, refill(48000), {"notes": [QUOTA]}, [("quota", True)]),
    (8, refill(48000), {}, [("quota", False)]),
    (0, [], {}, [("idle", True)]),
    (8, [], {"priorities": {7: 50}}, [("rt_throttling", True)]),
    (8, [], {"priorities": {7: -1, 8: 50}}, [("deadline_throttling", True)]),
], ids=range(6))
def test_an_occupant_is_cleared(occupant, middle, options, causes):
    found, text = waited(occupant, *middle, **options)
    assert found == causes and "went to" not in text


@pytest.mark.host
@pytest.mark.parametrize("middle, options", [
    (refill(48000), {"notes": ["quota: none"]}),  # The timer was another cgroup's.
    (refill(48000), {"notes": ["quota: 20000000 100000000 0 /shop"]}),  # Its own was never reached.
    (refill(9000), {"notes": [QUOTA]}),
    (refill(48000), {"notes": [QUOTA], "priorities": {8: 50}}),
    (refill(50900, function="sched_rt_period_timer"), {"priorities": {7: 60, 8: 50}}),
], ids=range(5))
def test_a_true_culprit_is_not_cleared_by_a_timer(middle, options):
    found, text = waited(8, *middle, **options)
    assert found == [] and "50 ms of it went to hog" in text


@pytest.mark.host
def test_throttling_within_the_run_of_cyclictest():
    text = "".join([switch(0, 0, 7, "S", 8), waking(100, 0, 8), switch(110, 0, 8, "R", 7), switch(200, 0, 7, "R", 8),
                    switch(50200, 0, 8, "R", 7), mark(50210, 0)]).replace("pid=7 prev_prio=120", "pid=7 prev_prio=19")
    found = run("explain", "-", input=text.replace("pid=7 next_prio=120", "pid=7 next_prio=19")).stdout
    assert "The largest stage is run; for 50 ms of it, real-time throttling stopped the task." in found


@pytest.mark.host
def test_affinity_is_named_only_where_it_kept_the_task_off_an_idle_cpu():
    found, text = waited(8, notes=["cpus: 0,2-3"], other_cpu=0)
    assert found == [("affinity", True)]
    assert "CPU 1 was idle for 50 ms of the wait, but the task may run only on CPU 0,2-3" in text
    found, text = waited(8, notes=["cpus: 0-3"], other_cpu=0)
    assert found == [] and "the scheduler did not move it" in text
    assert waited(8, notes=["cpus: 0"])[0] == []


@pytest.mark.host
def test_the_holder_of_a_kernel_lock_was_throttled():
    lines = [switch(0, 1, 8, "R", 0), line(900, 0, 7, "contention_begin: 00000000000000c0 (flags=MUTEX)"),
             switch(1000, 0, 7, "D", 0), *refill(50000, cpu=2), switch(50100, 1, 0, "R", 8), waking(50200, 1, 8),
             switch(50300, 0, 0, "R", 7), line(50310, 0, 7, "contention_end: 00000000000000c0 (ret=0)"),
             khist_mark(50400, 49600, "syscall:write")]
    victim, holder = explain_lines(lines)["chain"]
    assert (victim["sleep"]["state"], victim["sleep"]["lock"]) == ("D", "mutex 0xc0")
    assert (holder["runnable_ns"], holder["cause"]["kind"]) == (49100 * US, "quota")
    events = json.loads(run("explain", "--format", "perfetto", "-", input="".join(lines)).stdout)["traceEvents"]
    assert [e["dur"] for e in events if e.get("cat") == "lock wait"] == [49410]


@pytest.mark.host
def test_a_task_is_not_drawn_running_once_its_cpu_has_another():
    lines = [switch(0, 0, 7, "R", 8), switch(20000, 0, 9, "S", 0), switch(50000, 0, 0, "R", 7),
             khist_mark(50000, 50000, "runq")]
    events = json.loads(run("explain", "--format", "perfetto", "-", input="".join(lines)).stdout)["traceEvents"]
    assert [e["dur"] for e in events if e.get("cat") == "running"] == [20000]
