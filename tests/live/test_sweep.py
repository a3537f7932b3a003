"""Every tracepoint of the running kernel either works or is refused with a reason."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import KHIST, run
from main_job import execute

EVENTS = Path("/sys/kernel/tracing/events")
FIELD = re.compile(r"^\tfield:([^;\[\]]*?)(\w+);\toffset:\d+;\tsize:[1248];", re.M)
VERIFIER_LOG = re.compile(r"libbpf|processed \d+ insns|R\d+(_w)?=|\(\w\w\) r\d")


def integer_fields(event):
    text = (EVENTS / event.replace(":", "/") / "format").read_text()
    return [name for kind, name in FIELD.findall(text)
            if not name.startswith("common_") and not re.match("struct [^*]*$|__(data|rel)_loc", kind)]


def sample(stride):
    """{event: its integer fields}, for one event in `stride`."""
    run("list", "sched:sched_switch")  # Mounts tracefs.
    events = sorted((EVENTS.parent / "available_events").read_text().split())[::stride]
    return {event: fields for event in events if (fields := integer_fields(event))}


def problem(event, fields):
    # The filter makes every field resolve and load, in one run.
    done = execute(KHIST, "-f", " && ".join(f"{name} != 0" for name in fields), event, fields[-1],
                   "--backend", "bpf", "-q", "0.001")
    if done.returncode == 0 and not VERIFIER_LOG.search(done.stderr):
        return None
    return f"{event}: status {done.returncode}: {done.stderr}"


@pytest.mark.parametrize("stride", [211, pytest.param(1, marks=pytest.mark.long)])
def test_every_integer_field_resolves_and_every_event_attaches(stride):
    events = sample(stride)
    assert len(events) > 500 // stride
    with ThreadPoolExecutor(8) as pool:  # Detaching mostly waits.
        problems = [found for found in pool.map(problem, events, events.values()) if found]
    assert not problems, "\n".join(problems)
