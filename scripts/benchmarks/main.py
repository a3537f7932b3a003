"""Runs the subjects of scripts/bench. Each is a module here, with a docstring and a run()."""

import argparse
import importlib
import os
import platform
import re
import sys
import time
from pathlib import Path

import recordings
from contenders import KHIST, Failure, expose_tracefs
from measure import Bench, Loop, last_cpu
from table import Table

SUBJECTS = ("reads", "packets", "tracepoints", "options", "expressions", "keys", "latency",
            "functions", "uprobes", "profiles", "specialiser", "startup", "serving", "programs", "features",
            "formats", "tail", "overview", "instructions")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", add_help=False)
    parser.add_argument("subjects", nargs="*")
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--passes", type=int, default=5)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.subjects) - set(SUBJECTS):
        parser.error(f"no subject is named {min(unknown)}; there are {', '.join(SUBJECTS)}")
    if min(arguments.rounds, arguments.passes) < 1:
        parser.error("--rounds and --passes must be at least 1")
    return arguments


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{os.cpu_count()} CPUs, {models[0] if models else platform.machine()}, "
            f"Linux {platform.release()}, load {os.getloadavg()[0]:.1f}")


def run_subject(name: str, arguments: argparse.Namespace, table: Table, cpu: int) -> None:
    table.heading(name)
    with Loop(cpu) as loop:
        try:
            importlib.import_module(name).run(
                Bench(loop, table, arguments.rounds, arguments.passes, not arguments.no_peers))
        except Failure as failure:
            table.problems[str(failure)] = None


def main() -> int:
    if sys.argv[1:2] == ["recordings"]:
        recordings.main(["--khist", KHIST, *sys.argv[2:]])
        return 0
    arguments = parse_arguments()
    if arguments.list:
        for name in SUBJECTS:
            print(f"{name:<14}{importlib.import_module(name).__doc__}")
        print(f"{'recordings':<14}Each reader on a large file. Name it alone")
        return 0
    expose_tracefs()
    print(describe_machine())
    print("Times in ns are added to each event. A ratio above 1x is in khist's favour.")
    began, table = time.monotonic(), Table()
    for name in arguments.subjects or SUBJECTS:
        run_subject(name, arguments, table, last_cpu())
    table.summary()
    if not arguments.subjects:
        print()
        recordings.main(["--khist", KHIST, "--rounds", str(arguments.passes)])
    print(f"It took {time.monotonic() - began:.0f} s.")
    return 1 if table.problems else 0


if __name__ == "__main__":
    sys.exit(main())
