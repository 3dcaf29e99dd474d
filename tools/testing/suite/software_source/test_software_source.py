# SPDX-License-Identifier: GPL-2.0
"""The software branch source on whole programs: their stacks, tasks and mappings are right."""
import os
import re
import resource
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, PERF, perf, run, x86_only
from recorder import background, bytes_flushed, ordinary_user, record, wait_for
from soft.programs import ENVIRONMENT, NAMES, prepare
from software import (OFTEN, SOFTWARE, TRUE_STACKS, USUAL, Source, compile_c, denier, needs_source,
                      program_fixture)

pytestmark = needs_source
subject = program_fixture("subject")


@pytest.mark.parametrize("name", NAMES)
def test_stacks_equal_single_steps(tmp_path, name):
    result = run(BUILD / "ground_truth", TRUE_STACKS, *prepare(name, tmp_path).command,
                 env=ENVIRONMENT, timeout=1200)
    print(f"{name}: {result.stdout}", end="")
    assert int(result.stdout.split()[0]) >= TRUE_STACKS


def test_threads_that_outlive_the_first(source, subject):
    source.record(*OFTEN, "--", subject, "threads")
    lines = source.script("comm,tid", "--show-task-events")
    if source.has_events:
        assert sum("PERF_RECORD_FORK" in line for line in lines) == 200
        assert sum("PERF_RECORD_EXIT" in line for line in lines) == 201
    assert any("a (worker)" in line and "PERF_RECORD" not in line for line in lines)
    source.assert_mapped()


def test_a_tree_of_forks(source, subject):
    source.record(*OFTEN, "--", subject, "forks")
    text = "\n".join(source.script("pid", "--show-task-events"))
    if source.has_events:
        parents = dict(re.findall(r"FORK\((\d+):\d+\):\((\d+)", text))
        assert len(parents) == 3 + 9 + 27 + 81 + 243
        assert set(Counter(parents.values()).values()) == {3}
        assert text.count("PERF_RECORD_EXIT") == len(parents) + 1
    assert len(set(source.script("pid"))) > 3
    source.assert_mapped()


def test_an_orphan_is_followed(source, subject):
    source.record(*USUAL, "--", subject, "orphans", start_new_session=True)
    assert "orphan" in map(str.strip, source.script("comm"))


def test_other_processes_are_left_out(source, subject):
    with background("sh", "-c", f"while :; do {subject} burns 20; done"):
        source.record(*OFTEN, "--", "awk", "BEGIN { while (i++ < 2e7); }")
    assert set(map(str.strip, source.script("comm"))) == {"awk"}


def test_exec_from_a_thread_into_a_static_stripped_program(tmp_path, source, subject):
    code = tmp_path / "other.c"
    code.write_text("int main(void) { for (volatile int i = 0; i < 1e8; i++); return 7; }")
    other = compile_c(tmp_path / "other", code, "-static", "-s")
    assert source.record(*OFTEN, "--", subject, "execs_from_thread", other,
                         check=False).returncode == 7
    after = [line for line in source.script("comm,ip,dso") if line.split()[0] == "other"]
    assert after and all(f"({other})" in line or "[vdso]" in line for line in after)


def test_libraries_that_take_one_anothers_place(tmp_path, source, subject):
    code = tmp_path / "work.c"
    code.write_text("void work(long n) { for (volatile long i = 0; i < n; i++); }")
    libraries = [compile_c(tmp_path / f"lib{name}.so", code, "-shared") for name in "abc"]
    source.record(*OFTEN, "--", subject, "loads_libraries", *libraries, libraries[0])
    # The thread takes each library's name.
    seen = {(line.split()[0], Path(line.split()[-1].strip("()")).name)
            for line in source.script("comm,ip,sym,dso") if " work " in line}
    assert seen == {(path.name, path.name) for path in libraries}
    source.assert_mapped()


def test_mappings_come_in_their_order_though_no_run_reaches_them(tmp_path, source, subject):
    files = [tmp_path / f"jit-{n}.dump" for n in (2, 3, 1)]
    for file in files:
        file.write_text("marker")
    source.record(*USUAL, "--", subject, "maps_files", *files)
    names = [line.split()[-1] for line in source.script("pid", "--show-mmap-events")
             if line.endswith((".dump", "//anon"))]
    assert list(dict.fromkeys(names)) == [*map(str, files), "//anon"]


