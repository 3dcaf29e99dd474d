# SPDX-License-Identifier: GPL-2.0
"""`perf record` on this machine. What it writes is read by Linux's perf."""
import collections
import fcntl
import os
import platform
import re
import resource
import shutil
import signal
import subprocess
import termios
from pathlib import Path

import pytest
from harness import PERF, assert_same_text, perf, reference, run
from recorder import (CLOCK, background, need_perf_events, ordinary_user, record, samples_written,
                      wait_for, workload)
from software import HAS_SOURCE

SOFTWARE = "-j", "any,u", "--branch-source=software"
DEBIAN_PERF = Path("/usr/bin/perf")
SPIN = f"{PERF} test -w branchmix"
WRITES_A_FLUSH = 4
# A recorder that is kept from the CPU loses samples, and the file rightly says so.
LOSS_WARNING = re.compile(
    r"Warning:\nProcessed \d+ \w+ and lost .*!\n+(Check IO/CPU overload!\n+)?")


@pytest.fixture(params=["pmu", "software"])
def source(request):
    if request.param == "pmu":
        need_perf_events()
        return CLOCK
    if not HAS_SOURCE:
        pytest.skip("no software source here")
    return *SOFTWARE, "-F", "5000"


@pytest.fixture
def data(tmp_path):
    return tmp_path / "perf.data"


def read(data, fields="comm,pid,tid,ip,sym", *more):
    result = reference("script", "-i", data, "-F", fields, *more)
    assert LOSS_WARNING.sub("", result.stderr) == ""
    return result.stdout


def read_so_far(data, fields):
    """From a copy, since the recorder rewrites the end of the file as it goes."""
    if not data.exists():
        return ""
    copy = data.with_suffix(".copy")
    copy.write_bytes(data.read_bytes())
    return perf("script", "-i", copy, "-F", fields, check=False).stdout


def count(text, pattern=r" mix_"):
    return len(re.findall(pattern, text))


@pytest.mark.parametrize("compression", [(), ("-z",), ("--compression-level=9",)])
@pytest.mark.parametrize("piped", [False, True])
def test_perf_reads_every_sample(data, source, compression, piped):
    with open(data, "wb") as out:
        result = record("-" if piped else data, *source, *compression, *workload(), stdout=out)
    text = read(data)
    assert text.count("\n") == samples_written(result) and count(text)
    fields = "comm,pid,tid,time,ip,sym,dso"
    # Where the other samples fall is chance, so the tests of symbols compare those names.
    assert_same_text(*(re.sub(r"(: +\w+) (?!mix_).* \(", r"\1 (", listing) for listing in
                       (perf("script", "-i", data, "-F", fields).stdout, read(data, fields))))
    name = "cpu-clock:u" if source == CLOCK else "software-branches:u"
    assert count(read(data, "event"), f"{name}:") == samples_written(result)
    assert ("compressed" in result.stderr) == bool(compression)


@pytest.mark.skipif(not DEBIAN_PERF.exists(), reason="the system has no perf")
@pytest.mark.parametrize("compression", [(), ("-z",)])
def test_the_systems_perf_reads_it(data, source, compression):
    result = record(data, *source, *compression, *workload())
    text = run(DEBIAN_PERF, "script", "-i", data, "-F", "ip,sym").stdout
    assert text.count("\n") == samples_written(result) and count(text)


def test_a_long_compressed_recording_has_frames_that_every_perf_reads(data):
    need_perf_events()
    result = record(data, *CLOCK, "-m", "8M", "--call-graph", "dwarf,4096", "-z",
                    *workload(0.5))
    assert len(re.findall(rb"(?s)Q\0{5}..\x28\xb5\x2f\xfd", data.read_bytes())) > 1
    ours = perf("script", "-i", data, "-F", "tid,time").stdout
    assert ours.count("\n") == samples_written(result)
    assert_same_text(ours, read(data, "tid,time"))
    if DEBIAN_PERF.exists():
        older = run(DEBIAN_PERF, "script", "-i", data, "-F", "tid,time").stdout
        assert older.split() == ours.split()


def test_header_and_build_ids(data, source):
    record(data, *source, *workload())
    header = reference("report", "-i", data, "--header-only").stdout
    for line in (f"hostname : {platform.node()}", f"os release : {platform.release()}",
                 f"arch : {platform.machine()}", "time of last sample", "test -w branchmix"):
        assert line in header
    assert ("branches=32, source=software" in header) == (source != CLOCK)
    own = re.search(r"Build ID: (\w+)", run("readelf", "-n", PERF).stdout)[1]
    listed = reference("buildid-list", "-i", data).stdout
    assert f"{own} {PERF.resolve()}\n" in listed and "libc.so" in listed and "[vdso]" in listed
    assert re.search(rf"MMAP2 .* \d+ \d+\]: r-xp {PERF.resolve()}",
                     read(data, "pid", "--show-mmap-events"))
    record(data, *source, "--no-buildid", *workload(0.001))
    assert "BUILD_ID" in reference("report", "-i", data, "--header-only").stdout.split("missing")[1]


