# SPDX-License-Identifier: GPL-2.0
"""DWARF call graphs, on real recordings and on stacks made by hand."""
import random
import re
import shutil
import struct
import subprocess
from dataclasses import replace

import pytest

from addresses import BIAS, PID, build, section_extents
from exporting import newer_tools
from harness import ON_X86, PROGRAMS, assert_same_text, perf, reference, run, x86_only
from stacks import STACK, X86_REGISTERS, chains, record_leaves, stack_sample, write_stacks
from synth import (CONTEXT_USER, PLAIN_FIELDS, Binary, Event, Feature, Recording, Sample,
                   SampleField, fixture, generate)
from synth.cache import cache_root

WORKLOAD = PROGRAMS / "unwind_workload.c"
FIELDS = ("-F", "tid,ip,sym,symoff,dso")


def compile_workload(folder, compiler, *flags):
    subprocess.run([compiler, "-O2", "-gdwarf-4", "-pthread", "-D_GNU_SOURCE", *flags, "-o", "app",
                    WORKLOAD], cwd=folder, check=True)
    return folder / "app"


def record_with_reference(folder, program, stack_size):
    event = ("-e", "cpu-clock:u", "-o", folder / "perf.data")
    if reference("record", *event, "--no-buildid", "true", check=False).returncode:
        pytest.skip("perf_event_open is not allowed here")
    reference("record", *event, "-F", "1000", "--call-graph", f"dwarf,{stack_size}", program,
              env={"HOME": folder})
    return folder / "perf.data"


def both_scripts(recording, *arguments):
    return [program("script", "-i", recording, *arguments, env={"HOME": recording.parent}).stdout
            for program in (perf, reference)]


def without_arm64_quirks(text):
    """There the reference is a byte off after a signal, and does not mark a chain that is cut."""
    if ON_X86:
        return text
    text = re.sub(r"(__kernel_rt_sigreturn.*\n)\s*(\w+) (.*?)\+\w+", r"\1\3", text)
    return re.sub(r"\tf{16} .*\n", "", text)


def assert_script_nearly_as_reference(recording, *arguments):
    """A live sample may fall where the two differ by design, such as in the loader's start-up.
    A fault in unwinding any of the workload's kinds of frame spoils many more than these."""
    strays = 5
    text, their_text = both_scripts(recording, *arguments)
    found, expected = without_arm64_quirks(text), without_arm64_quirks(their_text)
    pairs = list(zip(found.split("\n\n"), expected.split("\n\n"), strict=True))
    assert len(pairs) > 4 * strays
    if sum(ours != theirs for ours, theirs in pairs) > strays:
        assert_same_text(found, expected)
    return text


@pytest.mark.parametrize("compiler,flags,stack_size", [
    ("gcc", (), 8192), ("gcc", ("-no-pie", "-fno-omit-frame-pointer"), 512),
    ("clang", ("-fuse-ld=lld",), 8192)], ids=["gcc", "short-stacks", "clang-lld"])
def test_stock_recordings(compiler, flags, stack_size, tmp_path):
    recording = record_with_reference(tmp_path, compile_workload(tmp_path, compiler, *flags),
                                      stack_size)
    text = assert_script_nearly_as_reference(recording, *FIELDS)
    assert re.search(r"spin\+\w+ \(inlined\)\n.* (compare_slowly|handle_signal)", text)
    assert_script_nearly_as_reference(recording, *FIELDS, "--no-inline", "--max-stack", "5")
    for threads in 1, 8:
        assert_same_text(perf("script", "-i", recording, *FIELDS,
                              env={"BRPERF_THREADS": threads, "HOME": tmp_path}).stdout, text)


@x86_only
def test_our_recording(tmp_path):
    recording = tmp_path / "perf.data"
    perf("record", "--branch-source=software", "-j", "any,u", "--call-graph", "dwarf", "-o",
         recording, fixture("c-pie-bfd", "-gdwarf-4", "-fomit-frame-pointer").path, 300000,
         env={"HOME": tmp_path})
    text = assert_script_nearly_as_reference(recording, *FIELDS)
    assert text.count(" _start+") > text.count("\n\n") / 2


# Each function has 16 bytes of code and says where its return address is, whatever the code.
FRAMES = r"""
.macro function name, directives:vararg
    .type \name, %function; .size \name, 16
\name: .cfi_startproc; \directives; .skip 16; .cfi_endproc
.endm
    function leaf, .cfi_def_cfa_offset 8
    function big_frame, .cfi_def_cfa_offset 24
    function root, .cfi_undefined rip
    function by_expression, .cfi_escape 0x0f, 2, 0x77, 16
    .type no_tables, %function; .size no_tables, 16
no_tables: .skip 16
"""


@pytest.fixture
def frames(tmp_path):
    return build(tmp_path, FRAMES, "gcc", "-shared", "-nostdlib", suffix=".s")


