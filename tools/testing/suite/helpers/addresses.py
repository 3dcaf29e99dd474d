# SPDX-License-Identifier: GPL-2.0
"""Recordings with one sample at each of some addresses, for the tests of symbols."""
import re
import subprocess

from harness import assert_same_text, perf, reference
from synth import PLAIN_FIELDS, Binary, Comm, Event, Recording, Sample

PID = 4_100_000
BIAS = 0x5555_0000_0000
NAMES = "ip,sym,symoff,dso"
LINES = NAMES + ",srcline"


def build(folder, source, *command, name="program", suffix=".c"):
    """Compiles the text with the command, and returns the result."""
    (folder / f"source{suffix}").write_text(source)
    subprocess.run([*command, "-o", name, f"source{suffix}"], cwd=folder, check=True)
    return Binary(folder / name)


def section_extents(binary):
    rows = re.findall(r"\] (\S+) +\S+ +\w+ (\w+) (\w+)", binary.inspect("readelf", "-WS"))
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in rows
            if name.startswith(".")}


def compiled_functions(binary):
    """Without the C library's start, which on arm64 is a tenth of a small program."""
    start = ("_start", "call_weak_fn") if "call_weak_fn" in binary.functions else ()
    return [extent for name, extent in binary.functions.items() if name not in start]


def record_addresses(path, mappings, addresses, pid=PID, **header):
    samples = [Sample(pid=pid, ip=ip, time=1 + n) for n, ip in enumerate(addresses)]
    event = Event(sample_type=PLAIN_FIELDS, flags=("mmap", "mmap2", "comm"))
    return Recording([event], [Comm(pid, "app", exec=True), *mappings, *samples],
                     **header).write(path)


def record_code(path, binary, addresses=None, step=1, **header):
    """Samples at link-time addresses; by default, all through the binary's code."""
    bias = BIAS if binary.position_independent else 0
    if addresses is None:
        # On arm64 the headers share its segment, and would use up the reference's 123 misses.
        first = min((offset for name, (offset, _) in section_extents(binary).items()
                     if name in (".init", ".plt", ".text")), default=0)
        addresses = [address for segment in binary.segments if segment.executable
                     for address in range(segment.address, segment.address + segment.size, step)
                     if address - segment.address + segment.offset >= first]
    return record_addresses(path, binary.mappings(PID, bias), [bias + a for a in addresses],
                            **header)


def within_calls(recording):
    """Moves return addresses back into their calls, where the reference finds the call's line."""
    for sample in recording.samples:
        sample.callchain = [*sample.callchain[:2], *(ip - 1 for ip in sample.callchain[2:])]
    return recording


def listing(recording, *arguments, fields=NAMES, **options):
    return perf("script", "-i", recording, "-F", fields, *arguments, **options)


def names(recording, *arguments, **options):
    """The "symbol+offset" of each sample, and the warnings."""
    result = listing(recording, *arguments, fields="ip,sym,symoff", **options)
    return [line.split(None, 1)[1] for line in result.stdout.splitlines()], result.stderr


def assert_as_reference(recording, *arguments, fields=NAMES, **options):
    """Returns the text."""
    ours = listing(recording, *arguments, fields=fields, **options).stdout
    assert_same_text(ours, reference("script", "-i", recording, "-F", fields, *arguments,
                                     **options).stdout)
    return ours
