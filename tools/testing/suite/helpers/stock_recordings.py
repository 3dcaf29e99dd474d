# SPDX-License-Identifier: GPL-2.0
"""Recordings that stock perf makes on this machine, each made once for a test run."""
import atexit
import functools
import re
import shutil
import struct
import tempfile
from pathlib import Path

import pytest

from harness import confinement, reference_path, run
from synth import CONTEXT_KERNEL, CONTEXT_USER

DEBIAN_PERF = Path("/usr/bin/perf")
TRACEPOINTS = ("sched:sched_switch,sched:sched_process_exec,sched:sched_process_fork,kmem:kmalloc,"
               "timer:hrtimer_start,syscalls:sys_enter_openat,syscalls:sys_exit_openat")

# By name, what `perf record` is given. A name that ends in "pipe" is written with -o -.
KINDS = {
    "plain": "-e cpu-clock",
    "callchains": "-e cpu-clock -g",
    "pipe": "-e cpu-clock -g",
    "zstd": "-e cpu-clock -z",
    "threads": "-e cpu-clock --threads",
    "system-wide": "-e cpu-clock -a -F 500",
    "group": "-e {cpu-clock,page-faults}:S",
    "addresses": "-e page-faults:u -c 7 -d -W --data-page-size --code-page-size",
    "registers": "-e cpu-clock -I --user-regs -k mono",
    "side-band": "-e cpu-clock --switch-events --namespaces --sample-cpu -s --buildid-mmap",
    "system-calls": "-e raw_syscalls:sys_enter",
    "tracepoints": f"-e {TRACEPOINTS},cpu-clock",
    "tracepoints-callchains": "-e sched:sched_switch,syscalls:sys_enter_openat -g",
    "tracepoints-pipe": f"-e {TRACEPOINTS},cpu-clock",
}
TRACEPOINT_KINDS = [kind for kind in KINDS if kind.startswith("tracepoints")]

_WORKLOAD = r"""
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile long sum;
static inline void add(long n) { sum += n * n; }
__attribute__((noinline)) void leaf(void) { for (long i = 0; i < 4000; i++) add(i); }
__attribute__((noinline)) void *work(void *unused)
{
    struct timespec used;

    /* By CPU time, so that any machine gets samples. The vdso has no symbols in the reference. */
    do {
        for (int i = 0; i < 500; i++)
            leaf();
        syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
    } while (!used.tv_sec && used.tv_nsec < 30000000);
    close(open("/nonexistent", O_RDONLY));
    usleep(100);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc == 1 && !fork())
        return execl(argv[0], argv[0], "child", (char *)0);
    pthread_create(&thread, 0, work, 0);
    work(0);
    pthread_join(thread, 0);
    wait(0);
    return 0;
}
"""


@functools.lru_cache(maxsize=None)
def _folder():
    folder = Path(tempfile.mkdtemp(prefix="brperf-stock-"))
    atexit.register(shutil.rmtree, folder)
    return folder


@functools.lru_cache(maxsize=None)
def workload():
    """A program with threads, a child that execs, an inlined function and system calls."""
    source, program = _folder() / "workload.c", _folder() / "workload"
    source.write_text(_WORKLOAD)
    run("gcc", "-O1", "-gdwarf-4", "-fno-omit-frame-pointer", "-pthread", "-Wl,--build-id", source,
        "-o", program, env={"CCACHE_DISABLE": 1})
    return program


def _move_within_calls(path):
    """Stock perf names what follows a call. One byte earlier, it names the call as we do."""
    data = bytearray(path.read_bytes())
    markers = [re.escape(struct.pack("<Q", each)) for each in (CONTEXT_KERNEL, CONTEXT_USER)]
    for chain in re.finditer(rb"(?s)(.)\0{7}(?:%b|%b)" % (*markers,), bytes(data)):
        layout = f"<{chain[1][0]}Q"
        words = struct.unpack_from(layout, data, chain.start() + 8)
        struct.pack_into(layout, data, chain.start() + 8, words[0], *(
            word - (word > 0 and max(word, before) < CONTEXT_USER)
            for before, word in zip(words, words[1:])))
    path.write_bytes(data)


def _hide_link_register(path):
    """On arm64, stock perf also takes a caller from it where a function has a frame."""
    link, other = (struct.pack("<3Q", 0, 1 << register, 0) for register in (30, 29))
    path.write_bytes(path.read_bytes().replace(link, other))


@functools.lru_cache(maxsize=None)
def _record(kind, recorder):
    path = _folder() / f"{kind}-{len(str(recorder))}.data"
    command = [*confinement(), recorder, "record", "-N", "--no-bpf-event", *KINDS[kind].split()]
    if kind.endswith("pipe"):
        with path.open("wb") as out:
            result = run(*command, "-o", "-", "--", workload(), stdout=out, check=False)
    else:
        result = run(*command, "-o", path, "--", workload(), check=False)
    if "-g" in command and not result.returncode:
        _move_within_calls(path)
        _hide_link_register(path)
    return path, result


def stock_recording(kind, recorder=None):
    """Skips where this machine or user cannot record it: no tracefs, no permission."""
    path, result = _record(kind, recorder or reference_path())
    if result.returncode:
        reason = " ".join(result.stderr.split())[:200]
        pytest.skip(f"stock perf cannot record '{KINDS[kind]}' here: {reason}")
    return path
