"""The HTML report, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from harness import TIMEOUT, reports, run
from named_reads import HOSTILE_COUNTS, READS, hostile_reader

CHROMIUM = shutil.which("chromium")
pytestmark = [pytest.mark.host, pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")]

# Chromium's window cannot be as narrow as a phone, so the page is in a frame that is.
FRAME = """<!DOCTYPE html><meta charset="utf-8"><pre id="result"></pre>
<iframe src="page.html" style="width: %dpx; height: 900px; border: 0"></iframe>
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
  result.textContent = JSON.stringify((() => { %s })());
};
</script>"""


def inspect(folder, script, width=1200, dark=False):
    """What the script returns, when run on page.html in the folder."""
    (folder / "frame.html").write_text(FRAME % (width, script))
    done = subprocess.run(
        [CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         *(["--no-sandbox"] if os.geteuid() == 0 else []), f"--user-data-dir={folder}/profile",
         "--allow-file-access-from-files", "--enable-logging=stderr",
         f"--blink-settings=preferredColorScheme={0 if dark else 1}",
         "--dump-dom", (folder / "frame.html").as_uri()],
        capture_output=True, text=True, timeout=TIMEOUT, check=True)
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
    assert found == {"tip": "10:59:59 to 11:00:00\n256 to 1023\n9 of 9 events", "count": "32400",
                     "paper": "rgb(244, 245, 247)"}


def test_dark_and_at_phone_width(hour):
    found = inspect(hour, """
        const canvas = page.querySelector("canvas"), root = page.documentElement;
        return {overflow: root.scrollWidth - root.clientWidth,
                paper: frames[0].getComputedStyle(page.body).backgroundColor,
                heat: [...canvas.getContext("2d").getImageData(canvas.width - 9, 20, 1, 1).data]};
        """, width=360, dark=True)
    assert found == {"overflow": 0, "paper": "rgb(18, 22, 27)", "heat": [253, 238, 176, 255]}
