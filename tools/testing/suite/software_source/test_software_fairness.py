# SPDX-License-Identifier: GPL-2.0
"""The software source's shares of time and of branches are close to the true ones."""
import os
import re
import resource
import shutil
import signal
from collections import Counter

import pytest
from harness import perf, run
from recorder import background, need_perf_events, record, wait_for
from software import USUAL, needs_source, program_fixture

pytestmark = needs_source
fair = program_fixture("fair")
subject = program_fixture("subject")

POINTS = 3
# Only ticks find new threads, and a stop moves the work against them.
POINTS_FOR_SHORT_JOBS = 6
# Stops cool the caches, so code that waits for memory really takes longer than alone.
POINTS_WITH_COLD_CACHES = 5
ROUND_MS = 700
ROUNDS_AT_MOST = 30
# More stops, so that chance evens out sooner.
RATE = ("-F", "4000")
# The most threads at once for a tracer without priority. An emulated CPU is given fewer.
CROWD = int(os.environ.get("BRPERF_CROWD", "100"))


def ranking(data, *options):
    """By report: the periods, or with -b the branches, of each name."""
    text = perf("report", "-i", data, "--show-total-period", *options).stdout
    rows = re.findall(r"^ +[\d.]+% +(\d+) +(?:\[\.\] )?(\S+)", text, re.M)
    return sum((Counter({name: int(period)}) for period, name in rows), Counter())


def time_of(data, key="symbol"):
    return ranking(data, "--no-branch-stack", "--sort", key)


def branches_of(data):
    return ranking(data, "-b", "--sort", "symbol_from")


def shares(counts, names):
    total = sum(counts[name] for name in names)
    return [100 * counts[name] / total if total else 0 for name in names]


def assert_comes_to_agree(one_round, points=POINTS):
    """Adds rounds up until each pair agrees. What is left after all of them is not chance.

    A round yields pairs of counts, with the names to compare.
    """
    sums = {}
    for rounds in range(1, ROUNDS_AT_MOST + 1):
        for index, (ours, truth, names) in enumerate(one_round()):
            before = sums.get(index, (Counter(), Counter()))
            sums[index] = before[0] + ours, before[1] + truth, names
        pairs = [(shares(ours, names), shares(truth, names))
                 for ours, truth, names in sums.values()]
        if rounds > 1 and all(ours == pytest.approx(truth, abs=points) and any(ours)
                              for ours, truth in pairs):
            return
    pytest.fail(f"our shares and the true ones: {pairs}")


def assert_equal_counts(source, names, *command, points=POINTS):
    def one_round():
        source.record(*USUAL, *RATE, "--", *command)
        yield branches_of(source.data), Counter(names), names

    assert_comes_to_agree(one_round, points)


@pytest.mark.parametrize("what", ["getppid", "write", "clock", "fault"])
def test_equal_loops_around_a_call_a_clock_read_or_a_fault(source, fair, what):
    assert_equal_counts(source, ["part_a", "part_b", "part_c"], fair, "parts", ROUND_MS, what)


def test_equal_phases_while_the_clock_changes_pace(source, fair):
    names = ["part_a", "part_b", "part_c"]

    def one_round():
        source.record(*USUAL, *RATE, "--", fair, "phases", ROUND_MS)
        yield time_of(source.data), Counter(names), names
        yield branches_of(source.data), Counter(names), names

    assert_comes_to_agree(one_round)


@pytest.mark.parametrize("name", ["pool", "short_lives"])
def test_short_jobs_count_as_the_same_work_in_the_first_thread(source, fair, name):
    assert_equal_counts(source, ["part_a", "part_b"], fair, name, 2 * ROUND_MS,
                        points=POINTS if name == "pool" else POINTS_FOR_SHORT_JOBS)


@pytest.mark.parametrize("threads", [16, 0])
def test_regular_jobs_do_not_fall_into_step_with_the_tick(source, fair, threads):
    """Each size has a rhythm of its own, so their errors must not be let cancel."""
    names = ["part_a", "part_b"]

    def one_round():
        for size in 105000, 135000, 150000:
            source.record(*USUAL, "--", fair, "regular_jobs", 2 * ROUND_MS, size, threads)
            yield branches_of(source.data), Counter(names), names

    assert_comes_to_agree(one_round, POINTS_FOR_SHORT_JOBS)


def test_time_stays_where_it_is_spent(source, fair, tmp_path):
    need_perf_events()
    names, clock = ["miss", "cheap"], tmp_path / "clock.data"

    def one_round():
        record(clock, "-N", "-e", "cpu-clock:u", "--", fair, "misses", ROUND_MS)
        source.record(*USUAL, *RATE, "--", fair, "misses", ROUND_MS)
        folded = perf("export", "-i", source.data, "--format", "folded", "-o", "-").stdout
        yield time_of(source.data), time_of(clock), names
        yield (Counter({name: int(n) for name, n in re.findall(r";(\w+) (\d+)", folded)}),
               time_of(clock), names)

    assert_comes_to_agree(one_round)
    assert shares(branches_of(source.data), names)[1] > 80


