# SPDX-License-Identifier: GPL-2.0
"""`perf annotate`."""
import json
import os
import re
import shutil
from collections import Counter

import pytest

from assembled import Assembled, arm64_loop
from harness import perf, reference, run
from software import needs_source
from synth import PLAIN_FIELDS, Binary, Event, Program, SampleField, fixture, generate
from synth.fixtures import SOURCES

INSTRUCTION = re.compile(r"(?m)^ +([\d. ]+?) +: +([0-9a-f]+):(.*)$")


@pytest.fixture(scope="module")
def recording():
    # For arm64, GCC would make no jump table of so few cases.
    return generate(fixture("c-nopie-bfd", "--param=case-values-threshold=4"), samples=400)


@pytest.fixture(scope="module")
def data(recording, tmp_path_factory):
    path = tmp_path_factory.mktemp("annotate") / "perf.data"
    recording.write(path)
    return path


def functions(data, *options):
    done = perf("annotate", "--json", "-i", data, *options)
    return {function["sym"]: function for function in map(json.loads, done.stdout.splitlines())}


def instructions(function):
    return [each for block in function["blocks"] for each in block["instructions"]]


@pytest.mark.parametrize("options", ["", "-n", "--show-total-period", "--percent-limit 10",
                                     "--percent-type global-period", "evaluate", "-d sorter"])
def test_samples_as_reference(data, options):
    words = "annotate", "--stdio", "-i", data, *options.split()
    ours, theirs = ([found[:2] for found in INSTRUCTION.findall(done.stdout)]
                    for done in (perf(*words), reference(*words)))
    assert ours == theirs and len(ours) > 30


def test_taken_shares_as_reference(data):
    ours = {address: share for _, address, rest in INSTRUCTION.findall(
        perf("annotate", "-i", data).stdout) for share in re.findall(r"taken ([\d.]+)%", rest)}
    theirs = {address: share for _, address, rest in INSTRUCTION.findall(
        reference("annotate", "--stdio", "-i", data).stdout)
        for share in re.findall(r" -([\d.]+)% \(p:", rest)}
    assert len(ours) > 15
    assert ours == {address: theirs.get(address, "0.00") for address in ours}


def test_branches_are_those_recorded(recording, data):
    entries = [entry for sample in recording.samples for entry in sample.branches]
    branches = {int(each["address"], 16): each["branch"] for function in functions(data).values()
                for each in instructions(function) if each.get("branch", {}).get("recorded")}
    assert any(len(branch.get("targets", ())) > 3 for branch in branches.values())
    for address, branch in branches.items():
        own = [entry for entry in entries if entry.source == address]
        assert (branch["recorded"], branch["mispredicted"], branch["cycles"]) == (
            len(own), sum(entry.mispredicted for entry in own), sum(entry.cycles for entry in own))
        if "targets" in branch:
            assert [target["count"] for target in branch["targets"]] == sorted(
                Counter(entry.target for entry in own).values(), reverse=True)


def test_lines_as_reference(data):
    words = "annotate", "--stdio", "-l", "-i", data, "evaluate"
    ours, theirs = (sorted(re.findall(r"(?m)^ +([\d.]+) (\S+:\d+)$", done.stdout))
                    for done in (perf(*words), reference(*words)))
    assert ours == theirs and len(ours) > 3


def test_source_is_shown_only_as_it_was_compiled(tmp_path):
    for source in SOURCES.iterdir():
        shutil.copy(source, tmp_path)
    run("gcc", "-O1", "-g", "-o", "app", "sorter.c", "checksum.c", cwd=tmp_path)
    generate(Program(Binary(tmp_path / "app")), samples=50).write(tmp_path / "perf.data")
    lines = (tmp_path / "sorter.c").read_text().splitlines()

    def quoted(*options):
        done = perf("annotate", "evaluate", *options, cwd=tmp_path)
        return re.findall(r"(?m)^ +: sorter.c:(\d+) *(.*)$", done.stdout), done.stderr

    found, _ = quoted()
    assert len(found) > 5 and not quoted("--no-source")[0]
    assert all(text.split() == lines[int(number) - 1].split() for number, text in found)
    (tmp_path / "sorter.c").write_text("\n".join(["", *lines]))
    os.utime(tmp_path / "sorter.c", (2**31, 2**31))
    edited, warnings = quoted()
    assert edited == [(number, "") for number, _ in found] and "its text is left out" in warnings


