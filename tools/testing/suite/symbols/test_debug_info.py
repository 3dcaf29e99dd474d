# SPDX-License-Identifier: GPL-2.0
"""Debug information as real builds have it: dropped code, split and packed files, full names."""
import lzma
import random
import re
import shutil

import pytest

from addresses import build, listing, names, record_code, section_extents
from harness import BUILD, perf, run
from matrix_builds import compile_units, link, llvm_tool, our_stacks
from stacks import record_leaves
from synth import Binary

DROPPED = """volatile unsigned sink;
__attribute__((noinline)) void hot(unsigned x) { while (x > 1) sink = x = x * 3 >> 2; }
int main(void) { hot(sink); }
void unused(void) {
""" + '__asm__ volatile(".rept 8; nop; .endr");\n' * 9000 + "}\n"


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_dropped_code_lends_no_lines(linker, tmp_path):
    binary = build(tmp_path, DROPPED, "gcc", "-O1", "-g", "-fPIE", "-pie", "-ffunction-sections",
                   "-Wl,--gc-sections", f"-fuse-ld={linker}")
    assert "unused" not in binary.functions and binary.functions["hot"].end < 8 * 9000
    text = listing(record_code(tmp_path / "perf.data", binary), fields="ip,sym,srcline").stdout
    assert set(re.findall(r" (\S+)\n +source.c:([1-9]\d*)", text)) == {("hot", "2"), ("main", "3")}


def inlined_names(binary, *options):
    recording = record_leaves(binary.path.with_name("perf.data"), binary)
    result = perf("script", "-i", recording, "-F", "ip,sym", "--max-stack", "1", *options)
    return set(re.findall(r"(?m)^\s+\w+ (.*) \(inlined\)$", result.stdout)), result.stderr


@pytest.mark.parametrize("flags", ["", "-flto", "-gsplit-dwarf", "-gdwarf-4"])
def test_inlined_namesakes_and_lambdas_stay_apart(flags, tmp_path):
    compile_units(tmp_path, "gcc", flags)
    found, warnings = inlined_names(link(tmp_path, "gcc", f"{flags} -Wl,--gc-sections"))
    counter = "(anonymous namespace)::Counter"
    assert found >= {"parser::advance(unsigned int)", "writer::advance(unsigned int)",
                     "parser::advance(char const*, unsigned long)", "stir(unsigned int)",
                     f"{counter}::next({counter} const&) const"}
    lambdas = [name for name in found if re.sub(r"\d+", "N", name) ==
               "work(unsigned int, char const*)::{lambda:N:N}::operator()(unsigned int) const"]
    assert len(lambdas) == 2 and warnings == ""


@pytest.mark.parametrize("compiler, flags", [("gcc", "-g1"), ("clang", "-gline-tables-only")])
def test_no_parameters_are_made_up(compiler, flags, tmp_path):
    source = """volatile int sink;
        static inline __attribute__((always_inline)) void add(int x) { sink += x; }
        int main(int argc, char **) { add(argc); }"""
    binary = build(tmp_path, source, compiler, "-O1", flags, suffix=".cc")
    assert inlined_names(binary)[0] == {"add"}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_where_split_dwarf_is_found(compiler, tmp_path):
    built, moved = tmp_path / "built", tmp_path / "moved"
    built.mkdir()
    compile_units(built, compiler, "-gsplit-dwarf")
    binary = link(built, compiler, "-Wl,--gc-sections")
    expected, warnings = inlined_names(binary)
    assert "stir(unsigned int)" in expected and warnings == ""

    built.rename(moved)
    binary = Binary(moved / "app")
    assert inlined_names(binary) == (expected, "")
    copies = re.findall(r"(.*) as (.*)", run(BUILD / "unit/inline_stack_test", binary.path).stderr)
    assert len(copies) == 2
    for path, name in copies:
        shutil.move(path, moved / name)
    assert inlined_names(binary) == (expected, "")

    for _, name in copies:
        (moved / name).unlink()
    compile_units(moved, compiler, "-gsplit-dwarf -O1")
    found, warnings = inlined_names(binary)
    assert not found and warnings.count("of another build") == 1 and "app.dwp" in warnings
    assert "main.cc:" in listing(moved / "perf.data", fields="ip,srcline").stdout


@pytest.mark.parametrize("options", [(), ("-5",)], ids=["gnu", "standard"])
def test_dwz_changes_no_stack_and_no_name(options, tmp_path):
    compile_units(tmp_path, "gcc", "")
    binary = link(tmp_path, "gcc", "-Wl,--gc-sections")
    expected = our_stacks(binary), inlined_names(binary)
    shutil.copy(binary.path, tmp_path / "twin")
    run("dwz", *options, "-m", "shared.dwz", "app", "twin", cwd=tmp_path)
    assert (tmp_path / "shared.dwz").exists()
    assert (our_stacks(binary), inlined_names(binary)) == expected


