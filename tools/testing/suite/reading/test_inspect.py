# SPDX-License-Identifier: GPL-2.0
"""--header, -D, --stats, evlist and buildid-list, held against the reference."""
import random
import re
import struct

import pytest

from harness import ON_X86, assert_same_text, corpus_files, perf, reference, run
from stock_recordings import KINDS, stock_recording, workload
from synth import (BRANCH_FIELDS, CONTEXT_KERNEL, CONTEXT_USER, PLAIN_FIELDS, Branch, Comm, Event,
                   Exit, Feature, Filter, FinishedRound, Fork, Lost, LostSamples, Misc, Mmap, Raw,
                   Read, Recording, RecordType, Sample, SampleField, Switch)

# The reference cannot read these to their end.
TOO_NEW = {"mstange-sleep.compressed2", "mstange-sleep.compressed.pipe"}


def comparable(text):
    """Removes what the reference takes from this machine, not from the recording."""
    text = re.sub(r"/tmp/perf-vdso\.so-\w+", "[vdso]", text)
    text = re.sub(r"(type(?: =|:) (?:2|[4-9]|\d\d+)\b[^\n]*?config(?: =|:) \w+) \(\S+\)", r"\1",
                  text)
    # simpleperf recorded that module as covering every address, which misleads the reference.
    return re.sub(r"(dso: )\S*(vmlinux\S*|3\.13\.0\S*/pata_acpi\.ko)", r"\1[kernel.kallsyms]", text)


def assert_same(*args):
    ours = perf(*args).stdout
    assert_same_text(comparable(ours), comparable(reference(*args).stdout))
    return ours


def is_pipe(path):
    return path.is_file() and path.read_bytes()[8:16] == struct.pack("<Q", 16)


def check_listings(path):
    source = ("-f", "-i", path)
    assert_same("report", "--header-only", "-I", *source)
    if path.stem in TOO_NEW:
        assert re.search(r"SAMPLE events: +[78] ", perf("report", "--stats", *source).stdout)
    elif is_pipe(path):
        # There the reference does not read the events' names.
        ours, theirs = (re.sub(r"(?m)^.* stats:$", "", program("report", "--stats", *source).stdout)
                        for program in (perf, reference))
        assert ours == theirs
    else:
        assert_same("report", "--stats", *source)
        assert_same("evlist", "-v", *source)
        ours, theirs = (sorted(comparable(program("buildid-list", *source).stdout).splitlines())
                        for program in (perf, reference))
        assert ours == theirs


@pytest.mark.parametrize("path", corpus_files())
def test_real_recordings(path):
    check_listings(path)
    if path.stem not in TOO_NEW and path.stat().st_size < 500_000 and "intel_pt" not in path.stem:
        assert_same("report", "-D", "-f", "-i", path)


@pytest.mark.parametrize("kind", KINDS)
def test_stock_recordings(kind):
    path = stock_recording(kind)
    if kind != "tracepoints-pipe":
        check_listings(path)
    if kind == "system-wide":
        # Other programs may do one of the things that the reference gets wrong.
        assert_same_text(*(re.sub(r"(?m)^ \.+ (thread|dso): .*", "",
                                  program("report", "-D", "-i", path).stdout)
                           for program in (perf, reference)))
    elif kind != "threads":
        assert_same("report", "-D", "-i", path)


def test_dump_of_a_directory_has_every_record():
    path = stock_recording("threads")
    ours, theirs = (program("report", "-D", "-i", path).stdout
                    for program in (perf, reference))
    assert sorted(comparable(ours).splitlines()) == sorted(comparable(theirs).splitlines())


def test_software_source_says_so(tmp_path):
    path = tmp_path / "perf.data"
    perf("record", "-N", "--branch-source=software", "-j", "any,u", "-o", path, "--", workload())
    assert ", source=software\n" in assert_same("report", "--header-only", "-i", path)


def string(text, order="<"):
    return struct.pack(order + "I64s", 64, text.encode())


