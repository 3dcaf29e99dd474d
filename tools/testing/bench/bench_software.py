# SPDX-License-Identifier: GPL-2.0
"""The software branch source on real programs: its cost, and how good its stacks are."""

import platform
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

from soft.programs import ENVIRONMENT, NAMES, prepare
from soft.shares import exact_tallies, sampled_tallies

from .harness import Bench, Command

_DEPTH = 32
# A second or so, in pairs of runs whose order alternates.
_TIMED_SIZE = 10
_PAIRS = 13
# Callgrind runs the program once; the recording holds this many seconds of the same run.
_RECORDED_SECONDS = 10
# A conditional is hot with this share of all their executions; the busiest few are anyway.
_HOT_SHARE = 0.01
_BUSIEST = 10
# Callgrind's CPU lacks these, and glibc must choose the same routines with and without it.
_SAME_ROUTINES = {**ENVIRONMENT, "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-RTM"}


def _recording(bench: Bench, data: Path, command: Command) -> Command:
    return [bench.perf, "record", "--branch-source=software", "-j", "any,u", "-F", "1000", "-N",
            "-o", data, "--", *command]


def _cost(bench: Bench, name: str) -> float:
    """States, and returns, how many percent longer the whole recording takes than the program."""
    data = bench.scratch / "timed.data"
    plain = prepare(name, bench.scratch, _TIMED_SIZE).command
    commands = [plain, _recording(bench, data, plain)]
    ratios, rates = [], []
    for pair in range(_PAIRS):
        costs = {which: bench.measure(commands[which], runs=1, env=ENVIRONMENT)
                 for which in (pair % 2, 1 - pair % 2)}
        ratios.append(costs[1].wall / costs[0].wall)
        stacks = subprocess.check_output([bench.perf, "script", "-i", data, "-F", "brstack"],
                                         text=True).splitlines()
        rates.append(len(stacks) / costs[0].cpu)
    slower = 100 * (median(ratios) - 1)
    low, _, high = (100 * (ratio - 1) for ratio in quantiles(ratios))
    short = sum(len(stack.split()) < _DEPTH for stack in stacks)
    bench.bound(f"slower-{name}", slower, "%", at_most=15)
    print(f"    quartiles {low:.1f}% and {high:.1f}%; {median(rates):.0f} stacks for each "
          "second of the program's CPU time")
    bench.bound(f"short-stacks-{name}", 100 * short / len(stacks), "%", at_most=5)
    return slower


def _accuracy(bench: Bench, name: str) -> None:
    data = bench.scratch / "repeated.data"
    command = prepare(name, bench.scratch).command
    times = round(_RECORDED_SECONDS / bench.measure(command, runs=1, env=_SAME_ROUTINES).cpu)
    repeated = ["sh", "-c", f"for _ in $(seq {times}); do {shlex.join(command)}; done"]
    with ThreadPoolExecutor() as pool:
        counting = pool.submit(exact_tallies, command, _SAME_ROUTINES, bench.scratch)
        bench.measure(_recording(bench, data, repeated), runs=1, env=_SAME_ROUTINES)
    exact = counting.result()
    total = sum(tally.executed for tally in exact.values())
    ranked = sorted(exact, key=lambda site: -exact[site].executed)
    hot = [site for rank, site in enumerate(ranked)
           if rank < _BUSIEST or exact[site].executed >= _HOT_SHARE * total]
    sampled = sampled_tallies(bench.perf, data, hot)
    errors = [abs(sampled[site].percent - exact[site].percent) if sampled[site].executed else 100
              for site in hot]
    bench.bound(f"taken-share-{name}", max(errors), " points", at_most=5)
    print(f"    the worst of {len(hot)} hot conditionals; the median is off by "
          f"{median(errors):.1f}", flush=True)


def run(bench: Bench) -> None:
    if platform.machine() != "x86_64":
        print("software: skipped, since the source needs x86-64")
        return
    slower = [_cost(bench, name) for name in NAMES
              if bench.wants(f"slower-{name}") or bench.wants(f"short-stacks-{name}")]
    if len(slower) == len(NAMES):
        bench.bound("slower-at-worst", max(slower), "%", at_most=5)
    for name in NAMES:
        if bench.wants(f"taken-share-{name}"):
            _accuracy(bench, name)
