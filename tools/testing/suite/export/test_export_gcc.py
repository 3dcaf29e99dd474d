# SPDX-License-Identifier: GPL-2.0
"""`perf export --format afdo`, read by each kind of GCC."""
import re
import struct

import pytest

from addresses import build
from exporting import export, newer_tools, tool, true_counts
from harness import run
from synth import Program, generate

SOURCE = """
volatile int often, seldom, state;
static __attribute__((noinline)) void up(void) { state = 1; }
static __attribute__((noinline)) void down(void) { state = 2; }
void (*volatile hooks[])(void) = { up, down };
static inline __attribute__((always_inline)) void choose(void)
{
    if (state == 3)
        often = 4;
    else
        seldom = 5;
}
static __attribute__((noinline, noclone)) void work(void)
{
    choose();
    hooks[state & 1]();
    state = 6;
}
int main(void)
{
    for (;;)
        work();
}
"""


def gcc(version, name="gcc"):
    return tool(f"{name}-{version}") if version <= 12 else newer_tools(f"gcc-{version}") / name


def runs_of(value, binary, ranges):
    """How often the instruction that assigns that value ran."""
    at = int(re.search(rf"(\w+):.*(movl +\$|mov\tw\d+, #)0x{value}\b",
                       binary.inspect("objdump", "-d"))[1], 16)
    return sum(count for (start, end), count in ranges.items() if start <= at <= end)


def counts_in_dump(folder, compiler, suffix):
    """The count of the block of each assignment, as GCC has it just after reading the profile."""
    run(compiler, "-O2", "-g1", "-fauto-profile=app.afdo", "-fdump-ipa-afdo=dump", "-c",
        f"source{suffix}", cwd=folder)
    blocks = re.findall(r"\[count: (\d+)\]:\n(.*?)\n\n", (folder / "dump").read_text(), re.DOTALL)
    return {value: int(count) for count, body in blocks
            for value in re.findall(r"=\{v\} (\d);", body)}


@pytest.mark.parametrize("version, name, flags", [
    (11, "gcc", "-gz"), (12, "gcc", "-gz"), (12, "g++", "-gdwarf-4"), (14, "gcc", "-gdwarf-5"),
    (16, "gcc", "-gz"), (16, "g++", "-gdwarf-5")])
def test_gcc_has_the_counts(tmp_path, version, name, flags):
    compiler, suffix = gcc(version, name), {"gcc": ".c", "g++": ".cc"}[name]
    binary = build(tmp_path, SOURCE, compiler, "-O2", "-g1", flags, suffix=suffix)
    recording = generate(Program(binary), samples=1000)
    data = recording.write(tmp_path / "perf.data")
    ranges = true_counts(recording, Program(binary), binary)[2]
    true = {value: runs_of(value, binary, ranges) for value in "456"}
    assert len(set(true.values())) == 3 and min(true.values()) > 30

    for raw in True, False:
        export("afdo", binary.path, data, output=tmp_path / "app.afdo", force=False,
               more=["--raw-counts"] * raw)
        found = counts_in_dump(tmp_path, compiler, suffix)
        if version >= 16:
            assert found["4"] / found["5"] == pytest.approx(true["4"] / true["5"], rel=0.1)
        else:
            assert [found["4"], found["5"]] == pytest.approx([true["4"], true["5"]],
                                                             rel=0 if raw else 0.1)


@pytest.mark.parametrize("reader, file_version", [(11, 1), (12, 2), (15, 2), (16, 3)])
def test_the_option_names_another_reader(tmp_path, reader, file_version):
    binary = build(tmp_path, SOURCE, "gcc", "-O2", "-g1")
    data = generate(Program(binary)).write(tmp_path / "perf.data")
    written = export("afdo", binary.path, data, more=[f"--gcc-version={reader}"], text=False).stdout
    assert struct.unpack_from("=II", written) == (0x67636461, file_version)


LOOP = """
volatile int n;
__attribute__((noinline)) static void work(int count, int unused)
{
    for (int i = 0; i < count; i++) { if (n) n = 7; else n = 8, n += 2; }
    if (n == 5) __builtin_abort();
}
int main(void) { for (;;) work(n, 3); }
"""


@pytest.mark.parametrize("version", [14, 16])
def test_clones_and_discriminators(tmp_path, version):
    """Both arms are on one line, in a function that has a clone's name and a cold part."""

    binary = build(tmp_path, LOOP, gcc(version), "-O2", "-g1")
    assert any(name.startswith("work.constprop") for name in binary.functions)
    recording = generate(Program(binary), samples=1000)
    export("afdo", binary.path, recording.write(tmp_path / "perf.data"),
           output=tmp_path / "app.afdo")
    ranges = true_counts(recording, Program(binary), binary)[2]
    true = [runs_of(value, binary, ranges) for value in "78"]
    found = counts_in_dump(tmp_path, gcc(version), ".c")
    assert true[0] / true[1] != pytest.approx(1, rel=0.2)
    assert found["7"] / found["8"] == pytest.approx(true[0] / true[1], rel=0.1)


def test_a_function_that_never_leaves_its_loop_is_entered(tmp_path):
    binary = build(tmp_path, SOURCE, gcc(16), "-O2", "-g1")
    data = generate(Program(binary), samples=1000).write(tmp_path / "perf.data")
    export("afdo", binary.path, data, output=tmp_path / "app.afdo")
    run(gcc(16), "-O2", "-g1", "-fauto-profile=app.afdo", "-fdump-ipa-afdo=dump", "-c", "source.c",
        cwd=tmp_path)
    head, loop = re.search(r"^main total:\d+ head:(\d+)\n(?:.*\n)*? +[\d.]+: (\d\d+)",
                           (tmp_path / "dump").read_text(), re.M).groups()
    assert int(head) == int(loop) // 64 > 10