@pytest.mark.parametrize("options", [(), ("-N",)])
def test_the_cache_outlives_a_rebuild(tmp_path, data, options):
    need_perf_events()
    program = shutil.copy(PERF, tmp_path / "my app")
    record(data, *CLOCK, *options, program, *workload()[2:], env={"HOME": tmp_path})
    os.unlink(program)
    for reader in perf, reference:
        text = reader("script", "-i", data, "-F", "ip,sym", env={"HOME": tmp_path}).stdout
        assert bool(count(text)) == (not options)
    assert len(list(tmp_path.glob(".debug/.build-id/*/*/vdso"))) == (not options)


@pytest.mark.parametrize("mode", ["fp", "dwarf", "dwarf,4001"])
def test_call_graphs(data, source, mode):
    record(data, *source, "--call-graph", mode, *workload())
    text = read(data, "ip,sym", "--no-inline")
    assert count(text, r" mix_round\n.* branchmix\n.* run_workload\n")
    assert ("main" in text) or mode == "fp"


def test_an_earlier_recording_is_kept_and_the_new_one_private(tmp_path, data, source):
    data.write_text("earlier")
    data.chmod(0o644)
    for failing in ("no-such-command",), ("-p", "4194303"):
        result = record(data, *source, *failing, check=False)
        assert result.returncode == 1 and failing[-1] in result.stderr
        assert data.read_text() == "earlier"
    with open(tmp_path / "out", "w") as out:
        perf("record", *source, "true", cwd=tmp_path, stdout=out, umask=0)
    assert data.with_suffix(".data.old").read_text() == "earlier"
    assert data.stat().st_mode & 0o777 == 0o600


def test_outputs_that_are_no_files(tmp_path, source):
    assert samples_written(record("/dev/null", *source, *workload()))
    full = record("/dev/full", *source, "touch", tmp_path / "ran", check=False)
    assert full.returncode == 1 and "No space left" in full.stderr
    assert not (tmp_path / "ran").exists()
    piped = perf("record", *source, "echo", "hello", text=False)
    assert piped.stdout.startswith(b"PERFILE2\x10") and b"hello\n" in piped.stderr


def test_exit_status_and_quiet(tmp_path, data, source):
    for script, status in ("exit 7", 7), ("kill -USR1 $$", 128 + signal.SIGUSR1):
        result = record(data, "-q", *source, "sh", "-c", script, check=False)
        assert (result.returncode, result.stderr) == (status, "")
    broken = tmp_path / "broken"
    broken.write_text("#!/no/such/shell\n")
    broken.chmod(0o755)
    result = record(data, *source, broken, check=False)
    assert result.returncode == 1 and f"cannot run '{broken}'" in result.stderr


def test_the_command_inherits_nothing_of_ours(data, source):
    probe = "sh", "-c", "grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd"
    assert record(data, *source, *probe).stdout == run(*probe).stdout


