# SPDX-License-Identifier: GPL-2.0
"""Names for tracepoint flags and enumerations, under the interface of perf's Core module.

perf calls the define_* functions of a script's namespace before an event's first sample, so a
script gets the tables filled by `from Core import *`.
"""

from collections import defaultdict
from typing import Any, Dict, List


def autodict() -> Any:
    """Return a dictionary whose missing entries are dictionaries of the same kind."""
    return defaultdict(autodict)


# [event][field] holds 'values' (number to name) and, for flags, 'delim'.
flag_fields = autodict()
symbolic_fields = autodict()

trace_flags = {0: "NONE", 1: "IRQS_OFF", 2: "IRQS_NOSUPPORT", 4: "NEED_RESCHED", 8: "HARDIRQ",
               16: "SOFTIRQ"}


def define_flag_field(event_name: str, field_name: str, delim: str) -> None:
    flag_fields[event_name][field_name]["delim"] = delim


def define_flag_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    flag_fields[event_name][field_name]["values"][value] = field_str


def define_symbolic_field(event_name: str, field_name: str) -> None:
    symbolic_fields[event_name][field_name].setdefault("values", autodict())


def define_symbolic_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    symbolic_fields[event_name][field_name]["values"][value] = field_str


def _flag_names(names: Dict[int, str], value: int) -> List[str]:
    if value == 0:
        return [names[0]] if 0 in names else []
    found = []
    for mask in sorted(names):
        if mask and value & mask == mask:
            found.append(names[mask])
            value ^= mask
    return found


def flag_str(event_name: str, field_name: str, value: int) -> str:
    """Return the names of the flags set in a field's value, lowest first."""
    field = flag_fields[event_name][field_name]
    delimiter = " %s " % field["delim"] if field.get("delim") else ""
    return delimiter.join(_flag_names(field.get("values", {}), value))


def symbol_str(event_name: str, field_name: str, value: int) -> str:
    """Return the name of an enumerated field's value, or an empty string."""
    return str(symbolic_fields[event_name][field_name].get("values", {}).get(value, ""))


def trace_flag_str(value: int) -> str:
    """Return the names of the flags in common_flags()."""
    return " | ".join(_flag_names(trace_flags, value))


def taskState(state: int) -> str:
    return {0: "R", 1: "S", 2: "D", 64: "DEAD"}.get(state, "Unknown")


class EventHeaders:
    """The arguments that every tracepoint handler gets, as one object."""

    def __init__(self, common_cpu: int, common_secs: int, common_nsecs: int, common_pid: int,
                 common_comm: str, common_callchain: List[Any]) -> None:
        self.cpu, self.pid, self.comm = common_cpu, common_pid, common_comm
        self.secs, self.nsecs = common_secs, common_nsecs
        self.callchain = common_callchain

    def ts(self) -> int:
        return self.secs * 1_000_000_000 + self.nsecs

    def ts_format(self) -> str:
        return f"{self.secs}.{self.nsecs // 1000}"
