# SPDX-License-Identifier: GPL-2.0
"""`perf report` gives the text of perf 6.12, on real recordings and on synthetic ones."""
import re
from dataclasses import replace
from random import Random

import pytest
from addresses import within_calls
from harness import assert_same_text, corpus_file, corpus_files, perf, reference
from stock_recordings import KINDS, stock_recording, workload
from synth import (CONTEXT_KERNEL, CONTEXT_USER, FIXTURES, PLAIN_FIELDS, Branch, Comm, Event,
                   Feature, Misc, Mmap, Recording, Sample, SampleField, Type, fixture, generate)


def comparable(text, statistics):
    """Without the tip, and without the IPC figures, which test_block_cycles.py compares."""
    text = re.sub(r"(?m)^# \(.*\)$", "", text)
    text = re.sub(r"(?m)\d+\.\d\d +\[ *\d+\.\d%\]", lambda ipc: "-".ljust(len(ipc[0])), text)
    return text if statistics else text.partition("\n#\n# Branch Statistics:")[0]


def both(path, arguments, statistics=False):
    words = ["report", "--stdio", "-i", path, *arguments.split()]
    # Where a history does not lead to its sample, the two differ on purpose.
    return [comparable(done.stdout, statistics)
            for done in (perf("report", "--join-history", *words[1:]), reference(*words))]


def assert_as_reference(path, arguments, statistics=False):
    ours, theirs = both(path, arguments, statistics)
    assert re.search(r"(?m)^[^#\n].*\w", theirs), "the reference printed no row"
    assert_same_text(ours, theirs)


def program(name):
    # With DWARF 5, the reference's addr2line names the wrong file for code from a header.
    return fixture(name, "-gdwarf-4")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Writes a recording once for all the tests that name it."""
    folder = tmp_path_factory.mktemp("report")

    def write(make, **how):
        path = folder / "-".join([make.__name__, *how])
        if not path.exists():
            make().write(path, **how)
        return path
    return write


def branches():
    return generate(program("c-pie-bfd"), program("cxx-pie-lld"), samples=600, processes=2,
                    threads=2)


def calls():
    return within_calls(generate(program("c-pie-bfd"), program("cxx-pie-lld"), samples=600,
                                 processes=2, threads=2, callchains=True, depth=0))


def branches_and_calls():
    return generate(program("c-pie-bfd"), samples=400, callchains=True)


def lbr_calls():
    recording = generate(program("cxx-pie-bfd"), samples=600, callchains=True, call_stack=True,
                         depth=3)
    # Of an empty stack, the reference reads a first entry all the same.
    records = [each for each in recording.records if getattr(each, "branches", True)]
    return replace(recording, records=records, features={Feature.BRANCH_STACK: None})


def chaos():
    """Short random loops over few addresses, every flag, and no symbols: ties and folds abound."""
    random = Random(5)
    spots = [0, *(0x400000 + 0x7f1 * n ** 3 for n in range(12)), 0x9000000]

    def branch():
        kind = random.choice([*Type][:9] + [Type.EXTEND_ABI])
        return Branch(random.choice(spots), random.choice(spots[:3]), random.random() < 0.2,
                      abort=random.random() < 0.1, cycles=random.randrange(40), type=kind,
                      new_type=random.randrange(3))

    loops = [[branch() for _ in range(random.randint(1, 3))] for _ in range(5)]
    records = [Comm(7, "chaos", exec=True), Mmap(7, 0x400000, 0x400000, "/lost/chaos")]
    for time in range(1, 400):
        stack = [replace(each, cycles=each.cycles + random.randrange(3))
                 for _ in range(random.randrange(4))
                 for each in random.choice(loops) * random.randint(1, 4)]
        records.append(Sample(pid=7, time=time, ip=random.choice(spots[1:4]), period=10,
                              branches=stack))
    return Recording(records=records)


def three_events(**features):
    random = Random(3)
    fields = PLAIN_FIELDS | SampleField.IDENTIFIER | SampleField.CALLCHAIN
    events = [Event(name, config=index, sample_type=fields, ids=[index + 1])
              for index, name in enumerate(("cycles", "instructions", "branches", "idle"))]
    records = [Comm(7, "app", exec=True), Mmap(7, 0x400000, 0x1000, "/lost/app")]
    for time in range(1, 200):
        event, ip = random.randrange(3), 0x400000 + random.randrange(60)
        records.append(Sample(event=event, pid=7, time=time, ip=ip, period=1 + event, callchain=[
            CONTEXT_KERNEL, 0xffffffff81000000 + ip % 3, CONTEXT_USER, ip, 0x400100 + ip % 4]))
    return Recording(events, records, **features)


def runs_of_flat_samples():
    """Each differs from the last in one thing. The events have their fields in different places."""
    random = Random(4)
    fields = PLAIN_FIELDS | SampleField.IDENTIFIER
    events = [Event("cycles", sample_type=fields | SampleField.ADDR, ids=[1]),
              Event("instructions", config=1, sample_type=fields & ~SampleField.PERIOD, ids=[2])]
    records = [record for pid in (7, 8) for record in
               (Comm(pid, f"app{pid}", exec=True), Mmap(pid, 0x400000, 0x1000, f"/lost/{pid}"))]
    choices = {"event": (0, 1), "pid": (7, 8), "cpu": (0, 1), "misc": (Misc.USER, Misc.KERNEL)}
    run = {name: values[0] for name, values in choices.items()}
    for time in range(1, 5000):
        if random.random() < 0.1:
            name = random.choice([*choices])
            run[name] = random.choice(choices[name])
        records.append(Sample(time=time, ip=0x400000 + random.randrange(9),
                              period=random.randint(1, 99), **run))
    return Recording(events, records)


def grouped_events():
    return three_events(groups=[("pair", 0, 2), ("{anon_group}", 2, 2)])


BRANCH_CORPUS = ["autofdo-perf-kernel", "autofdo-propeller_sample_1.perfdata1", "autofdo-test.lbr",
                 "quipper-branch-3.4", "quipper-branch-4.14", "quipper-branch_stack_hw_index",
                 "quipper-branch_stack_spec", "quipper-callgraph_and_branch-3.4",
                 "simpleperf-perf_b"]


def assert_corpus_as_reference(path, arguments, symfs):
    """This machine's own files are hidden: the recordings were made elsewhere."""
    ours, theirs = both(path, f"{arguments} --no-itrace --symfs {symfs}")
    assert "%" in theirs
    if "simpleperf" in path.name:
        # Its modules all lie at address 0, and the reference gives the kernel's code to one.
        ours, theirs = (re.sub(r"(?m)^#[ .]*$|(?<=\S) +", "", text)
                        for text in (ours, theirs.replace("[pata_acpi]", "[kernel.kallsyms]")))
    assert_same_text(ours, re.sub(r"(?m)-(\d{5}) *$", unsigned_cycles, theirs))


