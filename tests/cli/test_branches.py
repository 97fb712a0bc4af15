"""Branch records made by single-stepping a real program, and the profiles for optimizers."""

import os
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

import perf_file
from support import WORKLOADS, fails, needs, needs_sampling, run

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="it steps x86-64 code")

LBR_DEPTH = 32
FLAGS = ["-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-fno-unroll-loops", "-fno-pie"]
LINK_FLAGS = ["-static", "-Wl,--emit-relocs,--build-id"]
BOLT = next(filter(None, map(shutil.which, ["llvm-bolt", "llvm-bolt-16"])), None)


@dataclass
class Stepped:
    program: Path
    recording: Path
    addresses: dict
    branches: list

    def count(self, function):
        return sum(target == self.addresses[function] for _, target, _ in self.branches)


def taken_branches(program, trace, addresses):
    """Those within main's loop. Each call of rare is said to be mispredicted."""
    listing = run("objdump", "-d", "--no-show-raw-insn", program).stdout
    starts = [int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.MULTILINE)]
    following = dict(zip(starts, starts[1:]))
    last = len(trace) - trace[::-1].index(addresses["common"])
    trace = trace[trace.index(addresses["main"]):last]
    return [(source, target, target == addresses["rare"])
            for source, target in zip(trace, trace[1:]) if target != following[source]]


@pytest.fixture(scope="module")
def stepped(public, build):
    needs("clang")
    program = build("branchy", "branchy.c", *FLAGS, *LINK_FLAGS, compiler="clang")
    addresses = {name: int(address, 16) for address, name in
                 re.findall(r"(\w+) [tT] (\w+)", run("nm", program).stdout)}
    trace = [int(line, 16) for line in run(build("step", "step.c"), program).stdout.split()]
    branches = taken_branches(program, trace, addresses)
    recording = perf_file.Recording()
    recording.run(program)
    for first in range(0, len(branches), LBR_DEPTH):
        records = branches[first:first + LBR_DEPTH]
        recording.sample(records[-1][1], records)
    (public / "branchy.data").write_bytes(recording.as_file())
    return Stepped(program, public / "branchy.data", addresses, branches)


@pytest.fixture
def with_records(stepped):
    run("opimport", stepped.recording)
    return stepped


@pytest.fixture
def with_samples(build):
    needs("clang")
    program = build("branchy-long", "branchy.c", "-DRUNS_LONG", *FLAGS, *LINK_FLAGS,
                    compiler="clang")
    run("operf", "-F", 5000, program)
    return program


def test_the_report_has_each_branch_with_its_true_count(with_records):
    text = run("opreport", "--branches", "-t", 0).stdout
    assert f"have {len(with_records.branches):,} taken branches. Of those, 200 (" in text
    found = re.findall(r"^ +(\d+) +[\d.]+% +\S+ +([\d.]+)% .*-> (\S+)",
                       text.split("misses")[0], re.MULTILINE)
    true_counts = Counter(branch[:2] for branch in with_records.branches)
    assert sorted(int(count) for count, _, _ in found) == sorted(true_counts.values())
    assert ("200", "100.0", "rare+0x0") in found and ("1800", "0.0", "common+0x0") in found


def test_branches_survive_an_archive(with_records):
    run("oparchive", "-o", "archive")
    assert (run("opreport", "--branches", "archive:archive").stdout
            == run("opreport", "--branches").stdout)


def test_llvms_profile_has_the_true_calls_and_inlining(with_records):
    text = run("opreport", "--format=llvm-sample").stdout
    assert re.search(r"^rare:\d+:200$", text, re.MULTILINE)
    assert re.search(r"^common:\d+:1800$", text, re.MULTILINE)
    assert re.search(r"^ \d+(\.\d+)?: choose:\d+$", text, re.MULTILINE)
    assert re.search(r"^  3: \d+ rare:200$", text, re.MULTILINE)
    assert "never" not in text


def compile_with_profile():
    """The entry count that clang gives each function."""
    run("opreport", "--format=llvm-sample", "-o", "profile.txt")
    result = run("clang", *FLAGS, "-fprofile-sample-use=profile.txt", "-S", "-emit-llvm", "-o", "-",
                 WORKLOADS / "branchy.c")
    assert not result.stderr and "branch_weights" in result.stdout
    counts = dict(re.findall(r'^(!\d+) = !{!"function_entry_count", i64 (-?\d+)', result.stdout,
                             re.MULTILINE))
    return {name: int(counts[node]) for name, node in
            re.findall(r"^define .*@(\w+)\(.*!prof (!\d+)", result.stdout, re.MULTILINE)}


def test_clang_takes_the_profile_from_branch_records(with_records):
    entries = compile_with_profile()
    assert entries["common"] == pytest.approx(1800, rel=0.05)
    assert entries["rare"] == pytest.approx(200, rel=0.05)
    assert entries["never"] <= 0


@needs_sampling
def test_clang_takes_the_profile_from_plain_samples(with_samples):
    entries = compile_with_profile()
    assert entries["common"] > 0 >= entries["never"]


def optimize_with_bolt(program):
    if not BOLT:
        pytest.skip("llvm-bolt is not installed")
    run("opreport", "-o", "profile.fdata")
    result = run(BOLT, program, "-o", "optimized", "--data=profile.fdata",
                 "--reorder-blocks=ext-tsp", "--reorder-functions=hfsort", "--print-sorted-by=all")
    run("./optimized")
    assert "stale" not in result.stdout + result.stderr
    return int(re.search(r"(\d+) out of \d+ functions in the binary", result.stdout)[1])


def test_bolt_takes_the_profile_from_branch_records(with_records):
    assert optimize_with_bolt(with_records.program) == 3
    lines = Path("profile.fdata").read_text().splitlines()
    assert any(re.fullmatch(r"1 main \w+ 1 rare/1 0 200 200", line) for line in lines)
    assert any(re.fullmatch(r"1 main \w+ 1 common 0 0 1800", line) for line in lines)


@needs_sampling
def test_bolt_takes_the_profile_from_plain_samples(with_samples):
    assert optimize_with_bolt(with_samples) >= 2
    assert Path("profile.fdata").read_text().startswith("no_lbr ")


@needs_sampling
def test_without_a_pmu_branches_are_refused_and_no_fallback_is_announced():
    if "using cpu-clock" not in run("operf", "true").stderr:
        pytest.skip("this machine has a PMU")
    said = fails("operf", "-b", "true", status=125)
    assert "branch records need a PMU" in said and "cpu-clock" not in said


@needs_sampling
def test_what_cannot_be_done_is_refused(split):
    assert "only hardware events have branch records" in fails(
        "operf", "-b", "-e", "cpu-clock", "true", status=125)
    run("operf", split, 0.1)
    assert "operf -b" in fails("opreport", "--branches")
    assert "would take what is left out to be cold" in fails("opreport", "--format=bolt", "-t", 1)
    run("strip", "-o", "stripped", split)
    run("operf", "-d", "other", "./stripped", 0.1)
    assert "stripped" in fails("opreport", "--format=llvm-sample", "--session-dir=other")
