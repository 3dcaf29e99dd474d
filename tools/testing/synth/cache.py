# SPDX-License-Identifier: GPL-2.0
"""Things that are made once and kept outside the checkout, beside the reference perf."""

import fcntl
import hashlib
import os
import shutil
from pathlib import Path
from typing import Callable, Iterable


def cache_root() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("BRPERF_CACHE") or home / "brperf")


def cache_entry(name: str, inputs: Iterable[Path | str], make: Callable[[Path], object]) -> Path:
    """The folder that `make` fills, once for each content of the input files and strings."""
    digest = hashlib.sha256()
    for item in inputs:
        digest.update((item.read_bytes() if isinstance(item, Path) else item.encode()) + b"\0")
    folder = cache_root() / f"{name}-{digest.hexdigest()[:12]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / ".complete").touch()
    return folder