def topology_features(order):
    def pack(layout, *values):
        return struct.pack(order + layout, *values)

    def strings(*texts):
        return b"".join(string(text, order) for text in texts)

    return {
        Feature.CPU_TOPOLOGY: (pack("I", 1) + strings("0-3") + pack("I", 2) +
                               strings("0,2", "1,3") + pack("8I", 0, 0, 1, 0, 0, 0, 1, 0) +
                               pack("I", 1) + strings("0-3") + pack("4I", 0, 0, 1, 1)),
        Feature.NUMA_TOPOLOGY: (pack("IIQQ", 2, 0, 900, 500) + strings("0-1,3") +
                                pack("IQQ", 1, 70, 60) + strings("")),
        Feature.CACHE: pack("6I", 1, 1, 2, 64, 512, 8) + strings("Unified", "256K", "0-1"),
        Feature.SAMPLE_TIME: pack("QQ", 5_000_123_456, 7_000_999_999),
        Feature.MEM_TOPOLOGY: pack("8Q", 1, 1 << 27, 1, 0, 70, 70, 0xf << 60 | 0x1d, 0x23),
        Feature.CLOCKID: pack("Q", 1),
        Feature.CLOCK_DATA: pack("IIQQ", 1, 4, 1_700_000_000_123_456_789, 98_765_432_100),
        Feature.HYBRID_TOPOLOGY: pack("I", 2) + strings("cpu_core", "0-1", "cpu_atom", "2-3"),
    }


def described_recording(order="<"):
    fields = BRANCH_FIELDS | SampleField.ID
    # The reference swaps other values of precise_ip and clockid wrongly.
    events = [Event("cycles:u", ids=[1, 2], sample_type=fields, precise_ip=3, clockid=-1),
              Event("misses", type=3, config=0x10102, ids=[3], sample_type=fields, config1=7),
              Event("other", type=1, config=3, ids=[4], sample_type=fields)]
    return Recording(events, [Sample(pid=1, time=1)], groups=[("mine", 0, 2)],
                     command_line=["perf", "it's", "a b"], features=topology_features(order),
                     pmu_types={"cpu": 4, "ibs_op": 11},
                     pmu_caps={"cpu": {"max_precise": "0"}, "ibs_op": {"zen4": "1", "b": "2"}})


@pytest.mark.parametrize("layout", [{}, {"pipe": True}, {"big_endian": True}, {"compression": 1},
                                    {"threads": 2}], ids=str)
def test_every_feature(tmp_path, layout):
    order = ">" if layout.get("big_endian") else "<"
    path = described_recording(order).write(tmp_path / "perf.data", **layout)
    assert "# CPU 3: Core ID 1, Die ID 1, Socket ID 0" in assert_same(
        "report", "--header-only", "-I", "-i", path)
    assert "use -I to display" in assert_same("script", "--header", "-F", "pid", "-i", path)


@pytest.mark.parametrize("options", ["", "-v", "-F", "-g", "-F --trace-fields"])
def test_evlist(tmp_path, options):
    path = described_recording().write(tmp_path / "perf.data")
    assert_same("evlist", *options.split(), "-i", path)


def test_evlist_refuses_groups_with_details():
    result = perf("evlist", "-g", "-v", check=False)
    assert result.returncode == 129 and "--group" in result.stderr


def test_damaged_feature_spares_the_others(tmp_path):
    chance = random.Random(1)
    for feature, whole in topology_features("<").items():
        recording = described_recording()
        at = chance.randrange(0, min(len(whole), 24), 4)
        for section in whole[:-3], whole[:at] + b"\xff" * 4 + whole[at + 4:]:
            recording.features[feature] = section
            path = recording.write(tmp_path / "perf.data")
            text = perf("report", "--header-only", "-I", "-i", path).stdout
            assert "# ibs_op pmu capabilities: zen4=1, b=2\n" in text and len(text) < 5000
            assert f"# {feature.name} info is damaged\n" in text or len(section) == len(whole)


def test_names_of_unnamed_events(tmp_path):
    chance = random.Random(2)
    levels = ["exclude_user", "exclude_kernel", "exclude_hv", "exclude_host", "exclude_guest"]
    kinds = [(kind, config) for kind in (0, 1) for config in range(12)]
    kinds += [(3, cache | op << 8 | result << 16)
              for cache in range(8) for op in range(4) for result in range(3)]
    # The reference knows PMU numbers in a config, and the parts of a weight, only on x86.
    kinds += [(4, 0xc4), (5, 0), (9, 1)] + [(0, 8 << 32 | 1)] * ON_X86
    events = [Event(type=kind, config=config, ids=[number], precise_ip=chance.choice([0, 0, 1, 3]),
                    sample_type=PLAIN_FIELDS | SampleField.ID,
                    flags=[level for level in levels if chance.random() < 0.3])
              for number, (kind, config) in enumerate(kinds, 1)]
    path = Recording(events, features={Feature.EVENT_DESC: None}).write(tmp_path / "perf.data")
    assert "L1-dcache-load-misses" in assert_same("evlist", "-i", path)


