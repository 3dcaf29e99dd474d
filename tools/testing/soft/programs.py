# SPDX-License-Identifier: GPL-2.0
"""The real programs on which the software source is tested and measured."""
import os
import random
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
NAMES = ("compiler", "interpreter", "compressor", "floats", "strings")


@dataclass(frozen=True)
class Program:
    """One process with one thread, which does the same at every run in ENVIRONMENT."""

    binary: Path
    arguments: list[str]

    @property
    def command(self) -> list[str]:
        return [str(self.binary), *self.arguments]


# Python's own allocator branches on where its arenas happen to lie.
ENVIRONMENT = {"LC_ALL": "C", "PYTHONHASHSEED": "0", "PYTHONMALLOC": "malloc"}


def _installed(name: str) -> Path:
    return Path(shutil.which(name, path="/usr/bin:/bin") or name).resolve()


def _text(folder: Path, lines: int) -> str:
    path = folder / f"text-{lines}"
    rng = random.Random(1)
    words = ["".join(rng.choices("eeettaaooiinnshrdlucmwfgypb", k=rng.randint(2, 10)))
             for _ in range(3000)]
    chosen = rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=8 * lines)
    path.write_text("".join(" ".join(chosen[at:at + 8]) + "\n" for at in range(0, len(chosen), 8)))
    return str(path)


def _c_source(folder: Path, functions: int) -> str:
    path = folder / f"source-{functions}.c"
    rng = random.Random(1)

    def expression(depth: int) -> str:
        if not depth:
            return rng.choice(["a", "b", "s", "i", "p[i]", str(rng.randint(1, 99))])
        return f"({expression(depth - 1)} {rng.choice('+-*&|^<')} {expression(depth - 1)})"

    path.write_text("".join(
        f"int f{n}(int a, int b, int *p) {{ int s = 0; for (int i = 0; i < a; i++) {{"
        f" if ({expression(2)}) s += {expression(3)}; else p[i] = {expression(2)};"
        f" switch (s & 3) {{ case 0: b = {expression(2)}; break; case 1: s = f{n // 2}(b, s, p); }}"
        f" }} return s; }}\n" for n in range(functions)))
    return str(path)


def prepare(name: str, folder: Path, size: int = 1) -> Program:
    """Writes the program's input into the folder. At size 1 it runs for about 0.1 s."""
    if name == "compiler":
        cc1 = subprocess.check_output([_installed("gcc"), "-print-prog-name=cc1"], text=True)
        return Program(Path(cc1.strip()).resolve(),
                       ["-quiet", "-nostdinc", "-O2", "-o", "-", _c_source(folder, 12 * size)])
    if name == "interpreter":
        return Program(_installed("python3"),
                       ["-S", "-s", str(HERE / "script.py"), _text(folder, 1000), str(50 * size)])
    if name == "compressor":
        return Program(_installed("gzip"), ["-c", _text(folder, 30000 * size)])
    if name == "strings":
        return Program(_installed("sed"), ["-E", r"s/([a-z]+)t ([a-m]+)/\2 \U\1/g",
                                           _text(folder, 40000 * size)])
    binary = folder / "floats"
    subprocess.run(["gcc", "-O3", "-o", binary, HERE / "floats.c", "-lm"], check=True)
    return Program(binary, [str(300000 * size)])


def threaded_compressor(folder: Path, size: int) -> list[str]:
    """Its input repeats, but from much further back than xz can see."""
    path = folder / "repeated"
    path.write_bytes(Path(_text(folder, 300000)).read_bytes() * (size // 10))
    return [str(_installed("xz")), "-T2", "-1", "-c", str(path)]


def many_short_commands(folder: Path, files: int) -> list[str]:
    """A parallel build of small files, each of which takes a shell, a compiler and an assembler."""
    makefile = folder / "Makefile"
    makefile.write_text(f"all: {' '.join(f'{n}.o' for n in range(files))}\n"
                        f"%.o:\n\t@gcc -O1 -c -o $@.$$$$ {_c_source(folder, 3)} && rm $@.$$$$\n")
    return [str(_installed("make")), "-rB", f"-j{os.cpu_count()}", "-f", str(makefile)]
