# SPDX-License-Identifier: GPL-2.0
"""The software branch source on whole programs: they are unharmed, and their stacks are right."""
import os
import platform
import re
import signal
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, PERF, ROOT, perf, run
from recorder import background, bytes_flushed, ordinary_user, record, wait_for
from soft.programs import ENVIRONMENT, HERE, NAMES, prepare

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="no software source here")

SOFTWARE = ("--branch-source=software", "-N")
OFTEN = (*SOFTWARE, "-j", "any,u", "-F", "10000")
STACKS_A_STOP = 8
# `make test-soft` asks for more.
TRUE_STACKS = int(os.environ.get("BRPERF_TRUE_STACKS", "80"))


def compile_c(output, *arguments):
    run("gcc", "-O1", "-fno-omit-frame-pointer", "-D_GNU_SOURCE", "-o", output, *arguments)
    return output


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("soft") / "subject", HERE / "subject.c", "-pthread")


@pytest.fixture
def data(tmp_path):
    return tmp_path / "perf.data"


def script(data, fields, *options):
    return perf("script", "-i", data, "-F", fields, *options).stdout.splitlines()


def stacks(data, field="brstack"):
    return [[entry.split("/") for entry in line.split()] for line in script(data, field)]


def assert_mapped(data):
    assert not [line for line in script(data, "ip,dso,brstack") if "[unknown]" in line]


