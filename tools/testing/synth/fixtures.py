# SPDX-License-Identifier: GPL-2.0
"""Small programs with DWARF, each built once into the cache."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .binary import Binary
from .cache import cache_entry

SOURCES = Path(__file__).parent / "programs"

FIXTURES = ("c-pie-bfd", "c-nopie-bfd", "c-pie-lld", "c-nopie-lld", "c-shared-bfd",
            "cxx-pie-bfd", "cxx-nopie-lld", "c-pie-lld-clang")

_COMPILERS = {("c", ""): "gcc", ("cxx", ""): "g++",
              ("c", "-clang"): "clang", ("cxx", "-clang"): "clang++"}


@dataclass(frozen=True)
class Program:
    executable: Binary
    libraries: tuple[Binary, ...] = ()

    @property
    def path(self) -> Path:
        return self.executable.path

    @property
    def binaries(self) -> tuple[Binary, ...]:
        return (self.executable, *self.libraries)


@cache
def fixture(name: str, *flags: str) -> Program:
    """The program called {c,cxx}-{pie,nopie,shared}-{bfd,lld}[-clang], built with more flags.

    "shared" is a PIE that has its checksums in libchecksum.so. Each can be run: its argument is
    the number of rounds, which take a few microseconds each.
    """
    parts = re.fullmatch(r"(c|cxx)-(pie|nopie|shared)-(bfd|lld)(-clang|)", name)
    if not parts:
        raise ValueError(f"no fixture is called {name}")
    language, layout, linker, compiler = parts.groups()
    main, program = ("sorter.c", "sorter") if language == "c" else ("shapes.cc", "shapes")
    common = [_COMPILERS[language, compiler], "-O2", "-g", "-fno-omit-frame-pointer",
              f"-fuse-ld={linker}", "-Wl,--build-id=sha1", *flags]
    placement = ["-fno-pie", "-no-pie"] if layout == "nopie" else ["-fPIE", "-pie"]
    checksum = ["-x", "c", "checksum.c"]
    commands = []
    if layout == "shared":
        commands.append([*common, "-fPIC", "-shared", "-o", "libchecksum.so", *checksum])
        checksum = ["-L.", "-lchecksum", "-Wl,-rpath,$ORIGIN"]
    commands.append([*common, *placement, "-o", program, main, *checksum])
    sources = sorted(SOURCES.iterdir())

    def build(folder: Path) -> None:
        for source in sources:
            shutil.copy(source, folder)
        for command in commands:
            subprocess.run(command, cwd=folder, check=True)

    folder = cache_entry(f"fixtures/{name}", [*sources, repr(commands)], build)
    return Program(Binary(folder / program), tuple(map(Binary, folder.glob("*.so"))))
