"""Probes that move to a cheaper instruction, follow tail calls, or lie at an address."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import WORKLOADS, counts, report, reports, run
from stacks import by_func

MS = 1_000_000
PRELUDES = WORKLOADS / "preludes"
TAILS = WORKLOADS / "tails"
on_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="probes move only on x86-64")


def stepped(text):
    """How many functions have no cheap place, according to -v."""
    found = re.search(r"(\d+) of \d+ functions have none", text)
    return int(found[1]) if found else 0


@on_x86
@pytest.mark.parametrize("words, dear, value", [
    (["{}"], 4, None), (["{}", "arg0"], 5, 3), (["latency", "{}"], 5, None), (["{}", "ret", "-f", "arg0 == 3"], 6, 7)],
    ids=["count", "argument", "duration", "result"])
def test_a_probe_moves_only_where_nothing_changes(words, dear, value):
    source = f"uprobe:{PRELUDES}:cheap_*,some_*,dear_*"
    done = run(*(word.format(source) for word in words), "--by", "caller,func", "-v", "--format", "json",
               "--", PRELUDES)
    (found,) = reports(done.stdout)
    assert len(found["histograms"]) == 9 and found["lost"]["unmatched"] == 0
    assert {(h["key"]["caller"], h["count"]) for h in found["histograms"]} == {("main", 10)}
    assert value is None or {(h["min"], h["max"]) for h in found["histograms"]} == {(value, value)}
    assert stepped(done.stderr) == dear


@on_x86
@pytest.mark.host
@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs sqlite3 on PATH")
@pytest.mark.parametrize("words", [["{}", "--by", "func,arg0,arg1,arg2"], ["{}", "--by", "ustack"],
                                   ["latency", "{}", "--by", "caller,func"]], ids=["arguments", "stacks", "returns"])
def test_moved_and_unmoved_probes_agree_on_all_of_sqlite(words, tmp_path):
    # A copy, so that no other program is probed. Without randomness, addresses are the same too.
    library = re.search(r"/\S*libsqlite3\S*", subprocess.check_output(["ldd", shutil.which("sqlite3")], text=True))[0]
    copy = shutil.copy(library, tmp_path)
    script = ("pragma journal_mode = off; create table t(a, b); insert into t values (1, 'one'), (2, 'two'), (3, 'three');"
              "create index i on t(b); select sum(a), group_concat(upper(b)) from t where b like 't%';")
    found = []
    for moves in "10":
        done = run(*(word.format(f"uprobe:{copy}:*") for word in words), "--max-keys", 100_000, "-v", "--format", "json",
                   "--", "env", "-i", f"LD_LIBRARY_PATH={tmp_path}", shutil.which("setarch"), "-R",
                   shutil.which("sqlite3"), ":memory:", script, env={**os.environ, "KHIST_MOVE_PROBES": moves})
        (one,) = reports(done.stdout)
        assert re.search(r"5\|T\w+,T\w+", done.stderr) and one["lost"]["unmatched"] == 0
        assert one.get("pending", {"count": 0})["count"] == 0
        found.append((counts(one), stepped(done.stderr)))
    (moved, few), (unmoved, many) = found
    assert moved == unmoved and sum(moved.values()) > 5000
    assert few < many * 0.7


def test_a_call_lasts_through_its_tail_calls():
    done = run("latency", f"uprobe:{TAILS}:by_*", "--by", "func", "--format", "json", "--", TAILS)
    (found,) = reports(done.stdout)
    assert counts(found) == {"by_chain": 10, "by_library": 10, "by_pointer": 10}
    assert by_func(found)["by_chain"]["min"] >= MS
    assert (found["lost"]["unmatched"], found["pending"]["count"]) == (0, 0)
    assert re.search("ends at that jump: by_pointer$", done.stderr, re.M)


@pytest.mark.host
def test_the_result_of_a_tail_call_is_its_callees_or_unreadable():
    found = report(f"uprobe:{TAILS}:by_*", "ret:s32", "--by", "func", "--", TAILS)
    assert {name: (h["count"], h["min"], h["max"]) for name, h in by_func(found).items()} == {
        "by_chain": (10, 7, 7), "by_library": (10, 0, 0)}
    assert found["lost"]["unreadable"] == 10


@pytest.mark.host
def test_an_exception_passes_a_tail_call_of_a_stripped_c_library(tmp_path):
    library = re.search(r"/\S*libc\.so\S*", subprocess.check_output(["ldd", TAILS], text=True))[0]
    copy = Path(shutil.copy(library, tmp_path))
    # Without its build id, no debug file names its inner functions.
    notes = subprocess.check_output(["readelf", "-n", copy], text=True)
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])
    copy.write_bytes(copy.read_bytes().replace(build_id, bytes(len(build_id))))
    found = report("latency", f"uprobe:{copy}:pthread_once", "--by", "caller", "--",
                   "env", f"LD_LIBRARY_PATH={tmp_path}", TAILS)
    assert counts(found)["main"] == 1


def test_a_call_that_an_exception_ends_is_a_call():
    found = report("latency", f"uprobe:{TAILS}:thrown_*,cleanup,last,middle", "--by", "func", "--", TAILS)
    assert counts(found) == {"thrown_past_a_destructor": 10, "thrown_through": 30, "cleanup": 10,
                             "middle": 10, "last": 50}
    assert (found["lost"]["unmatched"], found["pending"]["count"]) == (0, 0)
    functions = by_func(found)
    assert functions["thrown_past_a_destructor"]["sum"] >= (
        functions["thrown_through"]["outermost"] + functions["cleanup"]["sum"])


@on_x86
@pytest.mark.host
def test_a_self_time_leaves_out_what_the_probes_cost():
    (leaf,) = report("latency", f"uprobe:{PRELUDES}:dear_leaf", "--", PRELUDES)["histograms"]
    assert leaf["count"] == 10 and 0 <= leaf["self"] < leaf["sum"]


@on_x86
@pytest.mark.host
def test_a_probe_at_an_offset():
    # The loop's head follows an instruction of two bytes.
    assert counts(report(f"uprobe:{PRELUDES}:dear_loop+2", "--by", "func,arg3,caller", "--", PRELUDES)) == {
        ("dear_loop+2", turn, "main"): 10 for turn in (1, 2, 3)}


@on_x86
@pytest.mark.host
@pytest.mark.parametrize("words, status, message", [
    (["{}:dear_loop+1"], 2, "in the middle of an instruction; use uprobe:"),
    (["{}:dear_loop+0x999"], 2, "bytes long"), (["{}:0x1"], 2, "no function of"),
    (["{}:nothing+1"], 2, "has no function"), (["latency", "{}:dear_loop+2"], 1, "is not a function's entry")])
def test_a_bad_address_is_refused(words, status, message):
    assert message in run(*(word.format(f"uprobe:{PRELUDES}") for word in words), "--", "true", status=status).stderr
