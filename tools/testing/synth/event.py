# SPDX-License-Identifier: GPL-2.0
"""An event and its perf_event_attr."""

import struct
from dataclasses import dataclass
from typing import Collection, Optional, Sequence

from .abi import Filter, SampleField, bit_fields

PLAIN_FIELDS = (SampleField.IP | SampleField.TID | SampleField.TIME | SampleField.CPU |
                SampleField.PERIOD)
BRANCH_FIELDS = PLAIN_FIELDS | SampleField.BRANCH_STACK

_FLAGS = """
    disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm
    freq inherit_stat enable_on_exec task watermark precise_ip mmap_data sample_id_all exclude_host
    exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid
    context_switch write_backward namespaces ksymbol bpf_event aux_output cgroup text_poke build_id
    inherit_thread remove_on_exec sigtrap defer_callchain""".split()


@dataclass
class Event:
    """Of several events, each needs ids, and ID or IDENTIFIER in its sample_type."""

    name: str = "cycles:u"
    type: int = 0
    config: int = 0
    period: int = 10007
    sample_type: int = BRANCH_FIELDS
    read_format: int = 0
    # None is "any,u" where the samples hold branch stacks.
    branch_filter: Optional[int] = None
    # The one-bit fields of the attr that are set, besides sample_id_all.
    flags: Collection[str] = ("disabled", "inherit", "exclude_kernel", "exclude_hv", "mmap",
                              "comm", "task", "mmap2", "comm_exec")
    sample_id_all: bool = True
    precise_ip: int = 0
    ids: Sequence[int] = ()
    config1: int = 0
    config2: int = 0
    config3: int = 0
    regs_user: int = 0
    stack_user: int = 0
    regs_intr: int = 0
    clockid: int = 0
    max_stack: int = 0

    @property
    def branch_sample_type(self) -> int:
        if self.branch_filter is not None:
            return self.branch_filter
        return Filter.ANY | Filter.USER if self.sample_type & SampleField.BRANCH_STACK else 0

    def attr(self, order: str, size: int) -> bytes:
        """The attr, cut or padded to the size that another version of perf would write."""
        values = dict.fromkeys(self.flags, 1)
        if unknown := values.keys() - _FLAGS:
            raise ValueError(f"no such attr flags: {unknown}")
        values.update(precise_ip=self.precise_ip, sample_id_all=self.sample_id_all)
        flags = bit_fields(order, ((2 if name == "precise_ip" else 1, values.get(name, 0))
                                   for name in _FLAGS))
        whole = struct.pack(order + "II5Q8x4QIiQ4xH18xQ", self.type, size, self.config,
                            self.period, self.sample_type, self.read_format, flags, self.config1,
                            self.config2, self.branch_sample_type, self.regs_user,
                            self.stack_user, self.clockid, self.regs_intr, self.max_stack,
                            self.config3)
        return whole[:size].ljust(size, b"\0")
