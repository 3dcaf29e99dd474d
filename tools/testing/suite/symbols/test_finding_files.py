# SPDX-License-Identifier: GPL-2.0
"""Which file may name a sample, where files come from, and what is said if there is none."""
import contextlib
import dataclasses
import http.server
import os
import pty
import shutil
import socket
import struct
import subprocess
import tarfile
import threading
import time

import pytest

from addresses import BIAS, LINES, PID, listing, names, record_addresses, record_code
from exporting import copied
from harness import PERF, environment, perf, reference, run
from identities import BRANCHES, LIBRARY, cache, program, sampled
from matrix_builds import compile_units, link
from stacks import record_leaves
from synth import Binary, Mmap, Recording, RecordType, Sample, fixture, generate

HERE = os.uname().nodename


def main_of(folder, binary, **header):
    return record_code(folder / "perf.data", binary, [binary.functions["main"].start], **header)


def without_ids(recording, inode):
    recording.build_ids = {}
    recording.records = [dataclasses.replace(record, inode=inode) if isinstance(record, Mmap)
                         else record for record in recording.records]
    return recording


@pytest.mark.parametrize("host", ["elsewhere", HERE], ids=["other-host", "this-host"])
def test_branches_speak_for_and_against_a_file_without_a_build_id(host, tmp_path):
    app = copied(fixture("c-pie-bfd"), tmp_path / "app")
    recording = without_ids(generate(app, samples=60), inode=1)
    recording.hostname = host
    data = recording.write(tmp_path / "perf.data")
    assert "ascending" in sampled(data)[0]
    assert perf("export", "-i", data, "--format=bolt", "-af", "-o", tmp_path / "out").stdout

    shutil.copy(fixture("c-pie-bfd", "-O1").path, app.path)
    for options in (), ("--binary", app.path):
        found, warnings = sampled(data, *options)
        assert set(found) == {"[unknown]"} and warnings.count("no branch instructions where") == 1
    assert ".c:" not in listing(data, fields=LINES).stdout


def test_branches_that_lead_elsewhere_speak_against_a_file(tmp_path):
    recording = without_ids(generate(copied(fixture("c-pie-bfd"), tmp_path / "app"), samples=60),
                            inode=1)
    for sample in recording.samples:
        sample.branches = [dataclasses.replace(branch, target=branch.target + 4)
                           for branch in sample.branches]
    found, warnings = sampled(recording.write(tmp_path / "perf.data"))
    assert set(found) == {"[unknown]"} and "no branch instructions where" in warnings


def test_inode_and_layout_speak_where_there_are_no_branches(tmp_path):
    binary = copied(fixture("c-pie-bfd"), tmp_path / "app").executable
    [mapping], inode = binary.mappings(PID, BIAS), binary.path.stat().st_ino

    def named(*options, hostname=HERE, **fields):
        data = record_addresses(tmp_path / "perf.data", [dataclasses.replace(mapping, **fields)],
                                [BIAS + binary.functions["main"].start], hostname=hostname)
        found, warnings = names(data, *options)
        assert (found == ["main+0x0"]) == (warnings == "")
        return not warnings

    assert named(inode=inode)
    assert not named(inode=inode + 1, hostname="elsewhere")
    assert named("--binary", binary.path, inode=inode + 1, hostname="elsewhere")
    assert named(hostname="elsewhere")
    assert not named(hostname="elsewhere",
                     length=mapping.length + (0x41000 if binary.is_arm64 else 0x21000))
    os.utime(binary.path, (time.time() + 60,) * 2)
    assert not named(inode=inode)


def test_two_builds_that_another_recorder_lists_at_one_path(tmp_path):
    """As our first release did: both ids, in the order of their mappings."""
    builds = [Binary(program(tmp_path / name, name)) for name in ("first", "other")]
    records = []
    for number, build in enumerate(builds):
        [mapping] = build.mappings(PID + number, BIAS)
        records += [dataclasses.replace(mapping, path="/gone/app", inode=7 + number),
                    Sample(pid=PID + number, ip=BIAS + build.functions[build.path.name].start,
                           time=1 + number)]
    ids = {"/gone/app": builds[0].build_id, "/gone/ap2": builds[1].build_id}
    data = Recording(records=records, build_ids=ids).write(tmp_path / "perf.data")
    data.write_bytes(data.read_bytes().replace(b"/gone/ap2", b"/gone/app"))
    found, _ = names(data, *(word for build in builds for word in ("--binary", build.path)))
    assert found == ["first+0x0", "other+0x0"]