def unsigned_cycles(match):
    return str(65536 - int(match[1])).ljust(len(match[0]))


@pytest.mark.parametrize("path", corpus_files())
def test_real_recording(path, tmp_path):
    if "compressed2" in path.name:
        assert "# Samples: 7 " in perf("report", "-i", path).stdout
    else:
        assert_corpus_as_reference(path, "", tmp_path)


@pytest.mark.parametrize("arguments", [
    "-b -n -s symbol_from,addr_to,srcline_from,dso_to", "--branch-history",
    "--branch-history --no-children", "--no-branch-stack --no-children -s pid,dso"])
@pytest.mark.parametrize("name", BRANCH_CORPUS)
def test_real_branches(name, arguments, tmp_path):
    path = corpus_file(name + ".data")
    if name == "autofdo-test.lbr" and "history" in arguments:
        # The reference refuses it, for want of a feature bit.
        assert "predicted:" in perf("report", "-i", path, *arguments.split()).stdout
    else:
        assert_corpus_as_reference(path, arguments, tmp_path)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "system-wide"])
def test_recording_by_stock_perf(kind):
    """Of equally heavy frames in two binaries, the reference's heap decides which is first."""
    arguments = "-g folded" if "-g" in KINDS[kind].split() else ""
    ours, theirs = both(stock_recording(kind), arguments)
    assert "%" in theirs
    if arguments:
        ours, theirs = ("".join(sorted(text.splitlines(True))) for text in (ours, theirs))
    assert_same_text(ours, theirs)


def test_unwound_stacks(tmp_path):
    path = tmp_path / "perf.data"
    if reference("record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "--call-graph", "dwarf",
                 "-o", path, workload(), "alone", check=False).returncode:
        pytest.skip("stock perf cannot record here")
    for arguments in ("", "--no-inline", "--no-children"):
        # The C library's inline frames depend on which debug files are installed.
        ours, theirs = (sorted(line.split() for line in text.splitlines() if "leaf" in line)
                        for text in both(path, f"-g folded,0 --max-stack 2 {arguments}"))
        assert ours == theirs and any(";" in word for line in ours for word in line)


@pytest.mark.parametrize("name", FIXTURES)
def test_each_kind_of_binary(name, tmp_path):
    generate(program(name), samples=200, callchains=True).write(tmp_path / "perf.data")
    for arguments in ("-b", "-b -s srcline_from,srcline_to", "--no-branch-stack",
                      "--branch-history --no-children -s sym,dso"):
        assert_as_reference(tmp_path / "perf.data", arguments)


