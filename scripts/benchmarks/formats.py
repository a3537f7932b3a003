"""The time that khist report takes to print a small and a large run in each format"""

import subprocess
import tempfile
import time
from pathlib import Path

from contenders import KHIST, Failure, Running, khist
from keys import KEYS
from measure import Bench
from reads import READS
from table import Figure

FORMATS = ("text", "table", "json", "csv", "prometheus", "heatmap", "html", "folded")


def save_run(bench: Bench, keys: int, path: Path) -> None:
    pid = str(bench.loop.process.pid)
    with Running(khist("--by", "count", "-p", pid, "-i", "0.1", *READS)) as running:
        running.wait_until_counting()
        for _ in range(5):
            bench.loop.run("keys", 1, keys)
            time.sleep(0.1)
        lines = running.stop(5 * keys).splitlines(keepends=True)
    path.write_text("".join(line for line in lines if line.startswith("{")))


def milliseconds(path: Path, name: str) -> float:
    began = time.monotonic()
    done = subprocess.run([KHIST, "report", "--format", name, path], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise Failure(done.stderr.strip())
    return 1e3 * (time.monotonic() - began)


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.json"), Path(folder, "large.json")
        save_run(bench, 10, small)
        save_run(bench, KEYS, large)
        for name in FORMATS:
            few, many = (min(milliseconds(path, name) for _ in range(bench.passes))
                         for path in (small, large))
            bench.table.row(f"{name}: 5 intervals of 10,000 keys", Figure("khist", many, "ms"),
                            Figure("of 10 keys", few, "ms"), "", "", None)
