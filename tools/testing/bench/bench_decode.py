# SPDX-License-Identifier: GPL-2.0
"""`script` and `report` against perf 6.12, against `cat`, and as their input grows."""

from . import inputs
from .harness import Bench

# The arguments, and the aim against perf 6.12.
_JOBS = {
    "brstack": (["script", "-F", "pid,ip,brstack"], 60),
    "brstacksym": (["script", "-F", "brstacksym"], 40),
    "report": (["report", "-b", "--stdio"], 100),
    "history": (["report", "--branch-history", "--stdio"], 50),
}
_BRSTACK = _JOBS["brstack"][0]
_REPORT = _JOBS["report"][0]


def _headlines(bench: Bench) -> None:
    for job, (arguments, aim) in _JOBS.items():
        if bench.wants(f"standard-{job}"):
            bench.versus_reference(f"standard-{job}", [*arguments, "-i", inputs.standard()],
                                   aim=aim)
    if bench.wants("limit"):
        bench.compare("limit", bench.measure([bench.perf, *_BRSTACK, "-i", inputs.standard()]),
                      bench.measure(["cat", inputs.standard()]), peer_name="cat")


def _threads(bench: Bench) -> None:
    for job, (arguments, _) in _JOBS.items():
        if bench.wants(f"threads-{job}"):
            command = [str(bench.perf), *arguments, "-i", str(inputs.standard())]
            bench.compare(f"threads-{job}", bench.measure(command),
                          bench.measure(command, env={"BRPERF_THREADS": "1"}),
                          peer_name="one thread")


def _outputs(bench: Bench) -> None:
    if bench.wants("to-file"):
        bench.versus_reference("to-file", [*_BRSTACK, "-i", inputs.standard()],
                               output=bench.scratch / "listing")
        (bench.scratch / "listing").unlink()
    if bench.wants("to-pipe"):
        piped = ["bash", "-o", "pipefail", "-c", '"$0" "$@" | cat']
        arguments = [*_BRSTACK, "-i", str(inputs.standard())]
        bench.compare("to-pipe", *bench.measure_both([*piped, bench.perf, *arguments],
                                                     [*piped, bench.reference, *arguments]))


def _other_inputs(bench: Bench) -> None:
    for name, arguments, recording in (("compressed-brstack", _BRSTACK, inputs.compressed),
                                       ("system-wide-brstack", _BRSTACK, inputs.system_wide),
                                       ("system-wide-report", _REPORT, inputs.system_wide)):
        if bench.wants(name):
            bench.versus_reference(name, [*arguments, "-i", recording()])
    for job, (arguments, _) in _JOBS.items():
        if bench.wants(f"start-up-{job}"):
            bench.versus_reference(f"start-up-{job}", [*arguments, "-i", inputs.tiny()], aim=1)


def _growth(bench: Bench) -> None:
    for job in ("brstack", "brstacksym", "report"):
        if bench.wants(f"1GB-{job}"):
            small, large = (bench.measure([bench.perf, *_JOBS[job][0], "-i", recording()])
                            for recording in (inputs.standard, inputs.tenfold))
            bench.bound(f"1GB-{job}-memory", large.megabytes, " MB", at_most=256)
            bench.bound(f"1GB-{job}-time", large.wall / small.wall, "x that of 100 MB", at_most=12)


def run(bench: Bench) -> None:
    for part in (_headlines, _threads, _outputs, _other_inputs, _growth):
        part(bench)
