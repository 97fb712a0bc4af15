"""A session of each format version still opens, whole. Never record these again."""

import difflib
import os
import platform
import re

import pytest

import transcripts
from chains import folded
from support import TOP, ledger, needs, run, samples_by_symbol

VIEWS = TOP / "tests" / "sessions" / "views"


def test_version_1():
    """Two runs of the split workload, with threads apart: one with stacks, and one without."""
    session = f"--session-dir={TOP / 'tests' / 'sessions' / 'v1'}"
    start = "_start;__libc_start_main;__libc_start_call_main;main"
    assert ledger(session)["reported"] == 702 and ledger(session)["Windows"] == 5
    assert samples_by_symbol(session, "--merge=tgid") == {"heavy": 527, "light": 175}
    assert folded(session, "--no-inline") == {
        f"{start};heavy": 378, f"{start};light": 124,
        "[truncated];heavy": 149, "[truncated];light": 51}


def test_version_2():
    """Two runs of the program in views/source: one with stacks, and one with threads apart."""
    session = f"--session-dir={TOP / 'tests' / 'sessions' / 'v2'}"
    solve_int, solve_long = (f"shapes::Solver<{name}>::solve(unsigned int)"
                             for name in ("int", "long"))
    descend = "shapes::descend(int)"
    assert ledger(session)["reported"] == 383 and ledger(session)["Windows"] == 7
    assert folded(session, "--no-inline") == {
        f"_start;run;{solve_int}": 102,
        f"_start;run;{descend}": 14,
        f"_start;run;{descend};{descend}": 14,
        f"_start;run;{descend};{descend};{descend}": 14,
        f"_start;run;{descend};{descend};{descend};{solve_long}": 25,
        "_start;run;library_entry": 13,
        "_start;run;library_entry;checksum(unsigned int)": 50,
        f"[truncated];{solve_long}": 26, f"[truncated];{solve_int}": 74,
        f"[truncated];{descend}": 25, "[truncated];touch_pages": 25, "[truncated];run": 1}


def needs_the_same_disassembler():
    needs("objdump")
    version = re.search(r" (\d+)\.(\d+)\S*\n", run("objdump", "--version").stdout)
    if platform.machine() != "x86_64" or tuple(map(int, version.groups())) < (2, 39):
        pytest.skip("the stored assembly is that of binutils 2.39 or later for x86-64")


@pytest.mark.parametrize("name", ["flat", "stacks", "threads", "jit", "merged", "comparison",
                                  "archive", "source", "assembly"])
def test_views_are_those_of_the_release(name):
    if name == "assembly":
        needs_the_same_disassembler()
    path = VIEWS / f"{name}.txt"
    run("tar", "--no-same-owner", "-xf", VIEWS / "sessions.tar.xz")
    stored = path.read_text()
    printed = transcripts.replay(stored)
    if "OPSCOPE_UPDATE_VIEWS" in os.environ:
        path.write_text(printed)
        pytest.skip(f"{path.name} was written anew")
    difference = "".join(difflib.unified_diff(stored.splitlines(True), printed.splitlines(True),
                                              path.name, "printed now", n=8))
    assert not difference, difference
