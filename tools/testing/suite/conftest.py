# SPDX-License-Identifier: GPL-2.0
"""Ends each run with the line `N passed, N failed, N skipped`. Helpers are in harness.py."""
import signal

# A background job starts with Ctrl-C ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return
    passed, failed, errors, skipped = (len(reporter.stats.get(kind, ()))
                                       for kind in ("passed", "failed", "error", "skipped"))
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