@pytest.mark.parametrize("compiler, damaged", [("gcc", "app"), ("clang", "app"),
                                               ("clang", "app.dwp")])
def test_randomly_damaged_dwarf(compiler, damaged, tmp_path):
    compile_units(tmp_path, compiler, "-gsplit-dwarf" * (damaged != "app"))
    binary = link(tmp_path, compiler, "-Wl,--gc-sections")
    if damaged != "app":
        run("llvm-dwp", "-e", "app", "-o", damaged, cwd=tmp_path)
    recording = record_leaves(tmp_path / "perf.data", binary, step=7)
    whole, generator, texts = (tmp_path / damaged).read_bytes(), random.Random(13), set()
    sections = [extent for name, extent in section_extents(Binary(tmp_path / damaged)).items()
                if name.startswith(".debug_") and "loc" not in name]
    for _ in range(40):
        image = bytearray(whole)
        for start, size in generator.choices(sections, k=6):
            image[start + generator.randrange(size)] = generator.choice(
                (0, 0x80, 0xff, generator.randrange(256)))
        (tmp_path / damaged).write_bytes(image)
        texts.add(perf("script", "-i", recording, "-F", "ip,sym,srcline", timeout=60).stdout)
    assert len(texts) > 5 and len({text.count("\n\n") for text in texts}) == 1


PACKED = """static __attribute__((noinline)) int hidden(int x) { return x * 3; }
int exported(int x) { return hidden(x) + 1; }"""


@pytest.mark.parametrize("is_damaged", [False, True])
def test_symbols_in_gnu_debugdata(is_damaged, tmp_path):
    binary = build(tmp_path, PACKED, "gcc", "-shared", "-fPIC", "-g")
    recording = record_code(tmp_path / "perf.data", binary,
                            [binary.functions[name].start + 1 for name in ("hidden", "exported")])
    run("objcopy", "--only-keep-debug", "program", "debug", cwd=tmp_path)
    run("objcopy", "-S", "-R", ".gnu.hash", "--keep-symbol=hidden", "debug", "mini", cwd=tmp_path)
    packed = lzma.compress((tmp_path / "mini").read_bytes())
    (tmp_path / "mini").write_bytes(packed[:-40] if is_damaged else packed)
    run("objcopy", "-S", "--add-section", ".gnu_debugdata=mini", "program", cwd=tmp_path)
    found, warnings = names(recording)
    assert found == ["[unknown]" if is_damaged else "hidden+0x1", "exported+0x1"]
    assert (".gnu_debugdata is damaged" in warnings) == is_damaged == bool(warnings)


MANGLED = [
    "_ZN1a1fI" + "N1b9parameterE" * 100 + "EEvv",  # past libiberty's own limit
    "_ZN1E4emitIZ1gvEUlvE_EEvT_PDTclfL0p_EE",  # a parameter within a later one's type
    "_Z4makeI1PTnNSt9enable_ifIXtlSt5validIT_EEEbE4typeELb1EEPS0_v",  # since Clang 18
    "_Z1fIiQ1CIT_EEvv",  # with a constraint
    "___Z4workv_block_invoke", "_ZL4stirj.__uniq.1234.llvm.56", "_RNvCs1234_7mycrate3foo.llvm.99",
    "_D3app4work3runZ", "_ZW3app4workv",
]


def test_names_that_llvm_demangles(tmp_path):
    theirs = run(llvm_tool("llvm-cxxfilt"), *MANGLED).stdout.splitlines()
    assert not set(theirs) & set(MANGLED)
    labels = [*MANGLED, "_Z3oldv@VERSION_1", "_Z1f" + "P" * 16000 + "i", "_Z1f" + "P" * 10**5 + "i"]
    source = "".join(f'.type "{label}", %function\n"{label}": .skip 4\n' for label in labels)
    binary = build(tmp_path, f"_start:\n{source}", "clang", "-static", "-nostdlib", "-fuse-ld=lld",
                   "-Wl,-e,0", suffix=".s")
    start = int(re.search(r"(?m)^(\w+) t _start", binary.inspect("nm"))[1], 16)
    found, _ = names(record_code(tmp_path / "perf.data", binary,
                                 range(start, start + 4 * len(labels), 4)))
    for ours, llvms in zip(found, theirs):
        assert re.findall(r"[a-z]+", ours)[:2] == re.findall(r"[a-z]+", llvms)[:2], ours
    assert found[-3] == "old()@VERSION_1+0x0" and found[-1] == f"{labels[-1]}+0x0"
