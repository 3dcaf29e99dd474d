# SPDX-License-Identifier: GPL-2.0
"""The software branch source on real programs: its cost, and how good its stacks are."""

import os
import platform
import shlex
import subprocess
from pathlib import Path
from statistics import median, quantiles

from soft.programs import ENVIRONMENT, NAMES, prepare
from soft.shares import Tally, exact_tallies, sampled_tallies

from .harness import Bench, Command
from .turns import wall_times_in_turns

_DEPTH = 32
# Two seconds or so.
_TIMED_SIZE = 20
_PAIRS = 7
# Callgrind runs the program once. It is recorded in rounds, until chance plays little part.
_ROUND_SECONDS = 10
_ROUNDS_AT_MOST = 15
_ENOUGH_EXECUTIONS = 4000
# A conditional is hot with this share of all their executions; the busiest few are anyway.
_HOT_SHARE = 0.01
_BUSIEST = 10
# Callgrind's CPU lacks these, and glibc must choose the same routines with and without it.
_SAME_ROUTINES = {**ENVIRONMENT, "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-RTM"}


def _recording(bench: Bench, data: Path, command: Command) -> Command:
    return [bench.perf, "record", "--branch-source=software", "-j", "any,u", "-F", "1000", "-N",
            "-q", "-o", data, "--", *command]


def _cost(bench: Bench, name: str) -> float:
    """States, and returns, how many percent longer the whole recording takes than the program."""
    data = bench.scratch / "timed.data"
    # The CPUs of a virtual machine differ in speed. The recorder may use any.
    plain = ["taskset", "-c", str(max(os.sched_getaffinity(0))),
             *prepare(name, bench.scratch, _TIMED_SIZE).command]
    commands = [plain, _recording(bench, data, plain)]
    ratios, rates = [], []
    for _ in range(_PAIRS):
        alone, recorded = wall_times_in_turns(commands, bench.scratch,
                                              bench.environment(ENVIRONMENT))
        stacks = subprocess.check_output([bench.perf, "script", "-i", data, "-F", "brstack"],
                                         text=True).splitlines()
        ratios.append(recorded / alone)
        rates.append(len(stacks) / alone)
    slower = 100 * (median(ratios) - 1)
    low, _, high = (100 * (ratio - 1) for ratio in quantiles(ratios))
    short = sum(len(stack.split()) < _DEPTH for stack in stacks)
    bench.bound(f"slower-{name}", slower, "%", at_most=15)
    print(f"    quartiles {low:.1f}% and {high:.1f}%; {median(rates):.0f} stacks for each "
          "second that the program takes alone")
    bench.bound(f"short-stacks-{name}", 100 * short / len(stacks), "%", at_most=5)
    return slower


def _accuracy(bench: Bench, name: str) -> None:
    data = bench.scratch / "repeated.data"
    command = prepare(name, bench.scratch).command
    times = round(_ROUND_SECONDS / bench.measure(command, runs=1, env=_SAME_ROUTINES).cpu)
    repeated = ["sh", "-c", f"for _ in $(seq {times}); do {shlex.join(command)}; done"]
    exact = exact_tallies(command, _SAME_ROUTINES, bench.scratch)
    total = sum(tally.executed for tally in exact.values())
    ranked = sorted(exact, key=lambda site: -exact[site].executed)
    hot = [site for rank, site in enumerate(ranked)
           if rank < _BUSIEST or exact[site].executed >= _HOT_SHARE * total]
    sampled = dict.fromkeys(hot, Tally(0, 0))
    worst: list[float] = []
    while (len(worst) < _ROUNDS_AT_MOST
           and min(tally.executed for tally in sampled.values()) < _ENOUGH_EXECUTIONS):
        bench.measure(_recording(bench, data, repeated), runs=1, env=_SAME_ROUTINES)
        for site, more in sampled_tallies(bench.perf, data, hot).items():
            sampled[site] = Tally(sampled[site].taken + more.taken,
                                  sampled[site].executed + more.executed)
        worst.append(max(abs(tally.percent - exact[site].percent) if tally.executed else 100
                         for site, tally in sampled.items()))
    bench.bound(f"taken-share-{name}", worst[-1], " points", at_most=5)
    print(f"    the worst of {len(hot)} hot conditionals, after {len(worst) * _ROUND_SECONDS} s; "
          f"{worst[0]:.1f} after {_ROUND_SECONDS} s", flush=True)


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