def test_arm64(tmp_path):
    _, data = arm64_loop(tmp_path)
    lines = [re.sub(r"(#0x|\b)[0-9a-f]{6}\b", "@", " ".join(line.split()))
             for line in perf("annotate", "-i", data, "main").stdout.splitlines()]
    assert lines[4:] == [
        "0.00 : @: 0 movz x0, #0x3",
        "100.00 : @: 3 ldr x1, [x2, #8]",
        "0.00 : @: cbz x1, @ <+0x10> # taken 66.67%, mispredicted 0.00%, 4.0 cycles, IPC 0.50",
        "0.00 : @: 1 blr x1 # mispredicted 0.00%, 6.0 cycles, IPC 0.50",
        ": -> 100.00% leaf",
        "0.00 : @: 2 subs x0, x0, #1",
        "0.00 : @: b.ne @ <+0x4> # taken 100.00%, mispredicted 50.00%, 1.5 cycles, IPC 1.00",
        "0.00 : @: 0 b @ <leaf>",
        ""]
    assert instructions(functions(data)["leaf"])[0]["text"] == ".inst   0xffffffff"


def test_x86_beyond_capstone(tmp_path):
    app = Assembled(tmp_path, """
        .type main, @function
        main: vpcmpneqb 64(%rdi), %zmm16, %k1
        kmovq %k1, %rax
        .byte 0x06
        ret
        .size main, . - main""")
    data = app.record(("main",))
    texts = [" ".join(each["text"].split()) for each in instructions(functions(data)["main"])]
    assert re.fullmatch(r"vpcmp\w+ .*0x40\(%rdi\), %zmm16, %k1", texts[0])
    assert texts[1:3] == ["kmovq %k1, %rax", ".byte 0x06"]
    assert "kmovq   rax, k1" in perf("annotate", "-M", "intel", "-i", data).stdout


def test_events_without_stacks_stand_side_by_side(tmp_path):
    recording = generate(fixture("c-pie-bfd"), samples=90, depth=0)
    fields = PLAIN_FIELDS | SampleField.IDENTIFIER
    recording.events = [Event(name, config=number, sample_type=fields, ids=[number + 1])
                        for number, name in enumerate(["cycles", "instructions"])]
    for number, sample in enumerate(recording.samples):
        sample.event = int(number % 3 == 0)
    recording.write(tmp_path / "perf.data")
    found = functions(tmp_path / "perf.data").values()
    assert [sum(each["events"][column]["samples"] for function in found
                for each in instructions(function)) for column in (0, 1)] == [60, 30]
    assert {block["runs"] for function in found for block in function["blocks"]} == {None}
    text = perf("annotate", "-i", tmp_path / "perf.data").stdout
    assert "for cycles, instructions" in text and "Runs" not in text and "taken" not in text


def test_colour_is_for_terminals(data):
    plain = perf("annotate", "-i", data).stdout
    coloured = perf("annotate", "--stdio-color", "always", "-i", data).stdout
    assert "\033" not in plain and "\033[31m" in coloured
    assert re.sub(r"\033\[\d*m", "", coloured) == plain


def test_settings_give_defaults(data, tmp_path):
    (tmp_path / "config").write_text("[annotate]\nshow_nr_samples\ndisassembler_style = intel\n")
    assert (perf("annotate", "-i", data, env={"PERF_CONFIG": tmp_path / "config"}).stdout ==
            perf("annotate", "-i", data, "-n", "-M", "intel").stdout)


def test_threads_change_nothing(data):
    assert len({perf("annotate", "--json", "-i", data, env={"BRPERF_THREADS": threads}).stdout
                for threads in (1, 4)}) == 1


@pytest.mark.parametrize("options, status, message", [
    ("absent", 1, "no sample or branch in a function called 'absent'"),
    ("-d other", 1, "no sample in a known function that passes -d"),
    ("--pid 1", 1, "no samples to annotate"),
    ("--percent-type most", 129, "local-period"),
    ("--tui", 1, "lacks the option --tui")])
def test_refusals(data, options, status, message):
    done = perf("annotate", "-i", data, *options.split(), check=False)
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr


def exact_runs(folder, *command):
    """By address, for a program that is not position-independent."""
    run("valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no",
        "--compress-pos=no", "--compress-strings=no", "--skip-plt=no",
        f"--callgrind-out-file={folder}/counts", *command)
    text = re.sub(r"(?m)^calls=.*\n.*\n", "", (folder / "counts").read_text())
    runs = Counter()
    for address, count in re.findall(r"(?m)^0x(\w+) (\d+)$", text):
        runs[int(address, 16)] += int(count)
    return runs


@needs_source
def test_block_counts_follow_callgrind(tmp_path):
    """Half the difference of two sets of shares is the share that lies in the wrong block."""
    program = fixture("c-nopie-bfd").path
    exact = exact_runs(tmp_path, program, 3000)
    perf("record", "-b", "-o", tmp_path / "perf.data", "--", program, 1000000)
    pairs = [(block["runs"], exact[int(block["instructions"][0]["address"], 16)])
             for function in functions(tmp_path / "perf.data", "-d", "sorter").values()
             for block in function["blocks"]]
    ours, theirs = map(sum, zip(*pairs))
    assert all(count or not runs for runs, count in pairs) and len(pairs) > 50
    assert sum(abs(runs / ours - count / theirs) for runs, count in pairs) / 2 < 0.15
