"""Differential profiles, with counts that are made up."""

import csv
import json
import re
from pathlib import Path

import pytest

import odb
from support import WORKLOADS, fails, run

BOTH = ["{", "session:old", "}", "{", "session:new", "}"]


def record(session, program, *flags, **counts):
    Path(program).parent.mkdir(exist_ok=True)
    run("gcc", "-pthread", *flags, "-o", program, WORKLOADS / "split.c", WORKLOADS / "heavy.c")
    addresses = odb.addresses(program)
    odb.write(Path(program).resolve(), [(addresses[name], count) for name, count in counts.items()],
              session=session)


@pytest.mark.parametrize("old, new", [("old/app", "new/app"), ("app-1", "app-2")])
def test_functions_pair_across_builds_and_noise_is_flagged(old, new):
    record("old", old, "-O0", heavy=6000, light=3000, main=900, run_heavy=100)
    record("new", new, "-O2", heavy=3000, light=6000, main=910, _start=90)
    result = run("opreport", "-l", "-n", *BOTH)
    assert result.stdout == ("6000     60.0000  +100.0000 light\n"
                             "3000     30.0000  -50.0000  heavy\n"
                             "910       9.1000  +1.1111   main\n"
                             "100      ---      ---       run_heavy\n"
                             "90        0.9000  +++       _start\n")
    assert re.search(r"1 of the 5 changes .* sampling noise: main\n", result.stderr)
    assert "main" not in run("opreport", "-t", "10", *BOTH).stdout
    assert run("opreport", "-n", "-i", "run_heavy", *BOTH).stdout.split()[-1] == "run_heavy"

    table = csv.DictReader(run("opreport", "--format=csv", *BOTH).stdout.splitlines())
    assert [(row["samples"], row["old_samples"], row["is_noise"]) for row in table][1:4] == [
        ("3000", "6000", "0"), ("910", "900", "1"), ("0", "100", "0")]
    first = json.loads(run("opreport", "--format=json", *BOTH).stdout)["functions"][0]
    assert (first["samples"], first["old_samples"], first["is_noise"]) == ([6000], [3000], [False])


def test_a_compilers_copy_pairs_with_its_original():
    record("old", "old/app", heavy=600, light=400)
    record("new", "new/app", "-DHEAVY=copy", copy=600, light=400)
    run("objcopy", "--redefine-sym", "copy=heavy.isra.0", "new/app")
    assert run("opreport", "-n", *BOTH).stdout.startswith("600      60.0000        0   heavy.i")


def test_a_comparison_that_cannot_be_made_says_which_side_and_why():
    record("new", "app", heavy=5)
    assert "the old profile: there is no session" in fails("opreport", "-l", *BOTH)
    assert "      0" in run("opreport", "session:new", "{", "}", "{}").stdout
    for words in (["{", "}"], ["{", "{", "}", "}"], ["{", "}", "{"], ["{}", "{}", "{}"]):
        assert "two pairs of braces" in fails("opreport", "-l", *words)
    assert "space on each side" in fails("opreport", "-l", "{session:old}", "{session:new}")
    assert "goes by function" in fails("opreport", "-d", *BOTH)
    assert "takes no comparison" in fails("opreport", "-X", *BOTH)
