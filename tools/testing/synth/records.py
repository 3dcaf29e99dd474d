# SPDX-License-Identifier: GPL-2.0
"""What all records share, and the side-band records."""

import struct
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Optional

from .abi import Misc, RecordType, SampleField, c_string
from .event import Event


def framed(order: str, kind: int, misc: int, body: bytes) -> bytes:
    return struct.pack(order + "IHH", kind, misc, 8 + len(body)) + body


@dataclass(kw_only=True)
class Record(ABC):
    """A tid of None is the pid; an id of None is the event's first; event is an index."""

    tid: Optional[int] = None
    time: int = 0
    cpu: int = 0
    event: int = 0
    id: Optional[int] = None
    stream_id: int = 0

    @abstractmethod
    def encode(self, order: str, event: Event) -> bytes:
        """The whole record, in struct's byte order "<" or ">"."""

    def _id(self, event: Event) -> int:
        return next(iter(event.ids), 0) if self.id is None else self.id

    def _task(self, order: str, pid: int) -> bytes:
        return struct.pack(order + "ii", pid, pid if self.tid is None else self.tid)

    def _sample_id(self, order: str, event: Event, pid: int) -> bytes:
        if not event.sample_id_all:
            return b""
        word = struct.Struct(order + "Q").pack
        parts = ((SampleField.TID, self._task(order, pid)),
                 (SampleField.TIME, word(self.time)),
                 (SampleField.ID, word(self._id(event))),
                 (SampleField.STREAM_ID, word(self.stream_id)),
                 (SampleField.CPU, struct.pack(order + "I4x", self.cpu)),
                 (SampleField.IDENTIFIER, word(self._id(event))))
        return b"".join(data for bit, data in parts if event.sample_type & bit)


@dataclass
class Raw(Record):
    """Any other record. With a pid, the event's sample_id follows the body."""

    type: int
    body: bytes = b""
    misc: int = 0
    pid: Optional[int] = None

    def encode(self, order: str, event: Event) -> bytes:
        trailer = b"" if self.pid is None else self._sample_id(order, event, self.pid)
        return framed(order, self.type, self.misc, self.body + trailer)


@dataclass
class FinishedRound(Record):
    def encode(self, order: str, event: Event) -> bytes:
        return framed(order, RecordType.FINISHED_ROUND, 0, b"")


@dataclass
class Comm(Record):
    pid: int
    name: str
    exec: bool = False

    def encode(self, order: str, event: Event) -> bytes:
        return framed(order, RecordType.COMM, Misc.COMM_EXEC if self.exec else 0,
                      self._task(order, self.pid) + c_string(self.name) +
                      self._sample_id(order, event, self.pid))


@dataclass
class _TaskChange(Record):
    TYPE: ClassVar[int]

    pid: int
    ppid: int
    ptid: Optional[int] = None
    misc: int = 0

    def encode(self, order: str, event: Event) -> bytes:
        body = struct.pack(order + "4iQ", self.pid, self.ppid,
                           self.pid if self.tid is None else self.tid,
                           self.ppid if self.ptid is None else self.ptid, self.time)
        return framed(order, self.TYPE, self.misc, body + self._sample_id(order, event, self.pid))


class Fork(_TaskChange):
    TYPE = RecordType.FORK


class Exit(_TaskChange):
    TYPE = RecordType.EXIT


@dataclass
class Mmap(Record):
    """MMAP2, or MMAP with version 1. The kernel's mappings have pid -1."""

    pid: int
    start: int
    length: int
    path: str
    offset: int = 0
    protection: str = "r-xp"
    build_id: Optional[bytes] = None
    device: tuple[int, int] = (8, 1)
    inode: int = 0
    version: int = 2

    def encode(self, order: str, event: Event) -> bytes:
        misc = Misc.KERNEL if self.pid == -1 else Misc.USER
        if "x" not in self.protection:
            misc |= Misc.MMAP_DATA
        body = self._task(order, self.pid)
        body += struct.pack(order + "3Q", self.start, self.length, self.offset)
        if self.version == 2:
            if self.build_id is None:
                body += struct.pack(order + "IIQ8x", *self.device, self.inode)
            else:
                misc |= Misc.MMAP_BUILD_ID
                body += struct.pack("B3x20s", len(self.build_id), self.build_id)
            prot = sum(1 << bit for bit, letter in enumerate("rwx") if letter in self.protection)
            body += struct.pack(order + "II", prot, 1 if "s" in self.protection else 2)
        return framed(order, RecordType.MMAP2 if self.version == 2 else RecordType.MMAP, misc,
                      body + c_string(self.path) + self._sample_id(order, event, self.pid))


@dataclass
class Lost(Record):
    count: int
    pid: int = 0

    def encode(self, order: str, event: Event) -> bytes:
        return framed(order, RecordType.LOST, 0,
                      struct.pack(order + "QQ", self._id(event), self.count) +
                      self._sample_id(order, event, self.pid))


@dataclass
class LostSamples(Lost):
    def encode(self, order: str, event: Event) -> bytes:
        return framed(order, RecordType.LOST_SAMPLES, 0,
                      struct.pack(order + "Q", self.count) +
                      self._sample_id(order, event, self.pid))


@dataclass
class Switch(Record):
    pid: int
    out: bool = False

    def encode(self, order: str, event: Event) -> bytes:
        return framed(order, RecordType.SWITCH, Misc.SWITCH_OUT if self.out else 0,
                      self._sample_id(order, event, self.pid))
