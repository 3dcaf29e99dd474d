# SPDX-License-Identifier: GPL-2.0
"""Samples as objects, under the interface of perf's EventClass module."""

import struct
from typing import Sequence

EVTYPE_GENERIC, EVTYPE_PEBS, EVTYPE_PEBS_LL, EVTYPE_IBS = range(4)

_PEBS_SIZE = 144
_PEBS_LATENCY_SIZE = 176


class PerfEvent:
    event_num = 0

    def __init__(self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes,
                 ev_type: int = EVTYPE_GENERIC) -> None:
        PerfEvent.event_num += 1
        self.name, self.comm, self.dso, self.symbol = name, comm, dso, symbol
        self.raw_buf, self.ev_type = raw_buf, ev_type

    def _take_words(self, names: Sequence[str], offset: int) -> None:
        vars(self).update(zip(names, struct.unpack_from(f"{len(names)}Q", self.raw_buf, offset)))

    def show(self) -> None:
        print(f"PMU event: name={self.name:>12}, symbol={self.symbol:>24}, "
              f"comm={self.comm:>8}, dso={self.dso:>12}")


class PebsEvent(PerfEvent):
    """An Intel PEBS record, whose registers become attributes."""

    pebs_num = 0

    def __init__(self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes,
                 ev_type: int = EVTYPE_PEBS) -> None:
        super().__init__(name, comm, dso, symbol, raw_buf, ev_type)
        PebsEvent.pebs_num += 1
        self._take_words("flags ip ax bx cx dx si di bp sp".split(), 0)


class PebsNHM(PebsEvent):
    """A PEBS record that ends in a load's status, address, data source and latency."""

    pebs_nhm_num = 0

    def __init__(self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes,
                 ev_type: int = EVTYPE_PEBS_LL) -> None:
        super().__init__(name, comm, dso, symbol, raw_buf, ev_type)
        PebsNHM.pebs_nhm_num += 1
        self._take_words("status dla dse lat".split(), _PEBS_SIZE)


def create_event(name: str, comm: str, dso: str, symbol: str, raw_buf: bytes) -> PerfEvent:
    """Choose the class by the size of the raw data, the only hint that a sample gives."""
    kind = {_PEBS_SIZE: PebsEvent, _PEBS_LATENCY_SIZE: PebsNHM}.get(len(raw_buf), PerfEvent)
    return kind(name, comm, dso, symbol, raw_buf)
