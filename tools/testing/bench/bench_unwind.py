# SPDX-License-Identifier: GPL-2.0
"""DWARF call graphs against perf 6.12, on its own recording of CPython's debug library at work."""

import subprocess
from pathlib import Path

from . import inputs
from .harness import Bench

_JOBS = {
    "script": ["script"],
    "script-no-inline": ["script", "--no-inline"],
    "report": ["report", "--stdio"],
}
_MAIN = "int Py_BytesMain(int, char **); int main(int n, char **v) { return Py_BytesMain(n, v); }"
# 3 s at 4,000 samples a second, each with 8 KB of stack, is 100 MB.
_WORK = """
import ast, inspect, json, pickle, time
while time.process_time() < 3:
    tree = pickle.loads(pickle.dumps(ast.parse(inspect.getsource(json.decoder))))
    compile(ast.unparse(tree), "decoder", "exec")
"""


def _record(bench: Bench) -> Path | None:
    python, recording = bench.scratch / "python", bench.scratch / "dwarf.data"
    subprocess.run(["gcc", "-o", python, "-x", "c", "-", "-x", "none", inputs.library().path],
                   input=_MAIN, text=True, check=True)
    result = subprocess.run(
        [bench.reference, "record", "-e", "cpu-clock:u", "-F", "4000", "--call-graph", "dwarf",
         "-o", recording, python, "-s", "-B", "-c", _WORK],
        env={"HOME": str(bench.scratch), "PYTHONHOME": "/usr"}, capture_output=True, text=True)
    if result.returncode:
        print(f"{bench.topic}: skipped, as perf 6.12 could not record:\n{result.stderr}")
    return None if result.returncode else recording


def run(bench: Bench) -> None:
    if any(map(bench.wants, _JOBS)) and (recording := _record(bench)):
        for job, arguments in _JOBS.items():
            bench.versus_reference(job, [*arguments, "-i", recording], aim=5)
        recording.unlink()
