# SPDX-License-Identifier: GPL-2.0
"""`perf doctor -i`."""
import dataclasses
import re

import pytest

from exporting import change_entry, copied, true_counts
from harness import corpus_files, perf
from synth import Event, Filter, Lost, LostSamples, Spec, Type, fixture, generate

ENOUGH = 4000


@pytest.fixture
def program():
    return fixture("c-shared-bfd")


@pytest.fixture
def doctor(tmp_path):
    def judge(recording, *arguments):
        result = perf("doctor", "-i", recording.write(tmp_path / "perf.data"), *arguments,
                      check=False)
        assert result.returncode == ("Verdict: not fit" in result.stdout), result.stderr
        return result.stdout
    return judge


def row(text, binary):
    return re.search(rf"^ +(\d.*?)  {re.escape(str(binary.path))}$", text, re.MULTILINE)[1].split()


def test_a_good_recording(program, doctor):
    recording = generate(program, samples=ENOUGH)
    text = doctor(recording)
    assert "Source:    hardware (cycles:u)" in text and "16 at most" in text
    assert f"Verdict: enough to optimise {program.path}" in text
    assert not re.search("^(note|warning|problem)", text, re.MULTILINE)
    for binary in program.binaries:
        edges = true_counts(recording, program, binary)[0]
        assert row(text, binary)[1:] == [str(edges.total()), str(len(edges)), "0", "matches"]
    assert sum(int(row(text, binary)[0]) for binary in program.binaries) == ENOUGH


def test_binary_chooses_what_is_judged(program, doctor):
    recording = generate(program, samples=ENOUGH)
    assert "libchecksum.so has only" in doctor(recording, "--binary", program.libraries[0].path)
    assert "but the" in doctor(recording, "--binary", fixture("c-pie-lld").path)
    assert "shapes has no samples" in doctor(recording, "--binary", fixture("cxx-pie-bfd").path)


def test_the_software_source_is_named(program, doctor):
    recording = generate(program)
    recording.events = [Event("software-branches:u", type=1, config=1,
                              config1=int.from_bytes(b"softbr", "big"))]
    assert "Source:    software" in doctor(recording)


def test_losses_are_counted_once(program, doctor):
    recording = generate(program, samples=300)
    time = recording.samples[-1].time + 10
    recording.records += [Lost(100, time=time), LostSamples(100, time=time)]
    assert "warning: 100 samples (25.0%) were lost" in doctor(recording)


@pytest.mark.parametrize("fields, words", [
    ({"spec": Spec.WRONG_PATH}, "on a wrong path"), ({"type": Type.IRQ}, "interruptions"),
    ({"source": 0}, "incomplete"), ({"source": 0x1000}, "unmapped, 0 int")], ids=str)
def test_entries_that_are_no_edges_are_counted(program, doctor, fields, words):
    recording = change_entry(generate(program), 3, **fields)
    assert f" {len(recording.samples)} {words}" in doctor(recording)


def test_impossible_ranges(program, doctor):
    recording = generate(program)
    for sample in recording.samples:
        sample.branches = [branch for branch in sample.branches if branch.type != Type.UNCOND]
    text = doctor(recording)
    assert f"warning: {row(text, program.executable)[3]} ranges" in text


def test_a_long_tail_is_not_enough(program, doctor):
    recording = generate(program, samples=ENOUGH)
    start = recording.records[1].start
    for number, sample in enumerate(recording.samples):
        sample.branches += [dataclasses.replace(sample.branches[0], source=start + number % 512,
                                                target=start + number // 512 * 2 + extra)
                            for extra in range(2)]
    assert "were seen just once" in doctor(recording)


def test_gaps_and_plain_samples(program, doctor):
    assert "problem: the recording has no branch stacks" in doctor(generate(program, depth=0))
    recording = generate(program)
    recording.events = [Event(branch_filter=Filter.ANY_CALL)]
    assert "problem: the stacks of cycles:u have gaps" in doctor(recording)


def test_a_rebuilt_binary_and_a_missing_build_id(program, doctor, tmp_path):
    copy = copied(program, tmp_path / "a\033[2Jpp")
    recording = generate(copy)
    del recording.build_ids[str(copy.path)]
    text = doctor(recording)
    assert "not recorded" in text and "matched by name" in text and "\033" not in text
    recording.build_ids[str(copy.path)] = bytes(range(20))
    assert "problem: no copy of" in doctor(recording)


@pytest.mark.parametrize("path", corpus_files())
def test_real_recordings_get_a_verdict(path):
    assert "\nVerdict: " in perf("doctor", "-i", path, check=False).stdout
