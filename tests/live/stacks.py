"""Reading stacks in the tests."""

from harness import WORKLOADS, run

FRAMELESS = WORKLOADS / "frameless"
SEEKS = ("syscalls:sys_enter_lseek", "-f", "fd == 777")


def folded(*args, **options):
    """The weight of each stack."""
    lines = run("--format", "folded", *args, **options).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def ending(stacks, tail):
    return sum(count for stack, count in stacks.items() if stack.endswith(tail))


def by_func(one_report):
    return {h["key"]["func"]: h for h in one_report["histograms"]}