def side_band():
    def raw(kind, layout, *values, misc=0):
        return Raw(kind, struct.pack("<" + layout, *values), misc, pid=7, time=5)

    return [
        Comm(7, "a b", exec=True, time=1), Fork(8, 7, time=2),
        Mmap(7, 0x1000, 0x1000, "/old", version=1, time=3),
        Mmap(7, 0x2000, 0x1000, "/data", protection="rw-s", inode=12, time=3),
        Mmap(7, 0x3000, 0x1000, "/with id", build_id=bytes(range(8)), offset=0x4000, time=3),
        Lost(9, pid=7, time=4), LostSamples(3, pid=7, time=4), Switch(7, time=4),
        Switch(7, out=True, time=4),
        raw(RecordType.LOST_SAMPLES, "Q", 2, misc=1 << 15),
        raw(RecordType.SWITCH_CPU_WIDE, "ii", 3, 4, misc=Misc.SWITCH_OUT | 1 << 14),
        raw(RecordType.NAMESPACES, "ii15Q", 7, 7, 7, *range(14)),
        raw(RecordType.THROTTLE, "3Q", 5, 1, 1), raw(RecordType.UNTHROTTLE, "3Q", 5, 1, 1),
        raw(RecordType.READ, "iiQ", 7, 7, 99), raw(RecordType.AUX, "3Q", 0, 64, 6),
        raw(RecordType.ITRACE_START, "ii", 7, 8), raw(RecordType.AUX_OUTPUT_HW_ID, "Q", 17),
        raw(RecordType.KSYMBOL, "QIHH16s", 0xffffffffc0000000, 64, 1, 0, b"bpf_prog_x"),
        raw(RecordType.BPF_EVENT, "HHI8x", 1, 0, 44), raw(RecordType.CGROUP, "Q8s", 5, b"/a"),
        raw(RecordType.TEXT_POKE, "QHH28s", 0x10, 20, 5, bytes(range(25))),
        Raw(RecordType.THREAD_MAP, struct.pack("<QQ16sq16s", 2, 7, b"a", -1, b"b")),
        Raw(RecordType.CPU_MAP, struct.pack("<HHHI6x", 1, 1, 4, 0b1110101)),
        Raw(RecordType.TIME_CONV, struct.pack("<3Q", 31, 12345, 678)),
        FinishedRound(), Exit(8, 7, time=6), Sample(pid=7, ip=0x3000, time=7),
        Sample(pid=7, ip=0x9000, time=8), Sample(pid=7, ip=0x3000, time=9, misc=Misc.HYPERVISOR),
    ]


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("command", [
    "report -D", "report --stats", "script -D",
    "script --show-mmap-events --show-task-events --show-lost-events --show-switch-events "
    "--show-namespace-events"])
def test_every_side_band_record(tmp_path, command, pipe):
    event = Event("cycles", sample_type=PLAIN_FIELDS, flags=["exclude_guest"])
    path = Recording([event], side_band()).write(tmp_path / "perf.data", pipe=pipe)
    assert "NAMESPACES" in assert_same(*command.split(), "-i", path)


def test_dump_names_patched_code(tmp_path):
    kernel = 0xffffffff81000000
    (tmp_path / "kallsyms").write_text(f"{kernel:x} T _text\n{kernel + 0x100:x} T patched\n"
                                       f"{kernel + 0x200:x} T _etext\n")
    poke = struct.pack("<QHH4s", kernel + 0x105, 2, 2, b"abcd")
    records = [Mmap(-1, kernel, 0x1000, "[kernel.kallsyms]_text", offset=kernel),
               Raw(RecordType.TEXT_POKE, poke, pid=7, time=5)]
    path = Recording([Event(sample_type=PLAIN_FIELDS)], records).write(tmp_path / "perf.data")
    assert " patched+0x5 old len 2" in assert_same("script", "-D", "-i", path, "--kallsyms",
                                                   tmp_path / "kallsyms")


