"""uprobe:, usdt: and profile: sources, and stacks, against programs of known counts."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from harness import (KHIST, ROOT, TIMEOUT, WORKLOADS, Tracing, counts, report, reports, run,
                     workload)
from stacks import by_func, ending, folded

MS = 1000000
CALLS = WORKLOADS / "calls"
THROWS = WORKLOADS / "throws"
MARKERS = WORKLOADS / "markers"
LIBRARY = WORKLOADS / "libprobed.so"


def only(one_report):
    (histogram,) = one_report["histograms"]
    return histogram


def figures(one_report):
    return tuple(only(one_report)[name] for name in ("count", "min", "max"))


def objcopy(*args):
    subprocess.run(["objcopy", *args], check=True)


@contextmanager
def waiting(*command):
    """A `calls` that has started, and makes its calls when its input ends."""
    with subprocess.Popen([*map(str, command), "wait"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def count_in(process, *args):
    with Tracing("-p", process.pid, *args) as khist:
        process.communicate("", TIMEOUT)
        (result,) = khist.stop()
    return result


@pytest.mark.parametrize("name, field, value", [
    ("calls", "arg0", -7), ("calls", "arg1", 200), ("calls_fixed", "ret", 7)])
def test_values_have_their_declared_types(name, field, value):
    result = report(f"uprobe:{WORKLOADS / name}:negate*", field,
                    "--", *workload("negate", 100, name=name))
    assert figures(result) == (100, value, value)


@pytest.mark.host
def test_a_name_on_path():
    result = report("uprobe:calls:negate", "arg0", "--", "calls", "negate", 5,
                    env={**os.environ, "PATH": f"{WORKLOADS}:{os.environ['PATH']}"})
    assert only(result)["count"] == 5


@pytest.mark.host
@pytest.mark.parametrize("name", ["calls", "calls_fixed"])  # With and without a build id.
def test_a_separate_debug_file(tmp_path, name):
    program, debug = tmp_path / "app", tmp_path / "app.debug"
    objcopy("--only-keep-debug", WORKLOADS / name, debug)
    objcopy("--strip-all", f"--add-gnu-debuglink={debug}", WORKLOADS / name, program)
    request = (f"uprobe:{program}:negate", "arg0", "--", program, "negate", 5)
    assert figures(report(*request)) == (5, -7, -7)
    objcopy("--only-keep-debug", THROWS, debug)
    assert "it is stripped" in run(*request, status=2).stderr


@pytest.mark.host
def test_a_debug_file_by_build_id(tmp_path):
    notes = subprocess.run(["readelf", "-n", CALLS], capture_output=True, text=True).stdout
    first, rest = re.search(r"Build ID: (..)(\w+)", notes).groups()
    folder = tmp_path / "lib" / "debug" / ".build-id" / first
    folder.mkdir(parents=True)
    objcopy("--only-keep-debug", CALLS, folder / f"{rest}.debug")
    objcopy("--strip-all", CALLS, tmp_path / "app")
    if not os.path.isdir("/usr/lib/debug"):
        pytest.skip("there is no /usr/lib/debug to mount over")
    private = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /usr/lib/debug && exec "$@"',
               tmp_path / "lib" / "debug"]
    assert "parse_leaf" in run("list", f"uprobe:{tmp_path}/app", prefix=private).stdout


@pytest.mark.host
def test_every_version_in_a_stripped_library():
    result = report("uprobe:libprobed:scale", "ret:s32", "--", *workload(name="library_user"),
                    env={**os.environ, "LD_LIBRARY_PATH": str(WORKLOADS)})
    assert (*figures(result), only(result)["sum"]) == (8, 20, 30, 210)


@pytest.mark.host
def test_a_glob_leaves_out_what_a_probe_would_miscount():
    done = run("--format", "json", "--by", "func", f"uprobe:{LIBRARY}:*", "arg0",
               "--", *workload(name="library_user"))
    assert counts(reports(done.stdout)[0]) == {"scale": 8}
    assert re.search("left out: .*count_down begins with a loop", done.stderr)


def test_a_binary_that_only_its_container_sees(tmp_path):
    script = ('mount -t tmpfs none "$0" && cp "$1" "$0/real" && ln -s "$0/real" "$0/app" && '
              'shift && exec "$0/app" "$@"')
    with waiting("unshare", "--mount", "sh", "-c", script, tmp_path, CALLS, "parse", 3) as process:
        source = f"uprobe:{tmp_path}/app:parse_leaf"
        assert "add -p" in run(source, "arg0", status=2).stderr
        stacks = counts(count_in(process, "--by", "ustack", source, "arg0"))
    assert ending(stacks, "main;run_once;parse_outer;parse_leaf") == 6


@pytest.mark.host
def test_a_program_that_an_upgrade_has_replaced(tmp_path):
    program = shutil.copy(CALLS, tmp_path / "app")
    with waiting(program, "negate", 9) as process:
        os.replace(shutil.copy(THROWS, tmp_path / "new"), program)
        assert only(count_in(process, f"uprobe:{program}:negate", "arg0"))["count"] == 9


def test_flat_profile():
    request = ("latency", f"uprobe:{CALLS}:parse_*", "--by", "func")
    result = report(*request, "--", CALLS, "parse", 5)
    outer, leaf = by_func(result)["parse_outer"], by_func(result)["parse_leaf"]
    assert (outer["count"], leaf["count"]) == (5, 10)
    assert leaf["min"] >= 2 * MS and 0.8 * leaf["sum"] <= leaf["self"] <= leaf["sum"]
    assert 4 * MS <= outer["self"] <= outer["sum"] - leaf["sum"]
    table = run(*request, "--format", "table", "--", CALLS, "parse", 1).stdout
    assert "self" in table.lower() and "parse_leaf" in table


@pytest.mark.host
def test_recursion_three_deep():
    result = report("latency", f"uprobe:{CALLS}:descend", "--by", "arg0", "--", CALLS, "descend", 1)
    calls = {int(h["key"]["arg0"]): h for h in result["histograms"]}
    assert {depth: h["count"] for depth, h in calls.items()} == {1: 1, 2: 1, 3: 1}
    assert calls[1]["sum"] >= 2 * MS
    assert all(calls[depth + 1]["sum"] >= calls[depth]["sum"] + 2 * MS for depth in (1, 2))


@pytest.mark.host
def test_a_recursive_functions_time_counts_once():
    request = ("latency", f"uprobe:{CALLS}:descend", "--by", "func", "--", CALLS, "descend", 1)
    calls = only(report(*request))
    assert 0.95 * calls["max"] < calls["self"] <= calls["outermost"] == calls["max"] < calls["sum"]
    heading, line = (text.split() for text in run("-q", "--format", "table", *request).stdout.splitlines()[:2])
    assert heading[2:5] == ["SELF%", "TOTAL", "SELF"] and line[2] == "100.0%" and line[3:5] == line[-2:]


@pytest.mark.host
def test_a_call_after_a_caught_exception_is_not_its_callers_own_time(tmp_path):
    program = WORKLOADS / "catches"
    result = report("latency", f"uprobe:{program}:part_*", "--by", "func", "--", program)
    outer, work = by_func(result)["part_outer"], by_func(result)["part_work"]
    assert outer["self"] <= outer["sum"] - work["sum"] and work["sum"] >= 100 * MS
    lines = run("report", "--format", "folded", "--sort", "sum", "-", input=json.dumps(result)).stdout
    assert sum(int(line.split()[-1]) for line in lines.splitlines()) == pytest.approx(outer["sum"], rel=0.01)


@pytest.mark.host
def test_user_code_has_no_kernel_frame_in_a_flame_graph():
    lines = run("profile:997", "--by", "ustack,kstack", "--format", "folded", "--", "sh", "-c",
                "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done").stdout
    assert lines and "[no stack]" not in lines


def test_exceptions_pass_through_unharmed():
    done = run("latency", f"uprobe:{THROWS}:shop::*", "--by", "func", "--format", "json", "--", THROWS)
    assert counts(reports(done.stdout)[0]) == {
        "shop::check(int)": 200, "shop::relay(int)": 100, "shop::absorb(int)": 100, "shop::forward(int)": 100,
        "shop::price(int)": 100, "shop::price(char const*)": 100}


@pytest.mark.host
def test_a_librarys_exceptions_pass_through_a_c_program_unharmed():
    program = WORKLOADS / "embedder"
    assert figures(report(f"uprobe:{program}:callback", "ret", "--", program)) == (5, 1, 1)


@pytest.mark.host
def test_a_result_from_a_return_instruction():
    assert figures(report(f"uprobe:{THROWS}:shop::absorb", "ret", "--", THROWS)) == (100, -1, 100)


@pytest.mark.host
def test_a_return_through_a_tail_call_is_no_event_of_its_own():
    source = f"{THROWS}:shop::forward"
    done = run("latency", f"uprobe:{THROWS}:main", f"uretprobe:{source}", "--", THROWS, status=1)
    assert "leaves by a tail call" in done.stderr
    assert only(report(f"uretprobe:{source}", "ret", "--", THROWS))["count"] == 75
    result = report(f"uprobe:{THROWS}:shop::[fr]*", "arg0", "--by", "func", "--", THROWS)
    assert counts(result) == {"shop::forward(int)": 100, "shop::relay(int)": 100}


@pytest.mark.host
@pytest.mark.parametrize("symbol, calls", [
    ("shop::price", 200), ("shop::price(char const *)", 100), ("_ZN4shop5priceEi", 100)])
def test_forms_of_a_cpp_name(symbol, calls):
    assert only(report(f"uprobe:{THROWS}:{symbol}", "arg0", "--", THROWS))["count"] == calls


@pytest.mark.host
def test_coroutines_are_unharmed():
    program = WORKLOADS / "switches"
    result = report("latency", f"uprobe:{program}:yield", "--", program)
    # A call on a neighbouring stack looks unwound: then its start and its end are both unmatched.
    assert only(result)["count"] + result["lost"]["unmatched"] / 2 == 20


@pytest.mark.host
def test_go_is_refused(tmp_path):
    (tmp_path / "section").write_bytes(b"\xff Go buildinf:")
    objcopy("--add-section", f".go.buildinfo={tmp_path}/section", CALLS, tmp_path / "app")
    done = run("latency", f"uprobe:{tmp_path}/app:main", "--", "true", status=1)
    assert "is a Go program" in done.stderr


@pytest.mark.host
@pytest.mark.parametrize("source, status, words", [
    (f"uprobe:{CALLS}:parse_laef", 2, "did you mean parse_leaf?"),
    (f"uprobe:{CALLS}:malloc", 2, "uprobe:libc:malloc"),
    (f"uprobe:{CALLS}", 2, "names no function"),
    (f"uprobe:{LIBRARY}:pick", 1, "indirect function"),
    (f"uprobe:{LIBRARY}:count_down", 1, "begins with a loop"),
    pytest.param(f"uprobe:{LIBRARY}:bump", 1, "the kernel cannot probe", marks=pytest.mark.skipif(
        os.uname().machine != "x86_64", reason="only x86-64 has the lock prefix")),
    (f"uprobe:{__file__}:main", 2, "not an ELF program"),
    ("uprobe:libnowhere:main", 2, "no library is called libnowhere"),
    (f"usdt:{MARKERS}:shop:ordre", 2, "did you mean shop:order?"),
    (f"usdt:{CALLS}:shop:order", 2, "no USDT probes"),
], ids=lambda value: str(value).rsplit("/", 1)[-1])
def test_refusals(source, status, words):
    assert words in run(source, "arg0", "--", "true", status=status).stderr


@pytest.mark.host
def test_list():
    functions = run("list", f"uprobe:{THROWS}:shop::*").stdout
    assert f"uprobe:{THROWS}:shop::price(char const*)\n" in functions and "cold" not in functions
    assert re.search(r"arg1 +u8 +unsigned char\n(.*\n)* +ret +s",
                     run("list", f"uprobe:{CALLS}:negate").stdout)
    assert run("list", f"usdt:{MARKERS}").stdout.splitlines() == [
        f"usdt:{MARKERS}:shop:order", f"usdt:{MARKERS}:shop:refund"]


def test_usdt_with_a_semaphore_and_several_sites():
    with subprocess.Popen([MARKERS], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          bufsize=1) as process:
        def semaphore():
            process.stdin.write("\n")
            return int(process.stdout.readline())

        assert semaphore() == 0
        with Tracing("-p", process.pid, f"usdt:{MARKERS}:shop:order", "arg0",
                     "-f", "arg1 == 200") as khist:
            assert semaphore() > 0
            (result,) = khist.stop()
        assert semaphore() == 0
    assert figures(result) == (30, -5000000000, 7)
    assert only(result)["sum"] == 10 * (-5 - 5000000000 + 7)


@pytest.mark.host
@pytest.mark.parametrize("name,unreadable", [("absent", 5), ("another", 0)])
def test_an_unreadable_usdt_argument_is_lost_only_in_scope(name, unreadable):
    program = WORKLOADS / "absent"
    result = report(f"usdt:{program}:shop:stock", "arg0", "--comm", name, "-a", "--", program)
    assert (only(result)["count"], result["lost"].get("unreadable", 0)) == (0, unreadable)


@pytest.mark.host
def test_a_usdt_glob():
    result = report(f"usdt:{MARKERS}:shop:*", "arg0", "--by", "func", "--", MARKERS, input="\n\n")
    assert counts(result) == {"shop:order": 60, "shop:refund": 2}


@pytest.mark.host
@pytest.mark.skipif(not shutil.which("mold"), reason="it needs the linker mold")
def test_a_semaphore_that_the_kernel_would_miss(tmp_path):
    program = tmp_path / "app"
    build = ["cc", "-fuse-ld=mold", "-o", program, ROOT / "tests/workloads/probed/markers.c"]
    request = (f"usdt:{program}:shop:order", "arg0", "--", program)
    subprocess.run(build, check=True)
    remedy = "-Wl,-z,separate-loadable-segments"
    assert remedy in run(*request, input="\n", status=1).stderr
    subprocess.run([*build, remedy], check=True)
    assert only(report(*request, input="\n"))["count"] == 30


@pytest.mark.host
def test_the_guide_to_usdt(tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "usdt.md").read_text(), re.S)
    (tmp_path / "shop.c").write_text(dict(blocks)["c"])
    script = "".join(text for language, text in blocks if language == "sh")
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True,
                          timeout=TIMEOUT,
                          env={**os.environ, "PATH": f"{KHIST.parent}:{os.environ['PATH']}"})
    assert done.returncode == 0, done.stderr
    assert re.search(r"100 -> 999 +: 900 ", done.stdout)
    assert re.search(r"1000 -> 9999 +: 100 ", done.stdout)


@pytest.mark.host
def test_allocations_by_call_site():
    stacks = folded("uprobe:libc:malloc", "arg0", "--by", "ustack", "--sort", "sum",
                    "--", CALLS, "allocate", 10)
    assert ending(stacks, "main;run_once;small_site;reserve;malloc") == 20 * 1001
    assert ending(stacks, "main;run_once;large_site;reserve;malloc") == 10 * 70001


def test_short_lived_processes_are_named_after_they_and_their_file_have_gone(tmp_path):
    script = 'cp "$0" "$1"; for i in 1 2 3 4 5; do "$1" descend 1; done; rm "$1"'
    stacks = folded("syscalls:sys_enter_clock_nanosleep", "flags", "--by", "ustack",
                    "--", "sh", "-c", script, CALLS, tmp_path / "app")
    assert sum(count for stack, count in stacks.items() if "main;run_once;descend" in stack) == 15


def test_kernel_stacks():
    stacks = folded("timer:hrtimer_start", "mode", "--by", "kstack", "--", CALLS, "descend", 2)
    # The scheduler may start a timer of its own while the task goes to sleep.
    assert sum(count for stack, count in stacks.items()
               if re.search("sys_clock_nanosleep;.*hrtimer_start", stack) and "schedule" not in stack) == 6
    assert not any("bpf_" in stack or "perf_trace" in stack for stack in stacks)


def test_cpu_profile():
    stacks = folded("profile:499", "--by", "ustack", "--", CALLS, "spin", 1)
    assert max(stacks, key=stacks.get).endswith("main;run_once;spin")


def test_usdt_arguments_in_any_place_and_beside_a_double():
    (program,) = workload(name="operands")
    found = report("--by", "arg0,arg2", f"usdt:{program}:places:all", "arg3", "--", program)
    assert {tuple(h["key"].values()): h["sum"] for h in found["histograms"]} == \
        {(i, -40): 1000 * (i + 1) for i in range(4)}
    assert "arg1" in run(f"usdt:{program}:places:all", "arg1", 1, status=2).stderr
