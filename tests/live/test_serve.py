"""khist serve: its counts, its privileges, its clients and its configuration."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import time
import urllib.parse
from pathlib import Path

import pytest

from harness import KHIST, ROOT, TIMEOUT, run
from machine import OWN_NETWORK, do
from seeker import Seeker, seeks
from serving import direct, histogram, page_at, scrape, status_of

EXAMPLE = ROOT / "src" / "serve" / "khist.example.toml"
UNIT = ROOT / "src" / "serve" / "khist.service"
GET = b"GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n"


class Server:
    def __init__(self, text, prefix=()):
        config = os.memfd_create("config")
        os.write(config, f'listen = "127.0.0.1:0"\n{text}'.encode())
        self.process = subprocess.Popen([*prefix, KHIST, "serve", "/dev/stdin"], stdin=config,
                                        stderr=subprocess.PIPE, text=True)
        os.close(config)
        said = ""
        for line in self.process.stderr:
            said += line
            if line.startswith("Tracing "):
                self.port = int(re.search(r":(\d+)/metrics", line)[1])
                return
        raise AssertionError(f"khist exited with {self.process.wait()}: {said}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate(timeout=TIMEOUT)

    def page(self):
        return page_at(self.port)

    def metrics(self):
        return scrape(self.port)

    def connect(self, request=b""):
        client = socket.socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.settimeout(TIMEOUT)
        client.connect(("127.0.0.1", self.port))
        client.sendall(request)
        return client

    def ask(self, request):
        with self.connect(request) as client:
            return client.makefile("rb").read()

    def http_pid(self):
        pid = self.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


@pytest.mark.parametrize("backend", ["bpf", "perf"])
def test_counts_are_exact_and_cumulative(backend):
    with Seeker() as seeker, Server(histogram(backend=backend, buckets=[10, 100])) as server:
        assert server.metrics()["khist_seeks_count"] == 0
        seeker.do(seeks(3, 9), seeks(4, 10))
        assert server.metrics()["khist_seeks_count"] == 7
        seeker.do(seeks(5, 100))
        metrics = server.metrics()
    assert [metrics[f'khist_seeks_bucket{{le="{le}"}}'] for le in (9, 99, "+Inf")] == [3, 7, 12]
    assert metrics.get("khist_seeks_sum") == (567 if backend == "bpf" else None)
    assert metrics['khist_lost_events_total{histogram="khist_seeks",reason="dropped"}'] == 0
    assert any(name.startswith("khist_build_info{") for name in metrics)


def test_series_are_bounded_and_never_go_back():
    with Seeker() as seeker, Server(histogram(by="pid", max_keys=5)) as server:
        before = {}
        for batch in range(1, 5):
            seeker.do(*[seeks(2, how="child")] * 4)
            now = {name: value for name, value in server.metrics().items() if "_count{" in name}
            assert sum(now.values()) == 8 * batch
            assert all(now[name] >= value for name, value in before.items())
            before = now
    assert len(now) == 6 and now['khist_seeks_count{pid="[overflow]"}'] == 22


def test_a_series_keeps_all_its_events():
    with Seeker() as seeker, Server(histogram(by="whence", max_keys=2)) as server:
        seeker.do(seeks(1, 1))
        server.page()
        seeker.do(seeks(1, 2), seeks(1, 3), seeks(100, 1))
        assert server.metrics()['khist_seeks_count{whence="1"}'] == 101


@pytest.mark.guest
def test_a_return_probe_is_removed_without_privileges():
    definitions = Path("/sys/kernel/tracing/kprobe_events")
    with Server('[[histogram]]\nname = "a"\nlatency = "kfunc:vfs_rmdir"\nattach = "classic"') as server:
        assert "khist_" in definitions.read_text()
        server.process.terminate()
        assert server.process.wait(TIMEOUT) == 0
    assert "khist_" not in definitions.read_text()


def test_keys_are_still_named_without_privileges():
    with Seeker() as seeker, Server(histogram(by=["uid", "cgroup", "kstack"])) as server:
        seeker.do(seeks(1))
        (name,) = (name for name in server.metrics() if "_count{" in name)
    assert 'uid="root",cgroup="/' in name and "syscall" in name


def test_the_threads_of_serve_are_not_counted():
    reads = {"source": "syscalls:sys_enter_read", "value": "count",
             "filter": "count == 8 || count == 24"}
    tables = "".join(histogram(name, backend=name.strip("2"), comm="khist", **reads)
                     for name in ("perf", "perf2", "bpf"))
    with Server(tables) as server:
        server.page()
        metrics = server.metrics()
    assert [metrics[f"khist_{name}_count"] for name in ("perf", "perf2", "bpf")] == [0, 0, 0]


def as_the_unit_starts_it():
    names = re.search(r"^AmbientCapabilities=(.*)", UNIT.read_text(), re.M)[1].split()
    wanted = ",".join("+" + name.removeprefix("CAP_").lower() for name in names)
    return ("setpriv", "--reuid=61234", "--regid=61234", "--clear-groups", "--no-new-privs",
            f"--inh-caps={wanted}", f"--ambient-caps={wanted}", f"--bounding-set=-all,{wanted}")


@pytest.mark.parametrize("prefix, user", [((), "65534"), (as_the_unit_starts_it(), "61234")])
def test_the_example_is_served_without_any_privilege(prefix, user):
    run("serve", "--check", EXAMPLE)
    tables = re.sub(r"(?m)^listen.*", "", EXAMPLE.read_text())
    with Server(tables, prefix) as server:
        http = server.http_pid()
        for task in (*Path(f"/proc/{server.process.pid}/task").iterdir(), f"/proc/{http}"):
            status = status_of(task)
            assert set(status["Uid"].split() + status["Gid"].split()) == {user}
            assert {int(status[name], 16) for name in ("CapPrm", "CapEff", "CapAmb")} == {0}
            assert status["NoNewPrivs"] == "1"
        assert not any("anon_inode" in os.readlink(fd) for fd in Path(f"/proc/{http}/fd").iterdir())
        EXAMPLE.read_text()  # At least one read to count.
        metrics = server.metrics()
    assert metrics["khist_read_size_bytes_count"] > 0
    assert metrics["khist_runq_latency_seconds_count"] > 0


@pytest.mark.host
def test_a_configuration_of_the_first_release_keeps_its_meaning():
    stored = ROOT / "tests/fixtures/serve1.toml"
    assert "7 histograms" in run("serve", "--check", stored).stdout
    with Server(re.sub(r"(?m)^listen.*", "", stored.read_text())) as server:
        do("udp", 1, 100, "sleep", 1, 1000, prefix=OWN_NETWORK)
        page = server.page()
    assert re.findall(r"# TYPE khist_(\w+)", page)[:7] == [
        "packet_size_bytes", "reads", "seeks", "softirq_delay_seconds", "call_seconds",
        "wait_seconds", "samples_total"]
    for series, bounds in [('packet_size_bytes_bucket{name="lo",', "63 1023 4095"),
                           ("reads_bucket{", "-1 0 7 63 511"), ("seeks_bucket{", "-11 -1 9"),
                           ("softirq_delay_seconds_bucket{", "0.000009999 0.001499999")]:
        assert re.findall(f'khist_{re.escape(series)}le="(.*)"', page) == [*bounds.split(), "+Inf"]
    assert 'khist_wait_seconds_count{comm="workload",cpu="' in page


@pytest.mark.host
def test_either_process_takes_the_other_with_it():
    with Server(histogram()) as server:
        server.process.send_signal(signal.SIGUSR1)
        server.page()
        server.process.terminate()
        assert server.process.communicate(timeout=TIMEOUT)[1] == ""
        assert server.process.returncode == 0
    with Server(histogram()) as server:
        os.kill(server.http_pid(), signal.SIGKILL)
        assert "khist-http has ended" in server.process.communicate(timeout=TIMEOUT)[1]
        assert server.process.returncode == 1
    with Server(histogram()) as server:
        server.process.kill()
        server.process.communicate(timeout=TIMEOUT)  # Both hold stderr.
        with pytest.raises(ConnectionError):
            server.ask(GET)


@pytest.mark.host
def test_other_requests_get_a_fitting_answer():
    with Server(histogram()) as server:
        for request, status in (
            (b"GET / HTTP/1.0\r\n\r\n", 200),
            (b"GET /metrics?x=1 HTTP/1.1\r\nRange: bytes=" + b"0-1," * 2000 + b"0-1\r\n\r\n", 200),
            (b"GET /../etc/passwd HTTP/1.1\r\n\r\n", 404),
            (b"POST /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\nbody", 405),
            (b"\x16\x03\x01 nonsense\r\n\r\n", 400),
            (b"GET /metrics HTTP/1.1\r\n" + b"A: b\r\n" * 10000, 400),
        ):
            assert server.ask(request).split()[1] == str(status).encode(), request[:40]
        head = server.ask(GET.replace(b"GET", b"HEAD"))
        assert head.endswith(b"\r\n\r\n") and f"Length: {len(server.page())}\r".encode() in head


@pytest.mark.host
def test_slow_and_idle_clients_neither_block_a_scrape_nor_grow_memory():
    with Seeker() as seeker, Server(histogram(by="whence")) as server, \
            contextlib.ExitStack() as crowd:
        seeker.do(*(seeks(1, whence) for whence in range(2000)))
        size = len(server.page())
        assert size > 1_000_000  # More than the sockets hold.
        memory = lambda: 1024 * int(status_of(f"/proc/{server.http_pid()}")["VmHWM"].split()[0])
        before = memory()
        for _ in range(40):  # Each asks for a page of its own, and stops reading.
            crowd.enter_context(server.connect(GET)).recv(1)
        idle = [crowd.enter_context(server.connect(GET[:length % 30])) for length in range(700)]
        assert len(server.page()) == size
        # The scrape did not wait for them to time out: the newest is still connected.
        idle[-1].sendall(GET[699 % 30:])
        assert idle[-1].recv(12) == b"HTTP/1.1 200"
        assert idle[0].recv(1) == b""
        assert memory() - before < 8 * size


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def prometheus(folder, servers, *options):
    """Gives a function that waits until a query has the expected answer."""
    targets = [f"127.0.0.1:{server.port}" for server in servers]
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [
        {"job_name": "khist", "scrape_interval": "500ms",
         "static_configs": [{"targets": targets}]}]}))
    address = f"127.0.0.1:{free_port()}"
    process = subprocess.Popen(
        ["prometheus", f"--config.file={folder}/prometheus.yml",
         f"--storage.tsdb.path={folder}/data", f"--web.listen-address={address}",
         "--log.level=error", *options])

    def wait_until(query):
        url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": query})
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline and process.poll() is None:
            with contextlib.suppress(OSError):
                if result := json.load(direct.open(url))["data"]["result"]:
                    return float(result[0]["value"][1])
            time.sleep(0.1)
        raise AssertionError(f"Prometheus never found {query}")

    try:
        yield wait_until
    finally:
        process.kill()
        process.wait()


@pytest.mark.host
def test_prometheus_adds_up_two_instances(tmp_path):
    with Seeker() as one, Seeker() as two, \
            Server(histogram(pid=one.pid, by="comm", unit="bytes")) as first, \
            Server(histogram(pid=two.pid, by="comm", unit="bytes")) as second:
        one.do('name a"b\\\x1b{', seeks(700, 300))
        two.do(seeks(200, 20), seeks(100, 5000))
        subprocess.run(["promtool", "check", "metrics"], input=first.page(), text=True, check=True)
        with prometheus(tmp_path, [first, second]) as query:
            query("sum(up) == 2")
            assert query("sum(khist_seeks_bytes_count)") == 1000
            assert query("sum(khist_seeks_bytes_sum)") == 700 * 300 + 200 * 20 + 100 * 5000
            for share, low, high in ((0.1, 15, 63), (0.5, 255, 1023), (0.95, 4095, 16383)):
                quantile = f"histogram_quantile({share}, sum by (le) (khist_seeks_bytes_bucket))"
                assert low < query(quantile) <= high


@pytest.mark.host
@pytest.mark.parametrize("text, line, words", [
    (histogram(bukets="1"), 6, "buckets"),
    (histogram(power=1), 6, "power"),
    (histogram(interval=1), 6, "interval"),
    (histogram(top=5), 6, "top"),
    (histogram(break_at=5), 6, "break-at"),
    (histogram(source="syscalls:sys_enter_lsek", power=2), 3, "sys_enter_lseek"),
    (histogram(value="whenc", power=2), 4, "whence"),
    (histogram(filter="offset >", power=2), 5, "filter"),
    (histogram(by="con", power=2), 6, "comm"),
    (histogram(by="ustack"), 6, "user stacks"),
    (histogram() + histogram(), 7, "line 2"),
    (histogram() + histogram("seeks-count"), 7, "line 2"),
    (histogram("build_info"), 2, "khist itself"),
    ('user = "root"\n' + histogram(), 1, "root"),
    ('[[histogram]]\nname = "a"\nlatency = "runq"\nvalue = "prio"', 4, "value"),
], ids=range(15))
def test_a_mistake_is_named_with_its_file_and_line(text, line, words, tmp_path):
    config = tmp_path / "khist.toml"
    config.write_text(text)
    for check in (("--check",), ()):
        error = run("serve", *check, config, status=2).stderr
        assert error.startswith(f"khist: {config}:{line}: ") and words in error


@pytest.mark.host
def test_check_neither_attaches_nor_listens(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config = tmp_path / "khist.toml"
        config.write_text(f'listen = "127.0.0.1:{taken.getsockname()[1]}"\n{histogram()}')
        powerless = ("setpriv", "--bounding-set=-all")
        assert "1 histogram" in run("serve", "--check", config, prefix=powerless).stdout
        assert "in use" in run("serve", config, status=1).stderr
    config.write_text(histogram(backend="perf", by="comm"))
    assert "--by" in run("serve", "--check", config, status=1).stderr
    assert "No such file" in run("serve", tmp_path / "none.toml", status=1).stderr


@pytest.mark.host
def test_a_scrape_makes_no_bpf_call(tmp_path):
    """Some kernels refuse every one from a process that has no capabilities."""
    log = tmp_path / "calls"
    with Seeker() as seeker, \
            Server(histogram(by="whence"), prefix=["strace", "-Df", "-e", "trace=bpf", "-o", log]) as server:
        before = log.read_text().count("bpf(")
        seeker.do(seeks(3))
        assert "_count" in server.page()
        assert 0 < before == log.read_text().count("bpf(")


@pytest.mark.host
def test_a_page_shows_no_address_of_the_kernels():
    with Server(histogram(source="net:net_dev_xmit", value="len", filter="len == 279", by="skbaddr")) as server:
        do("udp", 3, 237, prefix=OWN_NETWORK)
        keys = re.findall(r'skbaddr="([^"]*)"', server.page())
    assert keys and all(re.fullmatch(r"\[address [0-9a-f]{12}]", key) for key in keys)


@pytest.mark.host
def test_a_name_that_looks_like_a_number_stays_as_it_was_typed():
    config = '[[histogram]] # café\nname = "reads"\nsource = "syscalls:sys_enter_read"\nvalue = "count"\ncomm = 1.10\n'
    with Server(config) as server:
        do("name", "1.1", "read", 1, 1, "name", "1.10", "read", 20, 1)
        assert server.metrics()["khist_reads_count"] == 20
