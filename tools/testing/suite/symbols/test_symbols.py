# SPDX-License-Identifier: GPL-2.0
"""Symbols and source lines of user programs, and the search for their files."""
import os
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from addresses import (BIAS, LINES, PID, assert_as_reference, build, compiled_functions, listing,
                       names, record_addresses, record_code, section_extents)
from harness import ON_X86, PERF, assert_same_text, environment
from synth import FIXTURES, Binary, Mmap, fixture

# A stride that meets every alignment.
STEP = 3


def run_tool(folder, *command):
    subprocess.run(command, cwd=folder, check=True)


def copy_of(folder, name="c-pie-bfd", *flags):
    return Binary(Path(shutil.copy(fixture(name, *flags).path, folder / "app")))


def record_functions(path, binary, **header):
    return record_code(path, binary, [address for start, end in compiled_functions(binary)
                                      for address in range(start, end, 7)], **header)


@pytest.mark.parametrize("name", FIXTURES)
def test_names_and_lines_all_through_the_code(name, tmp_path):
    # binutils 2.40 names the wrong file for some of DWARF 5; the next test has that.
    flags = () if "clang" in name else ("-gdwarf-4",)
    recording = record_code(tmp_path / "perf.data", fixture(name, *flags).executable, step=STEP)
    text = assert_as_reference(recording, fields=LINES)
    assert "main+0x" in text and "checksum.h:" in text


@pytest.mark.parametrize("flags", [("-gdwarf-5",), ("-gdwarf-3",), ("-gz=zlib",),
                                   ("-gz=zlib-gnu",), ("-gdwarf64",), ("-gsplit-dwarf",)], ids=str)
def test_every_form_of_dwarf_gives_the_same_lines(flags, tmp_path):
    def lines(*with_flags):
        recording = record_functions(tmp_path / "perf.data", fixture("c-pie-bfd", *with_flags)
                                     .executable)
        return listing(recording, fields="ip,sym,srcline").stdout

    assert_same_text(lines(*flags), lines("-gdwarf-4"))


