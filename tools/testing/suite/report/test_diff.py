# SPDX-License-Identifier: GPL-2.0
"""`perf diff`. Its -c cycles is in test_block_cycles.py."""
import dataclasses
import os
import re

import pytest

from assembled import PID, Assembled
from harness import BUILD, ROOT, assert_same_text, corpus_file, perf, reference, run
from software import needs_source
from synth import Binary, Comm, Event, Recording, Sample, fixture, generate

# Each conditional is taken at random, as often as its argument says.
PROGRAM = """
#include <stdlib.h>
#include <time.h>
static volatile unsigned int sink;
static unsigned int seed = 1;
static inline unsigned int roll(void)
{
    seed = seed * 1664525 + 1013904223;
    return (seed >> 8) % 100;
}
__attribute__((noinline)) void work(unsigned int steady, unsigned int planted)
{
    for (int i = 0; i < 100000; i++) {
        if (roll() < steady)
            sink = 1;
        /* edit */
        if (roll() < planted)
            sink = 2;
        if (roll() < steady * 3)
            sink = 3;
    }
}
int main(int argc, char **argv)
{
    while (clock() < CLOCKS_PER_SEC * 6 / 10)
        work(argc * 10, atoi(argv[1]));
}
"""
PLANTED_LINE = PROGRAM.splitlines().index("        if (roll() < planted)") + 1


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    other = fixture("cxx-nopie-lld")
    generate(fixture("c-pie-bfd"), other, samples=1200).write(folder / "perf.data.old")
    generate(fixture("c-pie-bfd", "-O1"), other, samples=300, seed=2).write(folder / "perf.data")
    generate(fixture("c-pie-bfd"), samples=900, seed=3).write(folder / "third")
    return folder


@pytest.mark.parametrize("options", [
    "", "third", "-b third", "-c delta -p -F", "-c ratio -p -F third perf.data",
    "-c wdiff:2,-3 -F -p", "-c wdiff:1,1 -t, -p third perf.data",
    "-o 2 perf.data.old perf.data third", "-o 0 -s comm,symbol -q", "-s srcline", "-d sorter",
    "-S sort,evaluate --percentage relative", "--time 1000.01,1000.03:1000.02,1000.05"])
def test_as_reference(folder, options):
    ours, theirs = (tool("diff", *options.split(), cwd=folder).stdout for tool in (perf, reference))
    assert re.search(r"\d\.\d\d", theirs)
    assert_same_text(ours, theirs)


@pytest.mark.parametrize("options, status", [("-p", 0), ("--branches", 0), ("-C nobody", 1)])
def test_the_same_whether_files_are_read_in_turn_or_at_once(folder, options, status):
    words = "diff", *options.split(), "perf.data.old", "perf.data", "third"
    one, many = (perf(*words, cwd=folder, check=False, env={"BRPERF_THREADS": threads})
                 for threads in (1, 7))
    assert (one.returncode, one.stdout, one.stderr) == (status, many.stdout, many.stderr)
    assert "perf.data.old" in one.stderr if status else one.stdout


def test_settings_give_defaults(folder, tmp_path):
    (tmp_path / "config").write_text("[diff]\ncompute = ratio\norder = 0\n")
    assert (perf("diff", cwd=folder, env={"PERF_CONFIG": tmp_path / "config"}).stdout ==
            perf("diff", "-c", "ratio", "-o", 0, cwd=folder).stdout)


@pytest.mark.parametrize("names", [("quipper-callgraph-3.8", "quipper-branch-3.4"),
                                   ("quipper-group_desc-4.14", "quipper-lost_samples-4.4")])
def test_real_recordings_as_reference(names):
    words = "diff", "-f", "-s", "dso", *(corpus_file(f"{name}.data") for name in names)
    assert_same_text(perf(*words).stdout, reference(*words).stdout)


@pytest.mark.parametrize("options, status, message", [
    ("-c wdiff:1", 129, "wdiff:W1,W2"), ("-o 2", 129, "there are 2"),
    ("--branches -c ratio", 129, "columns of its own"), ("-s mispredict", 129, "a branch"),
    ("--pid 1", 1, "passes the filters"), ("third missing", 1, "missing"),
    ("--stream", 1, "lacks the option --stream")])
def test_refusals(folder, options, status, message):
    done = perf("diff", *options.split(), cwd=folder, check=False)
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr


def moves(*arguments, **options):
    """The rows that have a star."""
    text = perf("diff", "--branches", *arguments, **options).stdout
    assert int(re.search(r"Of (\d+) conditionals", text)[1])
    return [line for line in text.splitlines() if "% *" in line]


