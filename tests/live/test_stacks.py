"""User stacks without frame pointers, and their names."""

import lzma
import os
import re
import shutil
import subprocess
import time

import pytest

from harness import ROOT, TIMEOUT, WORKLOADS, Tracing, counts, report, run
from machine import OWN_PIDS, SLOWDOWN
from stacks import FRAMELESS, SEEKS, by_func, ending, folded

SOURCES = ROOT / "tests/workloads/probed"
# The C library's inner functions have names only where its debug symbols are installed.
MAIN = "_start;__libc_start_main;[^;]+;main;"


def matching(stacks, pattern):
    return sum(count for stack, count in stacks.items() if re.fullmatch(pattern, stack))


def written(khist):
    return os.pread(khist.output.fileno(), 1 << 24, 0)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program} on PATH")


def test_every_kind_of_frame_is_unwound():
    expected = {
        "plain": MAIN + "plain", "allocating": MAIN + "allocating", "realigned": MAIN + "realigned",
        "large": MAIN + "large", "deep": MAIN + "deep(;recurse){201}",
        "signalled": MAIN + r"signalled;raise;.*\[signal\];handler",
        "threaded": "[^;[]+;[^;]+;in_thread", "bottomless": r"\[truncated\](;recurse){253}"}
    stacks = folded(*SEEKS, "--by", "ustack", "--", FRAMELESS, ",".join(expected), 50)
    assert {mode: matching(stacks, pattern + ";seek;lseek") for mode, pattern in expected.items()} == \
        dict.fromkeys(expected, 50), stacks


def test_the_vdso_is_unwound():
    stacks = folded("syscalls:sys_enter_clock_gettime", "--by", "ustack", "--", FRAMELESS, "timing", 50)
    assert matching(stacks, MAIN + r"timing;.*(\[vdso\]\+0x\w+|(;|kernel_)clock_gettime)") == 50, stacks


@pytest.mark.host
def test_a_thousand_stacks_are_exact_at_a_syscalls_rate():
    stacks = folded(*SEEKS, "--by", "ustack", "--", FRAMELESS, "branching", 1024 * 1000)
    assert len(stacks) == 1024 and set(stacks.values()) == {1000}
    assert matching(stacks, MAIN + "branching(;left|;right){11};lseek") == 1024 * 1000


@pytest.mark.parametrize("source", [
    ("latency", "syscall:lseek", "-f", "fd == 777"), ("uprobe:libc:lseek",)], ids=str)
def test_every_source_has_whole_stacks(source):
    stacks = folded(*source, "--by", "ustack", "--", FRAMELESS, "plain", 20)
    assert matching(stacks, MAIN + "plain;seek;lseek") == 20, stacks


def test_return_probes_hide_no_caller():
    stacks = folded("latency", f"uprobe:{FRAMELESS}:plain,seek,recurse", "--by", "ustack",
                    "--", FRAMELESS, "plain", 1)
    assert [matching(stacks, MAIN + tail) for tail in ("plain", "plain;seek")] == [1, 1], stacks
    stacks = folded(f"uretprobe:{FRAMELESS}:plain,seek", "--by", "ustack", "--", FRAMELESS, "plain", 1)
    assert [matching(stacks, MAIN[:-1] + tail) for tail in ("", ";plain")] == [1, 1], stacks


