"""What a filter, other rows or a scope add to read sizes"""

from contenders import khist
from measure import Bench
from reads import READS


def against_plain(bench: Bench, variants: dict[str, list[str]], percent: float | None) -> None:
    """Every event must pass each variant, so that it does all the work."""
    read = bench.work("read")
    plain, *others = bench.compare(
        [read], khist(*READS, name="plain"), *(khist(*more, *READS) for more in variants.values()))
    for what, costs in zip(variants, others):
        bench.table.within(what, costs.of(read), plain.of(read), percent)


def run(bench: Bench) -> None:
    against_plain(bench, {
        "a filter of three tests": ["-f", "fd >= 3 && count > 0 && count != 100000"],
        "-P 2": ["-P", "2"],
        "100 edges": ["-b", ",".join(str(7 * n * n) for n in range(1, 101))],
        "--pid": ["--pid", str(bench.loop.process.pid)],
        "--comm": ["--comm", "bench_loop"],
    }, 15)
