"""What each of the specialiser's passes saves"""

from dataclasses import replace

from contenders import Contender, khist
from measure import Bench
from reads import READS

REQUESTS = {"read sizes": READS, "read sizes by comm": (*READS, "--by", "comm"),
            "read latency": ("latency", "syscall:read")}


def with_fewer_passes(whole: Contender) -> list[Contender]:
    return [replace(whole, name=passes, command=("env", f"KHIST_SPECIALISE={passes}", *whole.command))
            for passes in ("evaluation", "none")]


def run(bench: Bench) -> None:
    read = bench.work("read")
    for what, request in REQUESTS.items():
        whole = khist(*request)
        both, evaluated, unchanged = (
            costs.of(read) for costs in bench.compare([read], whole, *with_fewer_passes(whole)))
        bench.table.cheaper(f"{what}, evaluation", evaluated, unchanged)
        bench.table.cheaper(f"{what}, register allocation", both, evaluated)
