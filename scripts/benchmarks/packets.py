"""Packet sizes, with UDP on loopback"""

from contenders import bpftrace_hist, empty_program, khist, perf_stat_hist
from measure import Bench, floor_under

PACKETS = ("net:net_dev_xmit", "len")


def run(bench: Bench) -> None:
    send = bench.work("packet", 1000)
    ours, bpftrace, script, *floors = bench.compare(
        [send], khist(*PACKETS), bpftrace_hist(*PACKETS), perf_stat_hist(*PACKETS),
        empty_program("classic", PACKETS[0]), empty_program("raw", "net_dev_xmit"))
    bench.table.cheaper("packet sizes", ours.of(send), bpftrace.of(send), 2)
    bench.table.cheaper("packet sizes", ours.of(send), script.of(send), 5)
    bench.table.within("packet sizes", ours.of(send), floor_under(ours, floors).of(send))
