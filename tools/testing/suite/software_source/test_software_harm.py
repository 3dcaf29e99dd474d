# SPDX-License-Identifier: GPL-2.0
"""A program that the software source records does just what it does alone."""
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from itertools import zip_longest

import pytest
from harness import ON_X86, SANITIZE, run
from recorder import NOBODY, background, bytes_flushed, ordinary_user, wait_for
from soft.programs import HERE
from software import (OFTEN, Source, compile_c, denier_of_unknown_calls, needs_source,
                      program_fixture, status_field, tracer_of)

pytestmark = needs_source
harm = program_fixture("harm")
subject = program_fixture("subject")

# `make test-soft` asks for more.
CALLS = int(os.environ.get("BRPERF_CALLS", "300"))
# That tracer outlasts its time slice, and so runs into the races that the manual lists.
at_full_speed = pytest.mark.skipif(SANITIZE == "thread", reason="ThreadSanitizer is too slow")


def until_sampled(source, attempt):
    """Few ticks find these programs in user mode. Every attempt must be harmless."""
    for _ in range(10):
        attempt()
        if 32 in map(len, source.stacks()):
            return
    pytest.fail("no full stack was taken")


def assert_as_alone(source, *command):
    def attempt():
        lines = zip_longest(source.record(*OFTEN, "--", *command).stdout.split("\n"),
                            run(*command).stdout.split("\n"))
        assert not [(recorded, alone) for recorded, alone in lines if recorded != alone]

    until_sampled(source, attempt)


@at_full_speed
@pytest.mark.parametrize("where", ["only", "first", "second"])
def test_long_and_blocking_calls_among_ignored_signals(source, harm, where):
    assert_as_alone(source, harm, "calls", len(where), CALLS, where)


@at_full_speed
def test_blocking_calls_that_are_woken_at_once(source, as_equals, harm):
    assert_as_alone(source, harm, "takes_turns_with_a_reader", CALLS)


@at_full_speed
@pytest.mark.parametrize("verdict, is_inherited", [
    (None, True), ("ERRNO", True), ("KILL_PROCESS", True), ("KILL_PROCESS", False)])
def test_blocking_calls_that_no_run_foresaw(source, harm, tmp_path, verdict, is_inherited):
    sandbox = denier_of_unknown_calls(tmp_path, verdict) if verdict else ()
    if is_inherited:
        source.prefix, sandbox = source.prefix + sandbox, ()
    assert_as_alone(source, *sandbox, harm, "strays_into_transfers", CALLS)


def test_a_call_that_is_turned_back_is_made_once(source, harm):
    assert_as_alone(source, harm, "strays_into_swaps", 2000)


@at_full_speed
def test_calls_of_a_static_program(source, tmp_path):
    static = compile_c(tmp_path / "harm", HERE / "harm.c", "-static")
    assert_as_alone(source, static, "calls", 1, CALLS, "only")


@at_full_speed
def test_calls_of_a_running_program(source, harm):
    command = (harm, "calls", 2, 2 * CALLS, "only")

    def attempt():
        with background(*command, stdout=subprocess.PIPE) as program:
            with background(*source.command(*OFTEN, "-p", program.pid)) as recorder:
                assert program.communicate()[0] == run(*command).stdout
                assert recorder.wait() == 0

    until_sampled(source, attempt)


def test_stops_are_few_among_ignored_signals(source, harm):
    source.record(*OFTEN, "--", harm, "computes_among_signals")
    stacks_a_stop = Counter(source.script("time")).values()
    assert sum(count for count in stacks_a_stop if count >= 40) > sum(stacks_a_stop) / 2


@pytest.mark.parametrize("name", ["waits_beside_first_thread", "catches_signals", "controls_jobs",
                                  "owns_every_signal", "unblocks_beside_first_thread",
                                  "transfers_beside_first_thread", "waits_under_a_debugger"])
