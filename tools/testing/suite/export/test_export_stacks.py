# SPDX-License-Identifier: GPL-2.0
"""`perf export --format folded` and `pprof`."""
import gzip
import re
from collections import Counter
from pathlib import Path

import pytest

from addresses import build, record_code
from exporting import copied, tool
from harness import perf, reference, run
from synth import PLAIN_FIELDS, Comm, Event, Mmap, Recording, Sample, SampleField, fixture, generate

SCHEMA = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")


def folded(*arguments, **options):
    lines = perf("export", "--format=folded", *arguments, **options).stdout.splitlines()
    return {stack: int(period) for stack, period in (line.rsplit(" ", 1) for line in lines)}


def folded_by_reference(path):
    stacks = Counter()
    text = reference("script", "-F", "comm,period,ip,sym", "--no-inline", "-i", path).stdout
    for sample in text.strip().split("\n\n"):
        head, *frames = sample.splitlines()
        comm, period = head.split()
        stacks[";".join([comm, *(f.split(None, 1)[1] for f in frames[::-1])])] += int(period)
    return stacks


@pytest.mark.parametrize("mode", ["callchains", "call_stack"])
def test_folded_stacks_are_those_of_the_reference(tmp_path, mode):
    recording = generate(fixture("cxx-pie-bfd"), fixture("c-shared-bfd"), **{mode: True})
    # For an empty call stack the reference shows no frame, where we show the sample's own.
    recording.records = [record for record in recording.records if getattr(record, "branches", 1)]
    path = recording.write(tmp_path / "perf.data")
    expected = folded_by_reference(path)
    assert folded("-i", path) == expected
    assert folded("-i", path, "-i", path) == expected + expected


def test_folded_names_cannot_break_a_line(tmp_path):
    path = Recording([Event(sample_type=PLAIN_FIELDS)], [
        Comm(1, "a;b\n#c [d]"), Mmap(1, 0x1000, 0x1000, "/gone/my app"),
        Sample(pid=1, ip=0x1010, time=1, period=3), Sample(pid=1, ip=0x1020, time=2, period=4),
        Sample(pid=1, ip=0x9000, time=3, period=5)]).write(tmp_path / "perf.data")
    assert folded("-i", path) == {"a_b_#c [d];[my app]": 7, "a_b_#c [d];[unknown]": 5}


def test_one_event_is_counted(tmp_path):
    events = [Event(name, ids=[number], sample_type=PLAIN_FIELDS | SampleField.ID)
              for number, name in enumerate(("first", "second"), 1)]
    path = Recording(events, [Comm(1, "a"), Sample(pid=1, time=1, period=3),
                              Sample(pid=1, time=2, period=4, event=1)]).write(tmp_path / "data")
    result = perf("export", "--format=folded", "-i", path)
    assert result.stdout == "a;[unknown] 3\n" and "only first is counted" in result.stderr
    assert folded("-i", path, "-e", "second") == {"a;[unknown]": 4}
    for arguments, complaint in (("-e", "third"), "first, second"), (("--pid", "2"), "no samples"):
        result = perf("export", "--format=folded", "-i", path, *arguments, check=False)
        assert result.returncode == 1 and complaint in result.stderr


def test_binary_names_a_file_that_has_moved(tmp_path):
    program = copied(fixture("c-pie-bfd"), tmp_path / "app")
    path = generate(program).write(tmp_path / "perf.data")
    named = folded("-i", path)
    program.path.rename(tmp_path / "moved")
    assert folded("-i", path, "--binary", tmp_path / "moved") == named != folded("-i", path)


def decode_pprof(path):
    """By pprof's own schema: each top-level field's messages, as lists of (field, number)."""
    if not SCHEMA.exists():
        pytest.skip("no schema of pprof")
    text = run(tool("protoc"), f"-I{SCHEMA.parent}", "--decode=perftools.profiles.Profile", SCHEMA,
               input=gzip.decompress(path.read_bytes()), text=False).stdout.decode()
    assert not re.search(r"^ *\d+[: ]", text, re.MULTILINE), "a field that the schema lacks"
    messages = {"string": re.findall(r'^string_table: "(.*)"$', text, re.MULTILINE)}
    messages["period"] = int(re.search(r"^period: (\d+)|\Z", text, re.MULTILINE)[1] or 0)
    for name, body in re.findall(r"^(\w+) {\n(.*?)^}", text, re.MULTILINE | re.DOTALL):
        messages.setdefault(name, []).append(
            [(field, int(value)) for field, value in re.findall(r"(\w+): (\d+)", body)])
    return messages


def values(message, field):
    return [value for name, value in message if name == field]


def functions_by_location(profile):
    names = {dict(f)["id"]: profile["string"][dict(f)["name"]] for f in profile["function"]}
    return {dict(location)["id"]: [names[f] for f in values(location, "function_id")]
            for location in profile["location"]}