@pytest.mark.parametrize("major", [0, 8, 254, 259])
def test_a_stale_build_id_flag(major, tmp_path):
    binary = fixture("c-pie-bfd").executable
    [mapping] = binary.mappings(PID, BIAS)
    mapping.device, mapping.inode = (major, 1), binary.path.stat().st_ino
    data = record_addresses(tmp_path / "perf.data", [mapping],
                            [BIAS + binary.functions["main"].start], hostname=HERE,
                            build_ids={mapping.path: binary.build_id})
    header = struct.pack("<IH", RecordType.MMAP2, 2)
    assert data.read_bytes().count(header) == 1
    data.write_bytes(data.read_bytes().replace(header, header[:-1] + b"\x40"))
    assert names(data) == (["main+0x0"], "")


@pytest.mark.parametrize("kind", ["sha1", "0x8877665544332211"])
def test_a_build_id_that_was_injected(kind, tmp_path):
    binary = fixture("c-pie-bfd", f"-Wl,--build-id={kind}").executable
    [mapping] = binary.mappings(PID, BIAS)
    mapping.build_id = binary.build_id[:-1] + b"?"
    data = record_addresses(tmp_path / "perf.data", [mapping], [mapping.start])
    assert mapping.build_id.hex() in names(data)[1]


def test_text_that_a_program_moves_to_huge_pages_stays_its_own(tmp_path):
    binary = fixture("c-nopie-bfd", "-Wl,-z,separate-code").executable
    [mapping] = binary.mappings(PID)
    moved = Mmap(PID, mapping.start, mapping.length, "//anon")
    data = record_addresses(tmp_path / "perf.data", [mapping, moved],
                            [binary.functions["main"].start])
    assert names(data) == (["main+0x0"], "")


@pytest.mark.parametrize("name", ["c-pie-bfd", "c-nopie-bfd", "c-pie-lld", "cxx-nopie-lld"])
@pytest.mark.parametrize("objcopy", ["objcopy", "llvm-objcopy"])
def test_a_debug_file_alone(name, objcopy, tmp_path):
    binary = copied(fixture(name), tmp_path / "app").executable
    data = record_code(tmp_path / "perf.data", binary,
                       [start + 1 for start, _ in binary.functions.values()],
                       build_ids={str(binary.path): binary.build_id})
    expected = listing(data, fields=LINES).stdout
    run(objcopy, "--only-keep-debug", binary.path, tmp_path / "app.debug")
    binary.path.unlink()
    assert listing(data, "--binary", tmp_path / "app.debug", fields=LINES).stdout == expected
    assert "main+0x1" in expected


@pytest.mark.parametrize("ids", ["none", "0x1122334455667788"])
def test_a_debug_link_is_held_to_its_crc(ids, tmp_path):
    right, twin = (program(tmp_path / name, name, f"-Wl,--build-id={ids}")
                   for name in ("right", "wrong"))
    run("objcopy", "--only-keep-debug", right, "app.debug", cwd=tmp_path)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", right, "app", cwd=tmp_path)
    data = record_code(tmp_path / "perf.data", Binary(tmp_path / "app"),
                       [Binary(right).functions["right"].start])
    assert names(data) == (["right+0x0"], "")
    run("objcopy", "--only-keep-debug", twin, "app.debug", cwd=tmp_path)
    found, warnings = names(data)
    assert found == ["[unknown]"] and "its CRC differs" in warnings


def test_a_given_binary_must_be_one(tmp_path):
    data = main_of(tmp_path, fixture("c-pie-bfd").executable)
    for command in "script", "report":
        result = perf(command, "-i", data, "--binary", data, check=False)
        assert result.returncode and "--binary" in result.stderr and "not an ELF" in result.stderr


def test_moved_sources(tmp_path):
    fixtures = fixture("c-pie-bfd").path.parents[1]
    built = fixture("c-pie-bfd", f"-fdebug-prefix-map={fixtures}=/gone")
    data = generate(built, samples=50).write(tmp_path / "perf.data")
    (tmp_path / "moved").mkdir()
    source = shutil.copy2(built.path.parent / "sorter.c", tmp_path / "moved")
    prefix = "--prefix", tmp_path / "moved", "--prefix-strip", 2
    assert f" {source}:" in listing(data, "--full-source-path", *prefix, fields=LINES).stdout
    for options in (), prefix:
        perf("report", "-i", data, "--html", tmp_path / "page.html", *options)
        assert ("NOINLINE int" in (tmp_path / "page.html").read_text()) == bool(options)
    assert "needs --prefix" in perf("script", "-i", data, *prefix[2:], check=False).stderr


