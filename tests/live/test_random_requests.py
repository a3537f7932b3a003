"""Seeded random filters, keys and rows on each hook, held to what Python makes of the same events.

Each request specialises the BPF program differently. Some also run with fewer of the specialiser's passes."""

import collections
import ctypes
import fnmatch
import operator
import os
import platform
import random
import subprocess
from pathlib import Path

import pytest

from harness import IN_GUEST, Tracing, workload
from machine import WHERE_FENTRY_WORKS, kernel_preempts

NAMES = ["alpha", "alphabet-soup-1", "beta", "a"]
GLOBS = ["a*a", "*soup*", "?eta", "al*"]
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
               "==": operator.eq, "!=": operator.ne}
ARITHMETIC = {"+": operator.add, "*": operator.mul, "/": operator.floordiv, "%": operator.mod, "&": operator.and_,
              "|": operator.or_, "^": operator.xor, "<<": operator.lshift, ">>": operator.rshift}
# Each call has an offset, and a small number that the requests call whence. pwrite64 has it as its count.
CALLS = {"lseek": ("offset", "whence"), "pwrite64": ("pos", "count")}
KEYS = [[], ["comm"], ["whence"], ["whence", "comm"], ["offset", "whence"]]
CLOSED = 999


def number(dice):
    bits = dice.choice([3, 6, 7, 12, 17, 18, 19, 24, 31, 32, 33, 47, 55])  # No sum overflows.
    return dice.choice([dice.getrandbits(bits), 2**bits - 1, 2**bits]) * dice.choice([1, 1, 1, -1])


def formula(dice, depth):
    """Arithmetic on numbers that stay small and never go below 0, and a function that works it out."""
    if depth == 0:
        return dice.choice([("whence", operator.itemgetter("whence")), ("(offset & 15)", lambda e: e["offset"] & 15)])
    sign = dice.choice(list(ARITHMETIC))
    (left, of_left), (right, of_right) = formula(dice, depth - 1), formula(dice, 0)
    return f"({left} {sign} ({right} + 1))", lambda e: ARITHMETIC[sign](of_left(e), of_right(e) + 1)


def condition(dice, depth):
    """A filter's text, and a function that says whether an event passes it."""
    kind = dice.choice(["all", "any", "any", "not"] if depth else ["name", "glob", *["number"] * 6])
    if kind in ("all", "any"):
        terms = [condition(dice, dice.randrange(depth)) for _ in range(2)]
        sign, join = ("&&", all) if kind == "all" else ("||", any)
        return f"({terms[0][0]} {sign} {terms[1][0]})", lambda e: join(holds(e) for _, holds in terms)
    if kind == "not":
        text, holds = condition(dice, depth - 1)
        return f"!({text})", lambda e: not holds(e)
    if kind != "number":
        sign, pattern = ("~", dice.choice(GLOBS)) if kind == "glob" else ("==", dice.choice(NAMES))
        return f'comm {sign} "{pattern}"', lambda e: fnmatch.fnmatchcase(e["comm"], pattern)
    (text, value), limit = dice.choice([(("offset", operator.itemgetter("offset")), number(dice)),
                                        (formula(dice, dice.randrange(3)), dice.randrange(10))])
    sign = dice.choice(list(COMPARISONS))
    return f"{text} {sign} {limit}", lambda e: COMPARISONS[sign](value(e), limit)


def make(call, events):
    libc, own_name = ctypes.CDLL(None), Path("/proc/thread-self/comm")
    before = own_name.read_text().strip()
    try:
        for event in events:
            own_name.write_text(event["comm"])
            offset = ctypes.c_long(event["offset"])
            getattr(libc, call)(CLOSED, *((offset, event["whence"]) if call == "lseek" else (None, event["whence"], offset)))
    finally:
        own_name.write_text(before)


@pytest.mark.parametrize("seed,passes", [
    *((seed, "all") for seed in range(2 if IN_GUEST else 20)),
    *((seed, "evaluation") for seed in range(0 if IN_GUEST else 6)),
    pytest.param(0, "none", marks=[pytest.mark.guest, pytest.mark.skipif(
        not platform.release().startswith("7.3."), reason="older verifiers refuse the whole program")])])
@pytest.mark.parametrize("hook", ["classic", "raw", pytest.param("fentry", marks=WHERE_FENTRY_WORKS)])
def test_a_random_request(hook, seed, passes):
    if hook == "fentry" and kernel_preempts():
        pytest.skip("fentry skips events under kernel preemption")
    dice = random.Random(f"{hook}{seed}")
    events = [{"offset": number(dice), "whence": dice.randrange(10), "comm": dice.choice(NAMES)}
              for _ in range(150)]
    text, holds = condition(dice, 3)
    while not 10 < sum(map(holds, events)) < 140:
        text, holds = condition(dice, 3)
    keys = dice.choice(KEYS)
    edges = ",".join(map(str, sorted({number(dice) for _ in range(30)})))
    timed = seed % 4 == 1
    call = dice.choice(list(CALLS))
    request = ["latency", f"syscall:{call}"] if timed else \
        [f"syscalls:sys_enter_{call}", "offset", *dice.choice([[], ["-b", edges]])]
    request += ["-f", f"fd == {CLOSED} && {text}", *(f"--by={key}" for key in keys)]
    words = [word.replace("offset", CALLS[call][0]).replace("whence", CALLS[call][1]) for word in request]
    with Tracing(*words, "--attach", hook, "-p", os.getpid(), env={**os.environ, "KHIST_SPECIALISE": passes}) as khist:
        make(call, events)
        (found,) = khist.stop()

    expected = collections.defaultdict(list)
    for event in filter(holds, events):
        expected[tuple(event[key] for key in keys)].append(event["offset"])
    histograms = {tuple(one["key"].values()): one for one in found["histograms"]}
    assert {key: one["count"] for key, one in histograms.items()} == \
        {key: len(values) for key, values in expected.items()}
    for key, values in () if timed else expected.items():
        one = histograms[key]
        assert (one["min"], one["max"], one["sum"]) == (min(values), max(values), sum(values))
        for row in one["buckets"]:
            low, high = (bound if bound is not None else open_end
                         for bound, open_end in ((row["low"], -2**63), (row["high"], 2**63)))
            assert row["count"] == sum(low <= value <= high for value in values)


@pytest.mark.host
def test_the_kernel_finds_no_difference_after_the_specialiser():
    done = subprocess.run(workload(1000, name="specialiser_oracle"), capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("8000\n", "")
