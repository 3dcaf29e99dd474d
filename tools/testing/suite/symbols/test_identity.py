# SPDX-License-Identifier: GPL-2.0
"""The recorder identifies the file that is really mapped, and keeps what names it."""
import os
import re
import shutil
import signal
import struct
import time
import zipfile
from hashlib import md5
from pathlib import Path

import pytest

from exporting import export, tool
from harness import PERF, SANITIZE, perf, reference, reference_path, run
from identities import BRANCHES, LIBRARY, busiest, cache, in_container, program, sampled, service
from recorder import CLOCK, background, bytes_flushed, need_perf_events, ordinary_user, wait_for
from synth import Binary

# Long enough for the recorder to see a process that then deletes its own traces.
RUN = "250"
SAME_ID = "-Wl,--build-id=0x1122334455667788"


@pytest.fixture(params=["kernel", "software"])
def source(request):
    if request.param == "kernel":
        need_perf_events()
    return CLOCK if request.param == "kernel" else BRANCHES


def record(folder, *arguments, name="perf.data", **options):
    perf("record", "-o", folder / name, *arguments, env=cache(folder), cwd=folder, **options)
    return folder / name


def record_running(folder, source, *target, meanwhile=None):
    """Until there are samples, however busy the machine is."""
    data = folder / "perf.data"
    with background("env", f"HOME={folder}", PERF, "record", "-o", data, *source,
                    *target) as recorder:
        wait_for(lambda: bytes_flushed(data))
        start = bytes_flushed(data)
        if meanwhile:
            meanwhile()
        wait_for(lambda: bytes_flushed(data) > start + (600_000 if source == BRANCHES else 30_000))
        recorder.send_signal(signal.SIGINT)
        recorder.wait()
    return data


def remove_jit_maps(data):
    for path in set(re.findall(r"/tmp/perf-\d+\.map", perf("script", "-i", data).stdout)):
        os.unlink(path)


@pytest.mark.parametrize("replace", ["rm app; cp second app", "cp -p second app"])
@pytest.mark.parametrize("ids", ["-Wl,--build-id", "-Wl,--build-id=none", SAME_ID])
def test_two_builds_at_one_path_stay_two(ids, replace, source, tmp_path):
    program(tmp_path / "first", "in_first", ids)
    program(tmp_path / "second", "in_other", ids)
    data = record(tmp_path, *source, "sh", "-c",
                  f"cp first app; ./app plain {RUN}; {replace}; ./app plain 60")
    text = perf("script", "-i", data, "-F", "pid,ip,sym", env=cache(tmp_path)).stdout
    runs = list(dict.fromkeys(re.findall(r"(\d+) +\w+ (in_\w+)", text)))
    assert [name for _, name in runs] == ["in_first", "in_other"] and runs[0][0] != runs[1][0]
    if source == BRANCHES:
        first, second = (export("bolt", tmp_path / name, data).stdout
                         for name in ("first", "second"))
        assert first and second and first != second


def test_a_file_that_is_replaced_at_once_gives_no_wrong_name(tmp_path):
    """The recorder is held up until the process has gone and its file has been overwritten."""
    need_perf_events()
    program(tmp_path / "app", "in_first", "-Wl,--build-id=none")
    program(tmp_path / "second", "in_other", "-Wl,--build-id=none")
    data = record(tmp_path, *CLOCK, "sh", "-c",
                  "kill -STOP $PPID; ./app plain 60; cp second app; kill -CONT $PPID")
    found, warnings = sampled(data, env=cache(tmp_path))
    assert found["[unknown]"] > 100 and "in_other" not in found and "--binary" in warnings
    first = program(tmp_path / "kept/app", "in_first", "-Wl,--build-id=none")
    assert busiest(data, "--binary", first, env=cache(tmp_path)) == "in_first"


def test_outputs_of_bolt_that_share_a_build_id(tmp_path):
    app = program(tmp_path / "app", "spin", "-Wl,--emit-relocs")
    (tmp_path / "app.fdata").write_text("1 main 0 1 spin 0 0 1\n")
    for name, order in ("one", "main\nspin\n"), ("two", "spin\nmain\n"):
        (tmp_path / "order").write_text(order)
        run(tool("llvm-bolt"), app, "-data=app.fdata", "-lite=0", "-reorder-functions=user",
            "-function-order=order", "-o", name, cwd=tmp_path)
        record(tmp_path, *BRANCHES, f"./{name}", "plain", RUN, name=f"{name}.data")
    one, two = Binary(tmp_path / "one"), Binary(tmp_path / "two")
    assert one.build_id == two.build_id and one.functions["spin"] != two.functions["spin"]
    refusal = export("bolt", one.path, tmp_path / "two.data", check=False)
    assert refusal.returncode and not refusal.stdout

    os.replace(one.path, two.path)
    for name in "one", "two":
        assert busiest(tmp_path / f"{name}.data", env=cache(tmp_path)) == "spin"
    found, warnings = sampled(tmp_path / "two.data")
    assert "spin" not in found and "main" not in found and "has other code" in warnings

    # Another recorder leaves only the build-ids, and the branches.
    plain = tmp_path / "plain.data"
    for name, is_named in ("one", True), ("two", False):
        recorded = (tmp_path / f"{name}.data").read_bytes()
        plain.write_bytes(recorded.replace(b"[brperf.", b"[unread."))
        found, warnings = sampled(plain, "--binary", two.path)
        assert ("spin" in found) == is_named == ("no branch instructions" not in warnings)


