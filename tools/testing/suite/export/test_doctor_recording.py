# SPDX-License-Identifier: GPL-2.0
"""`perf doctor -i`."""
import dataclasses
import json
import re

import pytest

from addresses import build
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
        sample.branches = [branch for branch in sample.branches
                           if branch.type not in (Type.UNCOND, Type.IND_CALL)]
    text = doctor(recording)
    assert f"warning: {row(text, program.executable)[3]} ranges" in text


def test_a_long_tail_is_not_enough(program, doctor):
    recording = generate(program, samples=ENOUGH)
    start = recording.records[1].start
    for number, sample in enumerate(recording.samples):
        sample.branches += [dataclasses.replace(sample.branches[0], source=start + number % 512,
                                                target=start + number // 512 * 2 + extra)
                            for extra in range(2)]
    assert "too seldom to weigh; it needs 16.0 times" in doctor(recording)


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


@pytest.mark.parametrize("name, flags, ready", [
    ("c-pie-bfd", [], {"bolt": False, "afdo": True}),
    ("c-pie-lld-clang", ["-Wl,--emit-relocs"], {"bolt": True, "sampleprof": True}),
    ("c-pie-lld", ["-g0"], {"bolt": False, "sampleprof": False, "afdo": False})], ids=str)
def test_a_binary_is_judged_before_it_is_recorded(tmp_path, name, flags, ready):
    path = fixture(name, *flags).path
    result = perf("doctor", "--binary", path, "--json", check=False, cwd=tmp_path)
    found = json.loads(result.stdout)
    assert {kind: each["ready"] for kind, each in found["formats"].items()} == {
        **ready, "call-graph": True}
    assert found["fit"] == any(ready.values()) == (result.returncode == 0)
    text = perf("doctor", "--binary", path, check=False).stdout
    assert ("Verdict: ready" in text) == found["fit"]


@pytest.mark.parametrize("flags, warns", [(["-pie", "-fPIE"], True),
                                          (["-no-pie", "-fno-pie"], False)])
def test_labels_that_bolt_cannot_move(tmp_path, flags, warns):
    binary = build(tmp_path, "int main(int n) { static void *to[] = { &&a, &&b }; goto *to[n]; "
                   "a: return 3; b: return 0; }", "gcc", "-w", "-Wl,--emit-relocs", *flags)
    assert ("-no-pie" in perf("doctor", "--binary", binary.path).stdout) == warns


def test_json_has_the_texts_figures(program, tmp_path):
    odd = copied(program, tmp_path / 'a"\n')
    recording = generate(odd)
    result = perf("doctor", "--json", "-i", recording.write(tmp_path / "perf.data"), check=False)
    found, edges = json.loads(result.stdout), true_counts(recording, odd, odd.executable)[0]
    assert result.returncode == 1 and not found["fit"] and found["samples"] == 300
    assert found["binary"] == found["binaries"][0]["path"] == f'{tmp_path}/a"\n'
    assert [found["binaries"][0][key] for key in ("branches", "distinct")] == [edges.total(),
                                                                               len(edges)]
    assert [finding["severity"] for finding in found["findings"]] == ["problem"]
    machine = perf("doctor", "--json", check=False)
    assert json.loads(machine.stdout)["fit"] == (machine.returncode == 0)


@pytest.mark.parametrize("path", corpus_files())
def test_real_recordings_get_a_verdict(path):
    assert "\nVerdict: " in perf("doctor", "-i", path, check=False).stdout
