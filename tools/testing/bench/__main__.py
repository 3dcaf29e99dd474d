# SPDX-License-Identifier: GPL-2.0
"""Runs the benchmarks."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

from .harness import Bench


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--perf", type=Path, required=True)
    parser.add_argument("--reference", type=Path, required=True)
    parser.add_argument("only", nargs="*", help="parts of the names of the wanted measurements")
    options = parser.parse_args()

    print(f"{len(os.sched_getaffinity(0))} CPUs, load {os.getloadavg()[0]:.1f}", flush=True)
    with tempfile.TemporaryDirectory(prefix="brperf-bench-") as scratch:
        bench = Bench(options.perf.resolve(), options.reference.resolve(), Path(scratch),
                      options.only)
        for module in sorted(Path(__file__).parent.glob("bench_*.py")):
            bench.topic = module.stem.removeprefix("bench_")
            importlib.import_module(f"{__package__}.{module.stem}").run(bench)
    if not bench.stated:
        raise SystemExit(f"no measurement has {' or '.join(options.only)} in its name")
    print(f"{bench.stated} figures; aims missed: {', '.join(bench.missed) or 'none'}")


main()
