# SPDX-License-Identifier: GPL-2.0
"""The Python side of `perf script -s`. It runs before the script, as the module _brperf."""

import functools
import importlib.machinery
import os
import sys
from types import ModuleType
from typing import Any, Dict, List, Optional, Sequence, Tuple

# modules.c sets these.
sources: Dict[str, str]
context: object


class BuiltInModules:
    """Finds Core, Util and the rest, when nothing on sys.path has the name."""

    def find_spec(self, name: str, path: object, target: object = None) -> Any:
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader) if name in sources else None

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(sources[module.__name__], f"<{module.__name__}>", "exec"), vars(module))


def prepare(argv: List[str]) -> None:
    sys.argv = argv
    sys.path.insert(0, os.path.dirname(os.path.realpath(argv[0])))
    sys.meta_path.append(BuiltInModules())
    vars(sys.modules["__main__"]).update(__file__=argv[0], perf_script_context=context)


def count_parameters(handler: object) -> int:
    return int(getattr(getattr(handler, "__code__", None), "co_argcount", 0))


class Sample(Dict[str, Any]):
    """Lists perf 6.1's keys, so that it prints the same, and also answers to those of 6.12."""

    __slots__ = ("newer",)
    newer: Tuple[int, ...]

    def __missing__(self, key: str) -> int:
        return dict(zip(("id", "stream_id", "ins_lat"), self.newer))[key]


class NoLostCount(int):
    """A zero that prints as the empty slot which perf leaves in its place."""

    def __repr__(self) -> str:
        return "<NULL>"


no_lost_count = NoLostCount()


def _names(bits: int, names: Sequence[Optional[str]]) -> List[str]:
    return [name for bit, name in enumerate(names) if name and bits >> bit & 1]


def _outcome(bits: int) -> str:
    return "".join(_names(bits, (None, " hit", " miss")))


def _level(bits: int, number: int, remote: int, hops: int) -> str:
    prefix = "Remote " if remote else ""
    levels = _names(bits, ("N/A", None, None, "L1", "LFB/MAB", "L2", "L3", "Local RAM",
                           "Remote RAM (1 hop)", "Remote RAM (2 hops)", "Remote Cache (1 hop)",
                           "Remote Cache (2 hops)", "I/O", "Uncached"))
    if hops:
        distances = {1: "core, same node", 2: "node, same socket", 3: "socket, same board",
                     4: "board"}
        prefix += distances.get(hops, "N/A") + " "
        levels = []
    if number:
        kinds = {9: "CXL", 10: "I/O", 11: "Any cache", 12: "LFB/MAB", 13: "RAM", 14: "PMEM",
                 15: "N/A"}
        levels.append(kinds.get(number, f"L{number}"))
    return (prefix + " or ".join(levels) or "N/A") + _outcome(bits)


@functools.lru_cache(maxsize=4096)
def describe_data_source(word: int) -> str:
    """Put a union perf_mem_data_src into perf 6.1's words."""
    fields = []
    for width in 5, 14, 5, 2, 7, 4, 1, 2, 3, 3:
        fields.append(word & (1 << width) - 1)
        word >>= width
    op, level, snoop, lock, tlb, number, remote, more_snoop, blocked, hops = fields
    operations = _names(op, ("N/A", "LOAD", "STORE", "PFETCH", "EXEC"))
    snoops = _names(snoop | more_snoop << 5, ("N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"))
    tlbs = _names(tlb, ("N/A", None, None, "L1", "L2", "Walker", "Fault"))
    causes = [] if blocked & 1 else _names(blocked, (None, " Data", " Addr"))
    return (f"|OP {(operations + ['No'])[0]}|LVL {_level(level, number, remote, hops)}"
            f"|SNP {' or '.join(snoops) or 'N/A'}|TLB {' or '.join(tlbs) or 'N/A'}{_outcome(tlb)}"
            f"|LCK {(_names(lock, ('N/A', 'Yes')) + ['No'])[0]}|BLK {''.join(causes) or ' N/A'}")
