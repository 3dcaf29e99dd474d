# SPDX-License-Identifier: GPL-2.0
"""The numbers of perf's ABI and file format, and its ways of laying out bytes."""

from enum import IntEnum, IntFlag
from typing import Iterable

CONTEXT_KERNEL = 2**64 - 128
CONTEXT_USER = 2**64 - 512


class SampleField:
    """Bits of sample_type. Plain integers, because IntFlag is slow to test."""

    (IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK,
     REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX,
     CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE, WEIGHT_STRUCT) = (1 << bit for bit in range(25))


class Filter:
    """Bits of branch_sample_type."""

    (USER, KERNEL, HV, ANY, ANY_CALL, ANY_RETURN, IND_CALL, ABORT_TX, IN_TX, NO_TX, COND,
     CALL_STACK, IND_JUMP, CALL, NO_FLAGS, NO_CYCLES, TYPE_SAVE, HW_INDEX, PRIV_SAVE,
     COUNTERS) = (1 << bit for bit in range(20))


class Read(IntFlag):
    """Bits of read_format."""

    TIME_ENABLED, TIME_RUNNING, ID, GROUP, LOST = 1, 2, 4, 8, 16


class Misc:
    """Values and bits of a record header's misc."""

    KERNEL, USER, HYPERVISOR, GUEST_KERNEL, GUEST_USER = range(1, 6)
    MMAP_DATA = COMM_EXEC = FORK_EXEC = SWITCH_OUT = 1 << 13
    EXACT_IP = MMAP_BUILD_ID = 1 << 14
    BUILD_ID_SIZE = 1 << 15


class Type(IntEnum):
    """A branch's type. With EXTEND_ABI, its new_type holds the class."""

    (UNKNOWN, COND, UNCOND, IND, CALL, IND_CALL, RET, SYSCALL, SYSRET, COND_CALL, COND_RET, ERET,
     IRQ, SERROR, NO_TX, EXTEND_ABI) = range(16)


class Spec(IntEnum):
    NA, WRONG_PATH, NON_SPEC_CORRECT_PATH, SPEC_CORRECT_PATH = range(4)


class Priv(IntEnum):
    UNKNOWN, USER, KERNEL, HV = range(4)


class RecordType(IntEnum):
    (MMAP, LOST, COMM, EXIT, THROTTLE, UNTHROTTLE, FORK, READ, SAMPLE, MMAP2, AUX, ITRACE_START,
     LOST_SAMPLES, SWITCH, SWITCH_CPU_WIDE, NAMESPACES, KSYMBOL, BPF_EVENT, CGROUP, TEXT_POKE,
     AUX_OUTPUT_HW_ID) = range(1, 22)
    (HEADER_ATTR, HEADER_EVENT_TYPE, HEADER_TRACING_DATA, HEADER_BUILD_ID, FINISHED_ROUND,
     ID_INDEX, AUXTRACE_INFO, AUXTRACE, AUXTRACE_ERROR, THREAD_MAP, CPU_MAP, STAT_CONFIG, STAT,
     STAT_ROUND, EVENT_UPDATE, TIME_CONV, HEADER_FEATURE, COMPRESSED, FINISHED_INIT,
     COMPRESSED2) = range(64, 84)


class Feature(IntEnum):
    (TRACING_DATA, BUILD_ID, HOSTNAME, OSRELEASE, VERSION, ARCH, NRCPUS, CPUDESC, CPUID,
     TOTAL_MEM, CMDLINE, EVENT_DESC, CPU_TOPOLOGY, NUMA_TOPOLOGY, BRANCH_STACK, PMU_MAPPINGS,
     GROUP_DESC, AUXTRACE, STAT, CACHE, SAMPLE_TIME, MEM_TOPOLOGY, CLOCKID, DIR_FORMAT,
     BPF_PROG_INFO, BPF_BTF, COMPRESSED, CPU_PMU_CAPS, CLOCK_DATA, HYBRID_TOPOLOGY, PMU_CAPS,
     LAST) = range(1, 33)


def bit_fields(order: str, fields: Iterable[tuple[int, int]]) -> int:
    """A 64-bit word of (width, value) fields, as a C compiler of that byte order lays them out."""
    word = offset = 0
    for width, value in fields:
        if value >> width:
            raise ValueError(f"{value} does not fit in {width} bits")
        word |= value << (offset if order == "<" else 64 - offset - width)
        offset += width
    return word


def padded(data: bytes, alignment: int = 8) -> bytes:
    return data + bytes(-len(data) % alignment)


def c_string(text: str, alignment: int = 8) -> bytes:
    """Lone surrogates stand for bytes that are not UTF-8, as in os.fsencode."""
    return padded(text.encode(errors="surrogateescape") + b"\0", alignment)
