# SPDX-License-Identifier: GPL-2.0
"""One C++ program, built in many ways: every byte's inline stack against llvm-symbolizer's.

llvm-symbolizer is itself misled by code that the linker dropped or folded. So the judge of such a
link is what llvm-symbolizer says of the same objects, linked with nothing dropped or folded.
"""
import json
import os

import pytest

from addresses import listing, record_code
from harness import run
from matrix_builds import compile_units, link, llvm_tool, our_stacks

SHRINK = "-Wl,--gc-sections,--icf=all"
LINKS = ["-fuse-ld=bfd -pie -Wl,--gc-sections", "-fuse-ld=bfd -static -Wl,--gc-sections",
         f"-fuse-ld=gold -pie {SHRINK}", f"-fuse-ld=gold -no-pie {SHRINK}",
         f"-fuse-ld=lld -pie {SHRINK}", f"-fuse-ld=lld -static {SHRINK}",
         f"-fuse-ld=mold -pie {SHRINK}"]


def comparable(stack):
    """llvm-symbolizer takes the outermost name from the symbol table."""
    return stack and [*stack[:-1], stack[-1][1:]]


def llvm_stacks(binary, names):
    """For each of the functions, the stack at each of its bytes."""
    extents = [range(*binary.functions[name]) for name in names]
    text = run(llvm_tool("llvm-symbolizer"), "--output-style=JSON", "--no-demangle", "-e",
               binary.path, input="".join(f"{at:#x}\n" for each in extents for at in each)).stdout
    stacks = ([(frame["FunctionName"], frame["StartLine"],
                os.path.normpath(frame["FileName"] or "??"), frame["Line"], frame["Discriminator"])
               for frame in json.loads(line)["Symbol"]]
              for line in text.splitlines())
    return {name: [comparable(next(stacks)) for _ in extent]
            for name, extent in zip(names, extents)}


def own_functions(binary):
    words = ("main", "work", "twin", "complain", "everywhere", "measure", "Polygon")
    return [name for name in binary.functions
            if name.split(".")[0] == "main" or (name.startswith("_Z") and "unused" not in name and
                                                any(word in name for word in words))]


def assert_as_judged(binary, judged):
    """Of functions that were folded, the linker kept the code of the first."""
    ours, names = our_stacks(binary), own_functions(binary)
    assert len(names) >= 5
    for name in names:
        found = [comparable(ours.get(at)) for at in range(*binary.functions[name])]
        kept = min((alias for alias in names if binary.functions[alias] == binary.functions[name]),
                   key=lambda alias: "first_twin" not in alias)
        assert found == judged[kept], name
    covered = {at for name in names for at in range(*binary.functions[name])}
    stray = {stack[-1][0] for at, stack in ours.items() if at not in covered}
    assert not [name for name in stray if name.startswith("_Z") and name not in binary.functions]
    assert max(map(len, ours.values())) >= 3

    addresses = sorted(covered)[::3]
    lines = listing(record_code(binary.path.with_name("perf.data"), binary, addresses),
                    fields="ip,srcline")
    assert lines.stderr == ""
    assert lines.stdout.split()[1::2] == [
        f"{os.path.basename(ours[at][0][2])}:{ours[at][0][3]}" for at in addresses]


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gdwarf-4 -gsplit-dwarf",
                                   "-gdwarf-5 -gsplit-dwarf"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_linker(compiler, flags, tmp_path):
    compile_units(tmp_path, compiler, flags)
    whole = link(tmp_path, compiler, "-fuse-ld=lld", "whole")
    judged = llvm_stacks(whole, own_functions(whole))
    for link_flags in LINKS:
        print(link_flags)
        binary = link(tmp_path, compiler, link_flags)
        twins = {extent for name, extent in binary.functions.items() if "_twin" in name}
        # On arm64, gold leaves the twin of the other unit alone.
        folded = 2 if len(twins) == 2 and binary.is_arm64 and "gold" in link_flags else 1
        assert len(twins) == (folded if "icf" in link_flags else 3)
        assert not any("unused_" in name for name in binary.functions)
        assert_as_judged(binary, judged)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-flto -gdwarf-4 -fuse-ld=gold -pie"), ("gcc", "-flto -gdwarf-5 -fuse-ld=bfd -static"),
    ("clang", "-flto -gdwarf-4 -fuse-ld=lld -static"), ("clang", "-flto -gdwarf-5 -fuse-ld=lld"),
    ("clang", "-flto=thin -gdwarf-5 -gsplit-dwarf -fuse-ld=lld"),
    ("gcc", "-gdwarf-2 -gstrict-dwarf -fno-reorder-blocks-and-partition"), ("gcc", "-gdwarf64 -gz"),
    ("gcc", "-gsplit-dwarf -fdebug-types-section"), ("clang", "-gsplit-dwarf=single")])
def test_other_builds(compiler, flags, tmp_path):
    compile_units(tmp_path, compiler, flags)
    binary = link(tmp_path, compiler, flags)
    assert_as_judged(binary, llvm_stacks(binary, own_functions(binary)))


@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", 4, "dwp"), ("clang", 4, "llvm-dwp"), ("clang", 5, "llvm-dwp")])
def test_packages_of_split_dwarf(compiler, version, packer, tmp_path):
    compile_units(tmp_path, compiler, f"-gdwarf-{version} -gsplit-dwarf")
    binary = link(tmp_path, compiler, "")
    expected, objects = our_stacks(binary), list(tmp_path.glob("*.dwo"))
    run(packer if packer == "dwp" else llvm_tool(packer), "-o", "app.dwp", *objects, cwd=tmp_path)
    for path in objects:
        path.unlink()
    assert our_stacks(binary) == expected and max(map(len, expected.values())) >= 3
