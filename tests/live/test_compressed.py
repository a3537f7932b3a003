"""Recordings and saved reports that gzip, zstd or xz has compressed."""

import random
import subprocess
import sys

import pytest

from harness import KHIST, ROOT, TIMEOUT, counts, report, reports, run

sys.path.append(str(ROOT / "scripts" / "benchmarks"))
import synthetic_perf  # noqa: E402
import synthetic_traces as synthetic  # noqa: E402

pytestmark = pytest.mark.host
each_program = pytest.mark.parametrize("program", ["gzip", "zstd", "xz"])
WAITS = ("latency", "runq", "--by", "comm")


def pack(program, data):
    return subprocess.run([program, "-1", "-c"], input=data, capture_output=True, check=True).stdout


def through_pipe(data, *args):
    return subprocess.run([KHIST, "--format", "json", *args], input=data, capture_output=True, timeout=TIMEOUT)


@each_program
@pytest.mark.parametrize("write", [synthetic.write_text, synthetic.write_dat, synthetic_perf.write_perf_data])
def test_a_recording_counts_as_it_does_unpacked(program, write, tmp_path):
    path = tmp_path / "recording"
    waits = write(path, 700_000) * synthetic.ROUNDS
    plain = path.read_bytes()
    # Files that were compressed one by one and then joined are one file.
    path.write_bytes(pack(program, plain[:300_001]) + pack(program, plain[300_001:]))
    (piped,) = reports(through_pipe(path.read_bytes(), *WAITS, "--input", "-").stdout)
    assert counts(report(*WAITS, "--input", path)) == counts(piped) == {"sender0": waits, "sender1": waits}


@each_program
def test_saved_reports_add_up(program, tmp_path):
    waits = synthetic.write_text(tmp_path / "text", 100_000) * synthetic.ROUNDS
    saved = run(*WAITS, "--input", tmp_path / "text", "--format", "json", "-i", 1).stdout
    (tmp_path / "saved").write_bytes(pack(program, saved.encode()))
    (total,) = reports(run("report", "--format", "json", tmp_path / "saved").stdout)
    assert counts(total) == {"sender0": waits, "sender1": waits}


@each_program
@pytest.mark.parametrize("is_noise", [False, True])
def test_damage_is_never_taken_for_the_end(program, is_noise, tmp_path):
    """Noise is stored as it is, and not compressed."""
    path, chance = tmp_path / "text", random.Random(1)
    synthetic.write_text(path, 400_000)
    noise = b"# " + chance.randbytes(300_000).replace(b"\n", b"x") + b"\n" if is_noise else b""
    whole = pack(program, path.read_bytes() + noise)
    expected = counts(report(*WAITS, "--input", path))
    for end in [7, len(whole) - 1, len(whole) - 4, len(whole) - 10, *chance.sample(range(9, len(whole)), 8)]:
        path.write_bytes(whole[:end])
        assert "truncated or damaged" in run(*WAITS, "--input", path, status=1).stderr, end
    for place in chance.sample(range(12, len(whole)), 8):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1:])
        done = run(*WAITS, "--input", path, "--format", "json", status=None)
        assert done.returncode == 1 or counts(*reports(done.stdout)) == expected, place


def test_what_expands_without_bound_is_refused(tmp_path):
    block = pack("zstd", (b"#" * 9999 + b"\n") * 3000)
    (tmp_path / "bomb").write_bytes(block * 1000)  # 30 GB
    done = run(*WAITS, "--input", tmp_path / "bomb", status=1)
    assert "more than 256 MiB and 1000 times its size" in done.stderr
    (tmp_path / "bomb").write_bytes(pack("zstd", (b" " * 9999 + b"\n") * 3000) * 1000)
    assert "1000 times its size" in run("report", tmp_path / "bomb", status=1).stderr
