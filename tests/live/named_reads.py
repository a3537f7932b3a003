"""Known reads by processes of any name, for the tests of the formats."""

import sys

DESCRIPTOR = 77
# The arguments that make khist count these reads, and none of Python's own.
READS = ["-f", f"fd == {DESCRIPTOR}", "syscalls:sys_enter_read", "count"]

# Each name as the kernel has it, and as khist shows it.
HOSTILE = {
    b'a"b\\c,d\'e': 'a"b\\c,d\'e',
    b"two\nlines": "two\\x0alines",
    b"\x1b[2Jwipe": "\\x1b[2Jwipe",
    b"=cmd()": "=cmd()",
    b"<script>x=1": "<script>x=1",
    b"</script><img>": "</script><img>",
    b"\xff\xc3 bad": "\\xff\\xc3 bad",
    "café".encode(): "café",
    b"a;b 7": "a;b 7",
}

PROGRAM = f"""
import ast, os, sys, time
os.dup2(os.open("/dev/null", os.O_RDONLY), {DESCRIPTOR})
for name, size, times in ast.literal_eval(sys.argv[1]):
    with open("/proc/self/comm", "wb") as comm:
        comm.write(name)
    for _ in range(times):
        os.read({DESCRIPTOR}, size)
    time.sleep(float(sys.argv[2]))
"""


def reader(*batches, pause=0):
    """A command that, for each (name, size, times), takes the name and reads."""
    return [sys.executable, "-S", "-c", PROGRAM, ascii(list(batches)), str(pause)]


def hostile_reader():
    """The nth hostile name reads 300 bytes n times."""
    return reader(*((name, 300, times) for times, name in enumerate(HOSTILE, 1)))


HOSTILE_COUNTS = {shown: times for times, shown in enumerate(HOSTILE.values(), 1)}
