# SPDX-License-Identifier: GPL-2.0
"""Running our perf and the reference."""
import difflib
import functools
import itertools
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[4]
PROGRAMS = ROOT / "tools/testing/suite/programs"
BUILD = Path(os.environ.get("BRPERF_BUILD", ROOT / "build"))
PERF = BUILD / "perf"
SANITIZE = os.environ.get("BRPERF_SANITIZE", "")
CORPUS = Path(os.environ.get("BRPERF_CORPUS", ROOT.parent / "shared" / "corpus"))
SANITIZER_EXIT = 99

ON_X86 = os.uname().machine == "x86_64"
x86_only = pytest.mark.skipif(not ON_X86, reason="the code is x86-64's")


@functools.lru_cache(maxsize=None)
def reference_path():
    script = ROOT / "tools/testing/setup/reference-perf.sh"
    return Path(subprocess.check_output([script], text=True).strip())


def environment(**extra):
    """No hand-over, and none of the user's settings, cache or debuginfod servers."""
    env = {name: value for name, value in os.environ.items()
           if not name.startswith(("PERF_", "DEBUGINFOD_"))}
    env.update(BRPERF_FALLBACK="0", HOME="/nonexistent", PERF_CONFIG="/dev/null", LC_ALL="C",
               TZ="UTC")
    for sanitizer in "ASAN", "UBSAN", "TSAN":
        env[f"{sanitizer}_OPTIONS"] = f"exitcode={SANITIZER_EXIT}"
    env.update({name: str(value) for name, value in extra.items()})
    return env


def run(program, *args, check=True, env=None, text=True, timeout=300, **options):
    """subprocess.run with captured output. A signal or sanitizer report always fails."""
    command = [str(word) for word in (program, *args)]
    options.setdefault("stdout", subprocess.PIPE)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    if text:
        options.update(encoding="utf-8", errors="surrogateescape")
    result = subprocess.run(command, stderr=subprocess.PIPE, env=environment(**(env or {})),
                            timeout=timeout, **options)
    broke = program == PERF and (result.returncode < 0 or result.returncode == SANITIZER_EXIT)
    if broke or (check and result.returncode):
        pytest.fail(f"{' '.join(command)}: exit {result.returncode}\n{result.stderr}")
    return result


def perf(*args, **options):
    return run(PERF, *args, **options)


@functools.lru_cache(maxsize=None)
def confinement():
    """Takes from root's reference what would make its text depend on the machine.

    With CAP_SYS_RAWIO, it gives kernel addresses as places in /proc/kcore. With CAP_SYS_CHROOT, it
    visits other processes' mount namespaces, comes back outside a chroot, and finds no files.
    """
    if os.geteuid():
        return ()
    taken = "-sys_rawio" if subprocess.run(["ischroot"]).returncode else "-sys_rawio,-sys_chroot"
    return ("setpriv", f"--bounding-set={taken}", f"--inh-caps={taken}")


def reference(*args, env=None, **options):
    settings = {"PERF_CONFIG": Path(__file__).with_name("reference.config")}
    return run(*confinement(), reference_path(), *args, env={**settings, **(env or {})}, **options)


def assert_same_text(ours, theirs):
    """Shows only the first difference: pytest's own diff takes minutes on long texts."""
    if ours == theirs:
        return
    ours, theirs = ours.splitlines(True), theirs.splitlines(True)
    line = next(n for n, (a, b) in enumerate(itertools.zip_longest(ours, theirs)) if a != b)
    window = slice(max(line - 3, 0), line + 8)
    diff = difflib.unified_diff(theirs[window], ours[window], "expected", "ours")
    pytest.fail(f"first difference at line {line + 1}:\n{''.join(diff)}", pytrace=False)


def corpus_file(name):
    if not (CORPUS / name).exists():
        pytest.skip("no corpus of real recordings; set BRPERF_CORPUS")
    return CORPUS / name


def corpus_files():
    """For parametrize: every real recording, or one skip."""
    skip = pytest.mark.skip(reason="no corpus of real recordings; set BRPERF_CORPUS")
    found = [pytest.param(path, id=path.stem) for path in sorted(CORPUS.glob("*.data"))]
    return found or [pytest.param(None, marks=skip)]
