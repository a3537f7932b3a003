"""khist explain, on recordings whose stages are known."""

import json
import subprocess

import pytest

from harness import ROOT, TRACES, run

pytestmark = pytest.mark.host

CYCLICTEST = TRACES / "tracedat" / "cyclictest-6.1-locks.dat"
needs_recording = pytest.mark.skipif(not CYCLICTEST.exists(), reason=f"there is no {CYCLICTEST}")
US = 1000
TASKS = {0: "<idle>", 7: "cyclictest", 8: "hog", 9: "khist"}


def line(micros, cpu, tid, text):
    return f"{TASKS[tid]:>16}-{tid:<7} [{cpu:03}] d..1. {100 + micros / 1e6:.6f}: {text}\n"


def switch(micros, cpu, old, state, new):
    return line(micros, cpu, old,
                f"sched_switch: prev_comm={TASKS[old]} prev_pid={old} prev_prio=120 "
                f"prev_state={state} ==> next_comm={TASKS[new]} next_pid={new} next_prio=120")


def waking(micros, cpu, tid):
    return line(micros, cpu, tid, "sched_waking: comm=cyclictest pid=7 prio=19 target_cpu=000")


def mark(micros, cpu):
    return line(micros, cpu, 7, "tracing_mark_write: hit latency threshold (900 > 100)")


def khist_mark(micros, length, source):
    return line(micros + 500, 1, 9,
                f"tracing_mark_write: khist outlier: time_ns={100 * 10**9 + micros * US} "
                f"length_ns={length * US} cpu=0 tid=7 value=long source={source}")


def timer_fires(micros, timer, now):
    return line(micros, 0, 8, f"hrtimer_expire_entry: hrtimer=00000000000000{timer} "
                              f"function=hrtimer_wakeup now={now}")


def timer_ends(micros, timer):
    return line(micros, 0, 8, f"hrtimer_expire_exit: hrtimer=00000000000000{timer}")


# The timers' clock is 95 s behind the trace's. The task's timer is due at 1000 us.
CYCLE = [
    line(0, 0, 7, "hrtimer_start: hrtimer=00000000000000a0 function=hrtimer_wakeup "
                  "expires=5001000000 softexpires=5001000000 mode=ABS"),
    switch(10, 0, 7, "S", 8),
    timer_fires(1300, "a0", 5001300000),
    waking(1320, 0, 8),
    timer_ends(1330, "a0"),
    line(1400, 0, 8, "irq_handler_entry: irq=24 name=eth0"),
    line(1500, 0, 8, "irq_handler_exit: irq=24 ret=handled"),
    switch(1900, 0, 8, "R+", 7),
    mark(1950, 0),
]
CYCLE_STAGES = {"timer": 300 * US, "wakeup": 20 * US, "schedule": 580 * US, "run": 50 * US}


def explain(path):
    return json.loads(run("explain", "--format", "json", path).stdout)


def explain_lines(lines):
    text = "# tracer: nop\n" + "".join(lines)
    return json.loads(run("explain", "--format", "json", "-", input=text).stdout)


def occupants(explanation, stage):
    return {(o["cpu"], o["kind"], o["name"]): o["total_ns"]
            for o in explanation["occupants"] if o["stage"] == stage}


@needs_recording
def test_cyclictest_recording():
    found = explain(CYCLICTEST)
    assert (found["version"], found["cpu"], found["tid"], found["largest"]) == (1, 0, 188, "run")
    assert found["stages"] == {
        "timer": 1554800, "wakeup": 3346, "schedule": 74530, "run": 21488557}
    assert not found["missing"]
    for stage, length in found["stages"].items():
        assert sum(occupants(found, stage).values()) == length
    assert (0, "task", "rcu_preempt") in occupants(found, "timer")
    held = {(lock["stage"], lock["caller"], lock["function"]) for lock in found["locks"]}
    assert ("schedule", "try_to_wake_up", "_raw_spin_lock_irqsave") in held
    assert "The largest stage is run" in run("explain", CYCLICTEST).stdout


@needs_recording
def test_text_of_the_same_recording():
    text = subprocess.run(["trace-cmd", "report", "-t", "-R", CYCLICTEST],
                          capture_output=True, text=True, check=True).stdout
    found = json.loads(run("explain", "--format", "json", "-", input=text).stdout)
    expected = explain(CYCLICTEST)
    assert (found["stages"], found["locks"]) == (expected["stages"], expected["locks"])


def test_stages_and_who_had_the_cpu():
    found = explain_lines(CYCLE)
    assert found["stages"] == CYCLE_STAGES
    assert occupants(found, "schedule") == {
        (0, "timer", "hrtimer_wakeup"): 10 * US, (0, "irq", "eth0"): 100 * US,
        (0, "task", "hog"): 470 * US}


def test_a_slow_timer_before_it_in_the_same_interrupt():
    earlier = [timer_fires(1100, "b0", 5001100000), timer_ends(1290, "b0"),
               timer_fires(1300, "a0", 5001100000)]
    assert explain_lines(CYCLE[:2] + earlier + CYCLE[3:])["stages"] == CYCLE_STAGES


def test_preemption_and_sleep_after_the_task_first_ran_are_its_run():
    found = explain_lines(CYCLE[:-1] + [
        switch(2000, 0, 7, "D", 8), waking(2100, 0, 8), switch(2300, 0, 8, "R", 7), mark(2400, 0)])
    assert found["stages"] == {**CYCLE_STAGES, "run": 500 * US}


