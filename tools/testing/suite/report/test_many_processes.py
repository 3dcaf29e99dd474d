# SPDX-License-Identifier: GPL-2.0
"""Short processes share what was learnt of a binary, wherever each has mapped it."""
import re
from dataclasses import replace

import pytest

from addresses import within_calls
from harness import assert_same_text, perf, reference
from synth import Branch, Sample, fixture, generate


def processes(**options):
    programs = [fixture(name, "-gdwarf-4", "-Wl,-z,separate-code")
                for name in ("c-shared-bfd", "c-nopie-bfd")]
    return generate(*programs, samples=900, processes=30, **options)


def with_nameless_targets(record):
    """Each process has these at its own address: in a mapping's padding, and in no mapping."""
    if not isinstance(record, Sample) or not record.branches:
        return record
    source = record.branches[-1].source
    return replace(record, branches=[*record.branches, Branch(source, source | 0xfff),
                                     Branch(source, 0x1000 + record.pid)])


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    nameless = processes(plain=True)
    nameless.records = [with_nameless_targets(record) for record in nameless.records]
    return {"typed": processes().write(folder / "typed"),
            "nameless": nameless.write(folder / "nameless"),
            "calls": within_calls(processes(callchains=True)).write(folder / "calls")}


@pytest.mark.parametrize("name, command", [
    ("typed", "report -b -n"), ("typed", "report -b -n -s pid,addr_from"),
    ("nameless", "report -b -n"), ("nameless", "report -b -n -U"),
    ("typed", "report --branch-history -s sym -g graph,0.1"),
    ("calls", "report --branch-history -s sym --children"),
    ("typed", "script -F brstacksym,dso"), ("nameless", "script -F brstacksym")])
def test_the_text_is_perfs(recordings, name, command):
    words = [*command.split(), "-i", recordings[name]]
    own = ["--join-history"] if "--branch-history" in words else []
    expected = reference(*words).stdout
    assert "main" in expected
    for threads in 1, 3:
        text = perf(*words, *own, env={"BRPERF_THREADS": threads}).stdout
        assert_same_text(*(re.split(r"(?m)^# \(.*\)$", each)[0] for each in (text, expected)))


def test_branch_statistics_go_by_run_time_addresses(recordings):
    """With a row for each address, no process shares a branch with another."""
    shared, apart = (perf("report", "-b", "-s", keys, "-i", recordings["typed"]).stdout
                     .partition("Branch Statistics")[2] for keys in ("symbol_from", "addr_from"))
    assert "CROSS_2M" in shared and shared == apart