COMMANDS = {"script": ["script", "-F", "ip,sym,srcline"],
            "report": ["report", "--sort", "sym,srcline", "--no-branch-stack"],
            "export": ["export", "--format", "pprof", "-o", "out"],
            "page": ["report", "--html", "out"]}
LOSSES = {"missing": (["rm"], "have no name: it is not here"),
          "stripped": (["strip"], "have no name: it is stripped"),
          "no-lines": (["strip", "-g"], "have no source line: it has no line tables")}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("loss", LOSSES)
def test_what_is_missing_is_explained_once(loss, command, tmp_path):
    app = copied(fixture("c-pie-bfd"), tmp_path / "app")
    generate(app, samples=600).write(tmp_path / "perf.data")
    assert "of the samples" not in perf(*COMMANDS[command], cwd=tmp_path).stderr
    damage, words = LOSSES[loss]
    run(*damage, app.path)
    said = [perf(*COMMANDS[command], cwd=tmp_path, env={"BRPERF_THREADS": threads}).stderr
            for threads in (1, 3)]
    assert said[0] == said[1]
    text = (tmp_path / "out").read_text() if command == "page" else said[0]
    assert text.count(words) == 1 and f"{app.path}: " in text


def test_nothing_is_said_of_what_was_not_asked_for_or_is_rare(tmp_path):
    binary = copied(fixture("c-pie-bfd"), tmp_path / "app").executable
    run("strip", "-g", binary.path)
    gone = Mmap(PID, 0x1000, 0x1000, "/gone/library.so")
    for rare, is_said in (1, False), (10, True):
        data = record_addresses(tmp_path / "perf.data", [*binary.mappings(PID, BIAS), gone],
                                [BIAS + binary.functions["main"].start] * 90 + [0x1000] * rare)
        assert names(data)[1].count("\n") == is_said
    assert "/gone/library.so: 10% of the samples" in names(data)[1]
    assert listing(data, fields="pid,ip").stderr == ""


def test_an_archive_names_a_recording_on_another_machine(tmp_path):
    ci, laptop = tmp_path / "ci", tmp_path / "laptop"
    whole = program(ci / "whole")
    library = program(ci / "lib.so", "in_library", *LIBRARY, "-Wl,--build-id=none")
    run("objcopy", "--only-keep-debug", whole, "app.debug", cwd=ci)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", whole, "app", cwd=ci)
    perf("record", "-N", "-o", "perf.data", *BRANCHES, "sh", "-c",
         f"./app library 300 {library}; ./app jit 300 & echo $! >pid; wait", cwd=ci)
    expected = listing(ci / "perf.data", "-G", fields=LINES).stdout
    command = perf("archive", cwd=ci).stdout
    os.unlink(f"/tmp/perf-{(ci / 'pid').read_text().strip()}.map")
    laptop.mkdir()
    for name in "perf.data", "perf.data.tar.bz2":
        shutil.move(ci / name, laptop)
    assert sorted(os.listdir(ci)) == ["app", "app.debug", "lib.so", "pid", "whole"]
    shutil.rmtree(ci)

    perf(*command.split()[1:], cwd=laptop, env=cache(laptop))
    assert listing(laptop / "perf.data", "-G", fields=LINES, env=cache(laptop)).stdout == expected
    assert all(name in expected for name in ("in_library+", "generated_spin+", " spin+", ".c:"))
    with tarfile.open(laptop / "perf.data.tar.bz2") as archive:
        archive.extractall(laptop / "stock/.debug")
    assert "spin" in sampled(laptop / "perf.data", reader=reference, env=cache(laptop / "stock"))[0]


def test_an_archive_has_shared_dwarf_and_kallsyms(tmp_path):
    binary = copied(fixture("cxx-pie-bfd", "-gdwarf-4"), tmp_path / "ci/app").executable
    shutil.copy(binary.path, tmp_path / "ci/twin")
    run("dwz", "-m", "shared.dwz", "app", "twin", cwd=tmp_path / "ci")
    text = 0xffff_ffff_8100_0000
    (tmp_path / "ci/kallsyms").write_text(f"{text:x} T _text\n{text + 16:x} T in_kernel\n")
    data = record_addresses(
        tmp_path / "perf.data",
        [*binary.mappings(PID, BIAS),
         Mmap(-1, text, 0x1000, "[kernel.kallsyms]_text", text, version=1)],
        [text + 16, *(BIAS + start for start, _ in binary.functions.values())])
    given = "--kallsyms", tmp_path / "ci/kallsyms"
    expected = listing(data, *given, "--full-source-path", fields=LINES).stdout
    perf("archive", *given, "-o", tmp_path / "a:b.tar.gz", data)
    shutil.rmtree(tmp_path / "ci")
    perf("archive", "--unpack", "a:b.tar.gz", cwd=tmp_path, env=cache(tmp_path))
    found = listing(data, "--full-source-path", fields=LINES, env=cache(tmp_path))
    assert found.stdout == expected and "in_kernel" in expected and "shared.dwz" not in found.stderr


