# SPDX-License-Identifier: GPL-2.0
"""The instructions that `script` prints."""
import dataclasses
import random
import re

import pytest

from assembled import Assembled, arm64_loop
from harness import ON_X86, assert_same_text, corpus_file, perf, reference
from synth import Event, Filter, fixture, generate

on_x86 = pytest.mark.skipif(not ON_X86, reason="perf 6.12 decodes only on x86, and only x86")


def assert_as_reference(data, *options):
    theirs = reference("script", "-i", data, *options).stdout
    assert_same_text(perf("script", "-i", data, *options, env={"BRPERF_THREADS": 3}).stdout, theirs)
    return theirs


@on_x86
@pytest.mark.parametrize("options", [
    "-F +brstackinsn", "-F ip,insn,insnlen", "-F ip,brstack,brstackinsnlen --max-blocks 3",
    "-F ip,srcline,brstackinsn -G --max-blocks 2"])
def test_as_reference(tmp_path, options):
    generate(fixture("c-shared-bfd"), fixture("cxx-nopie-lld"), samples=120,
             callchains=True).write(tmp_path / "perf.data")
    assert " insn: " in assert_as_reference(tmp_path / "perf.data", *options.split()).replace(
        "\t", " ")


@on_x86
def test_a_real_program_as_reference(tmp_path):
    """It reads no clock: in a chroot, the reference does not find the vdso's code."""
    perf("record", "-b", "-o", tmp_path / "perf.data", "--", "/usr/bin/python3", "-c",
         "import json, os\nwhile os.times().user < 0.15: json.dumps([1.5, 'a'])")
    assert assert_as_reference(tmp_path / "perf.data", "-F", "+brstackinsnlen").count("#") > 300


@on_x86
def test_stacks_with_holes_as_reference(tmp_path):
    """Hardware drops entries, withholds addresses, and shows the returns from the kernel."""
    recording, chance = generate(fixture("c-pie-bfd"), samples=300, depth=8), random.Random(1)
    kernel = 0xffffffff81000100
    for sample in recording.samples:
        stack, at = list(sample.branches), chance.randrange(len(sample.branches))
        stack[at:at + 1] = chance.choice([
            [], [dataclasses.replace(stack[at], source=0, target=0)],
            [dataclasses.replace(stack[at], abort=True, in_tx=True, cycles=0)],
            [dataclasses.replace(stack[at], source=kernel), stack[at]],
            [dataclasses.replace(stack[at], target=kernel)]])
        sample.branches = stack
    recording.write(tmp_path / "perf.data")
    text = assert_as_reference(tmp_path / "perf.data", "-F", "ip,brstackinsn")
    assert "not reaching sample" in text and " INTX ABORT" in text


@on_x86
def test_a_branch_inside_an_instruction_as_reference(tmp_path):
    app = Assembled(tmp_path, "main: movl $1, %eax\ninside = main + 2\nback: jmp main\n.fill 32")
    data = app.record(("main", app.branch("back", "main"), app.branch("inside", "main")))
    assert "mismatch of LBR data" in assert_as_reference(data, "-F", "ip,brstackinsn")


@pytest.mark.parametrize("name", ["quipper-branch-4.14.data", "quipper-branch_stack_spec.data"])
def test_missing_binaries_are_named(name):
    words = "script", "-i", corpus_file(name), "-F", "ip,brstackinsn"
    done = perf(*words)
    assert_same_text(done.stdout, reference(*words).stdout)
    assert "are left out, since no file holds them" in done.stderr


def test_x86_disassembly(tmp_path):
    """The text is that of perf 6.12 built with Capstone, which the reference is not."""
    app = Assembled(tmp_path, """
        .type main, @function
        main: leaq 8(%rdi,%rsi,4), %rax
        call: call leaf
        back: jmp main
        .size main, . - main
        .type leaf, @function
        leaf: nop
        .size leaf, . - leaf""")
    data = app.record(("call", app.branch("back", "main"), app.branch("call", "leaf", cycles=3)))
    at = app.labels
    assert perf("script", "-i", data, "-F", "disasm,brstackdisasm").stdout.splitlines() == [
        "\t\tcallq leaf+0x0",
        "\tmain+10:",
        f"\t{at['back']:016x}\t{'jmp main+0x0 [%#x]' % at['main']:30}\t# PRED",
        f"\t{at['main']:016x}\tleaq 8(%rdi, %rsi, 4), %rax",
        f"\t{at['call']:016x}\t{'callq leaf+0x0 [%#x]' % at['leaf']:30}\t"
        "# PRED 3 cycles [3] 0.67 IPC",
        ""]


def test_arm64(tmp_path):
    _, data = arm64_loop(tmp_path)
    text = perf("script", "-i", data, "-F", "insn,insnlen,disasm,brstackdisasm").stdout
    lines = [re.sub(r"\b0*[0-9a-f]{6}\b|#0x\w{6}", "@", " ".join(line.split()))
             for line in text.splitlines()]
    assert lines[:14] == [
        "ilen: 4 insn: c0 03 5f d6 ret", "main+20:", "@ b.ne @ # PRED 1 cycles [1]",
        "@ ldr x1, [x2, #8]", "@ cbz x1, @ # PRED 4 cycles [5] 0.50 IPC",
        "@ subs x0, x0, #1", "@ b.ne @ # MISPRED 2 cycles [7] 1.00 IPC",
        "@ ldr x1, [x2, #8]", "@ cbz x1, @", "@ blr x1 # PRED 6 cycles [13] 0.50 IPC",
        "leaf:", "@ insn: ff ff ff ff", "@ ret", ""]


def test_stacks_with_gaps_are_refused(tmp_path):
    recording = generate(fixture("c-pie-bfd"), samples=5)
    recording.events = [Event(branch_filter=Filter.USER | Filter.ANY_CALL)]
    recording.write(tmp_path / "perf.data")
    done = perf("script", "-i", tmp_path / "perf.data", "-F", "brstackinsn", check=False)
    assert done.returncode and not done.stdout and "record with -b" in done.stderr
