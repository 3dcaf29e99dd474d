# SPDX-License-Identifier: GPL-2.0
"""The AMD LBRv2 driver in Linux 6.12, on QEMU's model. `make test-amd-lbr` runs these."""

import functools
import re
import statistics

import pytest

import guest_tests
import vm
from guest_tests import verdicts

ARCH = "x86_64"
NOISE = "speculation=on,erroneous=7,skid=0"
# What needs a noisy machine or its lack of skid, and the other cases that it could upset.
NOISE_CASES = ["erroneous_entries", "speculative_entries", "kernel_classes"]
ALSO_WITH_NOISE = ["exact_sequence", "short_period", "each_filter", "history_after_sleep",
                   "snapshot_kernel", "handler_hidden", "kernel_stacks", "mispredictions"]
QUIET_CASES = [name for name in guest_tests.case_names(ARCH) if name not in NOISE_CASES]

# Each has vm.run()'s options and its cases. Addresses have 57 bits with la57, and otherwise 48.
MACHINES = {
    "freeze": ({}, QUIET_CASES),
    "no-freeze": ({"pmu": "freeze=off", "cpu": "la57=off", "append": "mitigations=off"},
                  QUIET_CASES),
    # The NMI's way in leaves nothing of a kernel stack here.
    "mitigated-no-freeze": ({"pmu": "freeze=off"},
                            ["exact_sequence", "leads_to_sample", "handler_hidden"]),
    "noisy-freeze": ({"pmu": NOISE}, NOISE_CASES + ALSO_WITH_NOISE),
    "noisy-no-freeze": ({"pmu": f"freeze=off,{NOISE}", "append": "mitigations=off"},
                        NOISE_CASES + ALSO_WITH_NOISE),
}
PARTS = ["freeze", "no-freeze"]

# The cases above run under all of lockdep. The long shell tests do without its slowest part.
FASTER = "lockdep.prove_locking=0"
# With fixed periods, this loop is sure of 20 samples. At the default frequency it may get few.
LOOP = "-o a -- perf test -w brstack 50000"
TOOL_STEPS = {
    "caps": "cd /sys/bus/event_source/devices/cpu/caps; grep -H . branch*",
    "flags": "grep -m1 ^flags /proc/cpuinfo",
    "doctor": "perf doctor",
    "plain": f"perf record -N -b -c 100003 {LOOP} && perf script -i a -F brstack",
    "kernel": f"perf record -N -j any,k -c 100003 {LOOP} && perf script -i a -F brstack",
    "taken": f"perf record -N -j any,u -e ex_ret_brn_tkn -c 20011 {LOOP} && "
             "perf script -i a -F event,brstacksym",
    "together": "perf record -N -a -j any,u -c 100003 -o all -- perf record -N -j any,u -c 100019 "
                f"{LOOP} && perf script -i all -F brstacksym && echo --- && "
                "perf script -i a -F brstacksym",
    "stock": f"./perf record -N --no-buildid -j any,u,save_type -c 100003 {LOOP} && "
             "./perf script -i a -F brstacksym",
}
KERNEL_TARGET = re.compile(r"/0xffff[0-9a-f]{12}/[PM]/")
USER_TARGET = re.compile(r"/0x[0-9a-f]{1,12}/[PM]/")


def faster(machine, append=""):
    """The machine's options for a long shell test."""
    options = MACHINES[machine][0]
    return {**options, "append": f"{options.get('append', '')} {FASTER} {append}"}


def linux_kernel():
    return guest_tests.altered_kernel(ARCH, "tools/testing/vm/config/x86_64.config",
                                      "CONFIG_AMD_LBR=y\n", "")


@functools.cache
def run_machine(machine):
    options, cases = MACHINES[machine]
    return verdicts(guest_tests.run_cases(ARCH, *cases, **options))


def in_group(group, *values):
    """One boot serves all the tests of a group, so they go to one worker."""
    return pytest.param(*values, marks=pytest.mark.xdist_group(group))


@pytest.mark.long
def test_our_shell_tests_without_freeze():
    guest_tests.check_our_tests(ARCH, **faster("no-freeze"))