def test_an_archive_has_split_dwarf(tmp_path):
    (tmp_path / "ci").mkdir()
    compile_units(tmp_path / "ci", "gcc", "-gsplit-dwarf")
    binary = link(tmp_path / "ci", "gcc", "-Wl,--build-id")
    data = record_leaves(tmp_path / "perf.data", binary)
    expected = listing(data, "--max-stack", "1").stdout
    perf("archive", cwd=tmp_path)
    shutil.rmtree(tmp_path / "ci")
    perf("archive", "--unpack", cwd=tmp_path, env=cache(tmp_path))
    assert listing(data, "--max-stack", "1", env=cache(tmp_path)).stdout == expected
    assert "(inlined)" in expected


def test_an_archive_says_what_it_lacks_and_replaces_no_recording(tmp_path):
    binary = copied(fixture("c-pie-bfd"), tmp_path / "app").executable
    data = main_of(tmp_path, binary)
    before = data.read_bytes()
    assert perf("archive", "-o", data, data, check=False).returncode
    assert perf("archive", "--unpack", data, env=cache(tmp_path), check=False).returncode
    binary.path.unlink()
    result = perf("archive", data, check=False)
    assert result.returncode and f"{binary.path} is left out" in result.stderr
    assert data.read_bytes() == before and sorted(os.listdir(tmp_path)) == [".debug", "perf.data"]


def asking(port, folder):
    return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1",
            "DEBUGINFOD_CACHE_PATH": folder / "downloads", "DEBUGINFOD_RETRY_LIMIT": 0}


@contextlib.contextmanager
def serving(files):
    """A debuginfod server on the loopback, which sends slowly. Yields its port and requests."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            body = files.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            for start in range(0, len(body), len(body) // 4 + 1):
                self.wfile.write(body[start:start + len(body) // 4 + 1])
                time.sleep(0.1)

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port, requests
        server.shutdown()


@pytest.fixture
def shipped(tmp_path):
    """A recording of a stripped program, its lines before stripping, and what a server has."""
    binary = copied(fixture("c-pie-bfd"), tmp_path / "app").executable
    data = main_of(tmp_path, binary, build_ids={str(binary.path): binary.build_id})
    expected = listing(data, fields=LINES).stdout
    run("objcopy", "--only-keep-debug", "app", "kept", cwd=tmp_path)
    run("strip", binary.path)
    url = f"/buildid/{binary.build_id.hex()}"
    return data, expected, {f"{url}/debuginfo": (tmp_path / "kept").read_bytes(),
                            f"{url}/executable": binary.path.read_bytes()}


@pytest.mark.parametrize("has_binary", [True, False])
def test_debuginfod(has_binary, shipped, tmp_path):
    data, expected, files = shipped
    if not has_binary:
        (tmp_path / "app").unlink()
    with serving(files) as (port, requests):
        first, second = (listing(data, fields=LINES, env=asking(port, tmp_path)) for _ in range(2))
    assert first.stdout == second.stdout == expected and "sorter.c:" in expected
    assert "downloading the debug file of app" in first.stderr and second.stderr == ""
    assert len(requests) == 2 - has_binary


def test_debuginfod_shows_its_progress_on_a_terminal(shipped, tmp_path):
    data, _, files = shipped
    screen, terminal = pty.openpty()
    with serving(files) as (port, _):
        subprocess.run([PERF, "script", "-i", data], stdout=subprocess.DEVNULL, stderr=terminal,
                       env=environment(**asking(port, tmp_path)), check=True)
    assert b"\rperf: downloaded " in os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)


def test_debuginfod_with_a_wrong_file_or_no_server(shipped, tmp_path):
    data, _, files = shipped
    with serving(dict.fromkeys(files, fixture("cxx-pie-bfd").path.read_bytes())) as (port, _):
        found, warnings = names(data, env=asking(port, tmp_path))
    assert found == ["[unknown]"] and "but the recording has build-id" in warnings
    (tmp_path / "again").mkdir()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        found, warnings = names(data, env=asking(closed.getsockname()[1], tmp_path / "again"))
    assert found == ["[unknown]"] and "nothing more is asked of" in warnings
