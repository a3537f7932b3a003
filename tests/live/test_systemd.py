"""The installed unit, under a systemd that is pid 1 of its own namespaces in a guest."""

import contextlib
import os
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, TIMEOUT, in_shell
from machine import OWN_PIDS, cgroups, do, loop_device
from seeker import seeks
from serving import histogram, scrape, status_of
from test_faults import assert_soon_empty, bpf_objects, objects_of

SYSTEMD = "/lib/systemd/systemd"
pytestmark = [pytest.mark.guest, pytest.mark.long, pytest.mark.skipif(
    not (shutil.which(SYSTEMD) and shutil.which("cmake")), reason="needs systemd and cmake")]

# systemd sees khist's unit, its own for tracefs, and empty targets, so it starts nothing else.
# With no journal, the service's stderr goes to a FIFO.
BOOT = f"""
umount /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup
! mountpoint -q /sys/kernel/tracing || umount /sys/kernel/tracing
mount -t tmpfs tmpfs /run
mount -t tmpfs -o mode=755 tmpfs /usr/local
for folder in /etc "{BUILD}"; do
    layer=$(mktemp -d -p /run)
    mkdir $layer/upper $layer/work
    mount -t overlay -o "lowerdir=$folder,upperdir=$layer/upper,workdir=$layer/work" overlay "$folder"
done
cmake --install "{BUILD}" --prefix /usr/local >/dev/null

mkdir -p /run/units/khist.service.d /run/none
cp /lib/systemd/system/sys-kernel-tracing.mount /run/units
for target in sysinit basic network-online multi-user; do
    printf '[Unit]\\nDefaultDependencies=no\\n' >/run/units/$target.target
done
printf '[Unit]\\nWants=ready.service\\n' >>/run/units/multi-user.target
printf '[Service]\\nStandardOutput=file:%s\\n' $1 >/run/units/khist.service.d/output.conf
printf '[Service]\\nStandardOutput=file:%s\\nExecStart=echo ready\\n' $1 >/run/units/ready.service
exec env container=test SYSTEMD_UNIT_PATH=/run/units:/usr/local/lib/systemd/system \\
    SYSTEMD_GENERATOR_PATH=/run/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/run/none \\
    {SYSTEMD} --unit=multi-user.target --log-target=null --show-status=no
"""


class System:
    def __init__(self, process, output, cgroup):
        self.output, self.cgroup = output, cgroup
        assert self.line() == "ready\n"
        self.pid = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().strip()

    def line(self):
        """The next line that a service wrote."""
        assert select.select([self.output], [], [], TIMEOUT)[0]
        return self.output.readline().decode()

    def shell(self, script, text=None):
        done = subprocess.run(["nsenter", "--target", self.pid, "--all", "sh", "-ec", script],
                              input=text, capture_output=True, text=True, timeout=TIMEOUT)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def state(self):
        shown = self.shell("systemctl show khist -p ActiveState,Result,ExecMainStatus,NRestarts")
        return dict(line.split("=") for line in shown.splitlines())

    def processes(self):
        return [int(pid) for path in self.cgroup.glob("system.slice/khist.service/cgroup.procs")
                for pid in path.read_text().split()]

    @contextlib.contextmanager
    def serving(self):
        self.shell("systemctl start khist")
        try:
            said = self.line()
            assert said.startswith("Tracing "), said
            yield
        finally:
            self.shell("systemctl stop khist")


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    fifo = tmp_path_factory.mktemp("systemd") / "output"
    os.mkfifo(fifo)
    with cgroups() as (cgroup, _), open(fifo, "r+b", buffering=0) as output:
        process = subprocess.Popen(
            ["sh", "-ec", f'echo $$ >{cgroup}/cgroup.procs; exec "$@"', "sh",
             *OWN_PIDS, "--cgroup", "sh", "-ec", BOOT, "sh", fifo], stdout=output, stderr=output)
        try:
            yield System(process, output, cgroup)
        finally:
            process.kill()
            process.wait()
            assert_soon_empty(lambda: "populated 1" in (cgroup / "cgroup.events").read_text())
            for folder in sorted(cgroup.glob("*/**/"), reverse=True):
                folder.rmdir()


