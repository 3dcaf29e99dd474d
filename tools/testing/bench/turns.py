# SPDX-License-Identifier: GPL-2.0
"""Wall times of commands that take turns, for differences smaller than the machine's noise.

On a shared host a program's speed can change by half from one second to the next. Commands that
alternate several times a second meet the same changes.
"""

import contextlib
import os
import select
import shlex
import signal
import subprocess
import time
from pathlib import Path
from typing import Mapping, Sequence

from .harness import Command


def wall_times_in_turns(commands: Sequence[Command], folder: Path, env: Mapping[str, str],
                        first: int, turn: float) -> list[float]:
    """While one command runs, the process groups of the others are stopped."""
    times = [0.0] * len(commands)
    children: dict[int, subprocess.Popen[bytes]] = {}
    waiting = [*range(first, len(commands)), *range(first)]
    try:
        while waiting:
            which = waiting.pop(0)
            start = time.perf_counter()
            if which in children:
                _signal_all(children[which].pid, signal.SIGCONT)
            else:
                children[which] = subprocess.Popen(
                    commands[which], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                    cwd=folder, env=env, start_new_session=True)
            if not _ends_within(children[which], turn):
                _signal_all(children[which].pid, signal.SIGSTOP)
                waiting.append(which)
            times[which] += time.perf_counter() - start
            if children[which].returncode:
                raise SystemExit(f"failed: {shlex.join(map(str, commands[which]))}")
    finally:
        for child in children.values():
            if child.returncode is None:
                _signal_all(child.pid, signal.SIGKILL)
    return times


def _signal_all(leader: int, number: int) -> None:
    """Its process group, and any child that has one of its own, as the recorder's tracer has."""
    children = Path(f"/proc/{leader}/task/{leader}/children").read_text().split()
    for group in leader, *map(int, children):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, number)


def _ends_within(child: subprocess.Popen[bytes], seconds: float) -> bool:
    end = os.pidfd_open(child.pid)
    select.select([end], [], [], seconds)
    os.close(end)
    return child.poll() is not None
