"""khist overview: one problem at a time is planted in a guest, and must be named with its culprit."""

import contextlib
import json
import shlex
import subprocess
import sys

import pytest

from harness import KHIST, TIMEOUT, reports, run, workload
from machine import OWN_NETWORK, cgroups, cpu_quota, loop_device, scsi_disk


@contextlib.contextmanager
def running(*commands):
    processes = [subprocess.Popen(command) for command in commands]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def findings(*commands, seconds=3):
    """What stands out while the commands run, as {topic: culprit}. The command under each must run too."""
    with subprocess.Popen([KHIST, "overview", "--json", str(seconds)], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as khist:
        assert khist.stderr.readline().startswith("Tracing ")
        with running(*commands):
            output = khist.stdout.readline()
        assert khist.wait(TIMEOUT) == 0  # Among hogs, an emulated arm64 takes minutes to unmap the tables.
    found = {topic["name"]: topic["finding"] for topic in json.loads(output)["overview"] if topic.get("finding")}
    for finding in found.values():
        run(*shlex.split(finding["command"])[1:-1], 0.01)
    return {name: finding["culprit"] for name, finding in found.items()}


@pytest.mark.guest
def test_a_quiet_machine_with_idle_sleepers_has_no_finding():
    assert findings(workload("threads", 20, "sleep", 1000, 900_000)) == {}


@pytest.mark.guest
def test_cpu_hogs():
    assert findings(workload("name", "hog's", "threads", 8, "spin", 600_000)) == {"run-queue wait": ["hog's"]}


@pytest.mark.guest
def test_a_cpu_quota_is_not_taken_for_a_shortage_of_cpus():
    with cpu_quota(10) as folder:
        found = findings(workload("name", "limited", "cgroup", folder, "threads", 2, "spin", 600_000))
    assert found == {"CPU throttling": [folder.name, "limited"]}


@pytest.mark.guest
def test_a_slow_disk():
    with scsi_disk() as driver:
        (driver / "ndelay").write_text("80000000")
        assert findings(workload("disk", "/dev/sda", "read", 1000, 4096)) == {"disk latency": ["sda", "read"]}


@pytest.mark.guest
def test_memory_pressure(tmp_path):
    with loop_device(tmp_path / "disk") as disk, cgroups() as (cgroup, _):
        (cgroup.parent / "cgroup.subtree_control").write_text("+memory")
        (cgroup / "memory.max").write_text("2M")
        found = findings(workload("name", "hungry", "cgroup", cgroup, "thrash", f"/dev/{disk}"))
    assert found["memory reclaim"] == ["hungry"] == found.get("major faults", ["hungry"])


@pytest.mark.guest
def test_a_full_accept_queue():
    found = findings([*OWN_NETWORK, *workload("swamp", 7100)], seconds=5)
    assert found["full accept queue"] == ["7100"] and found["connect time"] == ["127.0.0.1", "7100"]
    assert set(found) <= {"full accept queue", "connect time", "retransmits", "packet drops"}


LOSSY_LINK = """
ip netns add khist-near; ip netns add khist-far
ip link add near netns khist-near type veth peer name far netns khist-far
ip -n khist-near address add 10.9.0.1/24 dev near; ip -n khist-near link set near up
ip -n khist-far address add 10.9.0.2/24 dev far; ip -n khist-far link set far up
tc -n khist-near qdisc add dev near root netem loss 8% delay 5ms
"""
SINK = """
import socket
server = socket.create_server(("", 7200)); print(flush=True)
peer = server.accept()[0]
while peer.recv(1 << 16): pass
"""
SOURCE = """
import socket, time
peer = socket.create_connection(("10.9.0.2", 7200)); peer.setsockopt(6, socket.TCP_NODELAY, 1); print(flush=True)
while True: peer.sendall(b"x" * 1000); time.sleep(0.005)
"""


@pytest.mark.guest
def test_a_lossy_link_between_two_namespaces():
    subprocess.run(["sh", "-ec", LOSSY_LINK], check=True)
    with contextlib.ExitStack() as stack:
        for end, script in [("far", SINK), ("near", SOURCE)]:
            stack.callback(subprocess.run, ["ip", "netns", "delete", f"khist-{end}"])
            process = stack.enter_context(subprocess.Popen(
                ["ip", "netns", "exec", f"khist-{end}", sys.executable, "-c", script], stdout=subprocess.PIPE))
            stack.callback(process.kill)
            process.stdout.readline()
        found = findings(seconds=5)
    assert found.pop("retransmits") == ["10.9.0.2", "7200"] and set(found) <= {"packet drops"}


@pytest.mark.host
def test_it_fits_one_screen_and_each_topic_is_an_ordinary_report():
    with running(workload("name", "\x1b[31m<b>" + "\u754c" * 2, "threads", 12, "spin", 600_000)):
        lines = run("overview", 0.5).stdout.splitlines()
        page = run("overview", "--format", "html", 0.5).stdout
        topics = json.loads(run("overview", "--json", 0.5).stdout)["overview"]
    assert len(lines) <= 50 and max(map(len, lines)) <= 100 and "\x1b" not in "".join(lines) + page
    assert any(line.startswith("! run-queue wait") for line in lines) and "<b>" not in page
    for topic in topics:
        (again,) = reports(run("report", "--json", "-", input=json.dumps(topic["report"])).stdout)
        assert sum(one["count"] for one in again["histograms"]) == topic["count"] and topic["name"] in page


@pytest.mark.host
def test_the_probes_on_each_packet_rest_on_a_busy_network():
    with running([*OWN_NETWORK, *workload("udp", 10**9, 958)]):
        found = json.loads(run("overview", "--json", 2).stdout)
    (packets,) = [topic for topic in found["overview"] if topic["name"] == "packet size"]
    assert packets["percentiles"]["50"] == 1000 and 0 < packets["seconds"] < found["seconds"] / 2


@pytest.mark.host
def test_what_the_kernel_lacks_is_one_line_and_the_rest_runs():
    hide = "mount -t tmpfs none /sys/kernel/tracing/events/block && exec \"$@\""
    lines = run("overview", 0.1, prefix=["unshare", "--mount", "sh", "-c", hide, "sh"]).stdout.splitlines()
    assert [line.split("not here")[0].strip() for line in lines if "not here" in line] == ["disk latency", "disk request size"]
    assert "root" in run("overview", 0.1, prefix=["setpriv", "--reuid=65534"], status=1).stderr
