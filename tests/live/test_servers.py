"""Which query and which file, on real servers that the tests start on loopback."""

import contextlib
import http.client
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import TIMEOUT, Tracing, counts

pytestmark = pytest.mark.host
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
AS_NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}


@pytest.fixture(name="folder")
def a_folder_for_nobody():
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 65534, 65534)
        yield Path(folder)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def running(command, is_ready):
    with subprocess.Popen(command, **AS_NOBODY) as server:
        try:
            while not is_ready():
                assert server.poll() is None
                time.sleep(0.05)
            yield server
        finally:
            server.terminate()
            server.wait(TIMEOUT)


@pytest.mark.skipif(POSTGRES is None, reason="PostgreSQL is not installed")
def test_postgresqls_queries(folder):
    port = str(free_port())
    address = ["-h", "127.0.0.1", "-p", port]
    subprocess.run([POSTGRES / "initdb", "--no-sync", "-A", "trust", "-U", "test", folder / "data"], check=True,
                   stdout=subprocess.DEVNULL, **AS_NOBODY)
    queries = {"select 1": 5, "select pg_sleep(0.05)": 2, f"select '{'x' * 300}a'": 1, f"select '{'x' * 300}b'": 3}
    with running([POSTGRES / "postgres", "-D", folder / "data", "-k", folder, *address],
                 lambda: subprocess.run([POSTGRES / "pg_isready", "-q", "-U", "test", *address], check=False).returncode == 0) as server:
        probes = (f"usdt:postgres:postgresql:query__{end}" for end in ("start", "done"))
        with Tracing("latency", *probes, "--by", "arg0:str", "-p", server.pid, "--children") as khist:
            commands = [f"--command={query}" for query, times in queries.items() for _ in range(times)]
            subprocess.run([POSTGRES / "psql", "-U", "test", *address, "postgres", *commands], check=True, stdout=subprocess.DEVNULL)
            (found,) = khist.stop()
    assert counts(found) == queries
    assert found["histograms"][0]["key"]["arg0:str"] == "select pg_sleep(0.05)" and found["histograms"][0]["min"] >= 50e6


@pytest.mark.skipif(shutil.which("nginx", path="/usr/sbin") is None, reason="nginx is not installed")
def test_nginxs_files(folder):
    port = free_port()
    (folder / "page").write_bytes(b"x" * 1234)
    places = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "conf").write_text(f"""daemon off; worker_processes 2; pid {folder}/pid; error_log stderr crit; events {{}}
        http {{ access_log off; {places} server {{ listen 127.0.0.1:{port}; root {folder}; }} }}""")

    def status_of(path):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)) as connection:
            try:
                connection.request("GET", path)
            except ConnectionRefusedError:
                return None
            return connection.getresponse().status

    with running(["/usr/sbin/nginx", "-e", "stderr", "-c", folder / "conf"], lambda: status_of("/page")) as server:
        scope = ("-p", server.pid, "--children")
        with Tracing("syscall:openat", "--by", "filename,errno", "-f", "ret < 0", *scope) as failures, \
                Tracing("syscall:pread64", "ret", "--by", "file", *scope) as reads:
            assert [status_of(path) for path in ["/page"] * 7 + ["/gone"] * 3] == [200] * 7 + [404] * 3
            assert counts(failures.stop()[0]) == {(f"{folder}/gone", "ENOENT"): 3}
            (page,) = reads.stop()[0]["histograms"]
    assert (page["key"], page["count"], page["sum"]) == ({"file": f"{folder}/page"}, 7, 7 * 1234)