@pytest.mark.skipif(bool(SANITIZE), reason="the sanitizers do not run under strace")
def test_a_file_that_the_cache_has_is_not_read_again(tmp_path):
    need_perf_events()
    app = program(tmp_path / "app")
    # A file that has only just been written may be written again within the same tick.
    time.sleep(0.02 if app.stat().st_ctime_ns % 10**9 else 2)

    def share_read(*options):
        log = run("strace", "-f", "-P", app, "-e", "trace=pread64,read,sendfile", PERF, "record",
                  "-o", tmp_path / "perf.data", *options, *CLOCK, app, "plain", "1",
                  env=cache(tmp_path)).stderr
        return sum(map(int, re.findall(r"(?m)= (\d+)$", log))) / app.stat().st_size

    assert share_read() >= 1 and share_read() < 0.25 and share_read("-N") < 0.25


def test_the_cache_survives_an_overwrite(tmp_path):
    app = program(tmp_path / "app")
    data = record(tmp_path, *BRANCHES, app, "plain", "60")
    app.write_bytes(program(tmp_path / "other", "other").read_bytes())
    for reader in perf, reference:
        assert busiest(data, reader=reader, env=cache(tmp_path)) == "spin"


def test_a_full_cache_is_explained(tmp_path):
    program(tmp_path / "files/app")
    shutil.copy(PERF, tmp_path / "files")
    result = run(*in_container(tmp_path / "files", "mkdir small && mount -t tmpfs -o size=1m none "
                               "small && mount -t proc none /proc && PERF_BUILDID_DIR=small "
                               f"./perf record -o p.data {' '.join(BRANCHES)} ./app plain 60"))
    assert "could not be copied to small: No space left" in result.stderr


def test_a_deleted_program(source, tmp_path):
    app, kept = program(tmp_path / "server"), program(tmp_path / "kept")
    with service(app, "plain", "0") as process:
        app.unlink()
        program(app, "successor")
        data = record_running(tmp_path, source, "-p", process.pid)
    assert busiest(data, env=cache(tmp_path)) == busiest(data, "--binary", kept) == "spin"
    assert "successor" not in sampled(data)[0]
    if source == BRANCHES:
        assert export("bolt", kept, data).stdout


def test_a_deleted_library_keeps_its_build_id_without_privilege():
    with ordinary_user() as (folder, as_user):
        app, library = program(folder / "app"), program(folder / "lib.so", "in_library", *LIBRARY)
        kept = shutil.copy(library, folder / "kept.so")
        as_user("record", "-o", "perf.data", *BRANCHES, "sh", "-c",
                f"exec 3<{library}; rm {library}; exec {app} library 200 /proc/self/fd/3")
        assert busiest(folder / "perf.data", "-f", "--binary", kept) == "in_library"


# Between a library's code and its data, as is usual on arm64.
GAP = "-Wl,-z,noseparate-code,-z,max-page-size=65536"


@pytest.mark.parametrize("mode,name,flags", [
    ("memfd-program", "spin", ""), ("memfd-library", "in_library", ""),
    ("moved-library", "in_library", ""), ("moved-library", "in_library", GAP),
    ("member", "in_library", ""), ("jit", "generated_spin", ""),
    ("jit-twice-mapped", "generated_spin", "")])
