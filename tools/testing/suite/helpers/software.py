# SPDX-License-Identifier: GPL-2.0
"""What the tests of the software source share."""
import os
import platform
import re
from pathlib import Path

import pytest
from harness import PERF, PROGRAMS, SANITIZER_EXIT, perf, run
from soft.programs import HERE

HAS_SOURCE = platform.machine() in ("x86_64", "aarch64")
needs_source = pytest.mark.skipif(not HAS_SOURCE, reason="no software source here")

SOFTWARE = ("--branch-source=software", "-N")
USUAL = (*SOFTWARE, "-j", "any,u")
OFTEN = (*USUAL, "-F", "10000")
# `make test-soft` asks for more.
TRUE_STACKS = int(os.environ.get("BRPERF_TRUE_STACKS", "80"))


def compile_c(output, *arguments):
    run("gcc", "-O1", "-fno-omit-frame-pointer", "-D_GNU_SOURCE", "-pthread", "-o", output,
        *arguments)
    return output


def denier(folder, call="perf_event_open"):
    """The start of a command line that runs the rest with the call denied."""
    return compile_c(folder / f"deny-{call}", PROGRAMS / "deny_perf_events.c",
                     f"-DDENIED=SYS_{call}"), "1"


def denier_of_unknown_calls(folder, verdict):
    """The same for call -1, which a list of allowed calls lacks."""
    return compile_c(folder / f"deny-{verdict}", PROGRAMS / "deny_perf_events.c", "-DDENIED=-1U",
                     f"-DVERDICT=SECCOMP_RET_{verdict}"), "1"


class Source:
    """Records into one file."""

    def __init__(self, prefix, data):
        self.prefix, self.data = prefix, data
        self.has_events = not prefix

    def command(self, *arguments):
        return (*self.prefix, PERF, "record", "-o", self.data, *arguments)

    def record(self, *arguments, **options):
        result = run(*self.command(*arguments), **options)
        assert 0 <= result.returncode != SANITIZER_EXIT, result.stderr
        return result

    def script(self, fields, *options):
        return perf("script", "-f", "-i", self.data, "-F", fields, *options).stdout.splitlines()

    def stacks(self, field="brstack"):
        return [[entry.split("/") for entry in line.split()] for line in self.script(field)]

    def assert_mapped(self):
        lines = self.script("ip,dso,brstack")
        assert lines and not [line for line in lines if "[unknown]" in line]


def program_fixture(name):
    @pytest.fixture(scope="module", name=name)
    def built(tmp_path_factory):
        return compile_c(tmp_path_factory.mktemp(name) / name, HERE / f"{name}.c")

    return built


def status_field(pid, name):
    return re.search(rf"^{name}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def tracer_of(recorder):
    children = Path(f"/proc/{recorder}/task/{recorder}/children").read_text().split()
    return next(int(pid) for pid in children if status_field(pid, "Name") == "perf-tracer")
