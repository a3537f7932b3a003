"""khist works once installed, away from the checkout. scripts/test-fresh covers the static binary."""

import re
import subprocess

import pytest

from harness import BUILD
from main_job import assert_exact, attempt, execute

pytestmark = pytest.mark.host

FILES = ["bin/khist", "libexec/khist/khist-http", "lib/systemd/system/khist.service",
         "share/bash-completion/completions/khist", "share/doc/khist/README.md",
         "share/doc/khist/docs/testing.md", "share/doc/khist/examples/khist.example.toml"]


def assert_complete(prefix):
    assert [name for name in FILES if not (prefix / name).is_file()] == []
    assert "khist" in execute("man", "-M", prefix / "share/man", "8", "khist", check=True).stdout
    assert_exact(attempt(khist=[prefix / "bin/khist"]))

    config = prefix / "serve.toml"
    config.write_text('listen = "127.0.0.1:0"\n[[histogram]]\nname = "reads"\n'
                      'source = "syscalls:sys_enter_read"\nvalue = "count"\n')
    with subprocess.Popen([prefix / "bin/khist", "serve", config], cwd="/", text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        first_line = server.stdout.readline()
        server.terminate()
    assert first_line.startswith("Tracing "), "it has to find its khist-http"


def test_cmake_install(tmp_path):
    execute("cmake", "--install", BUILD, "--prefix", tmp_path, check=True)
    assert_complete(tmp_path)


def test_debian_package(tmp_path):
    execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path,
            "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=gzip", check=True)
    (deb,) = tmp_path.glob("khist_*.deb")
    execute("dpkg-deb", "--extract", deb, tmp_path / "root", check=True)
    assert_complete(tmp_path / "root/usr")

    depends = execute("dpkg-deb", "--field", deb, "Depends", check=True).stdout
    assert re.search(r"libbpf1 \(>= ", depends)
    assert not re.search(r"-dev|clang|llvm|linux-", depends)
