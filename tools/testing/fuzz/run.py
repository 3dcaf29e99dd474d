# SPDX-License-Identifier: GPL-2.0
"""Runs the fuzzers that were built in a folder. An input that fails is left there."""
import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from fuzz.seeds import SEEDS

SHORT_RUNS = 20000


def fuzz(build: Path, name: str, minutes: float) -> bool:
    # A long run goes on from what the last one found; the short one is the same every time.
    with tempfile.TemporaryDirectory() as scratch:
        corpus = build / f"{name}-corpus" if minutes else Path(scratch)
        corpus.mkdir(exist_ok=True)
        SEEDS[name](corpus)
        length = ([f"-max_total_time={round(minutes * 60)}"] if minutes
                  else ["-seed=1", f"-runs={SHORT_RUNS}"])
        result = subprocess.run(
            [str(build / f"{name}_fuzz"), str(corpus), *length, "-timeout=60", "-close_fd_mask=3",
             f"-artifact_prefix={build}/{name}-"],
            stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, errors="replace", check=False)
    lines = result.stderr.splitlines()
    print(f"{name}:", "\n".join(lines[-60:] if result.returncode else lines[-1:]), flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--minutes", type=float, default=0)
    args = parser.parse_args()
    sources = sorted(Path(__file__).parent.glob("*_fuzz.c"))
    names = args.names or [source.name.removesuffix("_fuzz.c") for source in sources]
    results = [fuzz(args.build, name, args.minutes) for name in names]
    print(f"{sum(results)} passed, {results.count(False)} failed, 0 skipped")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