def test_a_server_that_reads_the_clock(source, tmp_path):
    need_perf_events()
    server, socket, clock = tmp_path / "redis-server", tmp_path / "socket", tmp_path / "clock.data"
    server.symlink_to(shutil.which("redis-check-rdb"))
    load = ("redis-benchmark", "-s", socket, "-q", "-t", "set", "-r", 100000, "-n", 1200000,
            "-P", 50)

    def grouped(counts):
        return Counter({"dictFind": counts["dictFind"],
                        "others": sum(counts.values()) - counts["dictFind"]})

    def by_clock(*command):
        record(clock, "-N", "-e", "cpu-clock:u", "-F", 500, "-p", redis.pid, "--", *command)

    def in_the_same_run():
        by_clock(*source.command(*USUAL, "-p", redis.pid, "--", *load))
        return pairs()

    def in_another_run():
        by_clock(*load)
        source.record(*USUAL, "-p", redis.pid, "--", *load)
        return pairs()

    def pairs():
        ours, truth = time_of(source.data, "dso"), time_of(clock, "dso")
        yield ours, truth, ["[vdso]", "redis-check-rdb"]
        yield grouped(time_of(source.data)), grouped(time_of(clock)), ["dictFind", "others"]

    with background(server, "--port", 0, "--unixsocket", socket, "--save", "", "--logfile",
                    tmp_path / "log", cwd=tmp_path) as redis:
        wait_for(socket.exists)
        run(*load)
        assert_comes_to_agree(in_the_same_run)
        assert_comes_to_agree(in_another_run, POINTS_WITH_COLD_CACHES)
        redis.send_signal(signal.SIGTERM)


@pytest.mark.parametrize("at_once,length,rate,equals", [
    (2, 1, 1000, False), (100, 1, 1000, False), (100, 50, 1000, False),
    (20, 1, 1000, True), (20, 1, 2500, True), (100, 1, 1000, True)])
def test_threads_that_wake_once_are_all_sampled(request, source, fair, at_once, length, rate,
                                                equals):
    files = 64 + 32 * os.cpu_count()
    # Each lives for seven ticks or so, and chance can take all of them.
    enough = 100 if source.has_events and rate == 1000 else 98
    if equals:
        request.getfixturevalue("as_equals")
    if equals or int(run("nice", "-n", "-1", "nice").stdout) == os.nice(0):
        # Whole ticks as turns leave the tracer even less.
        at_once = min(at_once, CROWD if length == 1 else 2 * os.cpu_count())
        enough = enough if at_once <= 20 else 75

    def workers_seen():
        source.record(*USUAL, "-F", rate, "--", fair, "wake_once", at_once, length,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (files, files)))
        return len({tid for pid, tid in (line.strip().split("/")
                                         for line in source.script("pid,tid")) if tid != pid})

    seen = []
    while len(seen) < 8 and max(seen, default=0) < enough:
        seen.append(workers_seen())
    assert max(seen) >= enough


@pytest.mark.parametrize("command", ["exec {0} burns 20", "{0} burns 20; true"])
def test_a_short_program_on_a_crowded_cpu(source, subject, command):
    pinned = "taskset", "-c", min(os.sched_getaffinity(0))

    def milliseconds():
        source.record(*USUAL, "--", *pinned, "sh", "-c", command.format(subject))
        return sum(map(int, source.script("period"))) / 1e6

    with background(*pinned, "sh", "-c", "while :; do :; done"):
        assert sum(milliseconds() for _ in range(30)) > 0.5 * 30 * 20


def test_a_program_that_is_mostly_in_long_calls(source, fair):
    truth = seen = 0
    for _ in range(3):
        truth += int(source.record(*USUAL, "--", fair, "between_long_calls", 1500).stdout)
        seen += sum(map(int, source.script("period"))) / 1e6
    assert seen == pytest.approx(truth, rel=0.5)


def test_a_small_signal_handler_stays_small(source, fair):
    """Its timer's interrupts meet ours in one stop of a hundred."""
    def one_round():
        truth = float(source.record(*USUAL, *RATE, "--", fair, "small_handler", 1500).stdout)
        yield branches_of(source.data), Counter(part_a=truth, part_b=100 - truth), names

    names = ["part_a", "part_b"]
    assert_comes_to_agree(one_round, 0.4)


def test_a_busy_signal_handler_has_its_time(source, fair):
    source.record(*USUAL, "--", fair, "busy_handler", 500)
    assert time_of(source.data)["spin_in_handler"] / 1e6 == pytest.approx(500, rel=0.5)


def test_no_path_mixes_moments_of_another_threads_writes(source, fair):
    source.record(*USUAL, *RATE, "--", fair, "publishes", 1000)
    branches = branches_of(source.data)
    assert branches["part_b"] > 1000 and not branches["part_a"]