@x86_only
def test_rules_serve_every_process_and_tell_a_leaf_from_a_return_address(frames, tmp_path):
    records = []
    for pid, bias in (PID, BIAS), (PID + 1, BIAS + 0x100000):
        at = {name: bias + function.start for name, function in frames.functions.items()}
        root = at["root"] + 5
        records += [
            *frames.mappings(pid, bias),
            stack_sample(at["big_frame"], [1, 2, root], pid),
            # The same address, as the return address of a call at the very end of leaf().
            stack_sample(at["leaf"], [at["big_frame"], root], pid),
            stack_sample(at["by_expression"], [1, root], pid),
            stack_sample(at["no_tables"], [1, 2, 0, root], pid, frame_pointer=STACK + 16),
        ]
    assert chains(write_stacks(tmp_path / "perf.data", records), env={"BRPERF_THREADS": 1}) == 2 * [
        ["big_frame", "root"], ["leaf", "leaf", "root"], ["by_expression", "root"],
        ["no_tables", "root"]]


@x86_only
def test_a_recording_that_does_not_name_its_machine_is_unwound(frames, tmp_path):
    """A recorder that was killed has written no features."""
    leaf, root = (BIAS + frames.functions[name].start + 5 for name in ("leaf", "root"))
    records = [*frames.mappings(PID, BIAS), stack_sample(leaf, [root])]
    recording = write_stacks(tmp_path / "perf.data", records, features={Feature.ARCH: None})
    assert chains(recording) == [["leaf", "root"]]


def record_walks(path, depth):
    """The generator's samples, with frames on a stack in place of their call chains."""
    program = fixture("c-pie-bfd", "-gdwarf-4")
    recording = generate(program, depth=depth, callchains=True)
    # perf reads the unwinding tables through the mapping of the data that follows the code.
    code = recording.records[1]
    recording.records.insert(2, replace(code, start=code.start + code.length, protection="r--p",
                                        offset=code.offset + code.length))
    recording.events[0].sample_type |= SampleField.REGS_USER | SampleField.STACK_USER
    recording.events[0].regs_user, recording.events[0].stack_user = X86_REGISTERS, 128
    for sample in recording.samples:
        callers = [*sample.callchain[2:], 0]
        # Where a function has no frame yet, its return address is on top.
        words = [callers[0]] * 2
        for caller in callers[:6]:
            words += [STACK + 8 * (len(words) + 2), caller]
        made = stack_sample(sample.ip, words, frame_pointer=STACK + 16)
        sample.callchain, sample.regs_user, sample.stack_user = (), made.regs_user, made.stack_user
    return recording.write(path)


@x86_only
@pytest.mark.parametrize("depth,arguments,frame", [
    (0, (), r"insert\(inlined\)"),
    (16, ("--branch-history", "-s", "sym"), r"insert:\d+\(inlined\)")], ids=["graph", "history"])
def test_report_of_unwound_callers(depth, arguments, frame, tmp_path):
    def text(program):
        """Without the figures that perf drops."""
        whole = program("report", "--stdio", "--no-children", "-i", recording, *arguments).stdout
        return re.sub(r"(?m)^#.*\n|\S+(?=:\d+)| \((?!inlined).*\)| +$", "", whole).replace(" ", "")

    recording = record_walks(tmp_path / "perf.data", depth)
    ours = text(perf)
    assert_same_text(ours, text(reference))
    assert re.search(frame, ours) and "main" in ours


INLINES = ("-F", "ip,sym,symoff,srcline", "--max-stack", "1")


@x86_only
@pytest.mark.parametrize("name", ["c-pie-bfd", "c-nopie-lld", "c-pie-lld-clang",
                                  "cxx-pie-lld-clang"])
def test_inline_frames_all_through_the_code(name, tmp_path):
    recording = record_leaves(tmp_path / "perf.data", fixture(name, "-gdwarf-4").executable)
    text, expected = both_scripts(recording, *INLINES)
    assert_same_text(text, expected)
    assert text.count("(inlined)") > 20
    recording = record_leaves(tmp_path / "perf.data", fixture(name, "-gdwarf-5").executable)
    assert_same_text(perf("script", "-i", recording, *INLINES).stdout, text)


@x86_only
def test_inline_frames_survive_dwz(tmp_path):
    for name in "app", "twin":
        shutil.copy(fixture("cxx-pie-bfd").path, tmp_path / name)
    recording = record_leaves(tmp_path / "perf.data", Binary(tmp_path / "app"))
    before = perf("script", "-i", recording, *INLINES).stdout
    subprocess.run(["dwz", "-m", "shared.dwz", "app", "twin"], cwd=tmp_path, check=True)
    assert_same_text(perf("script", "-i", recording, *INLINES).stdout, before)
    assert before.count("(inlined)") > 20