@pytest.mark.long
def test_the_check_of_a_real_machine():
    """This also runs all of `perf test` on a part with freeze."""
    result = guest_tests.check_as_real_machine(ARCH, append=FASTER)
    assert result.status == 0 and result.output.endswith("No check failed.\n"), result.output
    for phrase in ("has brperf's driver", "Safe RET", "\n6 passed, 0 failed, 0 skipped\n",
                   "PASS exact_sequence ", " kvm_guest ", "SKIP hotplug: it would disturb"):
        assert phrase in result.output
    assert len(result.output.splitlines()) < 70


def test_the_shell_test_of_linux():
    guest_tests.check_linux_test(ARCH, append=FASTER)


@pytest.mark.parametrize("machine,case", [in_group(machine, machine, case)
                                          for machine, (_, cases) in MACHINES.items()
                                          for case in cases])
def test_case(machine, case):
    assert run_machine(machine)[case] == ("PASS", "")


@functools.cache
def run_tool(driver, part):
    """The output of each of TOOL_STEPS, all of which must succeed."""
    script = [f"set -e; export {guest_tests.ON_HARDWARE} BRPERF_FALLBACK=0"]
    script += [f"echo '=== {name}'; ({step})" for name, step in TOOL_STEPS.items()]
    result = vm.run(ARCH, "\n".join(script), files=[vm.prepare("../setup/reference-perf.sh")],
                    kernel=linux_kernel() if driver == "driver_of_linux" else None,
                    **faster(part))
    assert result.status == 0, result.output[-4000:]
    return dict(section.split("\n", 1) for section in re.split(r"(?m)^=== ", result.output)[1:])


on_each_kernel = pytest.mark.parametrize("driver,part", [
    in_group(f"tool-{driver}-{part}", driver, part)
    for driver in ("ours", "driver_of_linux") for part in PARTS])


@on_each_kernel
def test_the_kernel_tells_about_freeze(driver, part):
    output = run_tool(driver, part)
    freeze_cap = [f"branch_freeze:{int(part == 'freeze')}"] if driver == "ours" else []
    assert output["caps"].split() == [*freeze_cap, "branches:16"]
    assert "amd_lbr_v2" in output["flags"].split()
    assert ("amd_lbr_pmc_freeze" in output["flags"].split()) == (part == "freeze")


@on_each_kernel
def test_record_narrows_to_user_branches_without_freeze(driver, part):
    output = run_tool(driver, part)["plain"]
    assert ("user branches only" in output) == (part == "no-freeze")
    assert bool(KERNEL_TARGET.search(output)) == (part == "freeze")
    assert USER_TARGET.search(output)


@on_each_kernel
def test_record_warns_about_kernel_branches_without_freeze(driver, part):
    output = run_tool(driver, part)["kernel"]
    assert bool(re.search("warning: .*cannot freeze.*-j any,u", output)) == (part == "no-freeze")
    assert KERNEL_TARGET.search(output) and not USER_TARGET.search(output)


@on_each_kernel
def test_doctor_judges_kernel_optimisation(driver, part):
    answer = "yes" if part == "freeze" else "no: .*cannot freeze"
    assert re.search(f"Kernel AutoFDO and Propeller +{answer}", run_tool(driver, part)["doctor"])


@on_each_kernel
def test_the_taken_branch_event(driver, part):
    assert len(re.findall(r"ex_ret_brn_tkn:.*brstack_foo\+\w+/brstack_bar\+0x0/",
                          run_tool(driver, part)["taken"])) >= 10


@on_each_kernel
def test_stock_perf_records(driver, part):
    assert len(re.findall(r"brstack_foo\+\w+/brstack_bar\+0x0/P/-/-/0/CALL/NON_SPEC_CORRECT_PATH",
                          run_tool(driver, part)["stock"])) >= 10


@on_each_kernel
def test_a_system_wide_recording_beside_a_task(driver, part):
    for text in run_tool(driver, part)["together"].split("\n---\n"):
        assert len(re.findall(r"brstack_foo\+\w+/brstack_bar\+0x0/", text)) >= 10


