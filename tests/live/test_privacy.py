"""What only root may see stays with the user who ran khist."""

import os
import stat

import pytest

from harness import run, workload

pytestmark = pytest.mark.host
UNDER_SUDO = {**os.environ, "SUDO_UID": "1234", "SUDO_GID": "5678"}


def access(path):
    status = path.stat()
    return stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid


def test_a_saved_trace_is_the_callers_alone(tmp_path):
    run("--break-at", 5, "--save", tmp_path / "saved", "syscalls:sys_enter_read", "count", "--",
        *workload("read", 1, 9), env=UNDER_SUDO)
    assert access(tmp_path / "saved") == (0o600, 1234, 5678)


@pytest.mark.parametrize("form", ["json", "html"])
@pytest.mark.parametrize("request_,private", [
    (["net:net_dev_xmit", "len", "--by", "skbaddr"], True),
    (["syscall:openat", "flags", "--by", "filename"], True),
    (["net:net_dev_xmit", "len", "--by", "name"], False)])
def test_a_report_with_addresses_or_a_processs_text_is_too(request_, private, form, tmp_path):
    run(*request_, "--format", form, "-o", tmp_path / "out", "--", "true", env=UNDER_SUDO, umask=0o022)
    assert access(tmp_path / "out") == ((0o600, 1234, 5678) if private else (0o644, 0, 0))