NESTED = """__attribute__((noinline)) void step(void) { for (volatile int i = 0; i < 50000; i++); }
__attribute__((noinline)) void work(void) { for (int i = 0; i < 9000; i++) step(); }
int main(void) { work(); return 0; }
void unused(void) { char room[999]; __asm__ volatile(".skip 20000, 0x90" :: "r"(room) : "rbx"); }
"""
ONLY_DEBUG_FRAME = "-fno-asynchronous-unwind-tables -ffunction-sections -Wl,--gc-sections"


def folded(folder, program, call_graph):
    """The heaviest stack of a live recording, and the warnings."""
    options = {"cwd": folder, "env": {"HOME": folder}}
    perf("record", "-j", "any,u", "--call-graph", call_graph, "-o", "perf.data", program, **options)
    result = perf("export", "--format", "folded", "-o", "-", **options)
    return max(result.stdout.splitlines(), key=lambda line: int(line.split()[-1])), result.stderr


@x86_only
@pytest.mark.parametrize("command", [
    "gcc -static", f"gcc {ONLY_DEBUG_FRAME}", f"gcc {ONLY_DEBUG_FRAME} -gz -fuse-ld=gold",
    f"clang {ONLY_DEBUG_FRAME} -fuse-ld=lld"])
def test_tables_without_an_index(command, tmp_path):
    binary = build(tmp_path, NESTED, *command.split(), "-O2", "-g")
    assert ".eh_frame_hdr" not in section_extents(binary) or "-static" not in command
    assert ".debug_frame" in section_extents(binary) or "-static" in command
    stack, warnings = folded(tmp_path, binary.path, "dwarf")
    assert ";_start;" in stack and ";main;work;step " in stack and "end early" not in warnings


GO_NESTED = """package main
//go:noinline
func step(x int) int { for i := 0; i < 100000; i++ { x = x*3 + i }; return x }
//go:noinline
func work(x int) int { return step(x) + 1 }
func main() { for i := 0; i < 2000; i++ { work(i) } }
"""


@x86_only
def test_go(tmp_path):
    (tmp_path / "app.go").write_text(GO_NESTED)
    run(newer_tools("go") / "go", "build", "app.go", cwd=tmp_path,
        env={"HOME": tmp_path, "GOCACHE": cache_root() / "go-build"})
    stack, warnings = folded(tmp_path, "./app", "dwarf")
    assert stack.startswith("app;runtime.goexit.abi0;runtime.main;main.main;main.work;main.step ")
    assert "frame pointers" not in warnings + folded(tmp_path, "./app", "fp")[1]


@x86_only
@pytest.mark.parametrize("flags, call_graph, complaint", [
    ("-fomit-frame-pointer", "fp", "program: .* without frame pointers"),
    ("-fno-omit-frame-pointer", "fp", None), ("-fno-omit-frame-pointer -static", "fp", None),
    ("-fomit-frame-pointer", "dwarf,16", "the copy of the stack")])
def test_chains_that_end_early_are_explained_once(flags, call_graph, complaint, tmp_path):
    binary = build(tmp_path, NESTED, "gcc", "-O1", "-g", *flags.split())
    stack, exported = folded(tmp_path, binary.path, call_graph)
    assert (";main;" in stack) == (not complaint)
    for warnings in (exported, perf("script", cwd=tmp_path).stderr,
                     perf("report", "--no-branch-stack", cwd=tmp_path).stderr):
        assert warnings.count("end early") == bool(complaint)
        assert re.search(complaint or "", warnings)
    assert "end early" not in perf("script", "-G", cwd=tmp_path).stderr


@x86_only
@pytest.mark.parametrize("frame_pointer, count", [(1, 1), (0, 0)], ids=["other-use", "cleared"])
def test_code_without_tables_is_named(frame_pointer, count, frames, tmp_path):
    sample = stack_sample(BIAS + frames.functions["no_tables"].start, [], PID, frame_pointer)
    path = write_stacks(tmp_path / "perf.data", [*frames.mappings(PID, BIAS), sample, sample])
    assert perf("script", "-i", path).stderr.count(
        f"{frames.path}: 100% of the call chains end early, in code without unwinding") == count


ARM64_FRAMES = r"""
.macro function name, directives:vararg
    .type \name, %function; .size \name, 16
\name: .cfi_startproc; \directives; .skip 16; .cfi_endproc
.endm
    function leaf
    function root, .cfi_undefined x30
    .type signing, %function; .size signing, 16
signing: .cfi_startproc; .cfi_negate_ra_state; .cfi_def_cfa_offset 32
    .cfi_offset x29, -32; .cfi_offset x30, -24; .skip 16; .cfi_endproc
    .type sigreturn, %function; .size sigreturn, 8
sigreturn: mov x8, #139; svc #0
    .type bare, %function; .size bare, 16
bare: .skip 16
"""


