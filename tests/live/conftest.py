"""Which tests run where."""

import pytest

from harness import IN_GUEST

MARKS = {
    "host": "does not depend on the kernel, so guests leave it out",
    "guest": "changes the machine or needs a Debian kernel, so the host skips it",
    "long": "takes minutes, so it runs only with --long",
    "last": "changes the guest for good, so it runs after all others",
}


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that take minutes")


def pytest_configure(config):
    for name, meaning in MARKS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: item.get_closest_marker("last") is not None)
    if IN_GUEST:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("host")])
        items[:] = [item for item in items if not item.get_closest_marker("host")]
    for item in items:
        if item.get_closest_marker("guest") and not IN_GUEST:
            item.add_marker(pytest.mark.skip(reason="runs only in a guest: see scripts/vm"))
        elif item.get_closest_marker("long") and not config.getoption("long"):
            item.add_marker(pytest.mark.skip(reason="takes minutes: see scripts/test-kernels"))