@pytest.mark.long
@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("mitigations", ["auto", "off"])
def test_the_docs_on_kernel_stacks(part, mitigations):
    """The median number of entries, for samples that were taken in the kernel."""
    result = vm.run(ARCH, "cat /sys/devices/system/cpu/vulnerabilities/spec_rstack_overflow\n"
                    "perf record -N -q -e cycles:k -j any,k -c 20011 -- "
                    "perf bench syscall basic --loop 5000 >/dev/null && perf script -F ip,brstack",
                    **faster(part, f"mitigations={mitigations}"))
    state, *lines = result.output.splitlines()
    assert ("Safe RET" in state) == (mitigations == "auto")
    depths = [len(line.split()) - 1 for line in lines if line.split()[0].startswith("ffff")]
    row = re.search(rf"^\| `mitigations={mitigations}`.*\| (.+) \| (.+) \|$",
                    (vm.CHECKOUT / "docs/amd-lbr.md").read_text(), re.M)
    documented = [int(figure) for figure in row[1 + PARTS.index(part)].split(" or ")]
    assert len(depths) > 100 and statistics.median(depths) in documented


def test_a_cpu_without_a_branch_stack():
    result = vm.run(ARCH, "perf record -N -o a -c 10007 true && ! ls /sys/devices/cpu/caps/branch* "
                    f"&& ! {guest_tests.ON_HARDWARE} perf record -N -b -o a true",
                    pmu="depth=0,freeze=off", append=FASTER)
    assert result.status == 0, result.output


@pytest.mark.long
@pytest.mark.parametrize("old,new,machine,case", [
    ("\tif (!can_freeze())\n\t\treturn;\n", "", "no-freeze", "unchecked MSR"),
    ("\t\tskipped = count_nmi_entry(entries, count);\n",
     "\t\tskipped = count_nmi_entry(entries, 0);\n", "no-freeze", "handler_hidden"),
    ("amd_lbr_is_kernel(entry->from) && !", "false && !", "freeze", "unprivileged"),
    ("entry->from <= MAX_INSN_SIZE;", "entry->from == 0;", "freeze", "fused_branches"),
    ("set_freeze(lbr->record & RECORD_KERNEL);", "set_freeze(true);", "freeze", "leads_to_sample"),
    ("if (this_cpu_read(lbr_cpu.record))\n\t\tamd_lbr_pause();", "", "freeze", "kvm_guest"),
], ids=["freeze-bit", "handler", "privilege", "fusion", "skid", "guest"])
def test_a_broken_driver_fails(old, new, machine, case):
    source, = (file for file in vm.CHECKOUT.glob("drivers/perf/amd_lbr*.c")
               if old in file.read_text())
    kernel = guest_tests.altered_kernel(ARCH, f"drivers/perf/{source.name}", old, new)
    run = functools.partial(guest_tests.run_cases, ARCH, kernel=kernel, **MACHINES[machine][0])
    if case in QUIET_CASES:
        assert verdicts(run(case))[case][0] == "FAIL"
    else:
        with pytest.raises(vm.GuestError, match=case):
            run("kernel_stacks")


@pytest.mark.long
def test_a_driver_for_the_newest_core_fails_on_the_oldest():
    guest_tests.check_the_oldest_core(ARCH)


def test_the_shell_test_of_linux_on_the_driver_of_linux():
    guest_tests.check_linux_test(ARCH, kernel=vm.prepare("debian-kernel.sh", ARCH))


@pytest.mark.parametrize("part", PARTS)
def test_the_newest_driver_of_linux(part):
    """Holds the model, with its skid, against a driver that was written for silicon."""
    cases = ["exact_sequence", "each_filter", "full_depth",
             "kernel_stacks" if part == "freeze" else "short_period"]
    result = guest_tests.run_cases(ARCH, *cases, kernel=vm.prepare("debian-kernel.sh", ARCH),
                                   **MACHINES[part][0])
    assert verdicts(result) == dict.fromkeys(cases, ("PASS", ""))


@pytest.mark.parametrize("part,column", zip(PARTS, ["Linux 6.12.122, with freeze",
                                                    "Without freeze"]))
def test_the_docs_on_the_driver_of_linux(part, column):
    """The table in the docs must say what Linux's own driver does in each of its cases."""
    listed = guest_tests.claimed_verdicts("amd-lbr.md", column)
    run = functools.partial(guest_tests.run_cases, ARCH, kernel=linux_kernel(),
                            append="mitigations=off")
    freeze = "freeze=on" if part == "freeze" else "freeze=off"
    seen = verdicts(run(*(case for case in QUIET_CASES if case in listed), pmu=f"{freeze},skid=0"))
    seen |= verdicts(run(*NOISE_CASES, pmu=f"{freeze},{NOISE}"))
    assert {case: verdict for case, (verdict, _) in seen.items()} == listed, seen
