# SPDX-License-Identifier: GPL-2.0
"""The benchmarks' recordings: walks through CPython's debug library, made once."""

import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Callable, Iterable, Iterator

import synth
from synth import (BRANCH_FIELDS, CONTEXT_USER, PLAIN_FIELDS, Binary, Branch, Comm, Event, Exit,
                   FinishedRound, Fork, Mmap, Process, Program, Record, Recording, Sample,
                   SampleField)

DEPTH = 32
# 824 bytes each, so 100 MB.
SAMPLES = 122_000
# Without stacks they have 48 bytes.
_PLAIN_SAMPLES = 2_100_000
_DISTINCT_BRANCHES = 22_000
_SAMPLES_A_ROUND = 1000


@cache
def library() -> Binary:
    found = sorted(Path("/usr/lib").glob("*/libpython3.*d.so.1.0"))
    if not found:
        raise SystemExit("the benchmarks need the package libpython3-dbg")
    return Binary(found[-1])


@dataclass
class _Workload:
    """Walks from random functions, youngest branch first. A few are hot and most are cold."""

    process: Process
    walks: list[list[Branch]]

    def stacks(self, count: int) -> Iterator[list[Branch]]:
        random = Random(2)
        weights = list(accumulate(1 / (10 + rank) for rank in range(len(self.walks))))
        for walk in random.choices(self.walks, cum_weights=weights, k=count):
            start = random.randrange(len(walk) - DEPTH + 1)
            yield walk[start:start + DEPTH]


@cache
def _workload(binary: Callable[[], Binary] = library) -> _Workload:
    random = Random(1)
    process = Process(Program(binary()), plain=True)
    starts = [process.biases[binary()] + f.start for f in binary().functions.values()]
    walks: list[list[Branch]] = []
    distinct: set[tuple[int, int]] = set()
    while len(distinct) < _DISTINCT_BRANCHES:
        walk = [step.branch for step in process.walk(random.choice(starts), 3 * DEPTH, random)]
        if len(walk) >= DEPTH:
            walks.append(walk[::-1])
            distinct.update((branch.source, branch.target) for branch in walk)
    return _Workload(process, walks)


def _sample(pid: int, number: int, stack: list[Branch]) -> Iterator[Record]:
    yield Sample(pid=pid, ip=stack[0].target, time=_time(number) + 10, cpu=number % 4,
                 branches=stack)
    if number % _SAMPLES_A_ROUND == _SAMPLES_A_ROUND - 1:
        yield FinishedRound()


def _time(number: int) -> int:
    return 10**12 + number * 250_000


def _one_process(samples: int, binary: Callable[[], Binary] = library) -> Iterator[Record]:
    workload = _workload(binary)
    yield from workload.process.start(_time(0), "python")
    for number, stack in enumerate(workload.stacks(samples)):
        yield from _sample(workload.process.pid, number, stack)


def _many_processes() -> Iterator[Record]:
    """As in a parallel build: 5,000 short processes of 20 mappings, each at its own address."""
    workload = _workload()
    own_bias = workload.process.biases[library()]
    lifetime = SAMPLES // 5000
    yield Comm(1, "make")
    for number, stack in enumerate(workload.stacks(SAMPLES)):
        pid = 1000 + number // lifetime
        shift = pid << 24
        if number % lifetime == 0:
            time = _time(number)
            yield Fork(pid, 1, time=time)
            yield Comm(pid, f"python-{pid % 50}", exec=True, time=time + 1)
            yield from library().mappings(pid, own_bias + shift, time + 2)
            for index in range(19):
                yield Mmap(pid, 0x7f0000000000 + shift + (index << 16), 1 << 16,
                           f"/usr/lib/plug-in-{(pid + index) % 200}.so", time=time + 3)
        yield from _sample(pid, number, [
            Branch(b.source + shift, b.target + shift, b.mispredicted, cycles=b.cycles)
            for b in stack])
        if number % lifetime == lifetime - 1:
            yield Exit(pid, 1, time=_time(number) + 20)


