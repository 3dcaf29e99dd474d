# SPDX-License-Identifier: GPL-2.0
"""Instruction traces, `annotate`, `report --total-cycles` and `diff` against perf 6.12."""

from . import inputs
from .harness import Bench

_AIM = 30


def run(bench: Bench) -> None:
    for name, arguments in (("brstackinsn", ["script", "-F", "ip,brstackinsn", "-i"]),
                            ("functions", ["annotate", "--stdio", "--percent-limit", "0.5", "-i"]),
                            ("total-cycles", ["report", "--stdio", "--total-cycles", "-i"])):
        if bench.wants(name):
            bench.versus_reference(name, [*arguments, inputs.standard()], aim=_AIM)
    # Over the large library, perf would take minutes to find the lines of the blocks.
    for name, method, data in (("diff-functions", "delta-abs", inputs.standard),
                               ("diff-no-stacks", "delta-abs", inputs.without_stacks),
                               ("diff-cycles", "cycles", inputs.over_small_program)):
        if bench.wants(name):
            bench.versus_reference(name, ["diff", "-c", method, data(), data()], aim=_AIM)