def status_field(pid, name):
    return re.search(rf"^{name}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


@pytest.mark.parametrize("name", NAMES)
def test_stacks_equal_single_steps(tmp_path, name):
    result = run(BUILD / "ground_truth", TRUE_STACKS, *prepare(name, tmp_path).command,
                 env=ENVIRONMENT, timeout=1200)
    print(f"{name}: {result.stdout}", end="")
    assert int(result.stdout.split()[0]) >= TRUE_STACKS


@pytest.mark.parametrize("name", ["waits", "ignores_signals", "catches_signals", "transfers",
                                  "controls_jobs"])
def test_the_program_is_unharmed(data, subject, name):
    record(data, *OFTEN, "--", subject, name)


def test_a_busy_thread_takes_no_signal_from_a_waiting_one(data, subject):
    record(data, *OFTEN, "--", subject, "ignores_signals_beside_thread")


def test_threads_that_outlive_the_first(data, subject):
    record(data, *OFTEN, "--", subject, "threads")
    lines = script(data, "comm,tid", "--show-task-events")
    assert sum("PERF_RECORD_FORK" in line for line in lines) == 200
    assert sum("PERF_RECORD_EXIT" in line for line in lines) == 201
    assert any("a (worker)" in line and "PERF_RECORD" not in line for line in lines)
    assert_mapped(data)


def test_a_tree_of_forks(data, subject):
    record(data, *OFTEN, "--", subject, "forks")
    text = "\n".join(script(data, "pid", "--show-task-events"))
    parents = dict(re.findall(r"FORK\((\d+):\d+\):\((\d+)", text))
    assert len(parents) == 3 + 9 + 27 + 81 + 243
    assert set(Counter(parents.values()).values()) == {3}
    assert text.count("PERF_RECORD_EXIT") == len(parents) + 1
    assert_mapped(data)


def test_exec_from_a_thread_into_a_static_stripped_program(tmp_path, data, subject):
    source = tmp_path / "other.c"
    source.write_text("int main(void) { for (volatile int i = 0; i < 1e8; i++); return 7; }")
    other = compile_c(tmp_path / "other", source, "-static", "-s")
    assert record(data, *OFTEN, "--", subject, "execs_from_thread", other,
                  check=False).returncode == 7
    after = [line for line in script(data, "comm,ip,dso") if line.split()[0] == "other"]
    assert after and all(f"({other})" in line or "[vdso]" in line for line in after)


def test_libraries_that_take_one_anothers_place(tmp_path, data, subject):
    source = tmp_path / "work.c"
    source.write_text("void work(long n) { for (volatile long i = 0; i < n; i++); }")
    libraries = [compile_c(tmp_path / f"lib{name}.so", source, "-shared") for name in "abc"]
    record(data, *OFTEN, "--", subject, "loads_libraries", *libraries, libraries[0])
    # The thread takes each library's name, and a look at it lags by at most one stop.
    seen = [(line.split()[0], Path(line.split()[-1].strip("()")).name)
            for line in script(data, "comm,ip,sym,dso") if " work " in line]
    assert {library for _, library in seen} == {path.name for path in libraries}
    assert sum(name != library for name, library in seen) <= 4 * STACKS_A_STOP
    assert_mapped(data)


@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_a_library_that_is_only_a_caller(tmp_path, data, subject, method):
    source = tmp_path / "caller.c"
    source.write_text("void call_back(void work(long)) { work(100000000); work(1); }")
    record(data, *SOFTWARE, "-j", "any,u", "--call-graph", method, "--", subject, "is_called_back",
           compile_c(tmp_path / "libcaller.so", source, "-shared"))
    chains = "\n".join(script(data, "ip,sym")).split("\n\n")
    callers = Counter("main" in chain for chain in chains if "count_to" in chain)
    assert callers[True] and not callers[False]


def test_generated_code_that_changes(data, subject):
    record(data, *OFTEN, "--", subject, "generates_code")
    seen = Counter()
    for line in script(data, "comm,brstack"):
        name, *entries = line.split()
        if name.startswith("jump-at-") and len(entries) == 32 and len(set(entries)) == 1:
            source, target = (int(address, 16) for address in entries[0].split("/")[:2])
            if target % 4096 == 0:
                seen[name, source - target] += 1
    right = [seen.pop((f"jump-at-{offset}", offset), 0) for offset in (3, 4, 5)]
    assert all(right) and sum(seen.values()) <= 2 * STACKS_A_STOP
    assert "r-xp //anon" in "\n".join(script(data, "pid", "--show-mmap-events"))


@pytest.mark.parametrize("depth", [1, 32, 64])
def test_entries_claim_only_what_is_known(data, subject, depth):
    record(data, *OFTEN, "--branch-depth", depth, "--", subject, "burns", 40)
    found = stacks(data)
    assert Counter(map(len, found)).most_common(1)[0][0] == max(map(len, found)) == depth
    assert {tuple(entry[2:6]) for stack in found for entry in stack} == {("-", "-", "-", "0")}


def test_the_call_chain_belongs_to_the_youngest_branch(data):
    record(data, *OFTEN, "-g", "--", PERF, "test", "-w", "brstack", 3000000)
    chains = set()
    for sample in "\n".join(script(data, "ip,sym,brstacksym")).split("\n\n"):
        *frames, entries = sample.strip().splitlines() or [""]
        target = re.match(r"\s*\S+?/(brstack\w*)\+", entries)
        if target:
            names = [frame.split()[1] for frame in frames]
            assert names[0] == target[1]
            chains.add(tuple(name for name in names if name.startswith("brstack")))
    assert ("brstack_foo", "brstack_bench", "brstack") in chains


def test_a_narrow_filter_is_bounded_and_says_so(data, subject):
    result = record(data, *SOFTWARE, "-j", "ind_jmp,u", "-F", "10000", "--", subject, "burns", 300)
    found = stacks(data)
    assert {entry[6] for stack in found for entry in stack} <= {"IND"}
    assert len(found) < 100 or "too far apart" in result.stderr


def test_periods_add_up_as_stops_grow_apart(data, subject):
    record(data, *SOFTWARE, "-j", "any,u", "--", subject, "burns", 800)
    periods = Counter(map(int, script(data, "period")))
    assert periods.most_common(1)[0][0] == 1_000_000
    assert 0.5 < sum(periods.elements()) / 800e6 < 1.2


def test_a_thread_that_is_never_far_from_a_system_call(data, subject):
    record(data, *OFTEN, "--", subject, "calls_often")
    periods = list(map(int, script(data, "period")))
    # About half of its 500 ms is in user code, where a stop from another CPU would never land.
    assert sum(periods) > 50e6
    # A stop's samples share its CPU time. Without the skipped stacks, most stops would have one.
    assert 2 * sum(periods) < len(periods) * STACKS_A_STOP * 100_000


def test_time_in_page_faults_is_not_charged_to_the_program(data, subject):
    record(data, *OFTEN, "--", subject, "faults")
    lines = script(data, "period,brstacksym")
    faults, string, loop = (sum(int(line.split()[0]) for line in lines if name in line)
                            for name in ("fault_pages", "clear_string", "count_to"))
    assert faults < loop / 2 < string


def test_sleep_is_not_sampled(data):
    record(data, *SOFTWARE, "-b", "-F", "100", "--", "sleep", 0.5)
    assert len(stacks(data)) < 10


@pytest.mark.parametrize("victim", ["recorder", "tracer"])
def test_the_program_runs_on_after_a_kill(data, subject, victim):
    with background(PERF, "record", *OFTEN, "-o", data, "--", subject, "serves",
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        pid = int(recorder.stdout.readline())
        wait_for(lambda: bytes_flushed(data) > 50000)
        tracer = int(status_field(pid, "TracerPid"))
        os.kill(recorder.pid if victim == "recorder" else tracer, signal.SIGKILL)
        wait_for(lambda: status_field(pid, "TracerPid") == "0")
        if victim == "tracer":
            assert "tracer died (Killed)" in recorder.stderr.readline()
        assert recorder.communicate("")[0] == "done\n"
        assert recorder.returncode
    assert len(stacks(data)) > 10


def test_a_write_is_finished_after_the_recorder_is_killed(data, subject):
    with background(PERF, "record", *OFTEN, "-o", data, "--", subject, "writes_once",
                    stdout=subprocess.PIPE) as recorder:
        pid = int(recorder.stderr.readline())

        def bytes_asked_for():
            call = Path(f"/proc/{pid}/syscall").read_text().split()
            return int(call[3], 16) if call[:2] == ["1", "0x1"] else 0

        wait_for(bytes_asked_for)
        os.kill(pid, signal.SIGWINCH)
        wait_for(lambda: 0 < bytes_asked_for() < 1 << 20)
        recorder.kill()
        recorder.wait()
        assert recorder.stdout.buffer.read() == struct.pack(f"{1 << 18}I", *range(1 << 18))
        assert recorder.stderr.read() == "whole\n"


def test_the_program_runs_while_the_recorder_is_stopped(data, subject):
    with background(PERF, "record", *OFTEN, "-o", data, "--", subject, "serves",
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGSTOP)
        recorder.stdin.close()
        assert recorder.stdout.readline() == "done\n"
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait() == 0


@pytest.mark.parametrize("option, threads", [("-p", 2), ("-t", 1)])
def test_attaching_and_leaving(data, subject, option, threads):
    with background(subject, "serves", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        pid = int(server.stdout.readline())
        with background(PERF, "record", *OFTEN, "-o", data, option, pid) as recorder:
            wait_for(lambda: bytes_flushed(data) > 300000)
            second = record(data.with_suffix(".2"), *OFTEN, option, pid, check=False)
            assert second.returncode == 1 and "already traces" in second.stderr
            recorder.send_signal(signal.SIGINT)
            recorder.wait()
        wait_for(lambda: status_field(pid, "TracerPid") == "0")
        assert server.communicate("")[0] == "done\n"
    assert len(set(script(data, "tid"))) == threads
    assert_mapped(data)


def test_a_stopped_program_stays_stopped(data, subject):
    with background(subject, "serves", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        pid = int(server.stdout.readline())
        server.send_signal(signal.SIGSTOP)
        os.waitpid(pid, os.WUNTRACED)
        record(data, *OFTEN, "-p", pid, "--", "sleep", 0.1)
        wait_for(lambda: status_field(pid, "State") == "T")
        assert not stacks(data)
        server.send_signal(signal.SIGCONT)
        assert server.communicate("")[0] == "done\n"


def test_an_ordinary_user():
    with ordinary_user() as (folder, user_perf):
        user_perf("record", *OFTEN, "-o", "perf.data", "--", "awk", "BEGIN { while (i++ < 2e6); }")
        assert max(map(len, (line.split() for line in script(folder / "perf.data", "brstack",
                                                             "-f")))) == 32


@pytest.mark.parametrize("call", ["ptrace", "process_vm_readv"])
def test_a_denied_system_call_is_named(tmp_path, data, call):
    deny = compile_c(tmp_path / "deny", ROOT / "tools/testing/suite/deny_perf_events.c",
                     f"-DDENIED=SYS_{call}")
    result = run(deny, 1, PERF, "record", *OFTEN, "-o", data, "--", "touch", tmp_path / "ran",
                 check=False, env={"LSAN_OPTIONS": "detect_leaks=0"})  # which needs ptrace too
    assert result.returncode == 1 and f"needs {call}" in result.stderr
    assert not data.exists() and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["in_tx", "abort_tx"])
def test_filters_that_need_hardware(data, name):
    result = record(data, *SOFTWARE, "-j", f"{name},u", "--", "true", check=False)
    assert result.returncode == 1 and "need branch hardware" in result.stderr


def test_a_32_bit_program_is_left_alone(tmp_path, data):
    source = tmp_path / "old.s"
    source.write_text(".globl _start; _start: mov $1, %eax; mov $5, %ebx; int $0x80\n")
    old = compile_c(tmp_path / "old", source, "-m32", "-nostdlib", "-static")
    if run("sh", "-c", old, check=False).returncode != 5:
        pytest.skip("this kernel runs no 32-bit programs")
    result = record(data, *OFTEN, "--", old, check=False)
    assert result.returncode == 5 and "only 64-bit code" in result.stderr


def test_a_deadlock_over_a_page_ends_the_recording_only(data, subject):
    result = record(data, *OFTEN, "--", subject, "pages_itself", check=False)
    if result.returncode == 77:
        pytest.skip("userfaultfd is denied here")
    assert result.returncode == 1 and "waited too long for a page" in result.stderr
    assert result.stdout == "done\n"
