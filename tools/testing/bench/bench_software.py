# SPDX-License-Identifier: GPL-2.0
"""The software branch source on real programs: its cost, and how good its stacks are."""

import itertools
import math
import platform
import shlex
import subprocess
import time
from pathlib import Path
from statistics import mean, stdev

from soft.programs import (ENVIRONMENT, HERE, NAMES, many_short_commands, prepare,
                           threaded_compressor)
from soft.shares import Tally, exact_tallies, sampled_tallies

from .harness import Bench, Command
from .turns import wall_times_in_turns

_DEPTH = 32
_TIMED = ("compiler", "interpreter", "xz", "make")
# About 15 and 3 seconds. The start of a recording costs most.
_TIMED_SIZES = {"long": 250, "short": 50}
# With turns of 0.05 s, even a recorder that takes no samples seems to slow xz by 2%.
_TURN_SECONDS = 0.25
# A pause ages each command that is under way, and the recorder looks harder for old ones.
_BUILD_TURN_SECONDS = 1.5
# Linux makes the first perf event after a pause this long wait for 15 ms or more.
_PAUSE_SECONDS = 1.2
# Two plain runs of xz can differ by 5% even in turns, so rounds go on until the mean is this sure.
_STANDARD_ERROR = 0.5
_TIMED_ROUNDS = range(4, 13)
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
    return [bench.perf, "record", "--branch-source=software", "-j", "any,u", "-F", "1000", "-q",
            "-o", data, "--", *command]


def _workload(bench: Bench, name: str, size: int) -> Command:
    if name == "make":
        return many_short_commands(bench.scratch, 5 * size)
    if name == "xz":
        return threaded_compressor(bench.scratch, size)
    return prepare(name, bench.scratch, size).command


def _without_events(bench: Bench) -> Command:
    deny = bench.scratch / "deny"
    subprocess.run(["gcc", "-o", deny, HERE.parent / "suite/programs/deny_perf_events.c"],
                   check=True)
    return [deny, "1"]


def _standard_error(values: list[float]) -> float:
    return stdev(values) / math.sqrt(len(values))


def _cost(bench: Bench, name: str, length: str) -> None:
    """States how many percent longer the whole recording takes than the program."""
    plain = _workload(bench, name, _TIMED_SIZES[length])
    turn = _BUILD_TURN_SECONDS if (name, length) == ("make", "long") else _TURN_SECONDS
    means: dict[str, Command] = {"events": [], "ticks": _without_events(bench)}
    files = [bench.scratch / f"{kind}.data" for kind in means]
    # The filter that denies perf events has its own cost, which is not ours.
    commands = [command for prefix, data in zip(means.values(), files)
                for command in ([*prefix, *plain], [*prefix, *_recording(bench, data, plain)])]
    slowdowns: list[list[float]] = [[] for _ in means]
    for done in range(1, _TIMED_ROUNDS.stop):
        time.sleep(_PAUSE_SECONDS)
        times = wall_times_in_turns(commands, bench.scratch, bench.environment(ENVIRONMENT),
                                    done % len(commands), turn)
        for slower, alone, recorded in zip(slowdowns, times[::2], times[1::2]):
            slower.append(100 * (recorded / alone - 1))
        if done in _TIMED_ROUNDS and max(map(_standard_error, slowdowns)) <= _STANDARD_ERROR:
            break
    for kind, data, slower, alone in zip(means, files, slowdowns, times[::2]):
        stacks = subprocess.check_output([bench.perf, "script", "-i", data, "-F", "brstack"],
                                         text=True, stderr=subprocess.DEVNULL).splitlines()
        full = sum(len(stack.split()) == _DEPTH for stack in stacks)
        bench.bound(f"slower-{length}-{name}-{kind}", mean(slower), "%", at_most=5)
        print(f"    of {alone:.1f} s, with a standard error of {_standard_error(slower):.1f} after "
              f"{len(slower)} rounds; {len(stacks) / alone:.0f} stacks for each second that it "
              f"takes alone, {100 * full / len(stacks):.1f}% of them full", flush=True)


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
    if platform.machine() not in ("x86_64", "aarch64"):
        print("software: skipped, since the source needs x86-64 or arm64")
        return
    for length, name in itertools.product(_TIMED_SIZES, _TIMED):
        if bench.wants(f"slower-{length}-{name}"):
            _cost(bench, name, length)
    for name in NAMES:
        if bench.wants(f"taken-share-{name}"):
            _accuracy(bench, name)
