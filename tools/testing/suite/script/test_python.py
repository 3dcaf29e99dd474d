# SPDX-License-Identifier: GPL-2.0
"""`script -s`, held against the system's perf, since the reference is built without Python."""
import functools
import random
import signal
import subprocess
from pathlib import Path

import pytest

from harness import ON_X86, PERF, ROOT, assert_same_text, corpus_file, environment, perf, run
from stock_recordings import DEBIAN_PERF, stock_recording
from synth import (PLAIN_FIELDS, Branch, Comm, Event, Priv, Raw, Recording, RecordType, Sample,
                   SampleField, Spec, Switch, Type, fixture, generate)
from tracing_data import FORMAT, tracepoint_recording

PERF_SCRIPTS = Path("/usr/lib/perf-core/scripts/python")

# Prints every argument of every handler, but for the keys that only brperf has.
PRINT_ALL = """
def plain(event):
    for branch in event['brstack'] + event['brstacksym']:
        for key in 'type', 'spec', 'priv':
            branch.pop(key, None)
    return repr(event).replace(", '", ",\\n'")
def trace_begin(): print('begin')
def trace_end(): print('end')
def process_event(event): print(plain(event))
def trace_unhandled(name, context, fields, event): print(name, fields, plain(event))
def sched__sched_process_fork(name, context, *rest): print(name, rest)
def context_switch(*args): print('switch', args)
def throttle(*args): print('throttle', args)
def unthrottle(*args): print('unthrottle', args)
"""

# Symbols are perf 6.12's, which names PLT entries and chooses among aliases otherwise than 6.1.
# So where samples fall by chance, only the workload's own functions are compared.
PRINT_WORKLOAD = PRINT_ALL + """
import platform
print_all = plain
def plain(event):
    for frame in event['callchain']:
        if frame.get('sym', {}).get('name') not in ('leaf', 'work', 'main'):
            frame.pop('sym', None), frame.pop('sym_off', None)
    if event.get('symbol') not in ('leaf', 'work', 'main'):
        event.pop('symbol', None), event.pop('symoff', None), event.pop('dso_map_end', None)
    event['sample'].pop('addr_symbol', None), event['sample'].pop('addr_symoff', None)
    # There -g records a register, but perf leaves these empty unless there are also iregs.
    if platform.machine() == 'aarch64':
        event.pop('uregs', None)
    return print_all(event)
def trace_unhandled(name, context, fields, event): print(plain(event), name, fields)
"""


@functools.lru_cache(maxsize=None)
def system_perf():
    if not DEBIAN_PERF.exists():
        pytest.skip("no /usr/bin/perf to compare with")
    about = run(DEBIAN_PERF, "version", "--build-options", check=False).stdout
    if not about.startswith("perf version 6.1.") or "libpython: [ on" not in about:
        pytest.skip("/usr/bin/perf is not perf 6.1 with Python")
    return DEBIAN_PERF


@pytest.fixture
def script(tmp_path):
    def write(text):
        path = tmp_path / "handlers.py"
        path.write_text(text)
        return path
    return write


@pytest.fixture
def one_sample(tmp_path):
    branch = Branch(0x1000, 0x1800, type=Type.EXTEND_ABI, new_type=3, spec=Spec.WRONG_PATH,
                    priv=Priv.KERNEL)
    event = Event(sample_type=Event.sample_type | SampleField.ID, ids=[33])
    records = [Comm(7, "caf\udcc3"), Sample(pid=7, time=1, branches=[branch])]
    return Recording([event], records, arch="aarch64").write(tmp_path / "one.data")


def assert_same(handlers, path, *args):
    words = ("script", "-f", "-i", path, "-s", handlers, *args)
    ours = perf(*words).stdout
    assert_same_text(ours, run(system_perf(), *words).stdout)
    return ours


def test_branch_stacks_and_call_chains(tmp_path, script):
    recording = generate(fixture("cxx-pie-lld"), samples=60, callchains=True)
    text = assert_same(script(PRINT_ALL), recording.write(tmp_path / "perf.data"), "--no-inline",
                       "--no-demangle")
    assert "'binding': 1" in text and "+0x" in text


@pytest.mark.parametrize("name", ["quipper-branch-4.14", "quipper-group_desc-4.14",
                                  "quipper-ctx_switch_namespaces-4.14"])
def test_real_recordings(script, name):
    assert "'ev_name'" in assert_same(script(PRINT_ALL), corpus_file(f"{name}.data"))


@pytest.mark.parametrize("kind", ["callchains", "group", "addresses", "side-band",
                                  "tracepoints-callchains", "tracepoints-pipe"])
def test_stock_recordings(script, kind):
    path = stock_recording(kind, system_perf())
    assert "'ev_name'" in assert_same(script(PRINT_WORKLOAD), path, "--no-inline")


