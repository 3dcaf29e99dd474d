# SPDX-License-Identifier: GPL-2.0
"""The BRBE driver in Linux 6.12, on QEMU's model. `make test-brbe` runs these."""

import functools
import re
import subprocess

import pytest

import guest_tests
import vm

ARCH = "arm64"
DRIVER = "drivers/perf/arm_brbe.c"
SHOW_CAP = "cat /sys/bus/event_source/devices/*/caps/branches"
NVHE = "arm64_sw.hvhe=0 id_aa64mmfr1.vh=0"

# Each has vm.run()'s options, the buffer's depth, and what the kernel's log must say of the mode.
MACHINES = {
    "vhe-64": ({}, 64, ["]: VHE mode initialized"]),
    "nvhe-32": ({"append": NVHE}, 32, ["Hyp nVHE mode initialized"]),
    "el1-16": ({"machine": "virtualization=off"}, 16, ["started at EL1"]),
    "hvhe-nmi-8": ({"append": "arm64_sw.hvhe=1 irqchip.gicv3_pseudo_nmi=1"}, 8,
                   ["hVHE mode initialized", "using NMIs"]),
}


def cases_of(machine):
    lacks = ("two_pmus", "kvm") if machine == "el1-16" else "two_pmus"
    return [name for name in guest_tests.case_names(ARCH) if not name.startswith(lacks)]


program = functools.partial(guest_tests.program, ARCH)
run_cases = functools.partial(guest_tests.run_cases, ARCH, timeout=1800)


# The longest come first, so that the workers finish together.
def test_the_shell_test_of_linux():
    guest_tests.check_linux_test(ARCH)


@pytest.mark.long
@pytest.mark.parametrize("name", ["filters", "levels"])
def test_our_shell_tests(name):
    # The guest judges each entry in awk, so short stacks save most of the time.
    guest_tests.check_our_tests(ARCH, name, cpu="brbe-records=16")


@functools.cache
def run_all_cases(machine):
    options, depth, _ = MACHINES[machine]
    try:
        return run_cases(*cases_of(machine), then=SHOW_CAP, cpu=f"brbe-records={depth}", **options)
    except vm.GuestError as error:
        # As a result it is cached, and so spares each further test a boot.
        return vm.Result(1, str(error), "")


def on_each_machine(parameters):
    """One boot serves all the tests of a machine, so they go to one worker."""
    return [pytest.param(machine, *rest, marks=pytest.mark.xdist_group(machine))
            for machine in MACHINES for rest in parameters(machine)]


@pytest.mark.parametrize("machine,case", on_each_machine(
    lambda machine: [(name,) for name in cases_of(machine)]))
def test_case(machine, case):
    output = run_all_cases(machine).output
    assert f"PASS {case}" in output.splitlines(), output


@pytest.mark.parametrize(("machine",), on_each_machine(lambda machine: [()]))
def test_the_machine_is_as_named(machine):
    _, depth, phrases = MACHINES[machine]
    result = run_all_cases(machine)
    assert result.output.endswith(f"\n{depth}\n")
    for phrase in phrases:
        assert phrase in result.kernel_log


def test_the_shell_test_of_linux_on_the_driver_of_linux():
    """Holds the model against a driver that was written for silicon. Not a part of CI."""
    guest_tests.check_linux_test(ARCH, kernel=vm.prepare("debian-kernel.sh", ARCH))


@pytest.mark.parametrize("machine", MACHINES)
def test_the_docs_on_the_driver_of_linux(machine):
    """The table in the docs must say what Linux's own driver does in each case, in each mode."""
    options, depth, phrases = MACHINES[machine]
    claimed = guest_tests.claimed_verdicts("brbe.md", "Linux", machine)
    cases = [case for case in cases_of(machine) if case in claimed]
    result = run_cases(*cases, kernel=vm.prepare("debian-kernel.sh", ARCH),
                       cpu=f"brbe-records={depth}", **options)
    seen = guest_tests.verdicts(result)
    assert {case: seen[case][0] for case in cases} == {case: claimed[case] for case in cases}, seen
    assert phrases[0] in result.kernel_log
    for case in ("exact_sequence", "each_filter", "full_depth", "freeze", "freeze_on_cycles"):
        assert seen[case][0] == "PASS", seen[case]


def probe(**options):
    result = vm.run(ARCH, f"./pmu_probe; {SHOW_CAP} 2>/dev/null || echo no cap",
                    files=[program("pmu_probe")], **options)
    return [line.split(": ")[-1] for line in result.output.splitlines()]


# What `branches` counts; stacks on CPU 0, on CPU 1 and on any; caps/branches.
@pytest.mark.parametrize("cpu,expected", [
    ("brbe-records=0", ["2 a round", "EOPNOTSUPP", "EOPNOTSUPP", "EOPNOTSUPP", "no cap"]),
    ("brbe-records-odd=0,pc-write-retired=0",
     ["2 a round", "yes", "EOPNOTSUPP", "EOPNOTSUPP", "64"]),
    ("brbe-records=0,brbe-records-odd=8,br-retired=0",
     ["1 a round", "EOPNOTSUPP", "yes", "EOPNOTSUPP", "8"]),
    ("br-retired=0,pc-write-retired=0", ["ENOENT", "yes", "yes", "yes", "64"]),
])
def test_cpus_that_lack_something(cpu, expected):
    assert probe(cpu=cpu) == expected


