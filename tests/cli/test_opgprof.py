"""opgprof's files, as GNU gprof reads them."""

import re
from pathlib import Path

import pytest

import odb
from support import fails, needs, needs_sampling, run, samples_by_symbol


@pytest.fixture(autouse=True)
def gprof():
    needs("gprof")


def flat_profile(program, file="gmon.out"):
    """For each function, its own samples and its calls."""
    text = run("gprof", "-b", "-p", program, file).stdout
    return {name: (round(float(own)), int(calls or 0)) for own, calls, name in re.findall(
        r"^ *[\d.]+ +[\d.]+ +([\d.]+) +(?:(\d+) +\S+ +\S+ +)?(\S+)$", text, re.MULTILINE)}


@needs_sampling
@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-Os"]])
def test_gprof_gives_opreports_numbers(build, flags):
    program = build("split" + "".join(flags), "split.c", "heavy.c", *flags)
    run("operf", "-g", "-e", "cpu-clock", program, 0.4)
    assert f"next: gprof -b {program} gmon.out" in run("opgprof").stderr
    ours, theirs = samples_by_symbol(), flat_profile(program)
    for name in ("heavy", "light"):
        assert theirs[name][0] == ours[name] > 30
        assert theirs[name][1] >= ours[name] - 2
    assert re.search(r"\d+/\d+ +heavy", run("gprof", "-b", "-q", program).stdout)

    run("opgprof", "-t", 50, "-o", "hot.out")
    assert flat_profile(program, "hot.out")["light"][0] == 0


def test_a_bin_that_overflows_loses_nothing(split):
    at = odb.addresses(split)
    odb.write(split, [(at["heavy"] + 4, 200000), (at["light"] + 4, 7)])
    assert "gprof -bp" in run("opgprof").stderr
    assert flat_profile(split) == {"heavy": (200000, 0), "light": (7, 0)}


def test_it_takes_one_binary_and_one_event(split, tasks):
    heavy = odb.addresses(split)["heavy"]
    odb.write(split, [(heavy, 5)])
    odb.write(tasks, [(odb.addresses(tasks)["main"], 5)])
    assert "choose it with lib-image:PATH" in fails("opgprof")
    odb.write(split, [(heavy, 3)], leaf="INST_RETIRED.100000.0.all.all.all")
    assert "choose it with event:NAME" in fails("opgprof", split)
    assert not Path("gmon.out").exists()
    run("opgprof", split, "event:INST_RETIRED")
    assert flat_profile(split) == {"heavy": (3, 0)}
