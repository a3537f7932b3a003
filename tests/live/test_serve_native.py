"""khist serve: native histograms, compression, and telling systemd."""

import gzip
import math
import random
import socket
import subprocess
import urllib.request

import pytest

from harness import TIMEOUT, run
from seeker import Seeker, seeks
from serving import direct, histogram
from test_serve import Server, prometheus

pytestmark = pytest.mark.host
PROTOBUF = "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited"


def test_quantiles_in_prometheus_are_within_5_percent(tmp_path):
    chance = random.Random(1)
    # About 2 ms with a long tail, in nanoseconds. The last is just past an edge of the default rows.
    values = sorted([int(chance.lognormvariate(14.5, 1)) for _ in range(2980)] + [74_500_000] * 20)
    config = (histogram("wait", unit="ns", by="comm") + histogram("signed", value="whence - 2000000")
              + histogram("rows", backend="perf") + histogram("zeros", value="whence & 0")
              + '[[histogram]]\nname = "runq"\nlatency = "runq"\ncomm = "nobody-here"\n'
              + histogram("calls").replace('value = "whence"\n', ""))
    with Seeker() as seeker, Server(config) as server:
        seeker.do('name a"b', *(seeks(1, value) for value in values))
        with prometheus(tmp_path, [server], "--enable-feature=native-histograms") as query:
            assert query("""histogram_count(khist_wait_seconds{comm='a"b'})""") == len(values)
            assert query("histogram_sum(khist_wait_seconds)") == pytest.approx(sum(values) / 1e9)
            for share in (0.01, 0.1, 0.5, 0.9, 0.99, 0.999):
                true = values[math.ceil(share * len(values)) - 1]
                assert query(f"histogram_quantile({share}, sum(khist_wait_seconds))") == pytest.approx(
                    true / 1e9, rel=0.05)
                assert query(f"histogram_quantile({share}, khist_signed)") == pytest.approx(true - 2e6, rel=0.05)
            assert query("histogram_quantile(0.5, khist_zeros)") == pytest.approx(0)
            assert query("histogram_count(khist_runq_seconds)") == 0
            # The perf backend has only classic buckets, and those are the text's.
            assert query('khist_rows_bucket{le="+Inf"}') == query("khist_calls_total") == len(values)
            assert query("count(khist_rows_bucket)") == server.page().count("khist_rows_bucket{")
            assert query("sum(khist_lost_events_total{reason='dropped'})") == 0
            assert query("khist_pending_operations") == 0 and query("khist_build_info") == 1


def test_the_reply_has_the_form_that_was_asked_for():
    with Seeker() as seeker, Server(histogram(by="whence")) as server:
        seeker.do(*(seeks(1, value) for value in range(300)))

        def get(accept="*/*", encoding="identity"):
            reply = direct.open(urllib.request.Request(f"http://127.0.0.1:{server.port}/metrics", headers={
                "Accept": accept, "Accept-Encoding": encoding}), timeout=TIMEOUT)
            return reply.headers.get_content_type(), reply.headers["Content-Encoding"], reply.read()

        text, binary = get(), get(PROTOBUF)
        assert (text[:2], binary[:2]) == (("text/plain", None), ("application/vnd.google.protobuf", None))
        subprocess.run(["promtool", "check", "metrics"], input=text[2], check=True)
        for accept, plain in (("*/*", text), (PROTOBUF, binary)):
            kind, encoding, packed = get(accept, "br, GZIP;q=0.5")
            assert (kind, encoding, gzip.decompress(packed)) == (plain[0], "gzip", plain[2])
            assert len(packed) < len(plain[2]) / 4
        assert get(encoding="gzip;q=0") == text
        assert get(f"text/plain;version=0.0.4;q=0.9, {PROTOBUF};q=0.2") == text
        assert get("application/openmetrics-text;version=1.0.0,text/plain;q=0.5") == text
        assert get(f"{PROTOBUF.replace(';', '; ')};q=0.7,text/plain;q=0.3") == binary


def test_systemd_is_told_only_of_a_start_that_worked(tmp_path):
    name = f"khist-test-{random.getrandbits(64)}"
    as_service = ["env", f"NOTIFY_SOCKET=@{name}"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + name)
        (tmp_path / "wrong.toml").write_text(histogram(bukets=1))
        run("serve", tmp_path / "wrong.toml", prefix=as_service, status=2)
        with pytest.raises(BlockingIOError):
            systemd.recv(99, socket.MSG_DONTWAIT)
        systemd.settimeout(TIMEOUT)
        with Server(histogram(), prefix=as_service):
            assert systemd.recv(99) == b"READY=1"