@pytest.mark.long
def test_the_option_off():
    kernel = guest_tests.altered_kernel(ARCH, "tools/testing/vm/config/arm64.config",
                                        "CONFIG_ARM64_BRBE=y\n", "")
    assert probe(kernel=kernel) == ["2 a round", *["EOPNOTSUPP"] * 3, "no cap"]


def test_unequal_depths():
    cases = ["full_depth", "history_between_events", "unbroken_under_load"]
    output = run_cases(*cases, cpu="brbe-records-odd=8").output
    assert output.splitlines() == [f"PASS {case}" for case in cases]


def test_two_pmus_of_different_depth():
    """`perf record` opens an event on each, here for a task and for all CPUs at once."""
    result = run_cases("two_pmus", cpu="two-pmus=1,brbe-records-odd=16", then=f"""
        export {guest_tests.ON_HARDWARE}
        loop='perf test -w brstack 30000'
        perf record -N -q -a -j any,u -c 50021 -o all -- perf record -N -q -j any,u -c 20011 \\
            --sample-cpu -o task -- bash -c "taskset 1 $loop; taskset 2 $loop"
        for file in all task; do
            perf script -i $file -F cpu,brstack |
                awk '{{ if (NF - 1 > most[$1]) most[$1] = NF - 1 }}
                     END {{ print most["[000]"], most["[001]"] }}'
        done""")
    assert result.output.splitlines() == ["PASS two_pmus", "64 16", "64 16"]


def test_power_down():
    cases = ["stale_history", "isolation_cpu_wide", "full_depth"]
    result = run_cases(*cases, cpu="idle-power-down=1", append="maxcpus=1",
                       then="cat /sys/devices/system/cpu/cpu0/cpuidle/state1/rejected")
    *verdicts, power_downs = result.output.splitlines()
    assert verdicts == [f"PASS {case}" for case in cases]
    # QEMU returns from the power-down call, which Linux counts as a rejection.
    assert int(power_downs) > 10


@pytest.mark.long
@pytest.mark.parametrize("old,new,case,complaint", [
    ("BRBCR_ELx_FZP | ", "", "freeze", "stacks end at the overflow"),
    ("n / BRBE_BANK_SIZE)", "0)", "exact_sequence", "a stack has a gap"),
    ("return filter & (privileged ? WANT_KERNEL : WANT_USER);", "return true;",
     "unprivileged", "got a kernel address"),
    ("\t}\n\n\treturn false;\n}\n\n/* Fills", "\t}\n\n\treturn n < cpu->depth;\n}\n\n/* Fills",
     "history_after_loss", "a stack has a gap"),
], ids=["freeze", "bank-switch", "privilege-filter", "marker"])
def test_a_broken_driver_is_noticed(old, new, case, complaint):
    output = run_cases(case, kernel=guest_tests.altered_kernel(ARCH, DRIVER, old, new)).output
    assert output.startswith(f"FAIL {case}") and complaint in output


@pytest.mark.long
def test_a_driver_for_the_newest_core_fails_on_the_oldest():
    guest_tests.check_the_oldest_core(ARCH)


def test_a_kernel_warning_fails_a_run():
    with pytest.raises(vm.GuestError, match="kernel warned"):
        vm.run(ARCH, "echo 'WARNING: on purpose' >/dev/kmsg")


def host_perf(folder, *arguments):
    return subprocess.run([vm.CHECKOUT / "build/perf", *arguments], cwd=folder, check=True,
                          stdout=subprocess.PIPE, text=True, env={"BRPERF_FALLBACK": "0"}).stdout


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Made with `make vm`. Event 9 counts exceptions, of which every other is the PMU's own."""
    folder = tmp_path_factory.mktemp("recording")
    command = """set -e
        perf record -o perf.data -j any,u,k -e r9 -c 2 ./exceptions
        perf script -F brstack >neon.txt
        BRPERF_SIMD=0 perf script -F brstack >scalar.txt
        echo "$(cat /proc/kallsyms)" >kallsyms"""
    subprocess.run(["make", "-s", "vm", f"ARCH={ARCH}", f"RUN={command}", f"OUT={folder}",
                    f"FILES={program('exceptions')}"], cwd=vm.CHECKOUT, check=True)
    return folder


@pytest.mark.xdist_group("recording")
@pytest.mark.parametrize("source,name", [
    ("data_fault", "FAULT_DATA"),
    (r"\[unknown\]", "FAULT_INST"),
    ("alignment_fault", "FAULT_ALGN"),
    ("software_breakpoint", "ARM64_DEBUG_INST"),
    ("hardware_breakpoint", "ARM64_DEBUG_INST"),
    ("watchpoint", "ARM64_DEBUG_DATA"),
])
def test_the_host_names_each_exception(recording, source, name):
    assert f"/{name}/" in host_perf(recording, "script", "-F", "brstack")
    named = host_perf(recording, "script", "--kallsyms", "kallsyms", "-F", "brstacksym")
    assert re.search(rf"(^|\s){source}[^/ ]*/vectors\+\w+/-/-/-/\d+/{name}/", named)


@pytest.mark.xdist_group("recording")
def test_the_host_resolves_the_history(recording):
    report = host_perf(recording, "report", "--branch-history", "--stdio", "-g", "graph,0",
                       "--kallsyms", "kallsyms")
    assert re.search(r"data_fault exceptions\.c:\d+", report)
    assert "vectors" in report


@pytest.mark.xdist_group("recording")
def test_neon_and_scalar_text_agree(recording):
    neon = (recording / "neon.txt").read_text()
    assert neon.count("/") > 10000
    assert neon == (recording / "scalar.txt").read_text()
    assert neon == host_perf(recording, "script", "-F", "brstack")
