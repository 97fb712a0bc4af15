"""opreport on real recordings. Its exact layouts are checked in tests/unit/report_test.c."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import session_reader
from support import fails, ledger, needs_sampling, rows, run, samples_by_symbol

pytestmark = needs_sampling

BLEND = ("unsigned long geometry::blend<16, int>(std::vector<int, std::allocator<int> > const&, "
         "int, bool)")


@pytest.fixture
def recorded(split):
    run("operf", "-F", 4000, "--window=100ms", split, 0.35)


def test_all_views_and_an_independent_reader_agree_on_the_total(recorded):
    def first_numbers(pattern, *options):
        text = run("opreport", "-n", *options).stdout
        return sum(map(int, re.findall(pattern, text, re.MULTILINE)))

    total = ledger()["stored"]
    assert total > 1000
    assert first_numbers(r"^ +(\d+) ") == total
    assert first_numbers(r"^ +(\d+) ", "--merge=lib") == total
    assert first_numbers(r"^(\d+) ", "-l") == total
    assert first_numbers(r"^  \w+ (\d+) ", "-d") == total
    assert sum(entry.count for entry in session_reader.entries(Path("oprofile_data"))) == total


def test_addresses_are_the_linkers(recorded, split):
    start, size = re.search(r"^(\w+) (\w+) T heavy$", run("nm", "-S", split).stdout, re.M).groups()
    lines = run("opreport", "-n", "-d", "-i", "heavy").stdout.splitlines()
    addresses = [int(line.split()[0], 16) for line in lines]
    assert addresses[0] == int(start, 16)
    assert all(0 <= address - int(start, 16) < int(size, 16) for address in addresses)


def test_any_printed_name_selects_its_function(build):
    run("operf", build("names-O1", "names.cc", "-O1"))
    assert rows()[0].symbol == BLEND
    mangled = rows("-D", "none")[0].symbol
    assert mangled.startswith("_ZN8geometry5blend")
    for name in (BLEND, mangled, "*blend*"):
        assert list(samples_by_symbol("-i", name)) == [BLEND]
        assert BLEND not in samples_by_symbol("-e", name)
    assert set(samples_by_symbol("-i", f"plain,{BLEND}")) == {BLEND, "plain(unsigned long)"}
    assert "did you mean" in fails("opreport", "-l", "-i", "blend")


def test_names_come_from_the_session_not_from_the_file(here, split):
    program = shutil.copy(split, here / "gone")
    run("operf", program, 0.2)
    os.remove(program)
    assert rows("./gone")[0].symbol == "heavy"


def test_without_the_store_only_the_same_build_gives_names(here, split, tasks):
    program = shutil.copy(split, here / "program")
    run("operf", program, 0.2)
    shutil.rmtree("oprofile_data/images")
    assert rows()[0].symbol == "heavy"

    shutil.copy(tasks, program)
    assert rows()[0].symbol == "(no symbol)"
    assert f"no names for {program}" in run("opreport", "-l").stderr
    os.makedirs(f"tree{here}")
    shutil.copy(split, f"tree{program}")
    assert rows("--image-path=tree")[0].symbol == "heavy"
    assert rows("--root=tree")[0].symbol == "heavy"


def test_sessions_add_up_and_can_be_named_by_path(recorded, split):
    first = ledger()["stored"]
    run("operf", "-F", 4000, split, 0.1)
    second = ledger()["stored"]
    assert ledger("session:current,previous")["stored"] == first + second
    assert ledger("session:current,previous", "session-exclude:current")["stored"] == first
    os.rename("oprofile_data", "moved")
    assert rows("session:./moved/samples/previous")[0].symbol == "heavy"


@pytest.mark.parametrize("arguments, cause", [
    (["event:page-faults"], "Recorded events: c"),
    (["/no/such/program"], "/split"),
    (["tid:1"], "leaves out all"),
    (["state:waiting"], "record with --wall"),
    (["reason:locks"], "lock"),
    (["session:other"], "it has session:current"),
    (["cpu:0-3"], "neither a number"),
    (["image:a", "image:a"], "given twice"),
    (["-a"], "add -l"),
    (["-t", "101"], "from 0 to 100"),
    (["-t", "nan"], "from 0 to 100"),
    (["-s", "size"], "is not one of"),
    (["-x", "-m", "lib"], "--exclude-dependent"),
    (["since:soon"], "neither a time ago"),
    (["since:1h", "until:2h"], "is not after"),
    (["until:1h"], "the recording runs from"),
    (["label:a=b"], "only a fleet"),
    (["-o", "/dev/full"], "No space left"),
    (["--session-dir=/no/such"], "record one with operf"),
])
def test_a_bad_request_names_its_cause(split, arguments, cause):
    run("operf", split, 0.02)
    assert cause in fails("opreport", *arguments)


def test_the_output_file_is_written_only_when_there_is_a_report(recorded):
    assert run("opreport", "-l", "-o", "out").stdout == ""
    assert Path("out").read_text() == run("opreport", "-l").stdout
    fails("opreport", "-o", "out", "event:none")
    assert "heavy" in Path("out").read_text()


def test_a_closed_pipe_is_no_error_message(recorded):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(["opreport", "-d", "--session-dir=oprofile_data"], stdout=writer,
                            stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert "opreport:" not in result.stderr.replace("opreport: warning", "")


def test_names_cannot_drive_the_terminal(here, split):
    program = shutil.copy(split, os.fsdecode(bytes(here) + b"/a\x1b[2J\nb\xff"))
    assert "\x1b" not in run("operf", program, 0.1).stderr
    for view in ([], ["--stats"]):
        assert r"a\x1b[2J\x0ab\xff" in run("opreport", *view).stdout


@pytest.mark.parametrize("tool", ["opcontrol", "operf", "opreport", "oprofiled"])
def test_help_and_version(tool):
    text = run(tool, "--help").stdout
    assert max(map(len, text.splitlines())) <= 80 and "Examples:" in text
    assert re.match(rf"{tool}: oprofile \S+ compiled on .*opscope", run(tool, "--version").stdout)


def test_sessions_are_listed_with_their_time_samples_and_command(split):
    assert "cannot list" in fails("opreport", "--sessions", "--session-dir=none")
    run("operf", split, 0.1)
    run("operf", split, 0.2)
    heading, current, previous = run("opreport", "--sessions").stdout.splitlines()
    assert heading.split() == ["session", "start", "length", "samples", "size", "command"]
    assert re.match(rf"current +[\d-]+ [\d:]+ .* {ledger()['stored']} .*split 0.2$", current)
    assert previous.startswith("previous ") and previous.endswith("split 0.1")


def test_xml_by_thread_shows_a_function_that_only_calls(split):
    run("operf", "-g", "--separate-thread", split, 0.1)
    text = run("opreport", "--xml", "--callgraph", "-i", "main").stdout
    assert "<thread " in text and "<callees>" in text