def test_wakeup_from_another_cpu():
    found = explain_lines(
        [switch(0, 0, 7, "S", 0), waking(500, 1, 8), switch(800, 0, 0, "R", 7), mark(810, 0)])
    assert found["stages"] == {"schedule": 300 * US, "run": 10 * US}
    assert occupants(found, "schedule") == {(0, "idle", ""): 300 * US}
    assert "hog (tid 8) on another CPU, CPU 1" in found["notes"][0]


def test_migration():
    found = explain_lines(CYCLE[:5] + [
        line(1800, 1, 0, "sched_migrate_task: comm=cyclictest pid=7 prio=19 orig_cpu=0 dest_cpu=1"),
        switch(1900, 1, 0, "R", 7), mark(1950, 1)])
    assert (found["cpu"], found["stages"]) == (1, CYCLE_STAGES)
    assert occupants(found, "schedule") == {
        (0, "timer", "hrtimer_wakeup"): 10 * US, (0, "task", "hog"): 470 * US,
        (1, "idle", ""): 100 * US}
    assert "The task migrated from CPU 0 to CPU 1." in found["notes"]


@pytest.mark.parametrize("first, stages, missing", [
    (1, ["wakeup", "schedule", "run"], "start of the task's timer"),
    (4, ["run"], "wakeup is not in the recording"),
    (8, [], "wakeup is not in the recording"),
])
def test_buffer_that_begins_too_late(first, stages, missing):
    found = explain_lines(CYCLE[first:])
    assert found["stages"] == {stage: CYCLE_STAGES[stage] for stage in stages}
    assert missing in " ".join(found["missing"])


def test_a_duration_is_split_whole():
    found = explain_lines(CYCLE[:-1] + [khist_mark(1950, 1945, "syscall:nanosleep")])
    assert found["stages"] == {**CYCLE_STAGES, "sleep": 990 * US, "run": 55 * US}


def test_held_locks_by_call_site():
    def call(micros, function, caller):
        return line(micros, 0, 8, f"{function} <-{caller}")
    calls = [call(1510, "_raw_spin_lock_irqsave", "outer"), call(1520, "_raw_spin_lock", "inner"),
             call(1530, "_raw_spin_unlock", "inner"), call(1540, "_raw_spin_lock", "inner"),
             call(1560, "_raw_spin_unlock", "inner"),
             call(1810, "_raw_spin_unlock_irqrestore", "outer")]
    locks = explain_lines(CYCLE[:7] + calls + CYCLE[7:])["locks"]
    assert [(k["stage"], k["caller"], k["function"], k["total_ns"], k["count"]) for k in locks] == [
        ("schedule", "outer", "_raw_spin_lock_irqsave", 300 * US, 1),
        ("schedule", "inner", "_raw_spin_lock", 30 * US, 2)]


def test_held_locks_where_trace_cmd_leaves_out_the_caller():
    calls = [line(1510, 0, 8, "function:    _raw_spin_lock"),
             line(1530, 0, 8, "function:       _raw_spin_unlock")]
    (lock,) = explain_lines(CYCLE[:7] + calls + CYCLE[7:])["locks"]
    assert (lock["caller"], lock["function"], lock["total_ns"]) == (
        "[unknown]", "_raw_spin_lock", 20 * US)


def test_waits_where_there_are_no_lock_calls():
    waits = [line(1600, 0, 8, "contention_begin: 00000000000000c0 (flags=SPIN)"),
             line(1850, 0, 8, "contention_end: 00000000000000c0 (ret=0)")]
    (lock,) = explain_lines(CYCLE[:7] + waits + CYCLE[7:])["locks"]
    assert lock == {"stage": "schedule", "caller": "lock 0xc0", "function": "spinlock",
                    "total_ns": 250 * US, "count": 1, "kind": "waited"}


def test_a_waker_that_only_the_scheduler_names():
    nameless = waking(500, 1, 8).replace("  hog-", "<...>-")
    found = explain_lines([switch(0, 0, 7, "S", 0), switch(9, 1, 0, "R", 8), nameless,
                           switch(800, 0, 0, "R", 7), mark(810, 0)])
    assert "by hog (tid 8)" in found["notes"][0]


def test_a_task_that_never_left_its_cpu_is_named():
    found = explain_lines(CYCLE[:1] + [khist_mark(900, 800, "syscall:read")])
    assert (found["comm"], found["stages"]) == ("cyclictest", {"run": 800 * US})


def test_a_truncated_text_is_warned_of_once(tmp_path):
    (tmp_path / "trace").write_text("".join(CYCLE)[:-1])
    assert run("explain", tmp_path / "trace").stderr.count("may be truncated") == 1


def test_refusals(tmp_path):
    done = run("explain", "-", input="".join(CYCLE[:-1]), status=1)
    assert "standard input has no marker" in done.stderr
    assert "cannot open" in run("explain", tmp_path / "absent.dat", status=1).stderr
    run("explain", status=2)
    run("explain", "--format", "csv", "-", input="".join(CYCLE), status=2)
    (tmp_path / "trace").write_text("".join(CYCLE))
    run("explain", "--format", "html", "-o", tmp_path / "trace", tmp_path / "trace", status=2)
    assert "only khist explain" in run("--input", tmp_path / "trace", "sched:sched_switch",
                                       "--format", "perfetto", status=2).stderr


def test_what_the_first_release_saved_is_explained_as_it_was():
    stored = json.loads((ROOT / "tests/fixtures/saved6-explained.json").read_text())
    found = json.loads(run("explain", "--format", "json", ROOT / "tests/fixtures/saved6.dat.xz").stdout)
    for occupant in found["occupants"]:
        assert occupant.pop("bystander_ns") == 0
    assert {name: found[name] for name in stored} == stored and stored["largest"] == "sleep"