@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_a_library_that_is_only_a_caller(tmp_path, source, subject, method):
    code = tmp_path / "caller.c"
    code.write_text("void call_back(void work(long)) { work(300000000); work(1); }")
    source.record(*USUAL, "--call-graph", method, "--", subject, "is_called_back",
                  compile_c(tmp_path / "libcaller.so", code, "-shared"))
    chains = "\n".join(source.script("ip,sym")).split("\n\n")
    callers = Counter("main" in chain for chain in chains if "count_to" in chain)
    assert callers[True] and not callers[False]
    # The place of time has a call chain of its own.
    folded = perf("export", "-i", source.data, "--format", "folded", "-o", "-").stdout
    assert re.search(r";main;.*call_back;count_to \d+$", folded, re.M)


def test_the_largest_copy_of_the_stack(source):
    source.record(*USUAL, "--call-graph", "dwarf,65528", "--", "bash", "-c",
                  "f() { if (($1)); then f $(($1 - 1)); else for i in {1..30000}; do :; done; fi; }"
                  "; f 200")
    assert max(map(len, source.stacks())) == 32


def test_generated_code_that_changes(source, subject):
    source.record(*OFTEN, "--", subject, "generates_code")
    seen = set()
    for line in source.script("comm,brstack"):
        name, *entries = line.split()
        if name.startswith("jump-at-") and len(entries) == 32 and len(set(entries)) == 1:
            start, target = (int(address, 16) for address in entries[0].split("/")[:2])
            if target % 4096 == 0:
                seen.add((name, start - target))
    assert len(seen) == 3 and all(name == f"jump-at-{offset}" for name, offset in seen)
    assert "r-xp //anon" in "\n".join(source.script("pid", "--show-mmap-events"))


@pytest.mark.parametrize("depth", [1, 32, 64])
def test_entries_claim_only_what_is_known(source, subject, depth):
    source.record(*OFTEN, "--branch-depth", depth, "--", subject, "burns", 80)
    found = source.stacks()
    assert Counter(map(len, found)).most_common(1)[0][0] == max(map(len, found)) == depth
    assert {tuple(entry[2:6]) for stack in found for entry in stack} == {("-", "-", "-", "0")}


def test_the_call_chain_belongs_to_the_youngest_branch(source):
    source.record(*OFTEN, "-g", "--", PERF, "test", "-w", "brstack", 10000000)
    chains = set()
    for sample in "\n".join(source.script("ip,sym,brstacksym")).split("\n\n"):
        *frames, entries = sample.strip().splitlines() or [""]
        target = re.match(r"\s*\S+?/(brstack\w*)\+", entries)
        if target:
            names = [frame.split()[1] for frame in frames]
            assert names[0] == target[1]
            chains.add(tuple(name for name in names if name.startswith("brstack")))
    assert ("brstack_foo", "brstack_bench", "brstack") in chains


def test_a_narrow_filter_is_bounded_and_says_so(source, subject):
    result = source.record(*SOFTWARE, "-j", "ind_jmp,u", "-F", "10000", "--", subject, "burns", 900)
    found = source.stacks()
    assert found and {entry[6] for stack in found for entry in stack} <= {"IND"}
    assert len(found) < 100 or "too far apart" in result.stderr


def test_periods_add_up_to_the_time_in_user_mode(source, subject):
    result = source.record(*USUAL, "--", subject, "burns", 800)
    periods = Counter(map(int, source.script("period")))
    assert periods.most_common(1)[0][0] == 1_000_000
    # On a crowded machine, what is missing is owned up to, as far as ticks have seen the program.
    least = 0.6 if source.has_events else 0.25
    missing = sum(map(int, re.findall(r"(\d+)% of the program's time has no", result.stderr)))
    assert least < sum(periods.elements()) / 800e6 + missing / 100 < 1.3


def test_ticks_that_have_to_be_timed(tmp_path, deny_events, subject):
    shifted = ("unshare", "--time", "--monotonic", "1", "--fork")
    if run(*shifted, "true", check=False).returncode:
        pytest.skip("no time namespaces here")
    source = Source((*shifted, *deny_events), tmp_path / "perf.data")
    source.record(*USUAL, "--", subject, "burns", 300)
    assert sum(map(int, source.script("period"))) > 50e6


def test_stacks_go_on_across_system_calls(source, subject):
    source.record(*USUAL, "--", subject, "calls_often")
    found = [" ".join(entry[0] for entry in stack) for stack in source.stacks("brstacksym")]
    # Youngest first: the return from the call's wrapper, and before it the jump that leads there.
    assert any(re.search(r"getppid\+\S+ getppid@plt\+", stack) for stack in found)


def test_time_in_page_faults_is_not_charged_to_the_program(source, subject):
    def is_fair():
        source.record(*OFTEN, "--", subject, "faults")
        lines = source.script("period,brstacksym")
        faults, string, loop = (sum(int(line.split()[0]) for line in lines if name in line)
                                for name in ("fault_pages", "clear_string", "count_to"))
        return faults < loop * 0.7 and loop / 2 < string

    # Beside other tests, a part of 200 ms can pass with hardly a stop.
    assert any(is_fair() for _ in range(5))


