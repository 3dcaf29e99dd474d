# SPDX-License-Identifier: GPL-2.0
"""Cut and damaged recordings, and output that cannot be written."""
import os
import random
import re
import signal
import struct
import subprocess

import pytest
import zstandard

from harness import PERF, environment, perf
from synth import Branch, Event, Fork, Mmap, Raw, RecordType, Recording, Sample

DATA_OFFSET_AT = 40
SAMPLE_SIZE = 56 + 24 * 8
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def numbered(count):
    stack = [Branch(n, n + 1) for n in range(8)]
    return Recording([Event()], [Sample(pid=n, time=n + 1, branches=stack) for n in range(count)])


def start_of(data):
    return struct.unpack_from("<Q", data, DATA_OFFSET_AT)[0]


def listing(tmp_path, data, **options):
    (tmp_path / "bad.data").write_bytes(data)
    result = perf("script", "-i", tmp_path / "bad.data", "-F", "pid", **options)
    return [int(line.split()[0]) for line in result.stdout.splitlines()], result


@pytest.mark.parametrize("extra", [0, 1, 7, 8, SAMPLE_SIZE - 1])
def test_a_cut_file_yields_every_whole_record(tmp_path, extra):
    data = numbered(50).to_bytes()
    end = start_of(data) + 30 * SAMPLE_SIZE
    pids, result = listing(tmp_path, data[:end + extra])
    assert pids == list(range(30))
    assert f"bad.data: offset {end}: " in result.stderr


def test_a_file_cut_in_its_features(tmp_path):
    pids, result = listing(tmp_path, numbered(5).to_bytes()[:-100])
    assert len(pids) == 5 and "ends inside its header's features" in result.stderr


@pytest.mark.parametrize("tail", [b"", b"\x09\0\0", bytes(4096)])
def test_a_killed_recorder(tmp_path, tail):
    data = bytearray(numbered(20).to_bytes())
    struct.pack_into("<Q", data, DATA_OFFSET_AT + 8, 0)
    pids, result = listing(tmp_path, data[:start_of(data) + 20 * SAMPLE_SIZE] + tail)
    assert pids == list(range(20))
    assert re.search(r"data size is 0.*offset \d+", result.stderr)


def test_a_finished_recording_without_records(tmp_path):
    pids, result = listing(tmp_path, numbered(0).to_bytes())
    assert not pids and "killed" not in result.stderr


