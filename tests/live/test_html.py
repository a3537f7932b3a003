"""The HTML report, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
import zlib

import pytest

from harness import TIMEOUT, reports, run, workload
from named_reads import HOSTILE_COUNTS, READS, hostile_reader

CHROMIUM = shutil.which("chromium")
pytestmark = [pytest.mark.host, pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")]

# Chromium's window cannot be as narrow as a phone, so the page is in a frame that is.
FRAME = """<!DOCTYPE html><meta charset="utf-8"><pre id="result"></pre>
<iframe src="page.html%s" style="width: %dpx; height: 900px; border: 0"></iframe>
<script>
onload = () => {
  const page = frames[0].document;
  const all = selector => [...page.querySelectorAll(selector)];
  const texts = selector => all(selector).map(node => node.textContent);
  const pointAt = (type, x, y) => {
    const canvas = page.querySelector("canvas"), box = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new MouseEvent(type, {clientX: box.right - x, clientY: box.top + y}));
    return texts(".tip")[0];
  };
  const click = text => all("button").find(button => button.textContent === text).click();
  const press = key => {
    page.querySelector("canvas").dispatchEvent(new KeyboardEvent("keydown", {key}));
    return texts(".tip")[0];
  };
  const lines = () => all("#keys tbody tr:not([hidden])").map(row => [...row.cells].map(cell => cell.textContent));
  result.textContent = JSON.stringify((() => { %s })());
};
</script>"""


def chromium(folder, *arguments):
    return subprocess.run(
        [CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         *(["--no-sandbox"] if os.geteuid() == 0 else []), f"--user-data-dir={folder}/profile",
         "--allow-file-access-from-files", "--enable-logging=stderr", *arguments],
        capture_output=True, text=True, timeout=TIMEOUT, check=True)


def inspect(folder, script, width=1200, dark=False, link=""):
    """What the script returns, when run on page.html in the folder."""
    (folder / "frame.html").write_text(FRAME % (link, width, script))
    done = chromium(folder, f"--blink-settings=preferredColorScheme={0 if dark else 1}",
                    "--dump-dom", (folder / "frame.html").as_uri())
    assert not re.findall(r".*:CONSOLE.*", done.stderr)
    return json.loads(html.unescape(re.search(r'"result">(.*?)</pre>', done.stdout)[1]))


@pytest.fixture(scope="module")
def saved():
    return run("--format", "json", "--by", "comm", "--host", "<b>web1</b>", *READS,
               "--", *hostile_reader()).stdout


@pytest.fixture(scope="module")
def hour(saved, tmp_path_factory):
    """The folder of a page of 3,600 seconds from 10:00, each with the saved run's busiest key."""
    (one,) = reports(saved)
    one.update(seconds=1, histograms=one["histograms"][:1], options={"command": "dd"})
    folder = tmp_path_factory.mktemp("hour")
    lines = (json.dumps({**one, "sequence": i, "start_ns": str((1798884000 + i) * 10**9)})
             for i in range(3600))
    run("report", "--format", "html", "-o", folder / "page.html", "-", input="\n".join(lines))
    return folder


def test_hostile_names_are_text_and_the_keys_sort(saved, tmp_path):
    run("report", "--format", "html", "-o", tmp_path / "page.html", "-", input=saved)
    found = inspect(tmp_path, """
        const names = () => texts("#keys tbody th");
        const first = names();
        const count = all("#keys thead th")[1];
        count.click();
        count.click();
        all("#keys a")[0].click();
        return {first, rising: names(), facts: texts(".facts dd"), cards: texts("summary"),
                opened: all("details").at(-1).open, elements: all("script, img, b, link").length,
                tips: all(".rows tr").map(row => row.title)};""")
    assert found["rising"] == list(HOSTILE_COUNTS) == found["first"][::-1]
    assert found["cards"] == [f"comm = {name}" for name in found["first"]]
    assert found["elements"] == 1 and found["opened"]
    assert found["facts"][0] == "<b>web1</b>" and found["facts"][-1] == "none"
    assert any("/proc/self/comm" in fact for fact in found["facts"])
    assert found["tips"][0] == "256 to 1023: 45 (100.0%)"


def test_an_hour_is_small_and_zooms_to_single_seconds(hour):
    assert (hour / "page.html").stat().st_size < 2_000_000
    found = inspect(hour, """
        pointAt("dblclick", 1, 20);
        pointAt("dblclick", 1, 20);
        return {tip: pointAt("pointermove", 1, 20), count: texts(".figures dd")[0],
                paper: frames[0].getComputedStyle(page.body).backgroundColor};""")
    assert found == {"tip": "10:59:59 to 11:00:00\n256 to 1023\n9 of 9 events\nmost: comm = " + list(HOSTILE_COUNTS)[-1],
                     "count": "32400",
                     "paper": "rgb(244, 245, 247)"}


def test_dark_and_at_phone_width(hour):
    found = inspect(hour, """
        const canvas = page.querySelector("canvas"), root = page.documentElement;
        return {overflow: root.scrollWidth - root.clientWidth,
                paper: frames[0].getComputedStyle(page.body).backgroundColor,
                heat: [...canvas.getContext("2d").getImageData(canvas.width - 9, 20, 1, 1).data]};
        """, width=360, dark=True)
    assert found == {"overflow": 0, "paper": "rgb(18, 22, 27)", "heat": [253, 238, 176, 255]}


