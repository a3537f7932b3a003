"""Strings, members, arithmetic and files, beside the same in bpftrace"""

from contenders import bpftrace, empty_program, khist
from measure import Bench, floor_under
from startup import figures
from table import Figure

DEVICE = "((struct sk_buff *)args.skbaddr)->dev->nd_net.net->ifindex"
# The work, the tracepoint, its name for the raw hook, the rest of khist's request, and bpftrace's action.
JOBS = {
    "a string key": ("open", "syscalls:sys_enter_openat", "sys_enter", ("flags", "--by", "filename"),
                     "@[str(args.filename)] = hist(args.flags)"),
    "a member three pointers deep": ("packet", "net:net_dev_queue", "net_dev_queue",
                                     ("len", "--by", "skb->dev->nd_net.net->ifindex"),
                                     f"@[{DEVICE}] = hist(args.len)"),
    "arithmetic": ("read", "syscalls:sys_enter_read", "sys_enter", ("(count + fd) * 3 / 2",),
                   "@ = hist((args.count + args.fd) * 3 / 2)"),
}


def above(cost: Figure, floor: Figure) -> Figure:
    known = cost.value is not None and floor.value is not None
    return Figure(cost.name, (cost.value or 0) - (floor.value or 0) if known else None, cost.unit)


def run(bench: Bench) -> None:
    for what, (name, event, raw_name, request, action) in JOBS.items():
        work = bench.work(name, 1000)
        ours, peer, classic, raw = bench.compare(
            [work], khist(event, *request), bpftrace(f"tracepoint:{event} {{ {action}; }}"),
            empty_program("classic", event), empty_program("raw", raw_name))
        bench.table.cheaper(what, ours.of(work), peer.of(work), 1)
        bench.table.cheaper(f"{what}, above the floor",
                            above(ours.of(work), floor_under(ours, [classic, raw]).of(work)),
                            above(peer.of(work), classic.of(work)), 2)
    read = bench.work("read")
    (by_file,) = bench.compare([read], khist("syscalls:sys_enter_read", "count", "--by", "file"))
    bench.table.show("read sizes by file", by_file.of(read))
    globs = " || ".join(f'filename ~ "*/{word}/*.dat"' for word in "a b c d e f g tables".split())
    extra_time, _ = figures(bench, khist("syscall:openat", "-f", globs, "1"), "open")
    bench.table.at_most("eight globs on a path, extra time", extra_time, 200)
