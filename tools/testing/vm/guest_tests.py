# SPDX-License-Identifier: GPL-2.0
"""What the drivers' tests share: shell tests in a guest, and kernels that are altered."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import vm


def run_linux_test(arch: str, **options: Any) -> vm.Result:
    """Runs Linux's test_brstack.sh, as it is in the source package. Options are vm.run()'s."""
    folder = vm.prepare("../setup/linux-source.sh") / "tools/perf/tests/shell"
    return vm.run(arch, "./test_brstack.sh", files=[folder / "test_brstack.sh", folder / "lib"],
                  **options)


def run_our_test(arch: str, name: str, **options: Any) -> vm.Result:
    """Runs one script of tools/perf/tests/shell."""
    return vm.run(arch, f"shell/{name}", files=[vm.CHECKOUT / "tools/perf/tests/shell"], **options)


def altered_kernel(arch: str, path: str, old: str, new: str) -> Path:
    """Builds the guest's kernel with OLD replaced in one file of the checkout, which stays as is."""
    with tempfile.TemporaryDirectory() as scratch:
        for folder in ("drivers", "include", "tools/series", "tools/testing/setup",
                       "tools/testing/vm"):
            shutil.copytree(vm.CHECKOUT / folder, Path(scratch, folder))
        text = Path(scratch, path).read_text()
        if text.count(old) != 1:
            raise ValueError(f"{path} has {old!r} {text.count(old)} times, not once")
        Path(scratch, path).write_text(text.replace(old, new))
        return Path(subprocess.check_output([f"{scratch}/tools/testing/vm/kernel.sh", arch],
                                            text=True).strip())