def test_memory_fields_and_side_band(tmp_path, script):
    chance = random.Random(3)
    fields = (PLAIN_FIELDS | SampleField.DATA_SRC | SampleField.WEIGHT_STRUCT |
              SampleField.REGS_INTR | SampleField.REGS_USER | SampleField.TRANSACTION)
    weight_bits = 64 if ON_X86 else 32  # elsewhere Linux's perf does not part a weight
    records = [Sample(pid=7, time=n + 1, weight=chance.getrandbits(weight_bits), regs_intr=[n, 2],
                      regs_user=[5], transaction=n,
                      data_src=(chance.getrandbits(43) & chance.getrandbits(43) &
                                chance.getrandbits(43) & chance.getrandbits(43) | n % 5 << 43))
               for n in range(150)]
    records += [Raw(RecordType.THROTTLE, bytes(range(24)), pid=7, time=900),
                Raw(RecordType.UNTHROTTLE, bytes(24), pid=7, time=901),
                Switch(7, out=True, time=902)]
    event = Event(sample_type=fields, regs_intr=0x101, regs_user=0x80)
    text = assert_same(script(PRINT_ALL), Recording([event], records).write(tmp_path / "p.data"))
    assert "unthrottle" in text and "switch" in text


@pytest.mark.parametrize("name, args", [("stackcollapse.py", "--kernel --include-pid"),
                                        ("flamegraph.py", "--format=json --output=-")])
def test_call_chain_scripts_that_come_with_perf(tmp_path, name, args):
    path = generate(fixture("c-pie-bfd"), samples=60, callchains=True).write(tmp_path / "p.data")
    assert "main" in assert_same(PERF_SCRIPTS / name, path, "--no-inline", "--", *args.split())


def test_tracepoint_script_that_comes_with_perf():
    path = stock_recording("system-calls", system_perf())
    assert "workload [" in assert_same("syscall-counts-by-pid.py", path)


def test_helper_modules(tmp_path, script):
    handlers = script("""
import os, sys
sys.path.append(os.environ['PERF_EXEC_PATH'] + '/scripts/python/Perf-Trace-Util/lib/Perf/Trace')
from perf_trace_context import *
from Core import *
from Util import *
from EventClass import *

stats = autodict()
def disk__transfer(name, context, cpu, secs, ns, pid, comm, chain, offset, reason, flags, state,
                   path, peer, owner):
    print(flag_str(name, 'flags', flags), symbol_str(name, 'state', state), path, peer, owner,
          common_pc(context), trace_flag_str(common_flags(context) + flags * 4),
          common_lock_depth(context), taskState(state), strerror(offset * 40), syscall_name(flags))
    headers = EventHeaders(cpu, secs, ns, pid, comm, chain)
    print(headers.ts(), headers.ts_format(), nsecs_str(nsecs(secs, ns)), nsecs_secs(ns))
    add_stats(stats, cpu, offset)
def trace_end():
    print(dict(stats), avg(3, 2), FUTEX_CMD_MASK)
    for size in 4, 144, 176:
        event = create_event('name', 'comm', 'dso', 'symbol', bytes(range(size)))
        event.show()
        print(sorted(vars(event).items()), PerfEvent.event_num, PebsEvent.pebs_num)
""")
    assert "SYNC | META" in assert_same(handlers, tracepoint_recording().write(tmp_path / "p.data"))


def test_source_and_instruction_of_a_sample(tmp_path, script):
    """Linux's perf fetches instructions only on x86."""
    handlers = script(f"""
from perf_trace_context import *
def process_event(event):
    print({ON_X86} and perf_sample_insn(perf_script_context),
          perf_sample_srcline(perf_script_context), perf_sample_srccode(perf_script_context))
""")
    recording = generate(fixture("c-pie-bfd", "-gdwarf-4"), samples=20)
    assert ".c', " in assert_same(handlers, recording.write(tmp_path / "perf.data"))


def test_starter_prints_what_perfs_prints(tmp_path):
    recording = generate(fixture("c-pie-bfd"), samples=12, callchains=True)
    traced = tracepoint_recording()
    traced.events[0].sample_type |= SampleField.CALLCHAIN
    recording.events, recording.features = traced.events, traced.features
    for sample, traced_sample in zip(recording.samples, traced.samples):
        sample.raw = traced_sample.raw
    path = recording.write(tmp_path / "perf.data")
    outputs = []
    for program in PERF, system_perf():
        run(program, "script", "-i", path, "-g", "python", cwd=tmp_path)
        outputs.append(run(program, "script", "-i", path, "-s", "perf-script.py", "--no-inline",
                           cwd=tmp_path).stdout)
    assert_same_text(*outputs)
    assert "] main+0x" in outputs[0]
    theirs = (tmp_path / "perf-script.py").read_text()
    perf("script", "-i", path, "-g", "python", cwd=tmp_path)
    assert (tmp_path / "perf-script.py.old").read_text() == theirs


