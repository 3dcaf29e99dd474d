# SPDX-License-Identifier: GPL-2.0
"""From a recording to an optimiser's profile: `perf export` against the converters' own way."""

import os
from pathlib import Path

from . import inputs
from .harness import Bench, Command, Cost

_LLVM = Path("/usr/lib/llvm-19/bin")


def _converter(kind: str, binary: Path, source: Path | str, aggregated: bool) -> Command:
    if kind == "bolt":
        return [_LLVM / "perf2bolt", binary, "-o", "profile", "-p", source, *["-pa"] * aggregated]
    reading = ([f"--unsymbolized-profile={source}", "--use-offset=false"] if aggregated else
               [f"--perfdata={source}"])
    return [_LLVM / "llvm-profgen", f"--binary={binary}", "--output=profile", *reading]


def _convert(bench: Bench, name: str, kind: str, binary: Path, recording: Path) -> None:
    def profile_of(command: Command, runs: int) -> Cost:
        profile = bench.scratch / "profile"
        cost = bench.measure(command, runs=runs,
                             env={"PATH": f"{bench.reference.parent}:{os.defpath}"})
        if profile.stat().st_size < 1000:
            raise SystemExit(f"{command[0]} made an empty profile")
        profile.unlink()
        return cost

    export = bench.measure([bench.perf, "export", "--format", kind, "--binary", binary,
                            "-i", recording, "-o", "counts"])
    finish = profile_of(_converter(kind, binary, "counts", True), 5)
    stock = _converter(kind, binary, recording, False)
    peer, peer_name = profile_of(stock, 1), Path(stock[0]).name
    whole = Cost(export.wall + finish.wall, export.cpu + finish.cpu,
                 max(export.megabytes, finish.megabytes))
    bench.compare(name, whole, peer, peer_name=peer_name, aim=15)
    bench.compare(f"{name}-export-alone", export, peer, peer_name=peer_name)


def run(bench: Bench) -> None:
    """Either way the converter has to read the binary, which takes longer the larger it is."""
    for kind in ("bolt", "llvm"):
        if bench.wants(f"{kind}-small-binary"):
            _convert(bench, f"{kind}-small-binary", kind, inputs.small_program().path,
                     inputs.over_small_program())
        if bench.wants(f"{kind}-large-binary"):
            _convert(bench, f"{kind}-large-binary", kind, inputs.library().path, inputs.standard())
