# SPDX-License-Identifier: GPL-2.0
"""The recipes of docs/optimise.md, as they are written."""
import os
import re

import pytest

from exporting import LLVM, as_text, newer_tools, tool
from harness import BUILD, perf, run, x86_only
from pgo.recipes import recipes
from synth.cache import cache_root
from synth.fixtures import SOURCES

RUST = """
#[inline(never)]
fn evaluate(value: u64) -> u64 { if value % 7 == 0 { value / 3 + 5 } else { value * 3 + 1 } }
fn main() {
    let mut value = std::env::args().count() as u64;
    for _ in 0..60_000_000 { value = evaluate(value & 0xffffff); }
    std::process::exit((value == 1) as i32);
}
"""
GO = """package main

type shape interface{ area(int) int }
type square struct{}
type line struct{}

func (square) area(n int) int { return n * n }
func (line) area(n int) int   { return n }
func triple(n int) int        { return sink*3 + n }

var sink int
var shapes = []shape{square{}, square{}, square{}, line{}}

//go:noinline
func evaluate(n int) {
    sink = triple(n)
    sink += shapes[n&3].area(n)
}

func main() {
    for n := 0; n < 60000000; n++ {
        evaluate(n)
    }
}
"""


@pytest.fixture
def follow(tmp_path):
    header = (SOURCES / "checksum.h").read_text()
    (tmp_path / "checksum.h").write_text(header.replace("return 1000;", "return 300000;"))
    (tmp_path / "app.c").write_text((SOURCES / "sorter.c").read_text() +
                                    (SOURCES / "checksum.c").read_text())

    def run_commands(commands, *folders):
        return run("sh", "-ec", commands, cwd=tmp_path, env={
            "PATH": ":".join(map(str, [BUILD, LLVM, *folders, os.defpath])),
            "PERF_BUILDID_DIR": tmp_path / "store", "GOCACHE": cache_root() / "go-build"})
    return run_commands


def machine_code(binary):
    return run("objdump", "-s", "-j", ".text", binary).stdout.split(".text:")[1]


def test_every_recipe_is_run():
    assert list(recipes()) == ["BOLT", "Clang", "GCC", "Rust", "Go", "lld", "The next round",
                               "Many hosts"]


@pytest.mark.parametrize("title, profile", [("BOLT", "app.bolt"), ("Clang", "app.prof"),
                                            ("GCC", "app.afdo"), ("lld", "app.graph")])
def test_recipe(follow, tmp_path, title, profile):
    tool({"BOLT": "llvm-bolt", "GCC": "gcc", "lld": "ld.lld"}.get(title, "clang"))
    follow(recipes()[title])
    run(tmp_path / "app.fast", 100)
    assert (tmp_path / profile).stat().st_size > 100
    assert machine_code(tmp_path / "app.fast") != machine_code(tmp_path / "app")


def test_rust(follow, tmp_path):
    tool("rustc")
    (tmp_path / "app.rs").write_text(RUST)
    commands = recipes()["Rust"]
    follow(commands)
    run(tmp_path / "app.fast")
    entries = re.search(r"^\w*evaluate\w*:\d+:(\d+)", as_text(tmp_path / "app.prof"), re.MULTILINE)
    follow(f"{commands.splitlines()[0]}\n{commands.splitlines()[-1]}.ll --emit=llvm-ir")
    assert (f'"function_entry_count", i64 {int(entries[1]) + 1}' in
            (tmp_path / "app.fast.ll").read_text())


def test_go(follow, tmp_path):
    """The whole standard library would be compiled again, so the last step is only planned."""
    go = newer_tools("go")
    (tmp_path / "app.go").write_text(GO)
    *steps, last = recipes()["Go"].splitlines()
    assert "go build -pgo=app.pprof" in follow("\n".join(steps), go).stdout
    assert "-pgoprofile" in follow(last.replace("build", "build -n"), go).stderr
    words = follow("go tool preprofile -i app.pprof", go).stdout.splitlines()[1:]
    calls = {(caller, callee, int(site.split()[0])): int(site.split()[1])
             for caller, callee, site in zip(words[::3], words[1::3], words[2::3])}
    runs = calls["main.main", "main.evaluate", 2]
    assert calls["main.evaluate", "main.triple", 1] == pytest.approx(runs, rel=0.1)
    assert calls["main.evaluate", "main.square.area", 2] == pytest.approx(runs * 0.75, rel=0.1)
    assert not [call for call in calls if call[0] == "main.main" and "area" in call[1]]
    remarks = follow("go tool compile -p main -m -pgoprofile=app.pprof app.go", go).stdout
    assert "PGO devirtualizing interface call" in remarks


@pytest.mark.parametrize("more", ["", pytest.param("-hugify", marks=x86_only)])
def test_bolts_output_gives_the_next_profile(follow, tmp_path, more):
    tool("llvm-bolt")
    follow(recipes()["BOLT"].replace("-o app.fast", f"{more} -o app.fast"))
    follow(recipes()["The next round"])
    run(tmp_path / "app.faster", 100)
    profile = (tmp_path / "app.fdata").read_text()
    assert profile.startswith("boltedcollection") and "\n1 evaluate " in profile
    result = perf("doctor", "--binary", tmp_path / "app.faster", "--format=bolt")
    assert "ready" in result.stdout


def test_a_binary_made_with_a_profile_gives_the_next(follow, tmp_path):
    tool("clang")
    first, *rest = recipes()["Clang"].splitlines()
    follow("\n".join([first, *rest, "mv app.fast app", *rest]))
    assert re.search(r"^evaluate:\d+:[1-9]", as_text(tmp_path / "app.prof"), re.MULTILINE)


def test_many_hosts(follow, tmp_path):
    tool("clang")
    follow(recipes()["Clang"].splitlines()[0])
    follow(recipes()["Many hosts"].replace("=10m", "=40K"))
    parts = list(tmp_path.glob("perf.data.*.prof"))
    assert len(parts) > 1

    def entries(path):
        return sum(map(int, re.findall(r"^ascending:\d+:(\d+)", as_text(path), re.MULTILINE)))

    assert entries(tmp_path / "app.prof") == sum(map(entries, parts)) > 0
