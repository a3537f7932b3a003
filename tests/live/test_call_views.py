"""The top functions, the call graph, the flame graph and pprof's format."""

import json
import re
import shutil
import subprocess

import pytest

from harness import WORKLOADS, report, run
from stacks import FRAMELESS, SEEKS
from test_html import CHROMIUM, inspect

pytestmark = pytest.mark.host
CALLS = WORKLOADS / "calls"


@pytest.fixture(scope="module")
def seeks():
    """10 seeks each from plain, from large and from a deep recursion."""
    return report(SEEKS[0], "offset", *SEEKS[1:], "--by", "comm,ustack,kstack", "--", FRAMELESS, "plain,large,deep", 10)


def render(saved, *args):
    return run("report", "-q", *args, "-", input=json.dumps(saved)).stdout


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_a_call_graph_of_stacks(seeks):
    text = "\n".join(lines_of(render(seeks, "--format", "callgraph", "--top", 50)))
    assert "10 0 from large\n10 0 from plain\n10 0 from recurse\n30 0 0.0% seek\n30 0 to lseek\n" in text
    assert "10 0 from deep\n10 0 from recurse\n10 0 0.0% recurse\n10 0 to recurse\n10 0 to seek" in text


def test_a_call_graph_of_calls():
    table = run("latency", f"uprobe:{CALLS}:parse_*,nap", "--by", "caller,func", "--format", "table",
                "--", CALLS, "parse", 3).stdout
    graph = re.sub(r"(?m)^ *([\d.]+ [num]?s +){2}(\S+% +)?", "", table[table.index("CALLS  FUNCTION"):])
    assert "3 from run_once\n3 parse_outer\n6 to parse_leaf\n3 to nap\n" in "\n".join(lines_of(graph))
    assert "needs stacks or callers" in run(*SEEKS, "--format", "callgraph", 1, status=2).stderr


def test_saved_profiles_add_up_their_totals(tmp_path):
    one, other = (report("profile:499", "--by", "func", "--", CALLS, "spin", 1) for _ in range(2))
    total = sum(h["inclusive"] for saved in (one, other) for h in saved["histograms"] if h["key"]["func"] == "main")
    table = lines_of(run("report", "-q", "--format", "table", "--sort", "total", "-",
                         input=f"{json.dumps(one)}\n{json.dumps(other)}\n").stdout)
    assert table[0] == "FUNC SELF SELF% TOTAL TOTAL%"
    assert any(line.startswith(f"main 0 0.0% {total} ") for line in table[1:6]), table


@pytest.mark.skipif(not shutil.which("go"), reason="needs go on PATH")
def test_pprof_reads_its_format(seeks, tmp_path):
    render(seeks, "--format", "pprof", "-o", tmp_path / "profile")

    def pprof(*args):
        done = subprocess.run(["go", "tool", "pprof", *args, tmp_path / "profile"], capture_output=True,
                              text=True, check=True)
        assert done.stderr == ""
        return lines_of(done.stdout)
    top = pprof("-top", "-cum")
    assert "Type: events" in top and any(re.fullmatch(r"0 0% \S+ 10 33.33% recurse", line) for line in top)
    assert any("of 30 total" in line for line in pprof("-top", "-sample_index=offset"))
    assert "comm: frameless" in pprof("-traces")


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_the_flame_graph_zooms_and_searches(seeks, tmp_path):
    hostile = "</script><img src=x onerror=alert(1)>"
    saved = json.loads(json.dumps(seeks).replace(";large;", f";{hostile};app+0x1130;"))
    render(saved, "--format", "html", "-o", tmp_path / "page.html")
    found = inspect(tmp_path, """
        const frame = name => all("#flame .frames button").find(one => one.title.startsWith(name + ":"));
        const share = name => Math.round(100 * frame(name).offsetWidth / frame("all").offsetWidth);
        const colour = one => getComputedStyle(one).getPropertyValue("--hue");
        const before = share("plain"), hint = frame("app+0x1130").title;
        const differ = colour(frame("main")) != colour(all("#flame .frames .kernel")[0]);
        const search = page.querySelector("#flame input");
        search.value = "RECUR";
        search.dispatchEvent(new Event("input"));
        const matched = [texts("#flame .found")[0], all("#flame .match").length];
        const titles = all("#flame .frames button").map(one => one.title);
        frame("plain").click();
        all("#functions td button").find(one => one.textContent == "seek").click();
        return {before, hint, differ, matched, titles, after: share("plain"), gone: !frame("deep"),
                images: all("img").length,
                neighbours: texts("#functions .neighbour:not([hidden]) td:last-child")};""")
    assert (found["before"], found["after"], found["gone"]) == (33, 100, True)
    assert found["matched"] == ["matched 33.3%", 201] and found["differ"]
    assert "debug symbols" in found["hint"]
    assert found["images"] == 0 and f"{hostile}: 10 events, 33.3%" in found["titles"]
    assert found["neighbours"] == ["from app+0x1130", "from plain", "from recurse", "to lseek"]
