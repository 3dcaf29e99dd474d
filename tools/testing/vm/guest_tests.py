# SPDX-License-Identifier: GPL-2.0
"""What the drivers' tests share: shell tests in a guest, and kernels that are altered."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import pytest

import vm

# Without this, the software source could cover for a driver that does not work.
ON_HARDWARE = "BRPERF_BRANCH_SOURCE=hardware"
AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"


def program(arch: str, name: str) -> Path:
    return vm.guest_build(arch) / "vm" / arch / name


def case_names(arch: str) -> list[str]:
    sources = (vm.HERE / "stacks/cases.c", vm.HERE / arch / "stack_test.c")
    return [name for source in sources
            for name in re.findall(r'^\t{ "(\w+)", \1(?:, \w+)? },$', source.read_text(), re.M)]


def run_cases(arch: str, *names: str, then: str = ":", **options: Any) -> vm.Result:
    """Runs those cases of stack_test, or all, and then a shell command."""
    return vm.run(arch, f"./stack_test --emulated {' '.join(names)}; {then}",
                  files=[program(arch, "stack_test")], **options)


def verdicts(result: vm.Result) -> dict[str, tuple[str, str]]:
    """Each case's verdict and reason."""
    return {case: (verdict, reason) for verdict, case, reason
            in re.findall(r"^(PASS|FAIL|SKIP) (\w+)(.*)", result.output, re.M)}


def claimed_verdicts(doc: str, column: str, machine: str = "") -> dict[str, str]:
    """What that column of the doc's table of cases says of each one that it has run.

    A cell that says "fails" names the machines on which its cases pass all the same.
    """
    text = (vm.CHECKOUT / "docs" / doc).read_text()
    head, _, *rows = ([cell.strip() for cell in line.split("|")] for line in
                      text[text.index("| Cases |"):].partition("\n\n")[0].splitlines())
    words = {"passes": "PASS", "fails": "FAIL"}
    cells = {case: row[head.index(column)] for row in rows
             for case in re.findall(r"`(\w+)`", row[1])}
    return {case: "PASS" if f"`{machine}`" in cell else words[word] for case, cell in cells.items()
            if (word := cell.partition(":")[0]) in words}


def check_linux_test(arch: str, privileged: bool = True, **options: Any) -> None:
    """Linux's test_brstack.sh, unchanged, must pass each part that it has the rights for."""
    folder = vm.prepare("../setup/linux-source.sh") / "tools/perf/tests/shell"
    result = vm.run(arch, f"{ON_HARDWARE if privileged else AS_NOBODY} ./test_brstack.sh",
                    files=[folder / "test_brstack.sh", folder / "lib"], **options)
    skipped = re.findall(r"\[Skipped.*", result.output)
    assert result.status == 0 and "[Passed]" in result.output, result.output
    expected = [] if arch == "arm64" else ["[Skipped not arm64]"]
    assert [skip for skip in skipped if privileged or "privileges" not in skip] == expected, skipped


def check_our_tests(arch: str, names: str = "filters levels", **options: Any) -> None:
    """The filter and privilege tests of `perf test` must pass, as root and as another user."""
    result = vm.run(arch, f"{ON_HARDWARE} perf test -v {names}", **options)
    assert result.status == 0 and result.output.endswith(" 0 failed, 0 skipped\n"), result.output


def check_as_real_machine(arch: str, **options: Any) -> vm.Result:
    """Runs what `make check-hardware` does. The output is the report."""
    return vm.run(arch, "./check.sh perf ./stack_test report >/dev/null 2>&1; status=$?\n"
                  "cat report; exit $status", **options,
                  files=[vm.HERE.parent / "hardware/check.sh", program(arch, "stack_test")])


def altered_kernel(arch: str, path: str, old: str, new: str, **environment: str) -> Path:
    """Builds the guest's kernel with OLD replaced in its copy of one file of the checkout."""
    with tempfile.TemporaryDirectory() as scratch:
        for folder in ("drivers", "include", "tools/series", "tools/testing/setup",
                       "tools/testing/vm"):
            shutil.copytree(vm.CHECKOUT / folder, Path(scratch, folder))
        text = Path(scratch, path).read_text()
        if text.count(old) != 1:
            raise ValueError(f"{path} has {old!r} {text.count(old)} times, not once")
        Path(scratch, path).write_text(text.replace(old, new))
        return Path(subprocess.check_output([f"{scratch}/tools/testing/vm/kernel.sh", arch],
                                            text=True, env=os.environ | environment).strip())


def check_the_oldest_core(arch: str) -> None:
    """The oldest release's perf core must trip a driver that does not allow for it."""
    kernel = altered_kernel(arch, "drivers/perf/branch_owner.h", "pmu_ctx ? pmu", "true ? pmu",
                            BRPERF_LINUX="oldest")
    with pytest.raises(vm.GuestError, match=r"(?s)Oops.*(brbe|lbr)_sched_task"):
        run_cases(arch, "cpu_wide_and_task", kernel=kernel)
