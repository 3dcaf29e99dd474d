# SPDX-License-Identifier: GPL-2.0
"""Recordings of x86-64 registers and stacks that are made by hand."""
import re
import struct

from addresses import BIAS, PID, compiled_functions
from harness import perf
from synth import PLAIN_FIELDS, Comm, Event, Recording, Sample, SampleField

STACK = 0x7ffc_0000_0000
X86_REGISTERS = 0xff0fff


def stack_sample(ip, words, pid=PID, frame_pointer=0):
    registers = [0] * 6 + [frame_pointer, STACK, ip] + [0] * 11
    return Sample(pid=pid, ip=ip, time=1, regs_user=registers,
                  stack_user=struct.pack("<16Q", *words, *[0] * (16 - len(words))))


def write_stacks(path, records, **header):
    event = Event(sample_type=PLAIN_FIELDS | SampleField.CALLCHAIN | SampleField.REGS_USER |
                  SampleField.STACK_USER, regs_user=X86_REGISTERS, stack_user=128)
    return Recording([event], [Comm(PID, "app", exec=True), *records], **header).write(path)


def chains(recording, **options):
    text = perf("script", "-i", recording, "-F", "ip,sym", **options).stdout
    return [re.findall(r"(?m)^\s+\w+ (.*)", block) for block in text.split("\n\n") if block]


def record_leaves(path, binary, step=3):
    bias = BIAS if binary.position_independent else 0
    return write_stacks(path, [*binary.mappings(PID, bias),
                               *(stack_sample(bias + address, [])
                                 for start, end in compiled_functions(binary)
                                 for address in range(start, end, step))])
