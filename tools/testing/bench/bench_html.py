# SPDX-License-Identifier: GPL-2.0
"""The HTML report of the 1 GB input: its size, and how long its slowest view takes to open."""

import time

from browser import have_browser, start_browser

from . import inputs
from .harness import Bench

VIEWS = ["summary", "functions", "branches", "history", "function/0"]


def run(bench: Bench) -> None:
    if not bench.wants("page"):
        return
    page = bench.scratch / "page.html"
    cost = bench.measure([bench.perf, "report", "--html", page, "-i", inputs.tenfold()], runs=1)
    bench.bound("page-written-in", cost.wall, " s")
    bench.bound("page-size", page.stat().st_size / 1e6, " MB", at_most=10)
    if not have_browser():
        print("html/page-opens-in: skipped, as Chromium is not installed")
        return
    slowest = 0.0
    with start_browser() as driver:
        for view in VIEWS:
            driver.get("about:blank")
            start = time.perf_counter()
            driver.get(f"{page.as_uri()}#{view}")
            driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
            slowest = max(slowest, time.perf_counter() - start)
    bench.bound("page-opens-in", slowest, " s", at_most=2)