@pytest.fixture
def arm64(tmp_path):
    binary = build(tmp_path, ARM64_FRAMES, "clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld",
                   "-shared", "-nostdlib", suffix=".s")
    return binary, {name: BIAS + function.start for name, function in binary.functions.items()}


def write_arm64(path, binary, samples, fields, **shape):
    event = Event(sample_type=PLAIN_FIELDS | SampleField.CALLCHAIN | SampleField.REGS_USER | fields,
                  **shape)
    return Recording([event], [*binary.mappings(PID, BIAS), *samples], arch="aarch64").write(path)


def test_arm64_stacks_on_any_machine(arm64, tmp_path):
    """A handler that signs its return address has interrupted a function without a frame."""
    binary, at = arm64
    interrupted = [0] * 30 + [at["root"] + 8, STACK + 1000, at["leaf"]]
    words = [0, 0x2b << 48 | at["sigreturn"], 0, 0, *[0] * 39, *interrupted, 0]
    sample = Sample(pid=PID, ip=at["leaf"], time=1, stack_user=struct.pack("<77Q", *words),
                    regs_user=[0] * 30 + [at["signing"] + 8, STACK, at["leaf"]])
    path = write_arm64(tmp_path / "perf.data", binary, [sample], SampleField.STACK_USER,
                       regs_user=2**33 - 1, stack_user=8192)
    assert chains(path) == [["leaf", "signing", "sigreturn", "leaf", "root"]]


def test_arm64_leaves_get_their_callers_from_the_link_register(arm64, tmp_path):
    binary, at = arm64
    samples = [Sample(pid=PID, ip=at[name], time=1, regs_user=[at["signing"] + 8],
                      callchain=[CONTEXT_USER, at[name], at["root"] + 8])
               for name in ("leaf", "signing")]
    path = write_arm64(tmp_path / "perf.data", binary, samples, 0, regs_user=1 << 30)
    assert chains(path) == [["leaf", "signing", "root"], ["signing", "root"]]
    assert perf("script", "-i", path, "-F", "ip,sym,symoff").stdout.split()[1:6:2] == [
        "leaf+0x0", "signing+0x7", "root+0x8"]


@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_arm64_code_without_tables_may_have_a_frame_or_none(arm64, tmp_path, method):
    """As in its vdso: before it has made a frame, after that, and after a call of its own."""
    binary, at = arm64
    caller, root = at["signing"] + 8, at["root"] + 8

    def sample(link, saved):
        words = [word for address in saved for word in (STACK + 16, address)] + [0] * 4
        return Sample(pid=PID, ip=at["bare"], time=1,
                      stack_user=struct.pack(f"<{len(words)}Q", *words),
                      regs_user=[0] * 29 + [STACK, link, STACK, at["bare"]],
                      callchain=[CONTEXT_USER, at["bare"], *saved] if method == "fp" else [])

    samples = [sample(caller, [root]), sample(caller, [caller, root]),
               sample(at["bare"] + 8, [caller, root])]
    path = write_arm64(tmp_path / "perf.data", binary, samples,
                       SampleField.STACK_USER if method == "dwarf" else 0, regs_user=2**33 - 1,
                       stack_user=8192)
    assert chains(path) == 3 * [["bare", "signing", "root"]]


@x86_only
def test_another_machines_stacks_are_explained(frames, tmp_path):
    recording = write_stacks(tmp_path / "perf.data", [stack_sample(BIAS, [1])] * 2, arch="riscv64")
    assert perf("script", "-i", recording).stderr.count("callers of riscv64 code") == 1


@x86_only
def test_damaged_tables_and_random_stacks(tmp_path):
    whole = Binary(compile_workload(tmp_path, "gcc"))
    image, generator, records = whole.path.read_bytes(), random.Random(9), []
    tables = [section_extents(whole)[name] for name in (".eh_frame", ".eh_frame_hdr")]
    code = next(segment for segment in whole.segments if segment.executable)
    for number in range(100):
        damaged, bias = bytearray(image), BIAS + (number << 24)
        for start, size in generator.choices(tables, (5, 1), k=6):
            damaged[start + generator.randrange(size)] = generator.randrange(256)
        (tmp_path / f"{number}").write_bytes(damaged)
        mapping, = whole.mappings(PID, bias)
        mapping.path = str(tmp_path / f"{number}")
        records.append(mapping)
        for _ in range(20):
            ip, *words = (bias + code.address + generator.randrange(code.size) for _ in range(17))
            records.append(stack_sample(ip, words, frame_pointer=STACK))
    found = chains(write_stacks(tmp_path / "perf.data", records), timeout=120)
    assert len(found) == 2000 and max(map(len, found)) > 3
