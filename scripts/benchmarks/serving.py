"""khist serve: the time of a large scrape, and memory while processes come and go"""

import gzip
import re
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from contenders import KHIST, Contender, Failure, Running, summing
from keys import KEYS
from measure import Bench
from reads import READS
from table import Figure

PROCESSES = 100_000
PROTOBUF = {"Accept": "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited"}
GZIP = {"Accept-Encoding": "gzip"}


@contextmanager
def serving(key: str) -> Iterator[tuple[Callable[[dict[str, str]], bytes], int]]:
    """Gives a function that scrapes read sizes by `key` with some headers, and the server's pid."""
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
        config.write(f'listen = "127.0.0.1:0"\n[[histogram]]\nname = "reads"\nby = "{key}"\n'
                     f'source = "{READS[0]}"\nvalue = "{READS[1]}"\ncomm = "bench_loop"\n')
        config.flush()
        with Running(Contender("khist serve", (KHIST, "serve", config.name), None)) as running:
            running.wait_for(lambda: "/metrics" in running.output())
            url = re.findall(r"http://\S+", running.output())[0]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            yield (lambda headers: bytes(direct.open(urllib.request.Request(url, headers=headers)).read()),
                   running.process.pid)
            running.stop(0)


def check_count(page: bytes, events: int) -> None:
    if (counted := summing(r"khist_reads_count\{.*\} (\d+)")(page.decode())) < events:
        raise Failure(f"khist serve counted {counted} of {events} events")


def resident_megabytes(pid: int) -> float:
    """Of the process and its children."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return int(own) * 1024 / 1e6 + sum(resident_megabytes(int(child)) for child in children)


def time_scrapes(bench: Bench, keys: int) -> None:
    scrapes, times = 3 * bench.passes, []
    with serving("count") as (scrape, _):
        for _ in range(scrapes):
            bench.loop.run("keys", 1, keys)
            began = time.monotonic()
            page = scrape({})
            times.append(1e3 * (time.monotonic() - began))
    check_count(page, scrapes * keys)
    what = f"scrape: {keys:,} keys, {page.count(b'khist_reads_'):,} series"
    bench.table.at_most(what, Figure("khist", median(times), "ms"), 100)


def compare_forms(bench: Bench, keys: int) -> None:
    """Each form of the page against plain text, in time and in size."""
    forms: dict[str, dict[str, str]] = {
        "text": {}, "text, gzip": GZIP, "protobuf": PROTOBUF, "protobuf, gzip": PROTOBUF | GZIP}
    times: dict[str, list[float]] = {form: [] for form in forms}
    pages = {}
    with serving("count") as (scrape, _):
        for _ in range(3 * bench.passes):
            for form, headers in forms.items():
                bench.loop.run("keys", 1, keys)
                began = time.monotonic()
                pages[form] = scrape(headers)
                times[form].append(1e3 * (time.monotonic() - began))
    check_count(gzip.decompress(pages["text, gzip"]), keys)
    if (found := gzip.decompress(pages["protobuf, gzip"]).count(b"\x0a\x05count")) < keys:
        raise Failure(f"the protobuf page has {found} of {keys} keys")
    for form in list(forms)[1:]:
        bench.table.cheaper(f"scrape of {keys:,} keys as {form}", Figure("khist", median(times[form]), "ms"),
                            Figure("text", median(times["text"]), "ms"))
        bench.table.cheaper("  its size", Figure("khist", len(pages[form]) / 1e3, "kB"),
                            Figure("text", len(pages["text"]) / 1e3, "kB"))


def watch_memory(bench: Bench) -> None:
    steps, sizes = 20, []
    with serving("pid") as (scrape, pid):
        for _ in range(steps):
            bench.loop.run("process", 1, PROCESSES // steps)
            page = scrape({})
            sizes.append(resident_megabytes(pid))
    check_count(page, PROCESSES)
    # The table of keys is full after the first 10,000.
    early = Figure("first 30,000", max(sizes[:6]), "MB")
    peak = Figure("khist", max(sizes), "MB")
    bench.table.within("memory over 100,000 processes", peak, early, 10)


def run(bench: Bench) -> None:
    series_per_key = 15
    time_scrapes(bench, KEYS // series_per_key + 1)
    time_scrapes(bench, KEYS)
    compare_forms(bench, KEYS)
    watch_memory(bench)