def _cached(name: str, records: Callable[[], Iterable[Record]], compression: int = 0,
            binary: Callable[[], Binary] = library, frame_bytes: int = 0,
            fields: int = BRANCH_FIELDS) -> Path:
    def make(folder: Path) -> None:
        print(f"generating the {name} recording in {folder} (once)", file=sys.stderr, flush=True)
        Recording([Event(sample_type=fields)], records(),
                  {str(binary().path): binary().build_id}).write(
            folder / "perf.data", compression=compression, frame_bytes=frame_bytes)

    sources = [Path(__file__), *sorted(Path(synth.__file__).parent.glob("*.py"))]
    folder = synth.cache_entry(f"bench/{name}", [*sources, binary().build_id.hex()], make)
    return in_page_cache(folder / "perf.data")


def in_page_cache(path: Path) -> Path:
    """As a file that was read from disk lies there, not in the small pieces it was written in."""
    with path.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        while file.read(1 << 20):
            pass
    return path


def standard() -> Path:
    return _cached("standard", lambda: _one_process(SAMPLES))


def tenfold() -> Path:
    return _cached("tenfold", lambda: _one_process(10 * SAMPLES))


def tiny() -> Path:
    return _cached("tiny", lambda: _one_process(10))


def compressed() -> Path:
    return _cached("compressed", lambda: _one_process(SAMPLES), compression=1)


def compressed_in_frames() -> Path:
    """As our own `record -z` writes."""
    return _cached("frames", lambda: _one_process(SAMPLES), compression=1, frame_bytes=1 << 21)


def without_stacks() -> Path:
    return _cached("without-stacks", lambda: _one_process(_PLAIN_SAMPLES), fields=PLAIN_FIELDS)


def _deep_calls(depth: int) -> Iterator[Record]:
    """200 samples, each at the end of its own chain of functions."""
    process = _workload().process
    code = [process.biases[library()] + f.start + 1 for f in library().functions.values()]
    random = Random(3)
    yield from process.start(_time(0), "python")
    for number in range(200):
        chain = random.sample(code, depth)
        yield Sample(pid=process.pid, ip=chain[0], time=_time(number) + 10,
                     callchain=[CONTEXT_USER, *chain])


def deep_calls(depth: int) -> Path:
    return _cached(f"deep-{depth}", lambda: _deep_calls(depth),
                   fields=PLAIN_FIELDS | SampleField.CALLCHAIN)


def system_wide() -> Path:
    return _cached("system-wide", _many_processes)


@cache
def huge_binary() -> Binary:
    """Five copies of the library's code and DWARF, linked into one program that is never run."""
    archive = sorted(Path("/usr/lib").glob("python3*/config-*d-*/libpython3.*d.a"))[-1]

    def link(folder: Path) -> None:
        copies = [f"copy{number}.o" for number in range(5)]
        subprocess.run(["ld", "-r", "--whole-archive", archive, "-o", folder / "one.o"], check=True)
        for copy in copies:
            subprocess.run(["objcopy", f"--prefix-symbols={copy[:-2]}_", "one.o", copy], cwd=folder,
                           check=True)
        subprocess.run(["ld", "-static", "--build-id", "--unresolved-symbols=ignore-all", "-e",
                        "copy0_Py_Main", *copies, "-o", "huge"], cwd=folder, check=True)
        for part in folder.glob("*.o"):
            part.unlink()

    return Binary(synth.cache_entry("bench/huge-binary", [library().build_id.hex()], link) / "huge")


def over_huge_binary() -> Path:
    return _cached("huge", lambda: _one_process(SAMPLES, huge_binary), binary=huge_binary)


def small_program() -> Binary:
    return synth.fixture("c-pie-bfd").executable


def over_small_program() -> Path:
    return _cached("small-program", lambda: synth.generate(
        Program(small_program()), samples=SAMPLES + 2000, depth=DEPTH, plain=True).records,
        binary=small_program)