def test_sleep_is_not_sampled(source, subject):
    source.record(*USUAL, "--", "sh", "-c", f"sleep 1; exec {subject} burns 200")
    assert 0 < sum(map(int, source.script("period"))) < 600e6


@pytest.mark.parametrize("option, threads", [("-p", 2), ("-t", 1)])
def test_attaching_and_leaving(source, subject, option, threads):
    with background(subject, "serves", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        pid = int(server.stdout.readline())
        with background(*source.command(*OFTEN, option, pid)) as recorder:
            wait_for(lambda: bytes_flushed(source.data) > 3000000)
            assert server.communicate("")[0] == "done\n"
            assert recorder.wait() == 0
    assert len(set(source.script("tid"))) == threads
    source.assert_mapped()


def limit_files(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


def test_thousands_of_threads_under_a_low_limit_of_files(source, subject):
    limit = limit_files(64 + 32 * os.cpu_count())
    with background(subject, "serves", 2000, stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE) as server:
        pid = int(server.stdout.readline())
        with background(*source.command(*USUAL, "-p", pid), preexec_fn=limit) as recorder:
            wait_for(lambda: bytes_flushed(source.data) > 900000)
            recorder.send_signal(signal.SIGINT)
            recorder.wait()
        assert server.communicate("")[0] == "done\n"
    assert len(set(source.script("tid"))) == 2


def test_a_limit_of_files_that_is_too_low_is_named(source):
    result = source.record(*USUAL, "--", "true", preexec_fn=limit_files(24), check=False)
    assert result.returncode == 1 and "ulimit -Hn is 24" in result.stderr


def test_a_program_that_has_a_tracer_is_refused(source, subject, tmp_path):
    with background("strace", "-o", tmp_path / "calls", "-e", "trace=none", subject, "serves",
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        result = source.record(*USUAL, "-p", int(server.stdout.readline()), check=False)
        server.communicate("")
    assert result.returncode == 1 and "already traces" in result.stderr


def test_an_ordinary_user(source):
    with ordinary_user(*source.prefix) as (folder, user_perf):
        user_perf("record", *OFTEN, "-o", "perf.data", "--", "awk", "BEGIN { while (i++ < 3e7); }")
        assert max(map(len, Source((), folder / "perf.data").stacks())) == 32


def test_the_recorder_itself_traces_where_only_an_ancestor_may(source, subject, tmp_path):
    scope = tmp_path / "proc/sys/kernel/yama/ptrace_scope"
    scope.parent.mkdir(parents=True)
    scope.write_text("1\n")
    result = source.record(*USUAL, "--", "sh", "-c",
                           f"cat /proc/$PPID/task/*/comm; {subject} burns 100; "
                           "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done; exit 3",
                           env={"PROC_PATH": tmp_path / "proc"}, check=False)
    assert result.returncode == 3 and "perf-tracer" in result.stdout
    assert {"sh", "subject"} <= set(map(str.strip, source.script("comm")))


@pytest.mark.parametrize("call", ["ptrace", "process_vm_readv"])
def test_a_denied_system_call_is_named(tmp_path, call):
    source = Source(denier(tmp_path, call), tmp_path / "perf.data")
    result = source.record(*OFTEN, "--", "touch", tmp_path / "ran", check=False,
                           env={"LSAN_OPTIONS": "detect_leaks=0"})  # which needs ptrace too
    assert result.returncode == 1 and f"needs {call}" in result.stderr
    assert not source.data.exists() and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["in_tx", "abort_tx"])
def test_filters_that_need_hardware(tmp_path, name):
    result = record(tmp_path / "perf.data", *SOFTWARE, "-j", f"{name},u", "--", "true", check=False)
    assert result.returncode == 1 and "need branch hardware" in result.stderr


@x86_only
def test_a_32_bit_program_is_left_alone(tmp_path, source):
    code = tmp_path / "old.s"
    code.write_text(".globl _start; _start: mov $400000000, %ecx; 1: dec %ecx; jnz 1b\n"
                    "mov $1, %eax; mov $5, %ebx; int $0x80\n")
    old = compile_c(tmp_path / "old", code, "-m32", "-nostdlib", "-static")
    if run("sh", "-c", old, check=False).returncode != 5:
        pytest.skip("this kernel runs no 32-bit programs")
    result = source.record(*OFTEN, "--", old, check=False)
    assert result.returncode == 5 and "only 64-bit code" in result.stderr