def test_record_that_promises_too_much(tmp_path):
    records = [Raw(RecordType.THREAD_MAP, struct.pack("<Q", 2**60)),
               Raw(RecordType.NAMESPACES, struct.pack("<iiQ", 7, 7, 2**40), pid=7), Sample(pid=7)]
    text = perf("report", "-D", "-i", Recording(records=records).write(tmp_path / "p")).stdout
    assert text.count(": too short for its contents\n") == 2 and "PERF_RECORD_SAMPLE" in text


@pytest.mark.parametrize("arch", ["x86_64", "aarch64", "armv7l"])
@pytest.mark.parametrize("branch_filter", [Filter.ANY | Filter.COUNTERS | Filter.HW_INDEX,
                                           Filter.CALL_STACK], ids=["branches", "calls"])
def test_dump_of_every_sample_field(tmp_path, arch, branch_filter):
    fields = (1 << 25) - 1 - SampleField.WEIGHT - SampleField.AUX
    event = Event(sample_type=fields, branch_filter=branch_filter, ids=[5], regs_user=0xc0018281,
                  regs_intr=3 << 34 | 1 << 46 | 2, stack_user=16,
                  read_format=Read.TIME_ENABLED | Read.ID | Read.GROUP | Read.LOST)
    branches = [Branch(0x1000 + n, 0x2000 + n, mispredicted=n % 2, in_tx=n % 3 == 0, abort=n == 4,
                       cycles=n * 99, type=n, spec=n % 4, reserved=n, counters=n)
                for n in range(16)]
    sample = Sample(pid=7, ip=0x1234, time=3, addr=9, counts=[(40, 5)], time_enabled=8,
                    callchain=[CONTEXT_KERNEL, 2**64 - 4096, CONTEXT_USER, 0x1234], raw=b"abcd",
                    branches=branches, regs_user=range(7), regs_intr=range(4), stack_user=bytes(16),
                    weight=0x0003000200000001 if ON_X86 else 1, data_src=0x42, transaction=6,
                    phys_addr=0x7000, data_page_size=2 << 20)
    caps = {"cpu": {"branch_counter_nr": "4", "branch_counter_width": "2"}}
    path = Recording([event], [sample], arch=arch, pmu_caps=caps).write(tmp_path / "perf.data")
    assert "... ustack: size 16" in assert_same("report", "-D", "-i", path)


def build_id_recording(tmp_path, **layout):
    ids = {"/bin/short": bytes(range(8)), "/bin/idle": b"i" * 20, "/bin/a b": b"b" * 20}
    records = [Mmap(7, 0x1000 * n, 0x1000, path) for n, path in enumerate([*ids, "/bin/none"], 1)]
    records += [Sample(pid=7, ip=ip, time=ip) for ip in (0x1000, 0x3000, 0x4000)]
    return Recording(records=records, build_ids=ids).write(tmp_path / "perf.data", **layout)


def test_buildid_list_does_not_pad_a_short_id(tmp_path):
    assert perf("buildid-list", "-i", build_id_recording(tmp_path)).stdout == (
        f"{'62' * 20} /bin/a b\n{'69' * 20} /bin/idle\n0001020304050607 /bin/short\n")


@pytest.mark.parametrize("options, pipe", [(["-H"], False), ([], True)])
def test_buildid_list_of_hits(tmp_path, options, pipe):
    args = ("buildid-list", *options, "-i", build_id_recording(tmp_path, pipe=pipe))
    ours = perf(*args).stdout
    assert ours == re.sub("07 +", "07 ", reference(*args).stdout)
    assert "/bin/none" in ours and "/bin/idle" not in ours


def test_buildid_list_of_elf_files(tmp_path):
    assert len(assert_same("buildid-list", "-i", workload())) == 41
    for style in "0x0123456789abcdef", "none":
        run("gcc", "-shared", "-x", "c", "/dev/null", f"-Wl,--build-id={style}", "-o",
            tmp_path / style)
    assert perf("buildid-list", "-i", tmp_path / "0x0123456789abcdef").stdout == (
        "0123456789abcdef\n")
    result = perf("buildid-list", "-i", tmp_path / "none", check=False)
    assert result.returncode and "has no build-id" in result.stderr


def test_buildid_list_of_the_kernel():
    if reference("buildid-list", "-k", check=False).returncode:
        pytest.skip("this kernel shows no build-id")
    assert_same("buildid-list", "-k")
