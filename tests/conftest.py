import os
import shutil

import pytest

pytest_plugins = ["pytester"]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests")


def missing_needs():
    from tests.support.tools import find_chromium

    found = {"browser": find_chromium(), "node": shutil.which("npm")}
    return [marker for marker, present in found.items() if not present]


def pytest_configure(config):
    if os.environ.get("CI") and (missing := missing_needs()):
        raise pytest.UsageError(f"CI must run every test, but cannot run those marked {missing}.")


def pytest_collection_modifyitems(config, items):
    left_out = {*missing_needs(), *([] if config.getoption("--full") else ["full"])}
    items[:] = [item for item in items if not left_out & {m.name for m in item.iter_markers()}]
    for item in items:
        if item.get_closest_marker("full"):
            item.add_marker(pytest.mark.timeout(900))


def pytest_terminal_summary(terminalreporter, config):
    for line in config.getini("markers"):
        if line.partition(":")[0] in missing_needs():
            terminalreporter.write_line(f"NOT RUN: tests marked {line}", yellow=True)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
