"""connect, tcplife, oncpu, reclaim, throttle, and offcpu's state and waker, each against a figure of its own."""

import subprocess
import sys

import pytest

from harness import IN_GUEST, TIMEOUT, Tracing, counts, report, run, workload
from machine import OWN_NETWORK, Waiting, cgroups, cpu_quota, loop_device


def python(script):
    return [sys.executable, "-c", script]


def test_throttle_agrees_with_cpu_stat():
    with cpu_quota(20) as folder, Tracing("latency", "throttle", "--by", "group,comm") as khist:
        subprocess.run(workload("name", "limited", "cgroup", folder, "spin", 300), check=True, timeout=TIMEOUT)
        (found,) = khist.stop()
        stat = dict(map(str.split, (folder / "cpu.stat").read_text().splitlines()))
    (stops,) = [one for one in found["histograms"] if one["key"] == {"group": folder.name, "comm": "limited"}]
    assert stops["count"] == pytest.approx(int(stat["nr_throttled"]), abs=3) and stops["count"] > 8
    # A stop lasts until the task runs again, which on a busy machine is later than the quota allows it to.
    stopped = int(stat.get("throttled_time") or int(stat["throttled_usec"]) * 1000)
    assert 0.9 * stopped < stops["sum"] < 1.5 * stopped


def test_oncpu_adds_up_to_the_workloads_own_clock():
    with Waiting("ready", "sleep", 1, 1000, "spin", 200, "sleep", 20, 1000) as spinner, \
            Tracing("latency", "oncpu", "-p", spinner.pid, "--by", "state") as khist:
        spinner.finish()
        (found,) = khist.stop()
    if found["lost"]["unmatched"] and not IN_GUEST:
        pytest.skip("this kernel left some sched_switch events out; the guests run this test")
    # The task's own clock leaves out interrupts, and what a hypervisor takes.
    assert 2e8 <= sum(one["sum"] for one in found["histograms"]) <= found["seconds"] * 1e9
    assert counts(found)["S"] <= 21 and set(counts(found)) <= {"R", "S", "D", "X"}


PING_PONG = """
import os
def name(text): open("/proc/self/comm", "w").write(text)
there, back = os.pipe(), os.pipe()
if os.fork() == 0:
    name("pong")
    while os.read(there[0], 1) == b"x": os.write(back[1], b"x")
    os._exit(0)
name("ping")
for _ in range(%d): os.write(there[1], b"x"); os.read(back[0], 1)
name("done")
os.write(there[1], b".")
"""


def test_every_sleep_has_its_waker_even_when_the_wakeup_overtakes_the_switch():
    found = counts(report("latency", "offcpu", "-f", 'comm == "ping"', "--by", "state,waker,waker.kstack",
                          "--", *python(PING_PONG % (500 if IN_GUEST else 50_000))))
    woken = {key: count for key, count in found.items() if key[0] == "S"}
    assert woken and all(waker == "pong" and "pipe_write" in stack for _, waker, stack in woken)
    assert all(key[1:] == ("[none]", "[none]") for key in found if key[0] == "R")


def test_a_wait_for_the_disk_is_state_d(tmp_path):
    with loop_device(tmp_path / "disk") as disk:
        found = counts(report("latency", "offcpu", "-f", "state == D", "--by", "kstack,waker", "--",
                              *workload("sleep", 3, 1000, "disk", f"/dev/{disk}", "read", 200, 4096)))
    assert any("blkdev_" in stack for stack, _ in found) and not any("nanosleep" in stack for stack, _ in found)


CONNECTIONS = """
import os, socket, time
open("/proc/self/comm", "w").write("talker")
for family, host, port in [(socket.AF_INET, "127.0.0.9", 7001), (socket.AF_INET6, "::1", 7002)]:
    listener = socket.create_server((host, port), family=family)
    for _ in range(3):
        client = socket.create_connection((host, port))
        server = listener.accept()[0]
        client.sendall(b"x" * 1000); server.recv(1000, socket.MSG_WAITALL)
        server.sendall(b"y" * 70); client.recv(70, socket.MSG_WAITALL)
        time.sleep(0.05)
        client.close(); server.recv(1); server.close()
socket.socket().connect_ex(("127.0.0.9", 7003))
"""


def test_connect_has_each_attempt_with_its_outcome():
    found = report("latency", "connect", "--by", "comm,daddr,dport,state", "--", *OWN_NETWORK, *python(CONNECTIONS))
    assert counts(found) == {("talker", "127.0.0.9", 7001, "TCP_ESTABLISHED"): 3, ("talker", "::1", 7002, "TCP_ESTABLISHED"): 3,
                             ("talker", "127.0.0.9", 7003, "TCP_CLOSE"): 1}


def test_tcplife_has_both_ends_with_their_bytes_and_their_task():
    found = report("latency", "tcplife", "--by", "comm,sent,received", "--", *OWN_NETWORK, *python(CONNECTIONS))
    assert counts(found) == {("talker", 1000, 70): 6, ("talker", 70, 1000): 6} and not any(found["lost"].values())
    assert all(5e7 <= one["min"] for one in found["histograms"])
    sent = report("tcplife", "sent", "-f", "dport == 7002", "--", *OWN_NETWORK, *python(CONNECTIONS))
    assert sent["histograms"][0]["sum"] == 3000 and sent["unit"] == "bytes"


@pytest.mark.guest
def test_reclaim_counts_what_the_tracepoint_does(tmp_path):
    with loop_device(tmp_path / "disk") as disk, cgroups() as (cgroup, _):
        (cgroup.parent / "cgroup.subtree_control").write_text("+memory")
        (cgroup / "memory.max").write_text("1M")
        with Tracing("vmscan:mm_vmscan_memcg_reclaim_end", "nr_reclaimed", "--backend", "perf") as ends:
            found = report("latency", "reclaim", "--by", "comm", "--", *workload(
                "name", "hungry", "cgroup", cgroup, *["page-cache", f"/dev/{disk}"] * 3))
            (counted,) = ends.stop()
    assert counts(found) == {"hungry": counted["histograms"][0]["count"]}


@pytest.mark.host
def test_offcpus_state_and_waker_in_a_recording():
    switch = "{}-{} [000] d..2. {}: sched_switch: prev_comm={} prev_pid={} prev_prio=120 prev_state={} ==> next_comm={} next_pid={} next_prio=120\n"
    trace = "".join([
        switch.format("a", 1, "1.000000", "a", 1, "D", "b", 2),
        "b-2 [000] d..2. 1.500000: sched_waking: comm=a pid=1 prio=120 target_cpu=000\n",
        switch.format("b", 2, "2.000000", "b", 2, "R+", "a", 1),
        switch.format("a", 1, "4.000000", "a", 1, "S", "b", 2)])
    found = report("latency", "offcpu", "--by", "comm,state,waker", "--input", "-", input=trace)
    assert counts(found) == {("a", "D", "b"): 1, ("b", "R", "[none]"): 1}
    assert "leave out --input" in run("latency", "throttle", "--input", "-", input=trace, status=2).stderr