@pytest.mark.host
def test_a_library_that_takes_the_place_of_another():
    plugins = [word for name in ("first", "second") for word in (WORKLOADS / f"libplugin_{name}.so", name)]
    with subprocess.Popen([FRAMELESS, "loading", "1000", *plugins], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdout.readline() == b"loaded\n"
        with Tracing(*SEEKS, "--by", "ustack", "-p", process.pid, "-i", 0.05) as khist:
            process.stdin.write(b"\n")
            assert process.stdout.readline() == b"loaded\n"
            # khist has heard of the second library once it has made two more reports.
            before = written(khist).count(b"\n")
            while written(khist).count(b"\n") < before + 2:
                time.sleep(0.01)
            process.communicate(b"\n", TIMEOUT)
            found = [counts(one) for one in khist.stop()]
    for name in ("first", "second"):
        assert sum(matching(stacks, f"{MAIN}loading;{name};seek;lseek") for stacks in found) == 1000


@pytest.mark.host
def test_generated_code_is_named_in_a_container():
    script = ('exec 3<"$0" && mount -t tmpfs none /tmp && cat <&3 >/tmp/frameless && '
              'chmod +x /tmp/frameless && exec /tmp/frameless generating 30')
    with Tracing(*SEEKS, "--by", "ustack", "--comm", "frameless", "-i", 0.05) as khist:
        with subprocess.Popen([*OWN_PIDS, "sh", "-c", script, FRAMELESS], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as process:
            while b"seek;lseek" not in written(khist):
                assert process.poll() is None
                time.sleep(0.01)
        found = [counts(one) for one in khist.stop()]
    assert sum(matching(stacks, MAIN + "generating;jit: a:b;seek;lseek") for stacks in found) == 30, found


@pytest.mark.host
@needs("node")
def test_javascript_is_named(tmp_path):
    script = "function churn() { let x = 0; for (let i = 0; i < 3e8; i++) x ^= i; return x } churn()"
    with subprocess.Popen(["sh", "-c", 'read -r _; exec node --perf-basic-prof -e "$0"', script],
                          stdin=subprocess.PIPE, cwd=tmp_path) as node:
        with Tracing("profile:499", "--by", "func", "-p", node.pid) as khist:
            node.communicate(b"\n", TIMEOUT)
            functions = counts(khist.stop()[0])
    os.remove(f"/tmp/perf-{node.pid}.map")
    assert "churn" in max(functions, key=functions.get)


@pytest.mark.host
@needs("java")
def test_java_in_a_container_is_named(tmp_path):
    (tmp_path / "Shop.java").write_text("""class Shop {
        static long churn(long x) { for (int i = 0; i < 100000; i++) x = x * 31 + i; return x; }
        public static void main(String[] words) {
            long x = 0;
            for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end;) x = churn(x);
            System.out.println(x);
        }
    }""")
    java = ("exec java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
            "-XX:CompileCommand=dontinline,Shop::churn Shop.java")
    stacks = folded("profile:199", "--by", "ustack", "--", *OWN_PIDS, "sh", "-c",
                    f"mount -t tmpfs none /tmp && {java}", cwd=tmp_path)
    assert "Shop.churn" in max(stacks, key=stacks.get).split(";")[-1], stacks


@pytest.mark.host
def test_a_stripped_function_goes_by_an_address_that_can_be_probed(tmp_path):
    program = tmp_path / "app"
    subprocess.run(["strip", "-o", program, FRAMELESS], check=True)
    symbols = subprocess.check_output(["nm", FRAMELESS], text=True)
    plain, seek = (hex(int(re.search(rf"(\w+) T {name}$", symbols, re.M)[1], 16)) for name in ("plain", "seek"))
    stacks = folded(*SEEKS, "--by", "ustack", "--", program, "plain", 5)
    assert ending(stacks, f";app+{plain};app+{seek};lseek") == 5
    found = report("latency", f"uprobe:{program}:{seek}", "--by", "caller,func", "--", program, "plain", 5)
    assert counts(found) == {(f"app+{plain}", f"app+{seek}"): 1}


@pytest.mark.host
def test_mini_debug_info(tmp_path):
    program, symbols = tmp_path / "app", tmp_path / "symbols"
    subprocess.run(["objcopy", "--only-keep-debug", FRAMELESS, symbols], check=True)
    symbols.write_bytes(lzma.compress(symbols.read_bytes()))
    subprocess.run(["objcopy", "--strip-all", f"--add-section=.gnu_debugdata={symbols}", FRAMELESS,
                    program], check=True)
    stacks = folded(f"uprobe:{program}:seek", "--by", "ustack", "--", program, "plain", 5)
    assert ending(stacks, ";main;plain;seek") == 1


@pytest.mark.host
@needs("rustc")
@pytest.mark.parametrize("mangling, name", [
    ("legacy", "crab::shop::Cart<T>::total"), ("v0", "<crab::shop::Cart<u8>>::total")])
def test_rust_is_named(tmp_path, mangling, name):
    program = tmp_path / "crab"
    # Only an unstable option asks for the older mangling, in the compilers that do not default to it.
    subprocess.run(["rustc", "-Zunstable-options", f"-Csymbol-mangling-version={mangling}", "-o", program,
                    SOURCES / "crab.rs"], check=True, env={**os.environ, "RUSTC_BOOTSTRAP": "1"})
    (((function, stack), count),) = counts(
        report(f"uprobe:{program}:*Cart*total", "--by", "func,ustack", "--", program)).items()
    assert (function, count) == (name, 10)
    assert stack.startswith("_start;") and ";crab::main;" in stack and stack.endswith(";" + name)


@pytest.mark.host
@needs("go")
def test_stripped_go_is_named_and_its_entries_are_probed(tmp_path):
    program = tmp_path / "gopher"
    subprocess.run(["go", "build", "-ldflags=-s -w", "-o", program, SOURCES / "gopher.go"], check=True,
                   env={**os.environ, "GOPROXY": "off", "GOTOOLCHAIN": "local"})
    stacks = folded(*SEEKS, "--by", "ustack", "--", program)
    assert matching(stacks, r"runtime\.goexit;main\.main\.func1(;main\.weigh)+;.*") == 1000, stacks
    source = f"uprobe:{program}:main.weigh"
    found = report(source, "arg0", "--by", "arg1,caller", "--", program)
    assert {(int(h["key"]["arg1"]), h["key"]["caller"]): (h["count"], h["max"]) for h in found["histograms"]} == {
        (42, "main.main.func1"): (10, 100), (42, "main.weigh"): (990, 99)}
    assert "is a Go program" in run("latency", source, "--", program, status=1).stderr


def test_a_profile_has_self_and_total():
    request = ("profile:499", "--by", "func", "--", WORKLOADS / "calls", "spin", 1)
    functions = by_func(report(*request))
    samples = sum(function["count"] for function in functions.values())
    assert max(functions, key=lambda name: functions[name]["count"]) == "spin"
    assert functions["main"]["count"] <= samples / 10  # A sample can fall on its few instructions.
    assert samples >= functions["main"]["inclusive"] >= functions["spin"]["inclusive"] >= functions["spin"]["count"]
    assert functions["spin"]["count"] > samples / (2 if SLOWDOWN > 1 else 1.2)


@pytest.mark.host
@needs("xz")
def test_a_distributions_program_has_whole_stacks(tmp_path):
    (tmp_path / "file").write_bytes(os.urandom(2 << 20))
    stacks = folded("profile:999", "--by", "ustack", "--", "xz", "-T1", tmp_path / "file")
    assert matching(stacks, "[^;[]+;__libc_start_main;.*") >= 0.95 * sum(stacks.values()) > 0


@pytest.mark.guest
def test_the_callers_of_a_kernel_function():
    found = counts(report("kfunc:vfs_read", "--by", "caller,ustack", "-f", "count == 333", "--",
                          WORKLOADS / "workload", "read", 7, 333))
    (((caller, stack), count),) = found.items()
    assert caller.endswith("sys_read") and stack.startswith("_start;") and ";main;" in stack and count == 7
