"""Instructions that each hook adds to a read, counted in a guest where fentry works"""

import json
import subprocess
import sys
from dataclasses import asdict

from contenders import (ROOT, TRACEFS, Contender, Failure, empty_program, expose_tracefs, khist,
                        summing)
from measure import Bench, Loop
from reads import READS, empty_fentry
from table import Figure, Table

HIST_TRIGGER = f"""
instance={TRACEFS}/instances/bench event=$instance/events/syscalls/sys_enter_read
mkdir $instance && echo hist:keys=count.log2 >$event/trigger || exit
echo Tracing
sleep 100000
cat $event/hist
rmdir $instance
"""


def count_in_guest() -> None:
    """Prints each contender's figures for a read and for another syscall, as JSON."""
    expose_tracefs()
    with Loop(0) as loop:
        bench = Bench(loop, Table(), rounds=9, passes=1, peers=True)
        works = [bench.work("read", 200), bench.work("umask", 200, counted=False)]
        trigger = Contender("hist trigger", ("sh", "-c", HIST_TRIGGER), summing(r"Hits: (\d+)"),
                            sleeps=True)
        ours = (khist("--attach", hook, *READS) for hook in ("fentry", "raw", "classic"))
        results = bench.compare(
            works, trigger, *ours, empty_fentry(),
            empty_program("raw", "sys_enter"), empty_program("classic", READS[0]))
    json.dump([[asdict(costs.of(work, "insn")) for work in works] for costs in results], sys.stdout)


def run(bench: Bench) -> None:
    guest = subprocess.run(
        [str(ROOT / "scripts" / "vm"), "--kernel", "6.12", "--preempt", "voluntary", "--icount",
         sys.executable, "-B", __file__], stdout=subprocess.PIPE, text=True, check=False)
    if guest.returncode != 0:
        raise Failure(f"the guest ended with status {guest.returncode}")
    trigger, *others = ([Figure(**each) for each in pair] for pair in json.loads(guest.stdout))
    ours, floors = others[:3], others[3:]
    bench.table.cheaper("a read", ours[0][0], trigger[0], 3)
    bench.table.at_most("another syscall", ours[0][1], 0)
    for hook, floor in zip(ours, floors):
        bench.table.within("a read", hook[0], floor[0])
    for hook in ours[1:]:
        bench.table.cheaper("another syscall", hook[1], trigger[1])


if __name__ == "__main__":
    count_in_guest()