@pytest.mark.parametrize("attach", [False, True], ids=["started", "attached"])
def test_code_that_is_in_no_plain_file(mode, name, flags, attach, source, tmp_path):
    app = program(tmp_path / "files/app")
    library = Binary(program(tmp_path / "files/lib.so", "in_library", *LIBRARY, *flags.split()))
    arguments = [library.path]
    if mode == "member":
        start, member = 1 << 16, zipfile.ZipInfo("lib.so")
        padding = start - zipfile.sizeFileHeader - len(member.filename) - 4
        member.extra = struct.pack("<HH", 0xd935, padding) + bytes(padding)
        with zipfile.ZipFile(tmp_path / "files/app.apk", "w") as archive:
            archive.writestr(member, library.path.read_bytes())
        arguments = [archive.filename, start + library.file_offset(library.functions[name].start)]
    if attach:
        with service(app, mode, "0", *arguments) as process:
            data = record_running(tmp_path, source, "-p", process.pid)
    else:
        data = record(tmp_path, *source, app, mode, RUN, *arguments)
    remove_jit_maps(data)
    shutil.rmtree(tmp_path / "files")
    assert busiest(data, env=cache(tmp_path)) == name


def test_a_service_is_named_after_its_container_is_deleted(tmp_path):
    program(tmp_path / "image/server", "serve")
    with service(*in_container(tmp_path / "image", "exec ./server jit 0")) as container:
        pid = Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text().strip()
        shutil.rmtree(tmp_path / "image")
        data = record_running(tmp_path, BRANCHES, "-p", pid)
        # Without the cache, the running container has the files.
        assert {"serve", "generated_spin"} <= set(sampled(data)[0])
    wait_for(lambda: not Path(f"/proc/{pid}/root").exists())

    def read(*command):
        result = perf(*command, "-i", data, env=cache(tmp_path), cwd=tmp_path)
        assert "have no name" not in result.stderr
        return result.stdout

    report = read("report", "--no-branch-stack", "--sort", "sym")
    assert sum(map(float, re.findall(r"([\d.]+)% +\[.\] (?:serve|generated_spin)", report))) > 95
    read("report", "--html", "page.html")
    for text in read("export", "--format", "folded"), (tmp_path / "page.html").read_text():
        assert re.search(r"\bserve\b", text) and "generated_spin" in text
    read("export", "--format", "bolt", "--force", "--all", "-o", "profiles")
    assert (tmp_path / "profiles/server.bolt").read_text()


def test_a_container_that_ends_before_the_recording(tmp_path):
    """Its short process has gone too by the time that the recorder looks."""
    need_perf_events()
    program(tmp_path / "image/job", "in_job")
    program(tmp_path / "image/server")
    container = in_container(tmp_path / "image", f"./job plain 20 && ./server jit {RUN}")
    found, _ = sampled(record(tmp_path, *CLOCK, "sh", "-c", '"$@"; sleep 0.3', "sh", *container),
                       env=cache(tmp_path))
    assert {"in_job", "spin", "generated_spin"} <= set(found)


def test_generated_code_keeps_its_name_when_its_memory_is_used_again(tmp_path, source):
    data = record(tmp_path, *source, program(tmp_path / "app"), "jit-reuse", "60")
    remove_jit_maps(data)
    result = perf("script", "-i", data, "-G", "-F", "comm,ip,sym,dso", env=cache(tmp_path))
    pairs = {(line.split()[0], line.split()[2])
             for line in result.stdout.splitlines() if "/tmp/perf-" in line}
    assert pairs == {(f"made_{n}", f"made_{n}") for n in range(7)} and not result.stderr
    report = perf("report", "-i", data, "--no-branch-stack", "--sort", "dso", env=cache(tmp_path))
    assert report.stdout.count("[JIT]") == 1
    reference("script", "-i", data)


def test_a_map_of_an_earlier_process_is_not_used(tmp_path):
    need_perf_events()
    app = program(tmp_path / "app")
    with service(app, "jit", "0") as process:
        stale = Path(f"/tmp/perf-{process.pid}.map")
        os.utime(stale, (1e9, 1e9))
        data = record_running(tmp_path, CLOCK, "-p", process.pid)
    found, warnings = sampled(data, env=cache(tmp_path))
    stale.unlink()
    assert "generated_spin" not in found and "is older than the process" in warnings


def test_a_map_that_is_a_link_is_not_copied(tmp_path):
    need_perf_events()
    (tmp_path / "private").write_text("not for the archive\n")
    with service(program(tmp_path / "app"), "jit", "0") as process:
        link = Path(f"/tmp/perf-{process.pid}.map")
        link.unlink()
        link.symlink_to(tmp_path / "private")
        record_running(tmp_path, CLOCK, "-p", process.pid)
    link.unlink()
    assert list(tmp_path.glob(".debug/.identity/*/elf"))
    assert not list(tmp_path.glob(".debug/.identity/*/map"))


