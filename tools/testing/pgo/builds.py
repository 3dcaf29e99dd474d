# SPDX-License-Identifier: GPL-2.0
"""Each optimiser's build of a program with each kind of profile. Every step is cached."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from synth import cache_entry

from .programs import Subject, run

LLVM = Path("/usr/lib/llvm-19/bin")
PROFILES = ("none", "ip samples", "branch stacks", "instrumentation")

_SAMPLES_A_SECOND = "4000"
_COMMON = ["-O2", "-w", "-fno-pie", "-no-pie", "-Wl,--build-id"]
_CLANG = ["clang-19", *_COMMON, "-fuse-ld=lld", "-Wl,--emit-relocs", "-gdwarf-4",
          "-gline-tables-only", "-fdebug-info-for-profiling"]
# AutoFDO 0.19 reads no DWARF 5.
_GCC = ["gcc-11", *_COMMON, "-gdwarf-4", "-g1"]
_BOLT = ["-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions",
         "-split-all-cold"]

Argument = Path | str


@dataclass
class Builder:
    """IP samples are recorded by the reference perf, and branch stacks by ours."""

    subject: Subject
    perf: Path
    reference: Path

    def _step(self, output: str, *commands: Sequence[Argument],
              beside: Sequence[Path] = ()) -> Path:
        """Runs the commands in a folder of their own, with copies of the files `beside`."""
        def make(folder: Path) -> None:
            print(f"{self.subject.name}: {Path(commands[-1][0]).name} makes {output}",
                  file=sys.stderr, flush=True)
            for path in beside:
                shutil.copy(path, folder)
            for command in commands:
                run(*command, cwd=folder, env={
                    **os.environ, "BRPERF_FALLBACK": "0",
                    "PATH": f"{self.reference.parent}:{os.defpath}"})

        inputs: list[Argument] = [repr(commands), repr(beside)]
        if any(self.subject.train[-1] in command for command in commands):
            inputs += self.subject.training_files
        if any(self.perf in command for command in commands):
            inputs.append(self.perf)
        return cache_entry(f"pgo/{self.subject.name}/{output}", inputs, make) / output

    def _compile(self, *compiler: str, beside: Sequence[Path] = ()) -> Path:
        name = self.subject.name
        return self._step(name, [*compiler, "-o", name, *self.subject.build], beside=beside)

    def _record(self, binary: Path, profile: str) -> Path:
        if profile == "ip samples":
            record: list[Argument] = [self.reference, "record", "-N", "-e", "cpu-clock:u"]
        else:
            record = [self.perf, "record", "-N", "--branch-source=software", "-j", "any,u"]
        return self._step("perf.data",
                          [*record, "-F", _SAMPLES_A_SECOND, "--", binary, *self.subject.train])

    def _export(self, kind: str, binary: Path, recording: Path) -> list[Argument]:
        return [self.perf, "export", "--format", kind, "--binary", binary, "-i", recording,
                "-o", "counts"]

    def _ips_as_ranges(self, binary: Path, recording: Path) -> Path:
        """llvm-profgen takes no plain samples, so each becomes a range of one instruction."""
        def make(folder: Path) -> None:
            hits = Counter(subprocess.check_output(
                [self.reference, "script", "-F", "ip", "--dsos", binary.name, "-i", recording],
                text=True).split())
            ranges = "".join(f"{ip}-{ip}:{count}\n" for ip, count in hits.items())
            (folder / "counts").write_text(f"{len(hits)}\n{ranges}0\n")

        return cache_entry(f"pgo/{self.subject.name}/counts", [str(recording)], make) / "counts"

    def clang(self, profile: str) -> Path:
        if profile == "none":
            return self._compile(*_CLANG)
        if profile == "instrumentation":
            counting = self._compile(*_CLANG, "-fprofile-generate=.")
            merged = self._step("profdata", [counting, *self.subject.train],
                                [LLVM / "llvm-profdata", "merge", "-o", "profdata", "."])
            return self._compile(*_CLANG, f"-fprofile-use={merged}")
        plain = self.clang("none")
        recording = self._record(plain, profile)
        if profile == "ip samples":
            counts = self._ips_as_ranges(plain, recording)
        else:
            counts = self._step("counts", self._export("llvm", plain, recording))
        converted = self._step("prof", [
            LLVM / "llvm-profgen", f"--binary={plain}", f"--unsymbolized-profile={counts}",
            "--use-offset=false", "--output=prof"])
        return self._compile(*_CLANG, "-fsample-profile-use-profi",
                             f"-fprofile-sample-use={converted}")

    def gcc(self, profile: str) -> Path:
        if profile == "none":
            return self._compile(*_GCC)
        if profile == "instrumentation":
            counting = self._compile(*_GCC, "-fprofile-generate")
            # The counts would be written beside the build. These settings send them to ".".
            counts = self._step("gcda", ["env", "GCOV_PREFIX=gcda", "GCOV_PREFIX_STRIP=999",
                                         counting, *self.subject.train])
            return self._compile(*_GCC, "-fprofile-use", beside=sorted(counts.iterdir()))
        plain = self.gcc("none")
        recording = self._record(plain, profile)
        convert = ["create_gcov", f"--binary={plain}", "--gcov_version=1", "--gcov=afdo"]
        if profile == "ip samples":
            converted = self._step("afdo", [*convert, f"--profile={recording}", "--use_lbr=false"])
        else:
            converted = self._step("afdo", self._export("autofdo", plain, recording),
                                   [*convert, "--profiler=text", "--profile=counts"])
        return self._compile(*_GCC, f"-fauto-profile={converted}")

    def bolt(self, profile: str) -> Path:
        plain = self.clang("none")
        if profile == "none":
            return plain
        convert: list[Argument] = [LLVM / "perf2bolt", plain, "-o", "fdata"]
        if profile == "instrumentation":
            converted = self._step(
                "fdata", [LLVM / "llvm-bolt", plain, "-instrument", "-instrumentation-file=fdata",
                          "-o", "counting"], ["./counting", *self.subject.train])
        elif profile == "ip samples":
            converted = self._step("fdata", [*convert, "-nl", "-p", self._record(plain, profile)])
        else:
            converted = self._step("fdata",
                                   self._export("bolt", plain, self._record(plain, profile)),
                                   [*convert, "-pa", "-p", "counts"])
        name = self.subject.name
        return self._step(name, [LLVM / "llvm-bolt", plain, "-data", converted, *_BOLT, "-o", name])


OPTIMISERS: dict[str, Callable[[Builder, str], Path]] = {
    "clang": Builder.clang, "gcc": Builder.gcc, "bolt": Builder.bolt}
