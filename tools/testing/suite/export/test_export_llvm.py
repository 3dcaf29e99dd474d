# SPDX-License-Identifier: GPL-2.0
"""`perf export --format sampleprof` and `call-graph`, against llvm-profgen, Clang and lld."""
import os
import re
from collections import Counter
from random import Random

import pytest

from addresses import build
from exporting import as_text, export, record_paths, sampleprof, tool, true_counts
from harness import corpus_file, reference_path, run, x86_only
from synth import Binary, Branch, Event, Filter, Mmap, Recording, Sample, Type, fixture, generate
from synth.fixtures import SOURCES

PROFILING = "-gline-tables-only", "-fdebug-info-for-profiling"
FLOW_SENSITIVE = "-mllvm", "-enable-fs-discriminator"


@pytest.fixture
def data(tmp_path):
    return tmp_path / "perf.data"


def by_profgen(binary, data):
    output = data.with_name("theirs.prof")
    run(tool("llvm-profgen"), f"--binary={binary}", f"--perfdata={data}", f"--output={output}",
        env={"PATH": f"{reference_path().parent}:{os.defpath}", "TMPDIR": data.parent},
        cwd=data.parent)
    return as_text(output)


def show(profile, *options):
    return run(tool("llvm-profdata"), "show", "--sample", *options, profile).stdout


@pytest.mark.parametrize("name, flags", [
    ("c-pie-lld-clang", PROFILING), ("cxx-nopie-bfd-clang", ("-gdwarf-4", "-gz")),
    ("c-shared-bfd-clang", PROFILING), ("c-pie-lld-clang", (*PROFILING, *FLOW_SENSITIVE)),
    ("c-pie-lld-clang", (*PROFILING, "-flto=thin", "-funique-internal-linkage-names")),
    ("c-pie-bfd", ())], ids=str)
def test_raw_counts_are_llvm_profgens(data, name, flags):
    program = fixture(name, *flags)
    generate(program).write(data)
    for binary in program.binaries:
        theirs = by_profgen(binary.path, data)
        assert len(theirs.splitlines()) > 10
        assert sampleprof(binary.path, data, "--raw-counts") == theirs
        for part in "--detailed-summary", "--show-sec-info-only":
            ours, theirs = (re.findall(r"^\d.*|^Max.*|^Total (?:co|nu).*|\{.+\}",
                                       show(data.with_name(f"{whose}.prof"), part), re.MULTILINE)
                            for whose in ("ours", "theirs"))
            assert ours == theirs


def test_arm64_and_vectorised_loops(data, tmp_path):
    binary = build(tmp_path, """
        int values[999];
        static int scaled(int n, int by) { return n > 7 ? n / by : n; }
        __attribute__((noinline)) void fill(int count) {
            for (int i = 0; i < count; i++)
                values[i] += i;
        }
        void _start(void) { for (;;) fill(scaled(values[3], values[4])); }
        """, tool("clang"), "--target=aarch64-linux-gnu", "-O2", *PROFILING, "-nostdlib", "-static",
                   "-fuse-ld=lld", "-Wl,--build-id")
    listing = run(tool("llvm-objdump"), "-d", "--no-show-raw-insn", binary.path).stdout
    branches = {int(at, 16): (kind, int(target or "0", 16)) for at, kind, target in re.findall(
        r"(\w+):\s+(b\.\w+|bl?|[ct]bn?z|ret)\b(?:.*0x(\w+) <)?", listing)}
    at, path, random = binary.functions["_start"].start, [], Random(1)
    while len(path) < 3000:
        kind, target = branches.get(at, (None, None))
        if kind == "bl":
            back = at + 4
        if kind in ("b", "bl", "ret") or (kind and random.random() < 0.5):
            path.append((at, target or back))
            at = target or back
        else:
            at += 4
    record_paths(data, binary, *(path[n:n + 15] for n in range(0, 3000, 15)), arch="aarch64")
    raw = sampleprof(binary.path, data, "--raw-counts")
    assert raw == by_profgen(binary.path, data)
    counts = [int(count) for count in re.findall(r"^ +[\d.]+: (\d+)", raw, re.MULTILINE)]
    assert max(counts) > max(Counter(path).values()) * 2, "a vector iteration counts for several"
    balanced = sampleprof(binary.path, data)
    assert re.search(r"^fill:\d+:(\d+)\n", balanced, re.MULTILINE) and " fill:" in balanced


@x86_only
def test_real_hardware_stacks(data, tmp_path):
    """Its binary is not at hand. A stand-in has an instruction and a line at every address."""
    data.write_bytes(corpus_file("autofdo-test.lbr.data").read_bytes())
    first = 0x400400
    code = "".join(f".loc 1 {10 + n % 997}\\n.fill 8, 1, 0x90\\n" for n in range(0x1300))
    binary = build(tmp_path, f'__attribute__((naked)) void _start(void) {{ __asm__("{code}"); }}',
                   "gcc", "-gdwarf-4", "-nostdlib", "-static", "-Wl,--build-id=none",
                   f"-Wl,-z,noseparate-code,-Ttext={first:#x}", name="test.binary")
    ours = sampleprof(binary.path, data, "--raw-counts")
    assert len(set(re.findall(r": (\d+)", ours))) > 10
    assert ours == by_profgen(binary.path, data)


def test_both_drop_the_ranges_that_the_code_rules_out(data):
    program = fixture("c-pie-lld-clang", *PROFILING)
    recording = generate(program)
    for sample in recording.samples:
        sample.branches = [branch for branch in sample.branches if branch.type != Type.UNCOND]
    ours = sampleprof(program.path, recording.write(data), "--raw-counts")
    assert ours == by_profgen(program.path, data)