def test_a_moved_prediction_is_found(folder, tmp_path):
    assert not moves("-d", "sorter", "perf.data.old", "third", cwd=folder)
    recording = generate(fixture("c-pie-bfd"), samples=900, seed=3)
    entries = [entry for sample in recording.samples for entry in sample.branches]
    sources = [entry.source for entry in entries if entry.type == 1]
    hottest = max(set(sources), key=sources.count)
    for sample in recording.samples:
        sample.branches = [dataclasses.replace(entry, mispredicted=True)
                           if entry.source == hottest else entry for entry in sample.branches]
    recording.write(tmp_path / "worse")
    found, = moves(folder / "perf.data.old", tmp_path / "worse")
    assert found.count("*") == 1 and "-> 100.0% *" in found


LOOP = """
        .type main, @function
main:   nop
test:   je back
        .fill {padding}, 1, 0x90
back:   jmp main
        .size main, . - main
"""


def write_stops(app, path, outcomes):
    """At each stop the conditional goes one way, 120 times."""
    back, taken = app.branch("back", "main"), app.branch("test", "back")
    binary = Binary(app.path)
    Recording([Event()], [Comm(PID, "app", exec=True), *binary.mappings(PID)] + [
        Sample(pid=PID, time=stop * 10**7 + 1 + number, ip=app.labels["main"],
               branches=[back, taken] * 15 + [back] if is_taken else [back] * 16)
        for stop, is_taken in enumerate(outcomes) for number in range(8)
    ], build_ids={str(app.path): binary.build_id}).write(path)
    return path


def test_the_stacks_of_one_stop_count_as_one_observation(tmp_path):
    app = Assembled(tmp_path, LOOP.format(padding=1))
    few, other = (write_stops(app, tmp_path / f"{n}", [i % 20 < n for i in range(20)])
                  for n in (7, 13))
    assert not moves(few, other)
    many, other = (write_stops(app, tmp_path / f"{n}", [i % 20 < n for i in range(400)])
                   for n in (7, 13))
    assert "35.0% ->  65.0% *" in moves(many, other)[0]


def test_taken_branches_and_hot_code(tmp_path):
    app = Assembled(tmp_path, LOOP.format(padding=97))
    text = perf("diff", "--branches", write_stops(app, tmp_path / "through", [False] * 9),
                write_stops(app, tmp_path / "over", [True] * 9)).stdout
    assert re.search(r"1,000 instructions +10\.0 +666\.7 ", text)
    assert re.search(r"in bytes +102 +5 ", text)


@needs_source
def test_a_planted_change_is_found_across_builds(tmp_path):
    def record(name, planted, source=None, *flags):
        if source:
            (tmp_path / "app.c").write_text(source)
            run("gcc", "-O1", "-g", *flags, "-o", name, "app.c", cwd=tmp_path)
        perf("record", "-b", "-o", f"{name}-{planted}.data", "--", f"./{name}", planted,
             cwd=tmp_path)
        return tmp_path / f"{name}-{planted}.data"

    before = record("app", 20, PROGRAM)
    assert not moves(before, record("app", "020"))
    found, = moves(before, record("app", 70))
    assert f" app.c:{PLANTED_LINE} " in found
    edited = "\n\n" + PROGRAM.replace("/* edit */", "sink = i;\nsink = 0;")
    found, = moves(before, record("edited", 70, edited))
    assert f" app.c:{PLANTED_LINE + 3} " in found


@needs_source
def test_the_tour_of_the_docs(tmp_path):
    page = (ROOT / "docs/slow-program.md").read_text()
    source, = re.findall(r"(?s)```c\n(.*?)```", page)
    (tmp_path / "filter.c").write_text(source)
    line = 1 + next(n for n, text in enumerate(source.splitlines()) if "if (values" in text)
    path = {"PATH": f"{BUILD}:{os.defpath}"}
    outputs = [run("sh", "-ec", commands, cwd=tmp_path, env=path).stdout
               for commands in re.findall(r"(?s)```sh\n(.*?)```", page)]
    functions, listing, _, proof = outputs
    assert re.search(r"(?m)^ +\d.*", functions)[0].split()[-1] == "keep_large"
    assert 45 < float(re.search(rf"filter.c:{line}\b.*\n(?:.*\w: .*\n)*?.*taken ([\d.]+)%",
                                listing)[1]) < 55
    assert f"filter.c:{line}" in re.search(r"(?m)^ +\d.*", listing)[0]
    assert max(map(float, re.findall(r"estimated miss rate ([\d.]+)%", listing))) > 35
    gone = proof.partition("not found in the other")[2]
    assert re.search(rf"% -> +- +filter.c:{line} ", gone)
