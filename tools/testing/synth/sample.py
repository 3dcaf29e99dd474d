# SPDX-License-Identifier: GPL-2.0
"""PERF_RECORD_SAMPLE and its branch entries."""

import struct
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Optional, Sequence

from .abi import Filter, Misc, Read, RecordType, SampleField, bit_fields, padded
from .event import Event
from .records import Record, framed

_REGS_ABI_64 = 2


def _words(order: str, *values: int) -> bytes:
    return struct.pack(f"{order}{len(values)}Q", *values)


@dataclass(frozen=True)
class Branch:
    source: int
    target: int
    mispredicted: bool = False
    # None is the opposite of mispredicted.
    predicted: Optional[bool] = None
    in_tx: bool = False
    abort: bool = False
    cycles: int = 0
    type: int = 0
    spec: int = 0
    new_type: int = 0
    priv: int = 0
    reserved: int = 0
    counters: int = 0

    def _encode(self, order: str) -> bytes:
        predicted = not self.mispredicted if self.predicted is None else self.predicted
        return _words(order, self.source, self.target, bit_fields(order, (
            (1, self.mispredicted), (1, predicted), (1, self.in_tx), (1, self.abort),
            (16, self.cycles), (4, self.type), (2, self.spec), (4, self.new_type), (3, self.priv),
            (31, self.reserved))))

    @cached_property
    def little_endian(self) -> bytes:
        return self._encode("<")

    @cached_property
    def big_endian(self) -> bytes:
        return self._encode(">")


@dataclass(kw_only=True)
class Sample(Record):
    """Only the fields in the event's sample_type are written."""

    pid: int = 0
    ip: int = 0
    # None is the kernel or user mode that ip suggests.
    misc: Optional[int] = None
    addr: int = 0
    # None is the event's.
    period: Optional[int] = None
    # (value, id) of the event, or of each member of its group.
    counts: Sequence[tuple[int, int]] = ((0, 0),)
    time_enabled: int = 0
    time_running: int = 0
    callchain: Sequence[int] = ()
    raw: bytes = b""
    # Youngest first.
    branches: Sequence[Branch] = ()
    hw_idx: int = 0
    # One value for each bit of the event's mask, or none at all.
    regs_user: Sequence[int] = ()
    regs_intr: Sequence[int] = ()
    stack_user: bytes = b""
    weight: int = 0
    data_src: int = 0
    transaction: int = 0
    phys_addr: int = 0
    cgroup: int = 0
    data_page_size: int = 0
    code_page_size: int = 0
    aux: bytes = b""

    def encode(self, order: str, event: Event) -> bytes:
        fields = event.sample_type
        parts = []
        if fields & SampleField.IDENTIFIER:
            parts.append(_words(order, self._id(event)))
        if fields & SampleField.IP:
            parts.append(_words(order, self.ip))
        if fields & SampleField.TID:
            parts.append(self._task(order, self.pid))
        if fields & SampleField.TIME:
            parts.append(_words(order, self.time))
        if fields & SampleField.ADDR:
            parts.append(_words(order, self.addr))
        if fields & SampleField.ID:
            parts.append(_words(order, self._id(event)))
        if fields & SampleField.STREAM_ID:
            parts.append(_words(order, self.stream_id))
        if fields & SampleField.CPU:
            parts.append(struct.pack(order + "I4x", self.cpu))
        if fields & SampleField.PERIOD:
            parts.append(_words(order, event.period if self.period is None else self.period))
        if fields & SampleField.READ:
            parts.append(self._read_values(order, event.read_format))
        if fields & SampleField.CALLCHAIN:
            parts.append(_words(order, len(self.callchain), *self.callchain))
        if fields & SampleField.RAW:
            raw = padded(bytes(4) + self.raw)[4:]
            parts.append(struct.pack(order + "I", len(raw)) + raw)
        if fields & SampleField.BRANCH_STACK:
            parts.append(self._branch_stack(order, event.branch_sample_type))
        if fields >= SampleField.REGS_USER:
            parts.append(self._after_branch_stack(order, fields))
        mode = Misc.KERNEL if self.ip >> 63 else Misc.USER
        return framed(order, RecordType.SAMPLE, mode if self.misc is None else self.misc,
                      b"".join(parts))

    def _read_values(self, order: str, layout: int) -> bytes:
        def chosen(*pairs: tuple[int, int]) -> list[int]:
            return [value for bit, value in pairs if layout & bit]

        times = chosen((Read.TIME_ENABLED, self.time_enabled),
                       (Read.TIME_RUNNING, self.time_running))
        members = [[value] + chosen((Read.ID, member_id), (Read.LOST, 0))
                   for value, member_id in self.counts]
        if layout & Read.GROUP:
            return _words(order, len(members), *times, *sum(members, []))
        return _words(order, members[0][0], *times, *members[0][1:])

    def _branch_stack(self, order: str, branch_filter: int) -> bytes:
        data = _words(order, len(self.branches))
        if branch_filter & Filter.HW_INDEX:
            data += _words(order, self.hw_idx)
        data += b"".join(map(attrgetter("little_endian" if order == "<" else "big_endian"),
                             self.branches))
        if branch_filter & Filter.COUNTERS:
            data += _words(order, *(branch.counters for branch in self.branches))
        return data

    def _after_branch_stack(self, order: str, fields: int) -> bytes:
        def registers(values: Sequence[int]) -> bytes:
            return _words(order, _REGS_ABI_64 if values else 0, *values)

        def sized(data: bytes) -> bytes:
            return _words(order, len(padded(data))) + padded(data)

        used = _words(order, len(self.stack_user)) if self.stack_user else b""
        parts = ((SampleField.REGS_USER, registers(self.regs_user)),
                 (SampleField.STACK_USER, sized(self.stack_user) + used),
                 (SampleField.WEIGHT | SampleField.WEIGHT_STRUCT, _words(order, self.weight)),
                 (SampleField.DATA_SRC, _words(order, self.data_src)),
                 (SampleField.TRANSACTION, _words(order, self.transaction)),
                 (SampleField.REGS_INTR, registers(self.regs_intr)),
                 (SampleField.PHYS_ADDR, _words(order, self.phys_addr)),
                 (SampleField.CGROUP, _words(order, self.cgroup)),
                 (SampleField.DATA_PAGE_SIZE, _words(order, self.data_page_size)),
                 (SampleField.CODE_PAGE_SIZE, _words(order, self.code_page_size)),
                 (SampleField.AUX, sized(self.aux)))
        return b"".join(data for bits, data in parts if fields & bits)