def test_starter_with_awkward_names(tmp_path, one_sample):
    awkward = FORMAT.replace(b"owner", b"from")
    recording = tracepoint_recording(format_text=awkward)
    recording.features[1] = recording.features[1].replace(b"disk\0", b"a-'(\0")
    path = recording.write(tmp_path / "perf.data")
    perf("script", "-i", path, "-g", "python", cwd=tmp_path)
    text = perf("script", "-i", path, "-s", tmp_path / "perf-script.py").stdout
    assert "a-'(__transfer" in text and "flags=SYNC | META, state=idle" in text
    assert "from=root" in text
    assert "ARM64_FIQ" in perf("script", "-i", one_sample, "-s", tmp_path / "perf-script.py").stdout


def test_new_keys_and_arguments(script, one_sample):
    handlers = script("""
import json, sys
def process_event(event):
    for branch in event['brstack'] + event['brstacksym']:
        print(branch['type'], branch['spec'], branch['priv'])
    sample = event['sample']
    print(event['comm'], sample['id'], json.dumps(sample['values']), sys.argv[1:])
""")
    text = perf("script", "-i", one_sample, "-s", f"python:{handlers}", "--", "-x", "a b").stdout
    assert text.lower() == ("arm64_fiq spec_wrong_path kernel\n" * 2 +
                            "caf\\xc3 33 [[0, 0, 0]] ['-x', 'a b']\n")


def test_filters_apply(tmp_path, script):
    records = [Sample(pid=pid, time=pid) for pid in (7, 8)]
    path = Recording(records=records).write(tmp_path / "perf.data")
    handlers = script("def process_event(event): print(event['sample']['pid'])")
    assert perf("script", "-i", path, "-s", handlers, "--pid", 8).stdout == "8\n"


@pytest.mark.parametrize("text, kind", [
    ("def (", "SyntaxError"), ("import absent_module", "ModuleNotFoundError"),
    *((f"def {name}(*args): 1 / 0", "ZeroDivisionError")
      for name in ("trace_begin", "process_event", "trace_end"))])
def test_exception(script, one_sample, text, kind):
    result = perf("script", "-i", one_sample, "-s", script("print('first')\n" + text), check=False)
    assert result.returncode == 1
    assert kind in result.stderr and 'handlers.py", line 2' in result.stderr
    assert result.stdout == ("" if kind == "SyntaxError" else "first\n")


def test_exit_status_of_the_script(script, one_sample):
    handlers = script("import sys\ndef process_event(event): sys.exit(7)")
    assert perf("script", "-i", one_sample, "-s", handlers, check=False).returncode == 7


def test_full_disk(script, one_sample):
    with open("/dev/full", "w") as full:
        result = perf("script", "-i", one_sample, "-s", script("print(1)"), stdout=full,
                      check=False)
    assert result.returncode and "No space left" in result.stderr


def test_ctrl_c_still_runs_trace_end(tmp_path, script):
    path = Recording(records=[Sample(pid=7, time=n) for n in range(1, 9)]).write(tmp_path / "p")
    handlers = script("""
import os, signal
def process_event(event):
    print('sample')
    os.kill(os.getpid(), signal.SIGINT)
def trace_end(): print('end')
""")
    assert perf("script", "-i", path, "-s", handlers).stdout == "sample\nend\n"


def test_closed_pipe_is_quiet(script, one_sample):
    with subprocess.Popen([PERF, "script", "-i", one_sample, "-s", script("while 1: print(1)")],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          env=environment()) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode in (0, -signal.SIGPIPE)


def test_python_is_needed_only_for_scripts(script, one_sample):
    assert "libpython" not in run("readelf", "-d", PERF).stdout
    absent = {"BRPERF_LIBPYTHON": "/nonexistent/libpython3.so"}
    assert perf("script", "-i", one_sample, env=absent).stdout
    result = perf("script", "-i", one_sample, "-s", script(""), env=absent, check=False)
    assert result.returncode and "BRPERF_LIBPYTHON" in result.stderr


@pytest.mark.parametrize("name, text, words", [
    ("x.pl", "", "not Python"), ("db.py", "perf_db_export_mode = True", "perf_db_export_mode"),
    ("absent.py", None, "No such file")])
def test_scripts_that_cannot_run(tmp_path, one_sample, name, text, words):
    if text is not None:
        (tmp_path / name).write_text(text)
    result = perf("script", "-i", one_sample, "-s", tmp_path / name, check=False)
    assert result.returncode and words in result.stderr


def test_example_counts_calls(tmp_path):
    recording = generate(fixture("c-pie-bfd"), samples=100)
    calls = sum(branch.type in (Type.CALL, Type.IND_CALL)
                for sample in recording.samples for branch in sample.branches)
    rows = perf("script", "-i", recording.write(tmp_path / "perf.data"), "-s",
                ROOT / "examples/call-counts.py", 1000).stdout.splitlines()[1:]
    assert sum(int(row.split()[0]) for row in rows) == calls > 0
    assert any("indirect" in row for row in rows)