def has_samples(data):
    return count(read_so_far(data, "ip,sym"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interruption_leaves_a_whole_file(data, source, number):
    with background(PERF, "record", "-o", data, *source, *workload(100)) as recorder:
        wait_for(lambda: has_samples(data))
        recorder.send_signal(number)
        summary = recorder.stderr.read()
        assert recorder.wait() == -number
    assert f"({read(data).count(chr(10))} samples)" in summary


def test_ctrl_c_lets_the_command_tidy_up(data, source):
    terminal, far_end = os.openpty()
    script = f"trap 'sleep 0.2; exit 5' INT; {SPIN} 100"
    with background(PERF, "record", "-o", data, *source, "sh", "-c", script, stdin=far_end,
                    start_new_session=True,
                    preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as recorder:
        wait_for(lambda: has_samples(data))
        os.write(terminal, b"\x03")
        assert recorder.wait() == 5 and count(read(data))
    os.close(terminal)
    os.close(far_end)


def has_features(data):
    """For an instant in each flush the header has none."""
    return any(data.read_bytes()[72:104])


def stop_between_flushes(recorder, data):
    recorder.send_signal(signal.SIGSTOP)
    os.waitpid(recorder.pid, os.WUNTRACED)
    return has_features(data) or recorder.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("compression", [(), ("-z",)])
def test_kill_leaves_what_was_written(data, source, compression):
    script = f"{SPIN} 0.3; read line; echo $line"
    with background(PERF, "record", "-o", data, *source, *compression, "sh", "-c", script,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        wait_for(lambda: has_samples(data))
        wait_for(lambda: stop_between_flushes(recorder, data))
        recorder.kill()
        assert recorder.communicate("ran on\n")[0] == "ran on\n"
    assert count(read(data))
    assert str(PERF.resolve()) in reference("buildid-list", "-i", data).stdout


@pytest.mark.parametrize("compression", [(), ("-z",)])
@pytest.mark.parametrize("write", range(WRITES_A_FLUSH))
def test_kill_before_each_write_of_a_flush(data, source, compression, write):
    kill = f"--inject=write:signal=KILL:when={12 * WRITES_A_FLUSH + write}"
    script = f"while [ -e /proc/$PPID ]; do {SPIN} 0.05; done"
    result = run("strace", "-o", "/dev/null", "-P", data, kill, PERF, "record", "-o", data,
                 *source, *compression, "sh", "-c", script, check=False)
    assert result.returncode == -signal.SIGKILL
    ours = perf("script", "-i", data, "-F", "tid,ip").stdout
    assert ours
    # Linux's perf cannot unpack without the features.
    if not compression or has_features(data):
        assert ours == read(data, "tid,ip")


@pytest.mark.parametrize("compression", [(), ("-z",)])
def test_a_full_disk_keeps_what_fitted(data, source, compression):
    limit = 12000 if compression else 24000
    script = f"until [ -e stop ]; do {SPIN} 0.05; done; echo done"
    with background(PERF, "record", "-o", data, *source, *compression, "sh", "-c", script,
                    cwd=data.parent, stdout=subprocess.PIPE, preexec_fn=lambda: resource.setrlimit(
                        resource.RLIMIT_FSIZE, (limit, limit))) as recorder:
        complaint = recorder.stderr.readline()
        (data.parent / "stop").touch()
        assert (recorder.communicate()[0], recorder.returncode) == ("done\n", 1)
    assert f"cannot write {data}: File too large" in complaint
    read(data)
    perf("script", "-i", data)
    assert compression or data.stat().st_size > limit / 2


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_attaching(data, source, option):
    with background(PERF, "test", "-w", "thloop", "200", "2") as target:
        wait_for(lambda: len(os.listdir(f"/proc/{target.pid}/task")) >= 2)

        def tids():
            return set(re.findall(r"(\d+) +\w+ test_loop", read_so_far(data, "tid,ip,sym")))

        with background(PERF, "record", "-o", data, *source, option, target.pid) as recorder:
            wait_for(lambda: len(tids()) >= (2 if option == "-p" else 1))
            target.terminate()
            assert recorder.wait() == 0 and target.wait() == -signal.SIGTERM
    assert len(tids()) == (2 if option == "-p" else 1) and str(target.pid) in tids()
    assert count(read(data), r" perf .* test_loop\n")


@pytest.mark.parametrize("target", [("-a",), ("-C", "0")])
def test_system_wide(data, target):
    need_perf_events(root=True)
    record(data, "-e", "cpu-clock", *target, "taskset", "1", "sh", "-c",
           f"{SPIN} 0.05; {PERF} bench syscall basic -l 200000")

    def read_all(*options):
        """The reference may warn of whatever else the machine ran."""
        return reference("script", "-i", data, *options).stdout

    text = read_all("-F", "cpu,ip,sym,dso")
    assert count(text, r"\[000\] .* mix_") and count(text, r"[a-z] \(\[kernel.kallsyms\]\)")
    assert target == ("-a",) or set(re.findall(r"^\[(\d+)\]", text, re.M)) == {"000"}
    tasks = read_all("-F", "pid", "--show-task-events", "--show-mmap-events")
    assert re.search(rf"MMAP2 {os.getpid()}/{os.getpid()}: .*libc.so", tasks)


def test_lost_samples_are_counted(data):
    need_perf_events()
    result = record(data, *CLOCK, "-m", "1", "sh", "-c",
                    f"kill -STOP $PPID; {SPIN} 0.2; kill -CONT $PPID")
    lost = int(re.search(r"lost (\d+) samples .* larger -m", result.stderr)[1])
    report = reference("report", "-i", data, "--stdio").stdout
    assert lost > 100 and f"Total Lost Samples: {lost}\n" in report
    read(data)


def test_no_samples_is_said(data):
    need_perf_events()
    assert "there are no samples" in record(data, "-e", "faults:u", "-c", 10**9, "true").stderr


def test_200_threads(data, source):
    """The threads spin by the wall clock, of which a busy machine may give them little."""
    for seconds in 0.3, 1, 3, 10:
        record(data, *source, PERF, "test", "-w", "thloop", seconds, 200)
        tasks = read(data, "comm,tid,ip,sym", "--show-task-events")
        assert count(tasks, "PERF_RECORD_FORK") >= 199 and count(tasks, "PERF_RECORD_EXIT") >= 200
        if count(tasks, r" perf .* test_loop\n"):
            return
    pytest.fail("no thread was sampled")


def test_a_fork_storm(data, source):
    record(data, *source, "sh", "-c", "for i in $(seq 300); do /bin/true & done; wait")
    assert count(read(data, "pid", "--show-task-events"), "COMM exec: true:") == 300


def test_a_parallel_build(tmp_path, data, source):
    # Enough work for each compiler to be sampled many times.
    (tmp_path / "loops.c").write_text("".join(
        f"int f{n}(int *a, int s) {{ while (*a) s = s * {n} + *a++; return s; }}\n"
        for n in range(40)))
    (tmp_path / "Makefile").write_text("%.o:\n\tgcc -O2 -c -o $@ loops.c\n")
    record(data, *source, "make", "-j4", "1.o", "2.o", "3.o", "4.o", cwd=tmp_path,
           env={"PATH": "/usr/bin:/bin", "MAKEFLAGS": ""})
    text = read(data, "comm,pid,ip,dso")
    assert len(set(re.findall(r"cc1 +(\d+) .*/cc1\)", text))) == 4
    assert count(text, r"\[unknown\]") < 0.02 * text.count("\n")
    assert len({path.read_bytes() for path in tmp_path.glob("*.o")}) == 1


def test_an_ordinary_user_gets_user_level():
    need_perf_events()
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("perf_event_paranoid is not 2")
    with ordinary_user() as (folder, user_perf):
        user_perf("record", "-o", "data", "-e", "cpu-clock", "./perf", *workload()[2:])
        assert user_perf("script", "-i", "data", "-F", "event").stdout.split()[0] == "cpu-clock:u:"
        for event in "cpu-clock", "cpu-clock:u":
            user_perf("record", "-o", "data", "-g", "-e", event, "./perf", *workload()[2:])
            assert count(user_perf("script", "-i", "data", "-F", "ip,sym").stdout,
                         r" mix_round\n.* branchmix\n")
        for arguments, level in ("-e cpu-clock:k", 1), ("-a -e cpu-clock", 0):
            result = user_perf("record", "-o", "data", *arguments.split(), "true", check=False)
            assert result.returncode == 1 and f"perf_event_paranoid={level}" in result.stderr


def test_large_rings_shrink_to_what_a_user_may_lock():
    need_perf_events()
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) not in range(3):
        pytest.skip("perf_event_paranoid is not 0, 1 or 2")
    limit = os.cpu_count() << 20
    if 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < limit:
        pytest.skip("ulimit -l is under 1 MiB a CPU")
    with ordinary_user() as (folder, user_perf):
        def attempt(*options):
            return user_perf("record", "-o", "data", *CLOCK, "--call-graph", "dwarf", *options,
                             "true", check=False, preexec_fn=lambda: resource.setrlimit(
                                 resource.RLIMIT_MEMLOCK, (limit, limit)))

        assert "cannot lock" in attempt("-m", "1G").stderr
        assert attempt().returncode == 0


@pytest.fixture
def tracepoints():
    need_perf_events(root=True)
    if reference("record", "--dry-run", "-e", "sched:sched_process_exec", "true",
                 check=False).returncode:
        pytest.skip("stock perf finds no tracepoints here")


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("branches", [(), (*SOFTWARE, "-c", "200003", "-e", "cycles:u")])
def test_tracepoints(data, tracepoints, piped, branches):
    if branches and not HAS_SOURCE:
        pytest.skip("no software source here")
    script = f"/bin/true; {SPIN} 0.15; /bin/true"
    with open(data, "wb") as out:
        record("-" if piped else data, "-e", "sched:sched_process_e*,task:task_newtask", *branches,
               "sh", "-c", script, stdout=out)
    result = reference("script", "-i", "-" if piped else data, text=False,
                       input=data.read_bytes() if piped else b"")
    text = result.stdout.decode()
    events = collections.Counter(re.findall(r" ([a-z-]+:\w+): ", text))
    assert result.stderr == b"" and events["sched:sched_process_exec"] == 4
    assert re.search(r" true +(\d+) .* filename=/bin/true pid=\1 ", text)
    assert events["task:task_newtask"] >= 2 and bool(count(text)) == bool(branches)
    if branches:
        assert text.index("filename=/bin/true") < text.index(" mix_") < text.rindex("filename=")


def test_tracepoint_filters_and_faults(data, tracepoints):
    event = "-e", "sched:sched_process_exec"
    record(data, *event, "--filter", 'filename ~ "*true"', "sh", "-c", "/bin/true; /bin/echo")
    assert re.findall(r"filename=(\S+)", read(data, "trace:trace")) == ["/bin/true"]
    for arguments, message in (((*event, "--filter", "no such"), "refuses the filter"),
                               (("-e", "sched:nothing"), "no such tracepoint"),
                               ((*event, "-b"), "add an event that has")):
        result = record(data, *arguments, "true", check=False)
        assert result.returncode and message in result.stderr
