"""Which tests run where."""

import pytest

from harness import IN_GUEST


def pytest_configure(config):
    config.addinivalue_line("markers", "host: does not depend on the kernel, so guests leave it out")
    config.addinivalue_line("markers", "guest: changes the machine, or needs a Debian kernel")


def pytest_collection_modifyitems(config, items):
    if IN_GUEST:
        left_out = [item for item in items if item.get_closest_marker("host")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if not item.get_closest_marker("host")]
        return
    for item in items:
        if item.get_closest_marker("guest"):
            item.add_marker(pytest.mark.skip(reason="runs only in a guest: see scripts/vm"))