def test_a_cut_compressed_file(tmp_path):
    data = numbered(2000).write(tmp_path / "whole", compression=2).read_bytes()
    pids, result = listing(tmp_path, data[:len(data) // 2])
    assert pids and pids == list(range(len(pids))) and "offset" in result.stderr


@pytest.mark.parametrize("threads", [1, 4])
def test_a_damaged_frame_is_an_error_after_those_before_it(tmp_path, threads):
    data = numbered(20000).write(tmp_path / "whole", compression=1, frame_bytes=1).read_bytes()
    frame = [found.start() for found in re.finditer(re.escape(ZSTD_MAGIC), data)][40]
    pids, result = listing(tmp_path, data[:frame + 4] + b"\xff" + data[frame + 5:], check=False,
                           env={"BRPERF_THREADS": threads})
    assert result.returncode == 1 and pids == list(range(40 * 60001 // SAMPLE_SIZE))
    assert f"offset {frame - 8}: cannot decompress" in result.stderr


def test_a_record_with_trailing_data_cannot_be_in_a_frame(tmp_path):
    """perf writes those beside the frames."""
    frame = zstandard.compress(Raw(RecordType.AUXTRACE, bytes(40)).encode("<", Event()))
    recording = Recording([Event()], [Raw(RecordType.COMPRESSED, frame)])
    data = recording.write(tmp_path / "whole", compression=1).read_bytes()
    _, result = listing(tmp_path, data, check=False)
    assert result.returncode == 1 and "holds a record of type 71 and size 48" in result.stderr


def test_a_pipe_that_ends_in_text(tmp_path):
    data = numbered(3).write(tmp_path / "whole", pipe=True).read_bytes()
    pids, result = listing(tmp_path, data + b"failed to write perf data\n")
    assert pids == [0, 1, 2] and f"offset {len(data)}: text" in result.stderr


@pytest.mark.parametrize("at, layout, value", [(6, "<H", 0), (0, "<I", 0xdeadbeef),
                                               (48, "<Q", 2**61), (48, "<Q", 9)])
def test_damage_is_an_error_after_what_came_before(tmp_path, at, layout, value):
    data = bytearray(numbered(3000).to_bytes())
    offset = start_of(data) + 2000 * SAMPLE_SIZE
    struct.pack_into(layout, data, offset + at, value)
    pids, result = listing(tmp_path, data, check=False, env={"BRPERF_THREADS": 4})
    assert result.returncode == 1 and pids == list(range(2000))
    assert re.search(f"bad.data: offset {offset}: .*damaged", result.stderr)


@pytest.mark.parametrize("data, cause", [
    (b"", "is empty"), (b"hello, this is text\n", "not a recording"),
    (b"PERFILE2", "header is not whole"), (b"PERFILE2" + struct.pack("<Q", 16), "no event"),
    (b"PERFILE2" + struct.pack("<4Q", 104, 144, 104, 144), "header is not whole"),
    (b"PERFILE2" + struct.pack("<4Q64x", 104, 0, 104, 144), "size of an event"),
    (b"PERFILE2" + struct.pack("<4Q64x", 104, 144, 104, 2**62), "beyond the end")])
def test_unreadable_headers(tmp_path, data, cause):
    _, result = listing(tmp_path, data, check=False)
    assert result.returncode == 1 and "bad.data" in result.stderr and cause in result.stderr


@pytest.mark.parametrize("path, cause", [
    (None, "run 'perf record' first"), (".", "a directory"), ("gone", "No such file"),
    ("/dev/zero", "not a recording")])
def test_what_is_no_file(tmp_path, path, cause):
    result = perf("script", *(["-i", path] if path else []), cwd=tmp_path, check=False)
    assert result.returncode == 1 and cause in result.stderr


def test_a_directory_without_its_threads_files(tmp_path):
    folder = numbered(3).write(tmp_path / "perf.data", threads=1)
    assert "data.N" in perf("script", "-i", folder / "data").stderr
    (folder / "data.0").unlink()
    assert "data.N" in perf("script", "-i", folder).stderr
    os.mkfifo(folder / "data.0")
    result = perf("script", "-i", folder, check=False, timeout=60)
    assert result.returncode == 1 and "data.0 is not a regular file" in result.stderr


def test_a_name_without_its_end(tmp_path):
    record = Raw(RecordType.COMM, b"\1" * 8 + b"x" * 16)
    data = Recording([Event(sample_id_all=False)], [record]).to_bytes()
    _, result = listing(tmp_path, data, check=False)
    assert result.returncode == 1 and "too short" in result.stderr


@pytest.mark.parametrize("how", [{}, {"pipe": True}, {"compression": 1}, {"big_endian": True}],
                         ids=str)
def test_random_damage_never_crashes(tmp_path, how):
    recording = numbered(4)
    recording.records[:0] = [Mmap(1, 0, 4096, "/app"), Fork(2, 1)]
    whole, chance = recording.write(tmp_path / "whole", **how).read_bytes(), random.Random(1)
    for _ in range(25):
        data = bytearray(whole)
        for _ in range(12):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 8, 128, 255])
        (tmp_path / "bad.data").write_bytes(data)
        result = perf("script", "-i", tmp_path / "bad.data", "--header", "-F", "+brstacksym",
                      "--show-mmap-events", check=False, timeout=60)
        assert not result.returncode or result.stderr


def test_a_foreign_file_needs_force(tmp_path):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    path = numbered(1).write(tmp_path / "perf.data")
    os.chown(path, 12345, 12345)
    assert "use -f" in perf("script", "-i", path, check=False).stderr
    assert perf("script", "-i", path, "-f").stdout


@pytest.fixture
def started(tmp_path):
    """A run that is stuck writing to its pipe, early in a long recording."""
    path = numbered(40000).write(tmp_path / "perf.data")
    with subprocess.Popen([PERF, "script", "-i", path, "-F", "brstack"], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, env=environment(BRPERF_THREADS=2)) as process:
        assert process.stdout.read(1)
        yield path, process


def test_a_closed_pipe_ends_it_quietly(started):
    _, process = started
    process.stdout.close()
    assert process.wait() in (0, -signal.SIGPIPE) and not process.stderr.read()


def test_a_file_that_shrinks(started):
    path, process = started
    os.truncate(path, 4096)
    _, errors = process.communicate()
    assert process.returncode == 1 and b"shrank" in errors


@pytest.mark.parametrize("command", ["script", "report"])
def test_a_full_disk_is_an_error(tmp_path, command):
    with open("/dev/full", "w") as full:
        result = perf(command, "-i", numbered(10).write(tmp_path / "d"), stdout=full, check=False)
    assert result.returncode == 1 and "No space left" in result.stderr
