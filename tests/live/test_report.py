"""khist report, on what live runs saved."""

import csv
import gzip
import io
import json
import os
import re
import resource
import subprocess

import pytest

from harness import KHIST, ROOT, counts, reports, rows, run
from named_reads import READS, reader

pytestmark = pytest.mark.host

MONDAY = [(b"dd", 100, 300), (b"tar", 5000, 100), (b"dd", 70000, 1)]
TUESDAY = [(b"dd", 2000, 600), (b"cat", 9, 50)]
TOTAL = {"dd": 901, "tar": 100, "cat": 50}
FIGURES = ["count", "sum", "min", "max", "mean", "percentiles", "buckets", "fine"]


def save(path, batches, *options):
    run("--format", "json", "-o", path, "--by", "comm", *options, *READS,
        "--", *reader(*batches, pause=0.03))
    return path


def merged(*args, **options):
    (only,) = reports(run("report", "--format", "json", *args, **options).stdout)
    return only


def figures(report):
    return {h["key"]["comm"]: [h[name] for name in FIGURES] for h in report["histograms"]}


@pytest.fixture(scope="module")
def monday(tmp_path_factory):
    return save(tmp_path_factory.mktemp("saved") / "monday.json", MONDAY,
                "--host", "web1", "-i", "0.02")


@pytest.fixture(scope="module")
def tuesday(monday):
    return save(monday.with_name("tuesday.json"), TUESDAY,
                "--host", "web2", "-i", "0.02", "--cumulative")


def test_a_merge_equals_one_long_run(monday, tuesday, tmp_path):
    (whole,) = reports(save(tmp_path / "whole.json", MONDAY + TUESDAY).read_text())
    assert counts(whole) == TOTAL
    assert figures(merged(monday, tuesday)) == figures(whole)


def test_nothing_counts_twice(monday, tuesday, tmp_path):
    both = tmp_path / "both.json"
    run("report", "--format", "json", "-o", both, monday, tuesday)
    head = "".join(monday.read_text().splitlines(True)[:3])
    done = run("report", "--format", "json", "-", monday, tuesday, both, monday, both, input=head)
    assert counts(reports(done.stdout)[0]) == TOTAL
    assert "counted already" in done.stderr


def test_the_output_may_be_one_of_the_inputs(monday, tuesday, tmp_path):
    total = tmp_path / "total.json"
    total.write_text(monday.read_text())
    for _ in range(2):
        run("report", "--format", "json", "-o", total, total, tuesday)
        assert counts(reports(total.read_text())[0]) == TOTAL


def test_by_host_and_host(monday, tuesday):
    assert counts(merged("--by", "host", monday, tuesday)) == {"web1": 401, "web2": 650}
    assert counts(merged("--by", "comm,host", monday, tuesday))["dd", "web2"] == 600
    assert merged(monday, tuesday)["host"] == "web1,web2"
    assert merged("--host", "web", monday, tuesday)["host"] == "web"
    assert "comm, host" in run("report", "--by", "pid", monday, status=2).stderr


def test_max_keys_and_top_keep_the_total(monday, tuesday):
    assert counts(merged("--max-keys", "1", monday, tuesday)) == {"dd": 901, "[overflow]": 150}
    assert counts(merged("--top", "1", monday, tuesday)) == {"dd": 901, "[other]": 150}
    done = run("report", "--format", "json", "-", tuesday,
               input=json.dumps(merged("--top", "1", monday)))
    assert counts(reports(done.stdout)[0]) == {"dd": 901, "cat": 50, "[other]": 100}
    assert "saved with --top" in done.stderr


def test_views_over_time_add_up(monday, tuesday):
    lines = list(csv.DictReader(io.StringIO(
        run("report", "--format", "csv", tuesday, monday).stdout)))
    assert sum(int(line["count"]) for line in lines) == 1051
    times = [line["time"] for line in lines]
    assert times == sorted(times) and len(set(times)) >= 2

    heat = run("report", "--format", "heatmap", monday, tuesday).stdout
    assert sum(map(int, re.findall(r"\|.*\| +(\d+)", heat))) == 1051

    windows = run("report", "--format", "json", "-i", "0.06", monday, tuesday).stdout
    assert 2 <= len(reports(windows)) < len(reports(monday.read_text() + tuesday.read_text()))
    assert counts(merged("-", monday, input=windows)) == TOTAL


def test_diff(monday, tuesday):
    changes = {c["key"]["comm"]: c for c in merged("--diff", monday, tuesday)["changes"]}
    assert {name: (c["before"]["count"], c["after"]["count"]) for name, c in changes.items()} == {
        "dd": (301, 600), "tar": (100, 0), "cat": (0, 50)}
    (row,) = [b for b in changes["dd"]["buckets"] if b["low"] == 1024]
    assert (row["before"]["share"], row["after"]["share"]) == (0, 1)
    text = run("report", "--diff", monday, tuesday).stdout
    assert re.search(r"^p50 +100 +2000 +\+1900\.0%$", text, re.MULTILINE)
    assert re.search(r"1024 +-> 4095 +0\.0% +100\.0% +\+100\.0 +\|\++", text)
    assert "+1900.0%" in run("report", "--diff", "--format", "table", monday, tuesday).stdout
    run("report", "--diff", monday, status=2)
    run("report", "--diff", "--format", "folded", monday, tuesday, status=2)


def test_diff_does_not_take_a_key_under_other_for_one_that_went(monday):
    cut = json.dumps(merged("--top", "1", monday))
    for files in (monday, "-"), ("-", monday):
        changes = merged("--diff", *files, input=cut)["changes"]
        assert {c["key"]["comm"]: (c["before"]["count"], c["after"]["count"]) for c in changes} == {
            "dd": (301, 301), "[other]": (100, 100)}


