# SPDX-License-Identifier: GPL-2.0
"""The software source in an arm64 guest without BRBE. `make test-soft-arm64` runs these.

The guest runs the test suite's own files, as an arm64 host would. With BRPERF_FULL it runs
those for the software source, at full size and on Debian's kernel.
"""

import os
import re
import shlex
from collections import Counter

import pytest

import guest_tests
import vm
from exporting import tool
from harness import perf, run
from soft.programs import NAMES

ARCH = "arm64"
FULL = bool(os.environ.get("BRPERF_FULL"))
TESTING = vm.CHECKOUT / "tools/testing"
# Emulated CPUs take turns, and each is charged with the time of all. So one is usual.
MACHINE = {"cpu": "brbe-records=0,sve=on", "cpus": 1, "timeout": 4 * 3600,
           "append": "lockdep.prove_locking=0"}
WITHOUT_EXTENSIONS = {**MACHINE, "cpu": "brbe-records=0,pauth=off,pauth-impdef=off"}


def succeed(command, machine=MACHINE, **options):
    # Our kernel's checks of its locks make system calls ten times as slow.
    if FULL:
        options.setdefault("kernel", vm.prepare("debian-kernel.sh", ARCH))
    result = vm.run(ARCH, command, **machine, **options)
    print(result.output)
    assert result.status == 0, result.output
    return result.output


def built(name):
    return vm.guest_build(ARCH) / name


def run_suite(name, expression="", machine=MACHINE, **settings):
    file, = TESTING.glob(f"suite/*/test_{name}.py")
    command = [*(f"BRPERF_{name}={value}" for name, value in settings.items()),
               f"BRPERF_BUILD={vm.guest_build(ARCH)}", "python3", "-B", "-m", "pytest", "-rPsfE",
               "--color=no", str(file), "-k", expression]
    output = succeed(shlex.join(command), machine, as_host=True, files=[
        TESTING / "suite", TESTING / "soft", TESTING / "../demo", vm.CHECKOUT / "setup.cfg",
        built("ground_truth")])
    assert re.search(r"^[1-9]\d* passed, 0 failed", output, re.M)
    return output


SHORT = [("software_harm", "events and (only or waits_beside or catches or turned_back)"),
         ("software_fairness", "events-getppid"), ("software_arm64", "single_steps or events-fp")]
CROWDS = "outlive or tree_of_forks"
WHOLE = [("software_fairness", "events"), ("software_fairness", "not events"),
         ("software_harm", ""), ("software_source", f"not single_steps and not ({CROWDS})"),
         ("software_source", CROWDS), ("software_arm64", ""), ("self_tests", "demo")]


@pytest.mark.parametrize("name, expression", WHOLE if FULL else SHORT)
def test_suite(name, expression):
    run_suite(name, expression, {**MACHINE, "cpus": 2} if expression == CROWDS else MACHINE,
              **{"TRUE_STACKS": 1000, "CROWD": 10} if FULL else {"CALLS": 60})


@pytest.mark.parametrize("name", NAMES if FULL else ["strings"])
def test_stacks_equal_single_steps(name):
    output = run_suite("software_source", f"single_steps and {name}",
                       TRUE_STACKS=2500 if FULL else 200)
    full, short, at_calls = map(int, re.search(r"(\d+) full stacks and (\d+) short ones, (\d+)",
                                               output).groups())
    # A short run does not get past the program's start, which is full of calls.
    assert short - (0 if FULL else at_calls) <= 0.05 * (full + short)


def test_the_shell_test_of_linux_as_an_ordinary_user():
    guest_tests.check_linux_test(ARCH, privileged=False, **MACHINE)


@pytest.mark.parametrize("machine", [MACHINE, WITHOUT_EXTENSIONS][:1 + FULL])
def test_instructions_against_the_cpu(machine):
    succeed("./soft_runner_test && ./soft_handler_test && "
            f"./soft_arm64_instructions_test {100000 if FULL else 4000}",
            machine, files=[built("unit/soft_runner_test"), built("unit/soft_handler_test"),
                            built("unit/soft_arm64_instructions_test")])


def compile_demo(output, *flags):
    run(tool("clang-19"), "--target=aarch64-linux-gnu",
        f"--sysroot={vm.prepare('sysroot.sh', 'host')}",
        "-fuse-ld=lld", "-O2", "-fno-inline", "-fno-pie", "-no-pie", "-gline-tables-only",
        "-fdebug-info-for-profiling", "-Wl,--emit-relocs", "-DROUNDS=400000", *flags, "-o", output,
        vm.CHECKOUT / "tools/demo/words.c")
    return output


def edge_shares(data, binary):
    edges = Counter((source, target, kind) for source, target, kind in re.findall(
        rf"(\w+) \({binary}\)/(\w+) \({binary}\)/\S/\S/\S/\d+/(\w+)",
        perf("script", "-f", "-i", data, "-F", "brstack,dso").stdout))
    return Counter({edge: 100 * count / edges.total() for edge, count in edges.items()})


def test_edges_agree_with_brbe_and_serve_the_optimisers(tmp_path):
    app, ours, theirs = compile_demo(tmp_path / "app"), tmp_path / "software", tmp_path / "hardware"
    expected = succeed("for source in software hardware; do perf record -q -N -F 4000 -e cycles:u"
                       " -j any,save_type,u --branch-source=$source -o $source ./app || exit; done",
                       {**MACHINE, "cpu": "brbe-records=32"}, files=[app], out=tmp_path,
                       kernel=None)
    software, hardware = edge_shares(ours, app), edge_shares(theirs, app)
    apart = (software - hardware).total()
    print(f"{len(software)} and {len(hardware)} edges; {apart:.1f}% lie on other edges")
    assert len(hardware) > 10 and apart < 5

    for kind in "bolt", "sampleprof":
        perf("export", "-i", ours, "--format", kind, "--binary", app, "-o", tmp_path / kind)
    bolted = run(tool("llvm-bolt"), app, "-data", tmp_path / "bolt", "-pa", "-split-functions",
                 "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-o", tmp_path / "bolted")
    assert re.search(r"\b[3-9] out of \d+ functions .* have non-empty", bolted.stdout)
    listing = compile_demo(tmp_path / "app.ll", f"-fprofile-sample-use={tmp_path}/sampleprof", "-S",
                           "-emit-llvm").read_text()
    assert re.search(r'"function_entry_count", i64 [1-9]', listing) and "branch_weights" in listing
    rebuilt = compile_demo(tmp_path / "rebuilt", f"-fprofile-sample-use={tmp_path}/sampleprof")
    assert succeed("./bolted && ./rebuilt", files=[tmp_path / "bolted", rebuilt]) == expected
