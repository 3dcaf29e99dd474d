#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Runs a shell command in an emulated machine with branch hardware, and brings its files back."""

import argparse
import functools
import io
import os
import re
import struct
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from initramfs import Initramfs

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[2]
MEMORY = 1 << 30
HOST_MEMORY = 4 << 30  # files may take half of it, and a compiler and Python are among them
PAGE = 4096
RESULT_DATA = PAGE - 24
RESULT_PAGE = struct.Struct(f"<8sII{RESULT_DATA}s8s")  # struct result_page in init.c
# "WARNING: See" is how a kernel with mitigations tells that the CPU lacks microcode.
KERNEL_WARNING = re.compile(r"^.*(WARNING:(?! See )|BUG:|Oops|Kernel panic|Call [Tt]race:|"
                            r"unchecked MSR|NMI received for unknown reason|detected stall).*$",
                            re.M)
# How a device model reports that the guest broke a rule of the architecture.
MODEL_FAULT = re.compile(r"^model fault: .*$", re.M)


@dataclass(frozen=True)
class Architecture:
    triplet: str
    machine: str
    cpu: str
    append: str
    qemu_options: tuple[str, ...] = ()
    pmu: str = ""  # the PMU, where it is a device and not a part of QEMU's CPU


ARCHITECTURES = {
    "arm64": Architecture(
        triplet="aarch64-linux-gnu",
        machine="virt,gic-version=3,virtualization=on,dtb-randomness=off",
        cpu="max,pauth-impdef=on,sve=off,sme=off",
        # With lockdep, a short period can expire on the way back from its own interrupt. At
        # this rate, throttling ends such a storm within each tick.
        append="console=ttyAMA0 sysctl.kernel.perf_event_max_sample_rate=20000"),
    "x86_64": Architecture(
        triplet="x86_64-linux-gnu",
        machine="microvm,acpi=off",
        # A Zen 4 server part. QEMU's MWAIT spins, so idle CPUs must use HLT.
        cpu="max,family=25,model=17,mpx=off,monitor=off",
        append="console=ttyS0 reboot=t",
        qemu_options=("-L", "/usr/share/qemu", "-bios", "qboot.rom"),
        pmu="amd-pmu"),
}


class GuestError(Exception):
    """The guest could not start or did not finish, or its kernel or a model complained."""


@dataclass(frozen=True)
class Result:
    status: int
    output: str  # standard output and error together; empty if they were shown live
    kernel_log: str


@functools.cache
def prepare(*command: str) -> Path:
    """Runs one of the scripts that bring something up to date and print its path."""
    done = subprocess.run([HERE / command[0], *command[1:]], stdout=subprocess.PIPE, text=True,
                          check=False)
    if done.returncode:
        raise GuestError(f"{' '.join(command)} failed")
    return Path(done.stdout.strip())


def guest_build(arch: str) -> Path:
    """The folder with the guest's perf, init and test programs."""
    return prepare("programs.sh", arch)


def pack_root(arch: str, command: str, files: Sequence[Path], as_host: bool,
              archive: Path) -> None:
    sysroot = prepare("sysroot.sh") if arch == "arm64" else Path("/")
    root = Initramfs(sysroot, ARCHITECTURES[arch].triplet)
    if as_host:
        root.add_system(prepare("sysroot.sh", "host"))
    root.add_file("/init", guest_build(arch) / "vm/init")
    root.add_text("/guest/command", command + "\n")
    # Files keep the host's paths, so that a recording of them resolves on the host.
    for folder, file in [("/usr/bin", guest_build(arch) / "perf"),
                         *(("/guest/files", file) for file in files)]:
        root.add_file(str(file.resolve()), file)
        root.add_link(f"{folder}/{file.absolute().name}", str(file.resolve()))
    root.write(archive)


def touched_pages(memory: int) -> Iterator[bytes]:
    end = 0
    while True:
        try:
            start = os.lseek(memory, end, os.SEEK_DATA)
        except OSError:
            return
        end = os.lseek(memory, start, os.SEEK_HOLE)
        for offset in range(start, end, PAGE):
            yield os.pread(memory, PAGE, offset)


def read_results(memory: int) -> tarfile.TarFile | None:
    pieces = {}
    count = None
    for page in touched_pages(memory):
        magic, index, length, data, magic_again = RESULT_PAGE.unpack(page)
        if magic == magic_again == b"brresult":
            pieces[index] = data[:length]
            if length < RESULT_DATA:
                count = index + 1
    if count != len(pieces):
        return None
    return tarfile.open(fileobj=io.BytesIO(b"".join(pieces[i] for i in sorted(pieces))))