def test_signals_and_timers(source, harm, name):
    assert_as_alone(source, harm, name)


def test_leak_sanitizer_can_trace_its_program(source, tmp_path):
    checked = compile_c(tmp_path / "checked", HERE / "subject.c", "-fsanitize=address")
    # On arm64 the search for leaks takes seconds.
    rounds = 8 if ON_X86 else 1
    assert_as_alone(source, "sh", "-ec", f"for _ in $(seq {rounds}); do {checked} burns 10; done")


def test_a_set_user_id_child_keeps_its_privilege(source, harm):
    if os.geteuid():
        pytest.skip("needs root")
    with ordinary_user() as (folder, _):
        shutil.copy(harm, folder)
        (folder / "harm").chmod(0o4755)
        if os.statvfs(folder).f_flag & os.ST_NOSUID:
            pytest.skip("/tmp ignores set-user-id")
        # A filter that root installs, unlike a user's own, does not take that privilege away.
        result = run(*source.prefix, shutil.which("setpriv"), f"--reuid={NOBODY}",
                     f"--regid={NOBODY}", "--clear-groups", folder / "perf", "record", *OFTEN,
                     "-o", "perf.data", "--", "sh", "-c", "./harm tells_its_user; true", cwd=folder)
        assert result.stdout == "0\n" and "'harm' was not sampled" in result.stderr
        assert "harm" not in map(str.strip, Source((), folder / "perf.data").script("comm"))


@at_full_speed
@pytest.mark.parametrize("victim", ["recorder", "tracer"])
def test_a_kill_at_any_moment(source, harm, victim):
    command = (harm, "calls", 3, 60, "first")
    alone = run(*command).stdout
    rng = random.Random(1)
    for _ in range(CALLS // 50):
        source.data.unlink(missing_ok=True)
        with background(*source.command(*OFTEN, "--", "sh", "-c", 'echo; read _; exec "$@"', "sh",
                                        *command),
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
            recorder.stdout.readline()
            pid = recorder.pid if victim == "recorder" else tracer_of(recorder.pid)
            print(file=recorder.stdin, flush=True)
            time.sleep(rng.uniform(0.01, 0.05))
            os.kill(pid, signal.SIGKILL)
            assert recorder.communicate()[0] == alone


def test_the_death_of_the_tracer_is_an_error(source, subject):
    with background(*source.command(*OFTEN, "--", subject, "serves"), stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        wait_for(lambda: bytes_flushed(source.data) > 50000)
        os.kill(tracer_of(recorder.pid), signal.SIGKILL)
        assert "tracer died (Killed)" in recorder.stderr.readline()
        assert recorder.communicate("")[0] == "done\n"
        assert recorder.returncode == 1
    assert len(source.stacks()) > 10


def test_the_program_runs_while_the_recorder_is_stopped(source, subject):
    with background(*source.command(*OFTEN, "--", subject, "serves"), stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGSTOP)
        recorder.stdin.close()
        assert recorder.stdout.readline() == "done\n"
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait() == 0


def test_a_stopped_program_stays_stopped(source, subject):
    with background(subject, "serves", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        pid = int(server.stdout.readline())
        server.send_signal(signal.SIGSTOP)
        os.waitpid(pid, os.WUNTRACED)
        source.record(*OFTEN, "-p", pid, "--", "sleep", 0.1)
        assert status_field(pid, "State") == "T" and not source.stacks()
        server.send_signal(signal.SIGCONT)
        assert server.communicate("")[0] == "done\n"


def test_a_deadlock_over_a_page_ends_the_recording_only(tmp_path, subject):
    result = Source((), tmp_path / "perf.data").record(*OFTEN, "--", subject, "pages_itself",
                                                       check=False)
    if result.returncode == 77:
        pytest.skip("userfaultfd is denied here")
    assert result.returncode == 1 and "waited too long for a page" in result.stderr
    assert result.stdout == "done\n"