def test_overflow_is_still_told_of_beside_the_host(monday):
    crowded = json.dumps(merged("--max-keys", 1, monday))
    done = run("report", "--by", "comm,host", "-", input=crowded)
    assert "100 events found no room" in done.stderr


def test_fail_if_says_why_an_extreme_is_unknown(tuesday):
    report = merged(tuesday)
    report["histograms"][0]["min"] = None
    done = run("report", "--fail-if", "min<5", "-", input=json.dumps(report), status=1)
    assert "made from cumulative reports" in done.stderr


def test_fail_if_tests_the_sum(monday, tuesday):
    run("report", "--fail-if", "count>1000", monday)
    run("report", "--fail-if", "count>1000", monday, tuesday, status=3)


def pretty(text):
    return "".join(json.dumps(one, indent=2, sort_keys=True) + "\n" for one in reports(text))


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
    lambda text: "\n" + text.replace("\n", "\n \n"),
    lambda text: "Tracing syscalls:sys_enter_read, power-of-4, until Ctrl-C...\n" + text,
    lambda text: text.rstrip("\n"),
    lambda text: json.dumps(reports(text), indent=1),
    pretty,
], ids=["crlf", "bom", "blank", "banner", "unended", "list", "pretty"])
def test_files_as_people_keep_them(monday, change):
    done = run("report", "--format", "json", "-", input=change(monday.read_text()))
    assert reports(done.stdout) == [merged(monday)]
    assert done.stderr == ""


def test_a_cut_off_file_yields_its_whole_reports(monday, tuesday):
    for form in str, pretty:
        done = run("report", "--format", "json", "-",
                   input=form(monday.read_text()) + form(tuesday.read_text())[:200])
        assert counts(reports(done.stdout)[0]) == {"dd": 301, "tar": 100}
        assert re.search(r"stdin, line \d+: the report is cut off", done.stderr)


def test_refusals_name_the_cause_and_write_nothing(monday, tmp_path):
    text = monday.read_text()
    other = save(tmp_path / "other.json", TUESDAY, "-P", "2").read_bytes()
    path, output = tmp_path / "bad.json", tmp_path / "output"
    output.write_text("kept")
    for content, cause in [
            (other, "'-P 4 -m 1048576' and '-P 2 -m 1048576'"),
            (text.replace('"version":1', '"version":2').encode(), "version 2"),
            (text.replace('"sequence":1,', '"sequence":,').encode(), "line 2: bad JSON"),
            (json.dumps(merged("--diff", monday, monday)).encode(), "--diff"),
            (b"time,low,high,count\n", "holds no report"),
            (gzip.compress(text.encode(), mtime=0)[:-9], "truncated"),
            (text.encode("utf-16"), "not UTF-8")]:
        path.write_bytes(content)
        done = run("report", "--format", "csv", "-o", output, monday, path, status=1)
        assert cause in done.stderr and "bad.json" in done.stderr
        assert output.read_text() == "kept"
    assert "cannot open" in run("report", tmp_path / "missing", status=1).stderr
    assert "no whole report" in run("report", "/dev/null", status=1).stderr


def test_version_1_stays_readable():
    report = merged(ROOT / "tests/fixtures/version1.json")
    assert counts(report) == {("dd", 0): 5, ("[irq]", "[irq]"): 1}
    histogram = report["histograms"][0]
    assert rows(histogram) == {(1024, 2047): 4, (1048576, 2097151): 1}
    assert [histogram[name] for name in ("sum", "min", "max")] == [2006000, 1200, 2000000]
    assert histogram["percentiles"]["50"] == 1615
    assert report["lost"] == {"missed": None, "unmatched": 3, "dropped": 0}
    assert report["pending"] == {"count": 1, "oldest": 250000000}
    assert report["seconds"] == 2.5


@pytest.mark.parametrize("kind, events", [
    ("perf", 7), ("cumulative", 7), ("merged", 28), ("profile", 15)])
def test_what_the_first_release_wrote_reads_back_unchanged(kind, events):
    path = ROOT / f"tests/fixtures/version1-{kind}.json"
    stored, found = reports(path.read_text())[-1], merged(path)
    assert sum(counts(found).values()) == events
    for name in "run_id", "sequence", "cumulative":  # A sum belongs to no run.
        del stored[name]
    assert {name: found[name] for name in stored} == stored


def test_memory_does_not_grow_with_the_reports(monday):
    first = max(reports(monday.read_text()), key=lambda one: len(one["histograms"]))
    line = json.dumps({**first, "seconds": 1, "sequence": "@", "start_ns": "#"}) + "\n"

    def peak_kib(number):
        with subprocess.Popen([KHIST, "report", "--format", "json", "-"], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            for i in range(number):
                process.stdin.write(line.replace('"@"', str(i)).replace('"#"', f'"{i * 10**9}"'))
            process.stdin.flush()
            with open(f"/proc/{process.pid}/status") as status:
                peak = int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])
            (total,) = reports(process.communicate()[0])
        assert sum(counts(total).values()) == number * sum(counts(first).values())
        assert total["seconds"] == number
        return peak

    assert peak_kib(10000) < peak_kib(1000) + 1024


def test_more_files_than_descriptors(monday, tmp_path):
    first = next(one for one in reports(monday.read_text()) if one["histograms"])
    for i in range(100):
        (tmp_path / f"{i}.json").write_text(json.dumps({**first, "run_id": str(i)}))
    total = merged(*os.listdir(tmp_path), cwd=tmp_path,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)))
    assert counts(total) == {name: 100 * count for name, count in counts(first).items()}
