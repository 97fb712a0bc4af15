"""Triggers on arm64 and 32-bit ARM, with the tools that ./dev has cross-built."""

import re

import pytest

from guests import TRIPLETS, boot, cross_prefix, needs_guests
from support import WORKLOADS, run, samples_by_symbol

pytestmark = needs_guests

BUILDS = {"arm64": {"pie": [], "static": ["-static", "-mbranch-protection=standard"]},
          "armhf": {"pie": ["-mthumb"], "static": ["-static", "-marm"]}}


def run_script(public, architecture, **settings):
    programs = public / f"triggered-{architecture}"
    programs.mkdir()

    def build(name, *arguments):
        run(f"{TRIPLETS[architecture]}-gcc", "-O2", "-pthread", "-o", programs / name, *arguments,
            cwd=WORKLOADS)

    for name, flags in BUILDS[architecture].items():
        build(name, "triggered.c", *flags)
    build("displaced", "displaced.c", "displaced.S")
    if architecture == "arm64":
        build("known", "known_instructions.S")
    return boot(public, cross_prefix(public, architecture), f"triggers-{architecture}",
                "triggers.sh", architecture, **settings)


@pytest.fixture(scope="module")
def arm64(public):
    return run_script(public, "arm64", GUEST_ICOUNT="2")


@pytest.fixture(scope="module")
def armhf(public):
    return run_script(public, "armhf")


@pytest.fixture(params=BUILDS)
def guest(request):
    return request.getfixturevalue(request.param)


def output(guest, name, status=0):
    said = (guest / f"{name}.txt").read_text()
    assert said.endswith(f"status {status}\n") and "may be missed" not in said, said
    return said


def test_instructions_are_counted_from_main(arm64):
    def number(name, pattern):
        return int(re.search(pattern, (arm64 / name).read_text())[1].replace(",", ""))

    # The first goes on through exit(), and has the kernel's share too.
    assert 2_000_004 < number("from-main.txt", r"INSTRUCTIONS_RETIRED +([\d,]+)") < 3_000_000
    assert number("only-main.txt", r",(\d+),") == pytest.approx(2_000_004, abs=10)


@pytest.mark.parametrize("linking", ["pie", "static"])
@pytest.mark.parametrize("mode, pages", [("recursion", 150), ("threaded-recursion", 600),
                                         ("jumps", 50), ("children", 200)])
def test_all_of_the_function_and_nothing_else(guest, linking, mode, pages):
    name = f"{mode}-{linking}"
    output(guest, name)
    found = samples_by_symbol(f"--session-dir={guest / 'data'}", f"session:{name}")
    assert (found["inside"], found["outside"], found["in_constructor"]) == (pages, 0, 0)


def test_every_kind_of_instruction_survives_a_breakpoint(guest):
    said = output(guest, "displaced")
    cases = int(re.search(r"^(\d+)$", said, re.MULTILINE)[1])
    assert int(re.search(r"(\d+) breakpoint hits", said)[1]) > cases > 10


def test_the_command_goes_on_untraced_after_the_duration(guest):
    output(guest, "outlast", status=7)