def test_system_wide_copies_what_has_samples(tmp_path):
    need_perf_events(root=True)
    busy, idle = (program(tmp_path / "files" / name, f"in_{name}") for name in ("busy", "idle"))
    shutil.copy(PERF, tmp_path / "files")
    script = f"""mount -t proc none /proc; mkfifo ready; export HOME=/tmp
        ./idle plain 0 >ready & read _ <ready; kill -STOP $!
        until grep -q "^State:.T" /proc/$!/status; do :; done
        ./busy plain 0 >ready & read _ <ready
        ./perf record -q -o p.data -a {' '.join(CLOCK)} -- sleep 0.5
        md5sum .debug/.identity/*-*/elf; rm busy
        ./perf script -i p.data -F ip,sym | grep -m1 in_"""
    text = run(*in_container(tmp_path / "files", script)).stdout
    assert md5(busy.read_bytes()).hexdigest() in text and "in_busy" in text
    assert md5(idle.read_bytes()).hexdigest() not in text


def test_kernel_names_are_those_of_the_recorded_boot(tmp_path):
    need_perf_events(root=True)
    data = record(tmp_path, "-e", "cpu-clock:k", "-c", "200003", "dd", "if=/dev/zero",
                  "of=/dev/null", "bs=1", "count=30000")
    [saved] = tmp_path.glob(".debug/.identity/*/kallsyms")
    name = busiest(data, "--ignore-vmlinux", env=cache(tmp_path))
    saved.write_text(saved.read_text().replace(f" {name}\n", " as_it_was_then\n"))
    assert busiest(data, "--ignore-vmlinux", env=cache(tmp_path)) == "as_it_was_then"


def test_a_pipe_carries_identities(source, tmp_path):
    app = program(tmp_path / "app", "spin", SAME_ID)
    data = tmp_path / "piped.data"
    data.write_bytes(perf("record", "-o", "-", *source, app, "plain", "60", text=False,
                          env=cache(tmp_path)).stdout)
    assert busiest(data, reader=reference) == "spin"
    program(app, "twin", SAME_ID)
    assert busiest(data, env=cache(tmp_path)) == "spin"
    assert "other symbols" in sampled(data)[1]


def test_a_stripped_program_takes_its_names_from_the_build(tmp_path):
    whole, twin = (program(tmp_path / name, name, SAME_ID) for name in ("whole", "twins"))
    run("strip", "-o", tmp_path / "app", whole)
    data = record(tmp_path, *BRANCHES, "./app", "plain", "100")
    found, warnings = sampled(data)
    assert "whole" not in found and warnings.count("it is stripped") == 1
    assert busiest(data, "--binary", whole) == "whole"
    assert export("bolt", whole, data).stdout
    other = program(twin, "other", SAME_ID, "-O2")
    found, warnings = sampled(data, "--binary", other)
    assert "other" not in found and f"{other} was not used" in warnings


def test_export_names_the_recorded_path_while_that_is_intact(tmp_path):
    app = program(tmp_path / "app", "spin", "-Wl,--emit-relocs")
    data = record(tmp_path, *BRANCHES, app, "plain", "100")
    commands = perf("export", "-i", data, "--all", "--format", "bolt", "-o", tmp_path / "out",
                    env=cache(tmp_path)).stdout
    assert f"llvm-bolt {app} " in commands


@pytest.mark.parametrize("converter", [
    "perf2bolt app -p perf.data -o out",
    "llvm-profgen --binary=app --perfdata=perf.data --output=out --format=text",
    "create_gcov --binary=app --profile=perf.data --gcov=out --gcov_version=1"],
    ids=lambda text: text.split()[0])
def test_converters_read_what_we_record(converter, tmp_path):
    program(tmp_path / "app", "spin_here", "-gdwarf-4", "-no-pie", "-Wl,--emit-relocs")
    record(tmp_path, *BRANCHES, "./app", "plain", "60")
    name, *arguments = converter.split()
    run(tool(name), *arguments, cwd=tmp_path,
        env={"PATH": f"{reference_path().parent}:{os.defpath}"})
    assert b"spin_here" in (tmp_path / "out").read_bytes()


@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_debians_perf_passes_over_our_notes(output, tmp_path):
    stock = shutil.which("perf", path="/usr/bin") or pytest.skip("no linux-perf")
    app = program(tmp_path / "app")
    piped = perf("record", "-o", output, *BRANCHES, app, "plain", "30", cwd=tmp_path, text=False)
    if output == "-":
        (tmp_path / "perf.data").write_bytes(piped.stdout)
    assert b"[brperf.identity]" in (tmp_path / "perf.data").read_bytes()
    assert "spin" in run(stock, "script", "-F", "ip,sym", "-i", "perf.data", cwd=tmp_path).stdout
    for reader in stock, PERF:
        listed = run(reader, "buildid-list", "-i", "perf.data", cwd=tmp_path).stdout
        assert str(app) in listed and "brperf.identity" not in listed