def test_the_example_counts_exactly_and_leaves_nothing(system, tmp_path):
    system.shell("cp /usr/local/share/doc/khist/examples/khist.example.toml /etc/khist.toml")
    own_interface = ["unshare", "-n", "sh", "-c", 'ip link set lo name own up && exec "$@"', "sh"]
    with loop_device(tmp_path / "disk") as disk, system.serving():
        processes = system.processes()
        assert len(processes) == 2
        for pid in processes:
            status = status_of(f"/proc/{pid}")
            assert "0" not in status["Uid"].split() and int(status["CapPrm"], 16) == 0
            assert status["Seccomp"] == "2"
        held = set().union(*map(objects_of, processes))
        do("udp", 30, 100, "udp", 12, 1000, prefix=own_interface)
        do("disk", f"/dev/{disk}", "write", 20, 4096)
        with open("/dev/zero", "rb", buffering=0) as zero:
            for _ in range(7):  # Nothing else in the guest reads so much at once.
                zero.read(1 << 20)
        metrics = scrape(9747)
    assert metrics['khist_packet_size_bytes_count{name="own"}'] == 42
    assert metrics['khist_packet_size_bytes_sum{name="own"}'] == 30 * 142 + 12 * 1042
    smaller_reads = metrics['khist_read_size_bytes_bucket{le="1048575"}']
    assert metrics["khist_read_size_bytes_count"] == smaller_reads + 7
    assert metrics[f'khist_block_latency_seconds_count{{disk="{disk}",op="write"}}'] == 20
    assert metrics["khist_runq_latency_seconds_count"] > 0

    assert system.state() == {"ActiveState": "inactive", "Result": "success", "ExecMainStatus": "0",
                              "NRestarts": "0"}
    assert held and not system.processes()
    assert_soon_empty(lambda: held & bpf_objects())
    with pytest.raises(OSError, match="refused"):
        scrape(9747)


def test_other_sources_backends_and_keys_work_in_the_sandbox(system):
    function = {"source": "kfunc:ksys_lseek"}
    timed = '[[histogram]]\nname = "{}"\nlatency = "{}"\nattach = "{}"\ncomm = "rmdir"\n'.format
    system.shell("cat >/etc/khist.toml", "".join([
        histogram("perf", backend="perf"), histogram("named", by=["uid", "cgroup", "kstack"]),
        histogram("function", **function), histogram("kprobe", **function, attach="classic"),
        timed("call", "kfunc:vfs_rmdir", "auto"), timed("return", "kfunc:vfs_rmdir", "classic"),
        timed("user", "uprobe:libc:rmdir", "auto")]))
    probes = "systemctl start sys-kernel-tracing.mount; cat /sys/kernel/tracing/kprobe_events"
    before = system.shell(probes).splitlines()
    with system.serving():
        seeker = in_shell(name="seeker")
        system.shell(f"echo $$ >/sys/fs/cgroup/init.scope/cgroup.procs; {seeker}", seeks(5) + "\n")
        system.shell("cd /run; mkdir a b c; rmdir a b c")
        metrics = scrape(9747)
    assert [metrics[f"khist_{name}_count"] for name in ("perf", "function", "kprobe")] == [5] * 3
    assert {metrics[f"khist_{name}_seconds_count"] for name in ("call", "return", "user")} == {3}
    (named,) = (name for name in metrics if name.startswith("khist_named_count"))
    assert metrics[named] == 5
    assert 'uid="root",cgroup="/init.scope"' in named and "do_syscall_64" in named
    assert set(system.shell(probes).splitlines()) <= set(before)


def test_a_wrong_configuration_fails_the_start_and_is_not_tried_again(system):
    system.shell("cat >/etc/khist.toml", histogram(bukets=1))
    assert system.shell("systemctl start khist || echo $?") == "1"
    assert system.line().startswith("khist: /etc/khist.toml:6: unknown key")
    assert system.state() == {"ActiveState": "failed", "Result": "exit-code", "ExecMainStatus": "2",
                              "NRestarts": "0"}