def test_pprof_holds_the_same_stacks_and_their_inlines(tmp_path):
    program = fixture("c-shared-bfd")
    path = generate(program, callchains=True).write(tmp_path / "perf.data")
    perf("export", "--format=pprof", "-i", path, "-o", tmp_path / "out")
    profile = decode_pprof(tmp_path / "out")
    strings, lines = profile["string"], functions_by_location(profile)
    stacks = Counter()
    for sample in profile["sample"]:
        frames = [lines[location][-1] for location in values(sample, "location_id")]
        stacks[";".join([strings[dict(sample)["str"]], *frames[::-1]])] += dict(sample)["value"]

    assert strings[0] == "" and stacks == folded_by_reference(path)
    assert sum(values(sample, "value")[0] for sample in profile["sample"]) == 300
    assert ["find_place", "insert", "sort"] in lines.values()
    assert ({strings[dict(mapping)["build_id"]] for mapping in profile["mapping"]} ==
            {binary.build_id.hex() for binary in program.binaries})


@pytest.mark.parametrize("name", ["c-nopie-lld", "c-shared-bfd"])
def test_pprof_has_the_program_first_its_addresses_and_start_lines(tmp_path, name):
    program = fixture(name)
    recording = generate(program)
    perf("export", "--format=pprof", "-i", recording.write(tmp_path / "perf.data"), "-o",
         tmp_path / "out")
    profile = decode_pprof(tmp_path / "out")
    strings, first = profile["string"], dict(profile["mapping"][0])
    code = next(segment for segment in program.executable.segments if segment.executable)
    assert (strings[first["filename"]], first.get("memory_start", 0),
            first.get("file_offset", 0)) == (str(program.path), code.address, code.offset)
    lines, (start, end) = functions_by_location(profile), program.executable.functions["evaluate"]
    addresses = [dict(location)["address"] for location in profile["location"]
                 if lines[dict(location)["id"]][-1] == "evaluate"]
    assert addresses and all(start <= address < end for address in addresses)
    source = (program.path.parent / "sorter.c").read_text()
    assert ({dict(f)["start_line"] for f in profile["function"]
             if strings[dict(f)["name"]] == "evaluate"} ==
            {source[:source.index("int evaluate")].count("\n") + 1})
    assert profile["period"] == sum(sample.period for sample in recording.samples) // 300


def test_pprof_names_a_program_that_has_no_samples(tmp_path):
    program = fixture("c-shared-bfd")
    recording = generate(program)
    library = next(record for record in recording.records if isinstance(record, Mmap) and
                   record.path.endswith(".so"))
    for sample in recording.samples:
        sample.ip = library.start + 0x100
    perf("export", "--format=pprof", "-i", recording.write(tmp_path / "perf.data"), "-o",
         tmp_path / "out")
    profile = decode_pprof(tmp_path / "out")
    assert profile["string"][dict(profile["mapping"][0])["filename"]] == str(program.path)


@pytest.mark.parametrize("depth, kept", [(200, 200), (1100, 1023)])
def test_deep_inlining_leads_to_the_function_that_holds_it(tmp_path, depth, kept):
    bodies = ["n++", *(f"f{level}()" for level in range(depth))]
    source = "".join(f"static inline __attribute__((always_inline)) void f{level}(void) "
                     f"{{ {body}; }}\n" for level, body in enumerate(bodies[:-1]))
    binary = build(tmp_path, f"volatile int n;\n{source}int main(void) {{ {bodies[-1]}; }}",
                   "clang", "-O1", "-g")
    path = record_code(tmp_path / "perf.data", binary, [binary.functions["main"].start])
    perf("export", "--format=pprof", "-i", path, "-o", tmp_path / "out")
    assert list(functions_by_location(decode_pprof(tmp_path / "out")).values()) == [
        [*(f"f{level}" for level in range(depth - kept, depth)), "main"]]


def test_pprof_takes_a_name_that_was_cut_in_mid_character(tmp_path):
    path = Recording([Event(type=1, sample_type=PLAIN_FIELDS)],
                     [Comm(1, "caf\udcc3"), Sample(pid=1, time=1)]).write(tmp_path / "perf.data")
    perf("export", "--format=pprof", "-i", path, "-o", tmp_path / "out")
    assert {"caf?", "cpu", "nanoseconds"} <= set(decode_pprof(tmp_path / "out")["string"])


@pytest.mark.parametrize("kind", ["folded", "pprof"])
def test_same_at_any_thread_count(tmp_path, kind):
    path = generate(fixture("cxx-pie-bfd"), callchains=True, samples=6000).write(tmp_path / "data")
    assert len({perf("export", "--format", kind, "-i", path, "-o", "-", text=False,
                     env={"BRPERF_THREADS": threads}).stdout for threads in (1, 2, 8)}) == 1