def unpack_results(archive: tarfile.TarFile, out: Path | None) -> tuple[int, str]:
    """Writes the guest's regular files under OUT. Returns its exit status and kernel log."""
    own = {}
    for member in archive:
        top, *rest = Path(member.name).parts
        file = archive.extractfile(member) if member.isfile() or member.islnk() else None
        if not file or ".." in rest:
            continue
        if top != "files":
            own[top] = file.read().decode(errors="replace")
        elif out:
            target = out.joinpath(*rest)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.read())
            target.chmod(member.mode & 0o777 | 0o600)
    return int(own["status"]), own["kernel.log"]


def run(arch: str, command: str, *, out: Path | None = None, files: Sequence[Path] = (),
        kernel: Path | None = None, machine: str = "", cpu: str = "", cpus: int = 2,
        pmu: str = "", append: str = "", qemu_options: Sequence[str] = (), timeout: float = 3600,
        live: bool = False, as_host: bool = False) -> Result:
    """Boots, runs COMMAND in bash, and stops. MACHINE, CPU, PMU and APPEND add to the defaults.

    AS_HOST gives an arm64 guest a compiler, Python and the rest of guest-host.txt.
    """
    spec = ARCHITECTURES[arch]
    if spec.pmu:
        qemu_options = ["-device", ",".join(filter(None, [spec.pmu, pmu])), *qemu_options]
    elif pmu:
        raise GuestError(f"the PMU's properties are the CPU's on {arch}")
    for file in [*files, *([kernel] if kernel else [])]:
        if not file.exists():
            raise GuestError(f"{file} does not exist")
    with tempfile.TemporaryDirectory() as scratch, open(os.memfd_create("ram"), "rb") as ram:
        pack_root(arch, command, files, as_host, Path(scratch, "root.cpio"))
        memory = ram.fileno()
        size = HOST_MEMORY if as_host else MEMORY
        os.truncate(memory, size)
        qemu: list[str | Path] = [
            prepare("../qemu/build.sh", arch), "-nodefaults", "-nic", "none", "-no-reboot",
            "-display", "none", "-serial", "stdio", "-d", "guest_errors",
            "-M", ",".join(filter(None, [spec.machine, "memory-backend=ram", machine])),
            "-cpu", ",".join(filter(None, [spec.cpu, cpu])), "-smp", str(cpus),
            "-m", f"{size}B", "-object",
            f"memory-backend-file,id=ram,size={size},share=on,mem-path=/proc/self/fd/{memory}",
            # Time is counted in instructions, so a run does not depend on the host's load.
            "-icount", "shift=0,sleep=off", "-seed", "1", "-rtc", "clock=vm",
            "-kernel", kernel or prepare("kernel.sh", arch), "-initrd", f"{scratch}/root.cpio",
            "-append", f"{spec.append} loglevel=1 panic=-1 oops=panic "
            f"sysctl.kernel.perf_cpu_time_max_percent=0 {append}",
            *spec.qemu_options, *qemu_options]
        try:
            done = subprocess.run(qemu, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
                                  stdout=None if live else subprocess.PIPE, pass_fds=[memory],
                                  timeout=timeout, check=False)
        except subprocess.TimeoutExpired as late:
            raise GuestError(f"the guest was still running after {timeout:g} s\n"
                             + (late.stdout or b"").decode(errors="replace")) from None
        archive = read_results(memory)
    output, qemu_log = ((text or b"").decode(errors="replace")
                        for text in (done.stdout, done.stderr))
    if not archive:
        raise GuestError(f"the guest stopped before its command ended\n{output}{qemu_log[-4000:]}")
    status, kernel_log = unpack_results(archive, out)
    if warning := KERNEL_WARNING.search(kernel_log):
        raise GuestError(f"the guest's kernel warned:\n{kernel_log[warning.start():][:8000]}")
    if fault := MODEL_FAULT.search(qemu_log):
        raise GuestError(fault[0])
    return Result(status, output, kernel_log)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", required=True, choices=ARCHITECTURES)
    parser.add_argument("--out", type=Path, help="gets the files left in the working directory")
    parser.add_argument("--file", dest="files", type=Path, action="append", default=[],
                        help="a file or folder to put in the working directory")
    parser.add_argument("--kernel", type=Path, help="an image to boot instead of ours")
    parser.add_argument("--machine", default="", help="more properties of QEMU's machine")
    parser.add_argument("--cpu", default="", help="more properties of QEMU's CPU")
    parser.add_argument("--pmu", default="", help="properties of the x86_64 PMU model")
    parser.add_argument("--cpus", type=int, default=2)
    parser.add_argument("--append", default="", help="more kernel parameters")
    parser.add_argument("--timeout", type=float, default=3600, help="in seconds")
    parser.add_argument("command")
    try:
        return run(**vars(parser.parse_args()), live=True).status
    except (GuestError, OSError) as error:
        print(f"brperf: {error}", file=sys.stderr)
        return 125


if __name__ == "__main__":
    sys.exit(main())
