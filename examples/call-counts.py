# SPDX-License-Identifier: GPL-2.0
"""Who calls whom, and how often: the calls in a recording's branch stacks.

Samples say where time goes; branch stacks also show the short functions that are called most.
These are the candidates for inlining, and an indirect call that nearly always has one target is
a candidate for a direct call.

    perf record -j any,save_type,u -- ./app
    perf script -s examples/call-counts.py [ROWS]
"""

import sys
from collections import Counter
from typing import Any, Dict, Tuple

CALL_TYPES = {"CALL", "COND_CALL", "IND_CALL"}

rows = int(sys.argv[1]) if len(sys.argv) > 1 else 20
calls: "Counter[Tuple[str, str]]" = Counter()
indirect_calls: "Counter[str]" = Counter()


def is_call(branch: Dict[str, str]) -> bool:
    # Without recorded types, take every branch to a function's first byte.
    if branch["type"] == "N/A":
        return branch["to"].endswith("+0x0")
    return branch["type"] in CALL_TYPES


def process_event(event: Dict[str, Any]) -> None:
    for branch in filter(is_call, event["brstacksym"]):
        calls[branch["from"], branch["to"].rsplit("+", 1)[0]] += 1
        if branch["type"] == "IND_CALL":
            indirect_calls[branch["from"]] += 1


def trace_end() -> None:
    total = sum(calls.values())
    if not total:
        sys.exit("no calls: record branch stacks (perf record -b) of a program with symbols")
    print(f"{'Calls':>9} {'Share':>7}  Call site -> function")
    for (site, target), count in calls.most_common(rows):
        note = ""
        if indirect_calls[site]:
            note = f"  (indirect; {count / indirect_calls[site]:.0%} of this site's calls)"
        print(f"{count:9} {count / total:7.2%}  {site} -> {target}{note}")