def test_functions_that_never_ran_are_listed(data):
    program = fixture("c-pie-lld-clang", *PROFILING)
    recording = generate(program)
    unrun = program.executable.functions["by_low_byte"].start
    bias = recording.records[1].start - program.executable.mappings(0)[0].start
    recording.records = [record for record in recording.records if not any(
        0 <= end - bias - unrun < 48 for b in getattr(record, "branches", [])
        for end in (b.source, b.target))]
    assert "by_low_byte" not in sampleprof(program.path, recording.write(data))
    assert "\nby_low_byte\n" in show(data.with_name("ours.prof"), "--show-prof-sym-list")
    code = run(tool("clang"), "-O2", *PROFILING, "-fprofile-sample-use=ours.prof", "-S", "-o", "-",
               SOURCES / "sorter.c", cwd=data.parent).stdout
    sections = {name: section for section, name in re.findall(
        r"(?s)\.section\s+\.text(\S*?),(?:(?!\.section).)*?\n(\w+):", code)}
    assert sections["by_low_byte"] == ".unlikely."


@pytest.mark.parametrize("compiler", ["clang-14", "clang-19"])
def test_clang_applies_the_counts(data, compiler):
    program = fixture("c-pie-lld-clang", *PROFILING)
    generate(program).write(data)
    text = sampleprof(program.path, data)
    remarks = run(tool(compiler), "-O2", *PROFILING, "-fprofile-sample-use=ours.prof", "-c",
                  "-Rpass-analysis=sample-profile", "-Rpass=pgo-icall-prom", SOURCES / "sorter.c",
                  cwd=data.parent).stderr
    applied = set(re.findall(r"Applied (\d+) samples from profile \(offset: ([\d.]+)\)", remarks))
    written = {(count, at) for at, count in re.findall(r"^ +([\d.]+): (\d+)", text, re.MULTILINE)}
    assert len(applied) > 30 and applied <= written
    assert "Promote indirect call to ascending" in remarks


def test_profiles_add_up_with_llvm_profdata(data, tmp_path):
    program = fixture("c-pie-lld-clang", *PROFILING, *FLOW_SENSITIVE)
    heads = Counter()
    for seed in 1, 2:
        generate(program, seed=seed).write(data)
        export("sampleprof", program.path, data, output=tmp_path / f"{seed}.prof")
        heads += {name: int(count) for name, count in
                  re.findall(r"^(\w+):\d+:(\d+)", as_text(tmp_path / f"{seed}.prof"), re.MULTILINE)}
    run(tool("llvm-profdata"), "merge", "--sample", "--extbinary", "1.prof", "2.prof", "-o", "sum",
        cwd=tmp_path)
    assert re.search(rf"^sort:\d+:{heads['sort']}$", as_text(tmp_path / "sum"), re.MULTILINE)
    assert "fs-discriminator" in show(tmp_path / "sum", "--show-sec-info-only")


@x86_only
def test_a_kernel_and_its_modules_have_lines(data, tmp_path):
    source = "volatile int n;\nvoid _text(void)\n{\n\tfor (;;)\n\t\tn++;\n}\n"
    text = 0xffffffff81000000
    loaded = {"vmlinux": 0xffffffff81200000, "disk.ko": 0xffffffffc0123000}
    flags = tool("clang"), "-O1", *PROFILING, "-mcmodel=kernel", "-fno-pic"
    files = (build(tmp_path, source, *flags, "-c", name="disk.ko"),
             build(tmp_path, source, *flags, "-nostdlib", "-static",
                   f"-Wl,-Ttext={text:#x},-e,_text", name="vmlinux"))
    records = [Mmap(-1, loaded["vmlinux"], 0x1000, "[kernel.kallsyms]_text", loaded["vmlinux"],
                    version=1),
               Mmap(-1, loaded["disk.ko"], 0x1000, "/lib/modules/6.12.0/disk.ko", version=1)]
    for file in files:
        at, function = loaded[file.path.name], file.functions["_text"]
        loop = Branch(at + function.end - function.start - 2, at)
        records.append(Sample(pid=1, ip=at, time=1, branches=[loop] * 8))
    Recording([Event(branch_filter=Filter.ANY | Filter.KERNEL)], records).write(data)
    for file in files:
        assert "\n 3: 7\n" in sampleprof(file.path, data, force=False)


def test_call_graph_counts_calls_and_lld_follows_it(data, tmp_path):
    program = fixture("c-pie-lld-clang", "-ffunction-sections")
    recording = generate(program)
    functions = program.executable.functions
    expected = Counter()
    for (source, target), count in true_counts(recording, program, program.executable)[0].items():
        expected += {(caller, callee): count for caller, (start, end) in functions.items()
                     for callee in functions if start <= (source or 0) < end and caller != callee
                     and target == functions[callee].start}
    export("call-graph", program.path, recording.write(data), output=tmp_path / "graph")
    lines = map(str.split, (tmp_path / "graph").read_text().splitlines())
    assert {(caller, callee): int(count) for caller, callee, count in lines} == expected

    result = run("clang", "-O2", "-ffunction-sections", "-fuse-ld=lld", "-o", "ordered",
                 "-Wl,--call-graph-ordering-file=graph", SOURCES / "sorter.c",
                 SOURCES / "checksum.c", cwd=tmp_path)
    order = list(Binary(tmp_path / "ordered").functions)
    assert not result.stderr
    assert order.index("sort") < order.index("ascending")
    # Where branches have a short reach, lld puts what it has ordered in the middle.
    assert order.index("ascending") < order.index("_start") or program.executable.is_arm64
    assert functions["ascending"].start > functions["_start"].start
