# SPDX-License-Identifier: GPL-2.0
"""Time, statistics and system call helpers, under the interface of perf's Util module."""

import errno
import importlib
import os  # noqa: F401 (scripts get it through `from Util import *`)
from typing import Any, Dict, Tuple

FUTEX_WAIT, FUTEX_WAKE = 0, 1
FUTEX_PRIVATE_FLAG, FUTEX_CLOCK_REALTIME = 1 << 7, 1 << 8
FUTEX_CMD_MASK = ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME)
NSECS_PER_SEC = 10 ** 9


def avg(total: float, n: int) -> float:
    return total / n


def nsecs(secs: int, nsecs: int) -> int:
    return NSECS_PER_SEC * secs + nsecs


def nsecs_secs(nsecs: int) -> float:
    return nsecs / NSECS_PER_SEC


def nsecs_nsecs(nsecs: int) -> int:
    return nsecs % NSECS_PER_SEC


def nsecs_str(nsecs: int) -> Tuple[str]:
    """Return SECONDS.NANOSECONDS in a tuple of one, which is what perf's scripts expect."""
    return ("%5d.%09d" % divmod(nsecs, NSECS_PER_SEC),)


def add_stats(dict: Dict[Any, Tuple[Any, Any, Any, int]], key: Any, value: float) -> None:
    """Keep (least, greatest, average, count) under key. Each value weighs half in the average."""
    if key in dict:
        least, greatest, average, count = dict[key]
        dict[key] = (min(least, value), max(greatest, value), (average + value) / 2, count + 1)
    else:
        dict[key] = (value, value, value, 1)


def clear_term() -> None:
    print("\033[H\033[2J")


def strerror(nr: int) -> str:
    return errno.errorcode.get(abs(nr), "Unknown %d errno" % nr)


def _load_audit() -> Any:
    try:
        return importlib.import_module("audit")
    except ImportError:
        # perf's words, on perf's stream: they are part of what every importing script prints.
        print("Install the audit-libs-python package to get syscall names.", "For example:",
              "  # apt-get install python-audit (Ubuntu)",
              "  # yum install audit-libs-python (Fedora)", "  etc.\n", sep="\n")
        return None


_audit = _load_audit()


def syscall_name(id: int) -> str:
    """Return this machine's name for a system call, or its number without the audit module."""
    name = _audit and _audit.audit_syscall_to_name(id, _audit.audit_detect_machine())
    return str(name or id)