@pytest.mark.parametrize("arguments", [
    "", "-q", "-s sym", "-s pid,cpu -n", "-s +dso_to", "-s dso_from,dso_to --show-total-period",
    "-s symbol_from,symbol_to", "-F sample,period,symbol_to", "-F +period", "-t ,",
    "--percent-limit 1 -w 10,5,8", "--show-cpu-utilization -t ::", "-c sorter,nothing", "-C 1,3",
    "--no-branch-stack", "--no-branch-stack -s srcline",
    "--no-branch-stack -s srcfile,symoff,addr,symbol_size",
    "--no-branch-stack -s time,comm --time-quantum 10ms", "--no-branch-stack --ns -s time",
    "--no-branch-stack -S sort", "--no-branch-stack -S sort,main --percentage relative",
    "--no-branch-stack -F overhead_children,overhead,dso",
    "--branch-history -s sym,dso", "--branch-history -s sym --no-children --max-stack 5",
    "--branch-history -s sym -g folded,0.2"])
def test_branch_options(written, arguments):
    assert_as_reference(written(branches), arguments)


def test_branch_statistics_where_each_row_is_one_branch(written):
    assert_as_reference(written(branches), "-s addr_from,addr_to", statistics=True)


@pytest.mark.parametrize("arguments", [
    "", "-g", "-g callee", "-g none", "--no-call-graph", "--no-children", "--no-children -G",
    "-g flat", "-g flat,1,2", "-g folded,0,count", "-g folded -t + --no-children -s sym",
    "-g fractal,20,2,callee,count", "-g fractal,5,caller", "-g graph,0,address",
    "-g graph,1,srcline,period --no-children", "-s sym", "-s dso", "-s pid", "--max-stack 2",
    "--max-stack 2 --no-children", "-U", "--pid 100 -s pid,sym", "--tid 101,201 -s pid",
    "--stdio-color always", "-F overhead,sym", "--percent-limit 5", "main",
    "--symbol-filter sort", "--no-demangle"])
def test_call_graph_options(written, arguments):
    ours, theirs = both(written(calls), arguments)
    # The reference reads this mark from memory that it never set.
    assert_same_text(ours, theirs.replace("[...] (inlined)", "[...]"))
    assert "%" in ours


@pytest.mark.parametrize("make, arguments", [
    (branches_and_calls, "--branch-history -s sym"),
    (branches_and_calls, "--branch-history -s sym --no-children"),
    (branches_and_calls, "--no-branch-stack -g branch,callee"),
    (lbr_calls, ""), (lbr_calls, "--no-children"), (lbr_calls, "--stitch-lbr"),
    (lbr_calls, "--stitch-lbr --no-children"), (lbr_calls, "--branch-history -s sym"),
    (chaos, "--branch-history"), (chaos, "--branch-history --no-children -g graph,0"),
    (chaos, "--branch-history -g flat,0"),
    (three_events, ""), (three_events, "--group -n"), (three_events, "--no-skip-empty"),
    (runs_of_flat_samples, "-n --show-total-period"), (runs_of_flat_samples, "-n -s pid,cpu"),
    (runs_of_flat_samples, "-n --comms app7"),
    (grouped_events, ""), (grouped_events, "--no-group"), (grouped_events, "--no-children -n"),
    (grouped_events, "--no-children --group-sort-idx 1"),
    (grouped_events, "--no-skip-empty --show-total-period"),
], ids=lambda value: getattr(value, "__name__", value))
def test_other_recordings(written, make, arguments):
    assert_as_reference(written(make), arguments)


def test_stitching_lengthens_stacks(written):
    def deepest(*arguments):
        text = perf("report", "-i", written(lbr_calls), "-g", "folded,0", *arguments).stdout
        return max(line.count(";") + 1 for line in text.splitlines())
    assert deepest() == 4
    assert deepest("--stitch-lbr") > 4


@pytest.mark.parametrize("make, arguments", [(calls, ""), (branches, ""), (branches, "-b")])
def test_pipe(written, make, arguments):
    assert_as_reference(written(make, pipe=True), arguments)


def test_history_by_line_has_the_shape_of_the_reference(written):
    """Where two addresses share a line, the reference loses the names in their trees."""
    def shape(text):
        return [line if re.match(r" {0,6}\d|#", line) else re.match(r"[ |-]*([\d.]+%--)?", line)[0]
                for line in text.splitlines()]
    ours, theirs = both(written(branches), "--branch-history")
    assert shape(ours) == shape(theirs)
    assert "(calltrace)" in theirs and "(calltrace)" not in ours


@pytest.mark.parametrize("make, arguments", [
    (branches, "-b"), (branches, "-b -s dso_from,srcline_to,mispredict"),
    (branches, "--branch-history --inline"), (branches_and_calls, "--branch-history"),
    (calls, "-s sym"), (lbr_calls, "--stitch-lbr")])
def test_same_at_any_thread_count(tmp_path, make, arguments):
    recording = make()
    samples = recording.samples
    later = [replace(sample, time=samples[-1].time + 10 + number)
             for number, sample in enumerate(Random(1).choices(samples, k=12000))]
    replace(recording, records=[*recording.records, *later]).write(tmp_path / "perf.data")
    one, *more = (perf("report", "-i", tmp_path / "perf.data", *arguments.split(),
                       env={"BRPERF_THREADS": threads}).stdout for threads in (1, 2, 8))
    for text in more:
        assert_same_text(text, one)
