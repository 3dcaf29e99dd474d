# SPDX-License-Identifier: GPL-2.0
"""Questions about the sample that is being handled, under the interface of perf's module."""

import linecache
import sys
from typing import Optional, Tuple

__all__ = ["common_flags", "common_lock_depth", "common_pc", "perf_sample_insn",
           "perf_sample_srccode", "perf_sample_srcline", "perf_script_context",
           "perf_set_itrace_options"]

_tool = sys.modules["_brperf"]
perf_script_context: object = _tool.context


def common_pc(context: object) -> int:
    """Return the tracepoint's preemption count."""
    return int(_tool.common_fields(context).get("common_preempt_count", 0))


def common_flags(context: object) -> int:
    return int(_tool.common_fields(context).get("common_flags", 0))


def common_lock_depth(context: object) -> int:
    return int(_tool.common_fields(context).get("common_lock_depth", 0))


def perf_sample_insn(context: object) -> Optional[bytes]:
    """Return the sampled instruction, if it is in a user-space file that can be found."""
    instruction: Optional[bytes] = _tool.instruction(context)
    return instruction


def perf_sample_srcline(context: object) -> Tuple[Optional[str], int]:
    """Return the sample's source file and line number, or (None, 0)."""
    file, line = _tool.source_line(context)
    return file, line


def perf_sample_srccode(context: object) -> Tuple[Optional[str], int, Optional[str]]:
    """Return the same, and the text of that line if the file can be read."""
    file, line = perf_sample_srcline(context)
    try:
        text = linecache.getline(file, line) if file else ""
    except (SyntaxError, UnicodeDecodeError):
        text = ""
    return file, line, text.rstrip("\n") if text else None


def perf_set_itrace_options(context: object, options: str) -> int:
    """Accept the options. They concern AUX trace data, whose recordings the system's perf runs."""
    return 0
