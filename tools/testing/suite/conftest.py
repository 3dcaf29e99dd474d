# SPDX-License-Identifier: GPL-2.0
"""Ends each run with the line `N passed, N failed, N skipped`."""
import signal

import pytest
from recorder import need_perf_events
from software import Source, denier

# A background job starts with Ctrl-C ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def deny_events(tmp_path_factory):
    return denier(tmp_path_factory.mktemp("deny"))


@pytest.fixture(params=["events", "ticks"])
def source(request, tmp_path):
    """The software source, with perf events allowed and denied."""
    if request.param == "events":
        need_perf_events()
    prefix = () if request.param == "events" else request.getfixturevalue("deny_events")
    failed_before = request.session.testsfailed
    yield Source(prefix, tmp_path / "perf.data")
    # A guest keeps its files in memory.
    if request.session.testsfailed == failed_before:
        for data in tmp_path.glob("perf.data*"):
            data.unlink()


@pytest.fixture
def as_equals(source, tmp_path):
    """As in a container: the tracer has no scheduling group of its own, and no priority."""
    source.prefix += (*denier(tmp_path, "setsid"), *denier(tmp_path, "setpriority"))


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return
    passed, failed, errors, skipped = (len(reporter.stats.get(kind, ()))
                                       for kind in ("passed", "failed", "error", "skipped"))
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
