# SPDX-License-Identifier: GPL-2.0
"""The recipes of docs/optimise.md, as they are written."""
import os
import re

import pytest

from exporting import LLVM, tool
from harness import BUILD, ROOT, run
from synth.fixtures import SOURCES

# What each recipe needs, and the profile that it leaves.
RECIPES = {"BOLT": (["llvm-bolt"], "app.fdata"),
           "Clang": (["clang-19", "llvm-profgen"], "app.prof"),
           "GCC": (["gcc-11", "create_gcov"], "app.afdo")}


def machine_code(binary):
    return run("objdump", "-s", "-j", ".text", binary).stdout.split(".text:")[1]


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(tmp_path, title):
    tools, profile = RECIPES[title]
    for name in tools:
        tool(name)
    recipes = dict(re.findall(r"^## (\w+)\n[^#]*?```sh\n(.*?)```",
                              (ROOT / "docs/optimise.md").read_text(), re.MULTILINE | re.DOTALL))
    assert recipes.keys() == RECIPES.keys()
    header = (SOURCES / "checksum.h").read_text()
    (tmp_path / "checksum.h").write_text(header.replace("return 1000;", "return 200000;"))
    (tmp_path / "app.c").write_text((SOURCES / "sorter.c").read_text() +
                                    (SOURCES / "checksum.c").read_text())
    run("sh", "-ec", recipes[title], cwd=tmp_path, env={"PATH": f"{BUILD}:{LLVM}:{os.defpath}"})
    run(tmp_path / "app.fast", 100)
    assert b"evaluate" in (tmp_path / profile).read_bytes()
    assert machine_code(tmp_path / "app.fast") != machine_code(tmp_path / "app")