@pytest.mark.parametrize("damage", [None, "size", "contents"])
def test_dwarf_that_is_compressed_with_zstd(damage, tmp_path):
    binary = copy_of(tmp_path)
    recording = record_functions(tmp_path / "perf.data", binary)
    expected = listing(recording, fields=LINES).stdout
    if subprocess.run(["objcopy", "--compress-debug-sections=zstd", binary.path]).returncode:
        pytest.skip("objcopy lacks zstd")
    if damage:
        with binary.path.open("r+b") as file:
            file.seek(section_extents(binary)[".debug_info"][0] + (8 if damage == "size" else 24))
            file.write(b"\x7e" * 8)
    result = listing(recording, fields=LINES)
    assert (result.stdout == expected) == (not damage) == ("damaged DWARF" not in result.stderr)
    assert "sorter.c:" in expected and "main+0x0" in result.stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_full_source_path(compiler, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/one.h").write_text("int one(void) { return 1; }")
    source = "#include <one.h>\nint main(void) { return one(); }"
    binary = build(tmp_path, source, compiler, "-gdwarf-4", "-Iinclude")
    text = assert_as_reference(record_functions(tmp_path / "perf.data", binary),
                               "--full-source-path", fields=LINES)
    assert f"{tmp_path}/source.c:2" in text and f"{tmp_path}/include/one.h:1" in text
    binary = build(tmp_path, source, compiler, "-gdwarf-5", "-Iinclude")
    assert listing(record_functions(tmp_path / "perf.data", binary), "--full-source-path",
                   fields=LINES).stdout == text


CALLS = """
#include <stdio.h>
#include <string.h>
static int plain(void) { return 1; }
static void *pick(void) { return plain; }
int chosen(void) __attribute__((ifunc("pick")));
void *volatile taken;
int main(int argc, char **argv)
{
    taken = puts;
    return puts(argv[0]) + strlen(argv[0]) + putchar(argc) + chosen();
}
"""


@pytest.mark.parametrize("flags", [
    "-pie", "-pie -s -rdynamic", "-no-pie", "-pie -Wl,-z,now", "-pie -fcf-protection -Wl,-z,ibtplt",
    "-pie -fuse-ld=lld", "-shared"])
def test_plt_stubs(flags, tmp_path):
    if "ibtplt" in flags and not ON_X86:
        pytest.skip("indirect branch tracking is x86's")
    binary = build(tmp_path, CALLS, "gcc", "-O", "-fPIC", *flags.split())
    recording = record_code(tmp_path / "perf.data", binary, step=STEP)
    assert "strlen@plt+0x" in assert_as_reference(recording)


def test_stubs_keep_the_names_that_their_linker_gave(tmp_path):
    binary = build(tmp_path, CALLS, "gcc", "-O", "-fuse-ld=mold")
    stubs = re.findall(r"(\w+) t (\w+\$plt)\n", binary.inspect("nm"))
    recording = record_code(tmp_path / "perf.data", binary, [int(at, 16) + 4 for at, _ in stubs])
    assert len(stubs) > 1 and names(recording)[0] == [f"{name}+0x4" for _, name in stubs]


def stub_distances(callees):
    """A table in which the linker itself says where each stub is."""
    entries = "".join(f".long {callee}@PLT - .\n" for callee in callees)
    return f".text\n.globl _start\n_start:\n{entries}"


@pytest.mark.parametrize("target, flags, named", [
    ("x86_64", "-fuse-ld=mold", True), ("x86_64", "-fuse-ld=lld -Wl,-z,force-ibt", True),
    ("x86_64", "-fuse-ld=lld -Wl,-z,retpolineplt", False), ("aarch64", "-fuse-ld=lld", True),
    ("aarch64", "-fuse-ld=lld -Wl,-z,pac-plt", True),
    ("aarch64_be", "-fuse-ld=lld -Wl,-z,force-bti", True)])
def test_no_stub_has_the_name_of_another(target, flags, named, tmp_path):
    callees = [f"far{number}" for number in range(700)]
    binary = build(tmp_path, stub_distances(callees), "clang", f"--target={target}-linux-gnu",
                   "-shared", "-nostdlib", "-s", *flags.split(), suffix=".s")
    table = int(re.search(r"(\w+) \w _start", binary.inspect("nm", "-D"))[1], 16)
    distances = struct.unpack_from(f"{'>' if 'be' in target else '<'}{len(callees)}i",
                                   binary.path.read_bytes(), binary.file_offset(table))
    stubs = [table + 4 * number + distance for number, distance in enumerate(distances)]
    for offset in 0, 12:
        found, _ = names(record_code(tmp_path / "perf.data", binary, [s + offset for s in stubs]))
        if named:
            assert found == [f"{callee}@plt+{offset:#x}" for callee in callees]
        else:
            assert {name.split("+")[0] for name in found} == {".plt"}


ALIASES = r"""
.macro symbol name, binding, size=0, type=function
    .\binding \name
    .type \name, %\type
    .if \size
    .size \name, \size
    .endif
\name:
.endm
.text
.balign 16
    symbol weak_and_longer, weak, 16; symbol strong, local, 16; .skip 16
    symbol local_and_longer, local, 16; symbol global, global, 16; .skip 16
    symbol __underscored, global, 16; symbol _fewer, global, 16; .skip 16
    symbol short, global, 16; symbol the_longest, global, 16; symbol middle, global, 16; .skip 16
    symbol SyS_call, local, 16; symbol sys_call, local, 16; .skip 16
    symbol tie_a, local, 16; symbol tie_b, local, 16; .skip 16
    symbol sized, local, 8; symbol no_size_global, global; .skip 16
    symbol no_size_a, local; symbol no_size_b, local; .skip 16
    symbol no_size_c, global; symbol no_size_d, global; .skip 16
    symbol leaves_a_gap, global, 4; .skip 16
label: .skip 16
    .hidden hidden_label; .globl hidden_label; hidden_label: .skip 16
    symbol a_table, local, 16, object; .skip 16
    symbol _ZN1A1fEv, global, 16; symbol _ZN1A1fEi, global, 16; .skip 16
    symbol _ZN1B1gIiEEvT_.cold, local, 16; .skip 16
    symbol _Znot_mangled, local, 16; .skip 16
    symbol _ZN4core3fmt5write17h0123456789abcde0E, local, 16; .skip 16
    symbol _ZN5alloc12Vec$LT$T$GT$4push17h0123456789abcde0E, local, 16; .skip 16
    symbol camlList__map_12, local, 16; .skip 16
    symbol last, local; .skip 16
"""
BARE_LIBRARY = ("gcc", "-shared", "-nostdlib")


@pytest.mark.parametrize("strip", [(), ("-s",)], ids=["symtab", "dynsym"])
@pytest.mark.parametrize("options", [(), ("--no-demangle",)], ids=str)
def test_aliases_labels_and_symbols_without_size(strip, options, tmp_path):
    binary = build(tmp_path, ALIASES, *BARE_LIBRARY, *strip, suffix=".s")
    recording = record_code(tmp_path / "perf.data", binary, step=4)
    assert "the_longest+0x4" in assert_as_reference(recording, *options)


@pytest.mark.parametrize("target", ["aarch64-linux-gnu", "aarch64_be-linux-gnu", "i386-linux-gnu",
                                    "thumbv7-linux-gnueabi"])
def test_other_machines(target, tmp_path):
    source = "int far(int); int near(int x) { return far(x) + 1; } int next(void) { return 7; }"
    binary = build(tmp_path, source, "clang", f"--target={target}", "-fuse-ld=lld", "-O", "-g",
                   "-fPIC", *BARE_LIBRARY[1:])
    text = assert_as_reference(record_code(tmp_path / "perf.data", binary, step=2))
    assert "near+0x0" in text and "far@plt+0x0" in text and "$" not in text


@pytest.mark.parametrize("mangled,shown", [
    ("f", "f"),
    ("_RNvCs1234_7mycrate3foo", "mycrate::foo"),
    ("_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcde0E", "app::main::{{closure}}"),
])
def test_names_that_perf_garbles(mangled, shown, tmp_path):
    source = f".type {mangled}, %function\n{mangled}: .skip 4\n.size {mangled}, 4\n"
    binary = build(tmp_path, source, *BARE_LIBRARY, suffix=".s")
    assert names(record_functions(tmp_path / "perf.data", binary))[0] == [f"{shown}+0x0"]


def test_the_innermost_of_nested_symbols_is_shown(tmp_path):
    binary = build(tmp_path, """
        .type outer, %function; .type inner, %function; .size outer, 48; .size inner, 16
        outer: .skip 16
        inner: .skip 32
        """, *BARE_LIBRARY, suffix=".s")
    start = binary.functions["outer"].start
    recording = record_code(tmp_path / "perf.data", binary, [start, start + 20, start + 40])
    assert names(recording)[0] == ["outer+0x0", "inner+0x4", "outer+0x28"]


@pytest.mark.parametrize("place,linked", [
    ("app.debug", True), (".debug/app.debug", True), ("usr/lib/debug/app.debug", False),
    ("usr/lib/debug/app", False), ("usr/lib/debug/.build-id/{head}/{tail}.debug", False),
    (".debug/app", False), (".debug/.build-id/{head}/{tail}/debug", False)])
def test_separate_debug_file_under_symfs(place, linked, tmp_path):
    whole = fixture("c-nopie-bfd", "-gdwarf-4").executable
    debug = tmp_path / place.format(head=whole.build_id[:1].hex(), tail=whole.build_id[1:].hex())
    debug.parent.mkdir(parents=True, exist_ok=True)
    run_tool(tmp_path, "objcopy", "--only-keep-debug", whole.path, debug)
    run_tool(tmp_path, "objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * linked,
             whole.path, "app")
    mappings = whole.mappings(PID)
    for mapping in mappings:
        mapping.path = "/app"
    recording = record_addresses(tmp_path / "perf.data", mappings,
                                 [start + 1 for start, _ in whole.functions.values()],
                                 build_ids={"/app": whole.build_id})
    text = assert_as_reference(recording, "--symfs", tmp_path, fields=LINES)
    assert "ascending+0x1 (/app)" in text and "sorter.c:" in text


def test_a_symfs_that_is_no_directory_is_explained(tmp_path):
    recording = record_functions(tmp_path / "perf.data", fixture("c-pie-bfd").executable)
    for symfs in tmp_path / "mistyped", recording:
        assert f"{symfs} is not a directory" in names(recording, "--symfs", symfs)[1]
    assert f"it is not under {tmp_path}," in names(recording, "--symfs", tmp_path)[1]


def test_dwarf_shared_by_dwz(tmp_path):
    binary = copy_of(tmp_path, "cxx-pie-bfd", "-gdwarf-4")
    recording = record_functions(tmp_path / "perf.data", binary)
    before = listing(recording, "--full-source-path", fields=LINES).stdout
    shutil.copy(binary.path, tmp_path / "twin")
    run_tool(tmp_path, "dwz", "-m", "shared.dwz", "app", "twin")
    after = listing(recording, "--full-source-path", fields=LINES)
    assert_same_text(after.stdout, before)
    assert after.stderr == ""
    (tmp_path / "shared.dwz").unlink()
    os.mkfifo(tmp_path / "shared.dwz")
    assert "shared.dwz" in listing(recording, fields=LINES, timeout=60).stderr


def test_a_rebuilt_binary_is_refused_and_its_cached_copy_used(tmp_path):
    old = fixture("c-pie-bfd", "-gdwarf-4").executable
    binary = copy_of(tmp_path, "c-pie-bfd", "-gdwarf-4")
    recording = record_functions(tmp_path / "perf.data", binary,
                                 build_ids={str(binary.path): old.build_id})
    new = copy_of(tmp_path, "cxx-pie-bfd")
    home = {"HOME": tmp_path}

    assert_as_reference(recording, env=home)
    assert ".cc:" not in listing(recording, fields=LINES, env=home).stdout
    found, warnings = names(recording, env=home)
    assert set(found) == {"[unknown]"}
    assert warnings.count("\n") == 1
    assert all(word in warnings for word in (str(new.path), new.build_id.hex(), old.build_id.hex()))

    entry = tmp_path / ".debug/.build-id" / old.build_id[:1].hex() / old.build_id[1:].hex()
    entry.mkdir(parents=True)
    shutil.copy(old.path, entry / "elf")
    assert "sorter.c:" in assert_as_reference(recording, fields=LINES, env=home)
    assert names(recording, env=home)[1] == ""


def test_a_short_build_id_matches_its_padded_form(tmp_path):
    binary = copy_of(tmp_path, "c-pie-bfd", "-Wl,--build-id=md5")
    recording = record_code(tmp_path / "perf.data", binary, [binary.functions["main"].start],
                            build_ids={str(binary.path): binary.build_id + bytes(4)})
    assert names(recording) == (["main+0x0"], "")


def test_vdso(tmp_path):
    start = 0x7fff_0000_0000
    vdso = (tmp_path / "perf.data", [Mmap(PID, start, 0x2000, "[vdso]")],
            range(start, start + 0x2000, 8))
    recording = record_addresses(*vdso, os_release=os.uname().release)
    assert "clock_gettime+0x" in assert_as_reference(recording, fields=LINES)
    found, warnings = names(record_addresses(*vdso, os_release="3.4.0"))
    assert set(found) == {"[unknown]"} and "is of another kernel" in warnings


@pytest.mark.parametrize("replace,message", [
    (os.mkfifo, "not a regular file"),
    (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
    (lambda path: path.mkdir(), "not a regular file"),
    (lambda path: path.touch(), "not an ELF file"),
    (lambda path: path.write_text("#!/bin/sh\n"), "not an ELF file"),
    (lambda path: path.write_bytes(fixture("c-pie-bfd").path.read_bytes()[:5000]), "cut short"),
], ids=["fifo", "device", "folder", "empty", "script", "cut"])
def test_a_path_that_is_now_something_else(replace, message, tmp_path):
    binary = copy_of(tmp_path)
    recording = record_functions(tmp_path / "perf.data", binary)
    binary.path.unlink()
    replace(binary.path)
    result = listing(recording, fields=LINES, timeout=60)
    assert message in result.stderr and str(binary.path) in result.stderr
    assert "[unknown]" in result.stdout and "main" not in result.stdout


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_damaged_dwarf_is_reported_and_symbols_remain(section, tmp_path):
    binary = copy_of(tmp_path)
    recording = record_functions(tmp_path / "perf.data", binary)
    offset, size = section_extents(binary)[section]
    with binary.path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xee" * size)
    result = listing(recording, fields=LINES)
    assert result.stderr.count("damaged DWARF") == 1 and "main+0x0" in result.stdout


def test_a_binary_that_shrinks_while_it_is_read(tmp_path):
    """Output is stuck in its pipe until the file is gone, and main is named only after that."""
    binary = copy_of(tmp_path)
    first, last = (binary.functions[name].start for name in ("ascending", "main"))
    recording = record_code(tmp_path / "perf.data", binary, [first] * 20000 + [last])
    with subprocess.Popen([PERF, "script", "-i", recording], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, env=environment(BRPERF_THREADS=1)) as process:
        assert process.stdout.read(1)
        os.truncate(binary.path, 0)
        _, errors = process.communicate()
    assert process.returncode == 1 and b"shrank" in errors


def test_randomly_damaged_binaries_lose_no_sample(tmp_path):
    whole = fixture("cxx-pie-bfd").executable
    image, generator = whole.path.read_bytes(), random.Random(5)
    regions = [(0, 1024), (len(image) - 2560, 2560),
               *(extent for extent in section_extents(whole).values() if extent[1])]
    mappings, addresses = [], []
    for number in range(150):
        damaged, bias = bytearray(image), BIAS + (number << 24)
        for start, size in generator.sample(regions, 6):
            for _ in range(4):
                damaged[min(start + generator.randrange(size), len(image) - 1)] = (
                    generator.choice((0, 0x80, 0xff, generator.randrange(256))))
        (tmp_path / f"{number}").write_bytes(damaged)
        for mapping in whole.mappings(PID, bias):
            mapping.path = str(tmp_path / f"{number}")
            mappings.append(mapping)
            addresses += range(mapping.start, mapping.start + mapping.length, 61)
    recording = record_addresses(tmp_path / "perf.data", mappings, addresses)
    text = listing(recording, fields="pid," + LINES).stdout
    assert text.count(f"{PID} ") == len(addresses) and "main+0x" in text


def test_a_large_cxx_library(tmp_path):
    path = subprocess.check_output(["g++", "-print-file-name=libstdc++.so"], text=True).strip()
    recording = record_code(tmp_path / "perf.data", Binary(Path(path).resolve()), step=97)
    assert "std::" in assert_as_reference(recording)
