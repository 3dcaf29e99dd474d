# SPDX-License-Identifier: GPL-2.0
"""The Python side of `perf script -s`. It runs before the script, as the module _brperf."""

import importlib.machinery
import os
import sys
from types import ModuleType
from typing import Any, Dict, List, Tuple

# modules.c has put these here.
sources: Dict[str, str] = globals()["sources"]
context: object = globals()["context"]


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
