# SPDX-License-Identifier: GPL-2.0
"""Plausible recordings: seeded walks along the real control flow of real binaries."""

from dataclasses import dataclass, field
from functools import cache
from random import Random
from typing import Iterator, NamedTuple, Optional, Sequence

from .abi import CONTEXT_USER, Filter, Priv, SampleField, Spec, Type
from .binary import PAGE, Binary
from .event import BRANCH_FIELDS, PLAIN_FIELDS, Event
from .fixtures import Program
from .flow import Flow, Site, flow_of
from .records import Comm, Exit, FinishedRound, Fork, Record
from .sample import Branch, Sample
from .writer import Recording

START_TIME = 1000 * 10**9
_MAX_CALL_DEPTH = 12
_CPUS = 4


class Frame(NamedTuple):
    call: Branch
    return_address: int


class Step(NamedTuple):
    """A taken branch, and the calls that are open after it, youngest first."""

    branch: Branch
    frames: tuple[Frame, ...]


@cache
def _branch(source: int, target: int, kind: Type, missed: bool, cycles: int,
            plain: bool) -> Branch:
    if plain:
        return Branch(source, target, missed, cycles=cycles)
    return Branch(source, target, missed, cycles=cycles, type=kind, priv=Priv.USER,
                  spec=Spec.NON_SPEC_CORRECT_PATH if missed else Spec.SPEC_CORRECT_PATH)


@dataclass
class Process:
    """A program at load addresses of its own, which follow from the pid."""

    program: Program
    pid: int = 100
    # Entries hold no type, priv or spec, as on older hardware.
    plain: bool = False
    biases: dict[Binary, int] = field(init=False)

    def __post_init__(self) -> None:
        random = Random(self.pid)
        self.biases = {}
        for index, binary in enumerate(self.program.binaries):
            area = 0x7f0000000000 + (index << 36) if index else 0x550000000000
            self.biases[binary] = (area + random.randrange(1 << 22) * PAGE
                                   if binary.position_independent else 0)
        self._flows = sorted(((bias, flow_of(binary)) for binary, bias in self.biases.items()),
                             key=lambda pair: -pair[0])

    def address_of(self, function: str) -> Optional[int]:
        """Where the function of that mangled name starts at run time."""
        return next((bias + binary.functions[function].start
                     for binary, bias in self.biases.items() if function in binary.functions),
                    None)

    def start(self, time: int = 0, comm: Optional[str] = None) -> list[Record]:
        """The records of its exec."""
        records: list[Record] = [
            Comm(self.pid, comm or self.program.path.name[:15], exec=True, time=time)]
        for binary, bias in self.biases.items():
            records += binary.mappings(self.pid, bias, time)
        return records

    def next_branch_address(self, address: int) -> int:
        bias, _, site = self._site_after(address)
        return bias + site.address

    def walk(self, start: int, limit: int, random: Random) -> list[Step]:
        """Runs from a function's start until it returns, leaves the program or hits the limit."""
        steps: list[Step] = []
        frames: tuple[Frame, ...] = ()
        address = start
        while len(steps) < limit and len(frames) <= _MAX_CALL_DEPTH:
            bias, flow, site = self._site_after(address)
            source = bias + site.address
            missed = random.random() < (0.01 if site.type in (Type.CALL, Type.RET) else 0.08)
            if site.type == Type.COND and not self._is_taken(bias, site, random):
                address = bias + site.after
                continue
            if site.type == Type.RET and frames:
                target: Optional[int] = frames[0].return_address
                frames = frames[1:]
            else:
                target = self._target(bias, flow, site, random)
            if target is None:
                break
            cycles = 1 + site.address % 7 + random.randrange(3) + 15 * missed
            branch = _branch(source, target, site.type, missed, cycles, self.plain)
            if site.type in (Type.CALL, Type.IND_CALL):
                frames = (Frame(branch, bias + site.after), *frames)
            steps.append(Step(branch, frames))
            address = target
        return steps

    def _site_after(self, address: int) -> tuple[int, Flow, Site]:
        bias, flow = next(pair for pair in self._flows if pair[0] <= address)
        return bias, flow, flow.next_site(address - bias)

    def _leaves_program(self, address: int) -> bool:
        bias, _, site = self._site_after(address)
        if site.type == Type.CALL:
            site = self._site_after(bias + site.targets[0])[2]
        return site.imported is not None and self.address_of(site.imported) is None

    def _is_taken(self, bias: int, site: Site, random: Random) -> bool:
        if self._leaves_program(bias + site.after):
            return True
        if self._leaves_program(bias + site.targets[0]):
            return False
        if site.targets[0] <= site.address:
            return random.random() < 0.75
        return random.random() < (0.1, 0.2, 0.35, 0.5, 0.8)[site.address % 5]

    def _target(self, bias: int, flow: Flow, site: Site, random: Random) -> Optional[int]:
        if site.imported:
            return self.address_of(site.imported)
        if site.targets:
            return bias + random.choice(site.targets)
        if site.type in (Type.IND, Type.IND_CALL) and flow.callbacks:
            # Like real ones, each call site has a few favourites.
            choice = site.address + random.randrange(3)
            return bias + flow.callbacks[choice % len(flow.callbacks)]
        return None