@pytest.fixture(scope="module")
def burst(tmp_path_factory):
    """A page of 100 seconds of `steady`. In second 70, `bursty` seeks five times, once very far."""
    trace = [(second + 0.5, "steady", 1, 100) for second in range(100)]
    trace += [(70.6 + n / 100, "bursty", 2, 1234567 if n == 2 else 5000) for n in range(5)]
    text = "".join(f"{name}-{tid} [000] ..... {time:.6f}: sys_enter: NR {value} (0, 0, 0, 0, 0, 0)\n"
                   for time, name, tid, value in sorted(trace))
    folder = tmp_path_factory.mktemp("burst")
    run("raw_syscalls:sys_enter", "id", "--unit", "bytes", "--by", "comm", "--worst", 2, "-i", 1, "--input", "-",
        "--format", "html", "-o", folder / "page.html", input=text)
    return folder


def test_the_worst_event_is_marked_and_zooming_narrows_the_table_without_a_mouse(burst):
    found = inspect(burst, """
        const whole = lines(), marked = press("w");
        press("+");
        const near = lines(), below = press("ArrowDown");
        click("Show all");
        const again = lines();
        for (let i = 0; i < 60; ++i) press("ArrowLeft");
        click("Zoom in");
        return {whole, marked, near, below, again, early: lines(), worst: texts("#worst tbody td").slice(0, 3)};""")
    assert "1 of 6 events\nmost: comm = bursty\n\u25c6 1.18 MiB, bursty, comm = bursty at 70.620000" in found["marked"]
    assert found["worst"] == ["70.620000", "1.18 MiB", "bursty"] and "0 of 6 events" in found["below"]
    assert [line[:2] for line in found["whole"]] == [["steady", "100"], ["bursty", "5"]] and found["again"] == found["whole"]
    assert [line[:2] for line in found["near"]] == [["steady", "20"], ["bursty", "5"]] and found["near"][1][-1] == "1.18 MiB"
    assert [line[:2] for line in found["early"]] == [["steady", "20"]]


def test_a_chosen_key_filters_the_heat_map_and_figures_show_in_full(burst):
    found = inspect(burst, """
        all(".choice")[1].click();
        const marked = press("w");
        click("Exact figures");
        return {marked, title: texts("#timeline h2")[0], max: lines()[1].at(-1), figures: texts(".figures dd").slice(0, 8)};""")
    assert "1 of 5 events" in found["marked"] and found["title"].endswith("only comm = bursty")
    assert found["max"] == found["figures"][-1] == "1234567 bytes"


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """A page of 300 busy keys, and a rare one with the worst p99."""
    folder = tmp_path_factory.mktemp("crowd")
    run("syscalls:sys_enter_lseek", "offset", "--by", "fd", "--format", "html", "-o", folder / "page.html",
        "--", *workload("spread", 900, 300, "seek", 1 << 40))
    return folder


def test_many_keys_keep_the_worst_and_sort_from_the_top_and_are_searched(crowd):
    found = inspect(crowd, """
        const scroller = page.querySelector(".scroll"), search = page.querySelector("input");
        scroller.scrollTo(999, 999);
        const box = scroller.getBoundingClientRect(), name = all("#keys tbody th")[0].getBoundingClientRect();
        const scrolled = [scroller.scrollTop > 0, scroller.scrollLeft > 0, Math.abs(name.left - box.left) < 2];
        click("p99");
        const sorted = [scroller.scrollTop, lines()[0][0], lines().length];
        search.value = "777";
        search.dispatchEvent(new Event("input"));
        return {scrolled, sorted, left: lines().map(line => line[0]), cards: texts("details:not([hidden]) summary"),
                said: texts(".caveat")[0], link: all("#keys tr:not([hidden]) a")[0].hash};""", width=360)
    assert found["scrolled"] == [True] * 3 and found["sorted"] == [0, "777", 201]
    assert found["left"] == ["777"] and found["cards"] == ["fd = 777"]
    assert "200 of 301 keys: the greatest by each of count, p99, max, total" in found["said"]
    script = 'return all("details").filter(card => card.textContent.includes("fd = 777")).map(card => card.open);'
    assert (inspect(crowd, script), inspect(crowd, script, link=found["link"])) == ([False], [True])


def test_a_page_that_is_printed_without_backgrounds_has_its_bars(crowd):
    def bar_colour_in_print(style):
        (crowd / "print.html").write_text((crowd / "page.html").read_text() + f"<style>* {{ background: none !important }} {style}</style>")
        chromium(crowd, f"--print-to-pdf={crowd}/page.pdf", (crowd / "print.html").as_uri())
        streams = re.findall(rb"stream\r?\n(x.*?)endstream", (crowd / "page.pdf").read_bytes(), re.S)
        return any(b".1412 .3961 .7608 rg" in zlib.decompressobj().decompress(stream) for stream in streams)

    no_links = "a { color: black }"
    assert bar_colour_in_print(no_links) and not bar_colour_in_print(no_links + ".rows i { display: none }")


def test_no_events_unmatched_and_pending_are_explained(tmp_path):
    trace = "".join(f"app-7 [000] ..... {n}.000000: {event}\n" for n, event in enumerate(
        ["softirq_entry: vec=1 [action=TIMER]"] * 2 + ["softirq_exit: vec=2 [action=NET_TX]"]))
    run("latency", "softirq", "--input", "-", "--format", "html", "-o", tmp_path / "page.html", input=trace)
    said = inspect(tmp_path, 'return texts(".caveat");')
    assert [sentence.split(".")[0] for sentence in said] == ["No events", "1 unmatched", "1 pending"]
    assert all(len(sentence.split()) > 12 for sentence in said)
