# SPDX-License-Identifier: GPL-2.0
"""Test material: a perf.data writer that shares no code with the tool, and recordings to write.

By hand:

    recording = Recording([Event()], [
        Comm(7, "app", exec=True),
        Mmap(7, 0x400000, 0x1000, "/bin/app"),
        Sample(pid=7, ip=0x400010, time=1, branches=[Branch(0x400000, 0x400010)]),
    ])
    recording.write(path, pipe=True, big_endian=True)

Following the control flow of a real program:

    generate(fixture("cxx-pie-lld"), samples=500, callchains=True).write(path)
"""

from .abi import (CONTEXT_KERNEL, CONTEXT_USER, Feature, Filter, Misc, Priv, Read, RecordType,
                  SampleField, Spec, Type)
from .binary import Binary
from .cache import cache_entry
from .event import BRANCH_FIELDS, PLAIN_FIELDS, Event
from .fixtures import FIXTURES, Program, fixture
from .generator import Process, generate
from .records import (Comm, Exit, FinishedRound, Fork, Lost, LostSamples, Mmap, Raw, Record,
                      Switch)
from .sample import Branch, Sample
from .writer import Recording

__all__ = [
    "BRANCH_FIELDS", "CONTEXT_KERNEL", "CONTEXT_USER", "FIXTURES", "PLAIN_FIELDS", "Binary",
    "Branch", "Comm", "Event", "Exit", "Feature", "Filter", "FinishedRound", "Fork", "Lost",
    "LostSamples", "Misc", "Mmap", "Priv", "Process", "Program", "Raw", "Read", "Record",
    "RecordType", "Recording", "Sample", "SampleField", "Spec", "Switch", "Type", "cache_entry",
    "fixture", "generate",
]