def _histories(process: Process, depth: int, random: Random) -> Iterator[Sequence[Step]]:
    """Endless stretches of execution, youngest step first. Those just after main's start are
    short, as after a context switch."""
    main = process.address_of("main")
    if main is None:
        raise ValueError(f"{process.program.path} has no main")
    while True:
        steps = process.walk(main, 40 * depth, random)
        for end in range(random.randrange(1, 2 * depth), len(steps), depth // 2 + 1):
            yield steps[max(end - depth, 0):end][::-1]


def _event(depth: int, callchains: bool, call_stack: bool, plain: bool) -> Event:
    fields = BRANCH_FIELDS if depth else PLAIN_FIELDS
    if callchains or call_stack:
        fields |= SampleField.CALLCHAIN
    if call_stack:
        return Event(sample_type=fields, branch_filter=Filter.USER | Filter.CALL_STACK |
                     Filter.NO_FLAGS | Filter.NO_CYCLES | Filter.HW_INDEX)
    if plain or not depth:
        return Event(sample_type=fields)
    return Event(sample_type=fields,
                 branch_filter=Filter.USER | Filter.ANY | Filter.TYPE_SAVE | Filter.PRIV_SAVE)


def generate(*programs: Program, samples: int = 300, depth: int = 16, seed: int = 1,
             processes: int = 1, threads: int = 1, callchains: bool = False,
             call_stack: bool = False, plain: bool = False) -> Recording:
    """A recording of that many processes of each program, with pids 100, 200 and so on.

    With depth 0 the samples hold no branch stacks. With call_stack, they hold the open calls, as
    from `--call-graph lbr`. The records are a list, which a test may change.
    """
    random = Random(seed)
    running = [Process(program, 100 * (1 + index), plain)
               for index, program in enumerate(programs * processes)]
    histories = [_histories(process, 16 if call_stack or not depth else depth, random)
                 for process in running]
    records: list[Record] = []
    for process in running:
        records += process.start(START_TIME)
        records += [Fork(process.pid, process.pid, tid=process.pid + thread, time=START_TIME + 1)
                    for thread in range(1, threads)]

    time = START_TIME + 1
    for number in range(samples):
        process = running[number % len(running)]
        history = next(histories[number % len(running)])
        youngest, frames = history[0]
        ip = random.choice((youngest.target, process.next_branch_address(youngest.target)))
        branches = [step.branch for step in history]
        if call_stack:
            branches = [Branch(frame.call.source, frame.call.target, predicted=False)
                        for frame in frames]
        time += random.randrange(100_000, 400_000)
        records.append(Sample(
            pid=process.pid, tid=process.pid + random.randrange(threads), time=time,
            cpu=random.randrange(_CPUS), ip=ip, period=random.randrange(9000, 11000),
            branches=branches[:depth], hw_idx=(len(frames) - 1) % max(depth, 1),
            callchain=[CONTEXT_USER, ip, *(frame.return_address for frame in frames)]))
        if number % 100 == 99:
            records.append(FinishedRound())

    records += [Exit(process.pid, 1, time=time + 1) for process in running]
    records.append(FinishedRound())
    return Recording([_event(depth, callchains, call_stack, plain)], records, cpus=_CPUS,
                     arch="aarch64" if programs[0].executable.is_arm64 else "x86_64",
                     pmu_caps={"cpu": {"branches": str(depth)}} if depth else {},
                     build_ids={str(binary.path): binary.build_id for program in programs
                                for binary in program.binaries if binary.build_id})
