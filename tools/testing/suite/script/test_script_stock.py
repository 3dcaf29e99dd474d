# SPDX-License-Identifier: GPL-2.0
"""`script` on what stock perf records here, and the fields of memory accesses and registers."""
import random
import re
from itertools import groupby

import pytest

from harness import assert_same_text, corpus_file, perf, reference
from stock_recordings import KINDS, TRACEPOINT_KINDS, stock_recording, workload
from synth import PLAIN_FIELDS, Event, Recording, Sample, SampleField

SIDE_BAND = ("--show-mmap-events --show-task-events --show-lost-events --show-switch-events "
             "--show-namespace-events")


def with_ties_sorted(text):
    """Records of one nanosecond in different files of a directory have no order."""
    ties = groupby(text.splitlines(True), lambda line: re.findall(r" \d+\.\d{9}: ", line) or line)
    return "".join(line for _, lines in ties for line in sorted(lines))


def assert_same(path, options):
    """Without a build-id cache the reference has no symbols for the vdso."""
    ours, theirs = (re.sub(r"\S+ \(\[vdso\]\)", "([vdso])",
                           program("script", "-f", "-i", path, *options.split()).stdout)
                    for program in (perf, reference))
    assert_same_text(*map(with_ties_sorted if path.is_dir() else str, (ours, theirs)))
    return ours


@pytest.mark.parametrize("kind", [kind for kind in KINDS
                                  if kind not in [*TRACEPOINT_KINDS, "system-wide"]])
def test_samples_among_side_band(kind):
    assert "PERF_RECORD_EXIT" in assert_same(stock_recording(kind), f"--header --ns {SIDE_BAND}")


def test_system_wide():
    """Only our own processes get names: others may do what the reference gets wrong."""
    path = stock_recording("system-wide")
    text = assert_same(path, f"-F pid,tid,cpu,time,ip {SIDE_BAND}")
    pids = set(re.findall(rf"MMAP2 (\d+)/.* {re.escape(str(workload()))}\n", text))
    assert " leaf+0x" in assert_same(path, f"--pid {','.join(pids)}")


@pytest.mark.parametrize("kind, options", [
    ("callchains", "-F comm,pid,tid,time,period,event,ip,sym,symoff,dso --max-stack 2"),
    ("callchains", "-G -F +srcline,-period --dsos workload"),
    ("pipe", "-F ip,sym -S leaf,work"),
    ("plain", "--time 0%-60%"),
    ("group", "--deltatime -F event,period,time"),
    ("addresses", "-F addr,data_src,weight,ip,data_page_size,code_page_size"),
    ("registers", "-F ip,iregs,uregs"),
])
def test_fields_and_filters(kind, options):
    assert assert_same(stock_recording(kind), options).strip()


def test_one_cpu():
    path = stock_recording("side-band")
    cpu = int(perf("script", "-i", path, "-F", "cpu").stdout.split()[0].strip("[]"))
    assert "cpu-clock" in assert_same(path, f"-C {cpu} -F +misc --show-switch-events")


def test_one_process_and_one_thread():
    path = stock_recording("plain")
    pid, tid = perf("script", "-i", path, "-F", "pid,tid").stdout.split()[-1].split("/")
    assert workload().name in assert_same(path, f"--pid {pid}")
    assert f" {tid} " in assert_same(path, f"--tid {tid}")


def test_memory_accesses_of_a_raw_event(tmp_path):
    """Such an event shows its data source by default. perf cuts a long description short."""
    chance = random.Random(4)
    widths = {0: 5, 5: 14, 19: 5, 24: 2, 26: 7, 37: 1, 38: 2, 40: 3}

    def word(number):
        sparse = sum((1 << chance.randrange(width + 1)) % (1 << width) << shift
                     for shift, width in chance.sample(sorted(widths.items()), 3))
        return sparse | chance.choice([0, 2, 4, 6]) << 5 | number % 16 << 33 | number % 3 << 43

    fields = PLAIN_FIELDS | SampleField.ADDR | SampleField.DATA_SRC | SampleField.WEIGHT
    records = [Sample(pid=7, time=n + 1, addr=n, weight=n, data_src=word(n)) for n in range(300)]
    path = Recording([Event(type=4, sample_type=fields)], records).write(tmp_path / "perf.data")
    ours, theirs = ([line[:99].rstrip() for line in
                     program("script", "-F", "data_src", "-i", path).stdout.splitlines()]
                    for program in (perf, reference))
    assert ours == theirs
    records[:] = [sample for sample, line in zip(records, ours) if len(line) < 95]
    path = Recording([Event(type=4, sample_type=fields)], records).write(path)
    assert "|OP LOAD|" in assert_same(path, "")


def test_exited_thread_keeps_its_name_beside_aux_trace_data():
    assert_same(corpus_file("quipper-intel_pt-4.14.data"), "--no-itrace --show-switch-events")
