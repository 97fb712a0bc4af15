"""ophelp, on our event files and on OProfile's."""

import platform
import re
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import (BUILD, REFERENCE, TOP, fails, needs, needs_reference, needs_sampling, run,
                     verdicts)

IVY = ["ophelp", "-c", "i386/ivybridge"]
HAS_LIBPFM = "#define HAVE_LIBPFM" in (BUILD / "config.h").read_text()


def names(*arguments):
    listed = run("ophelp", *arguments).stdout
    return re.findall(r"^(\S+): \((?:counter|ext): ", listed, re.MULTILINE)


def assert_each_once(found):
    assert len({name.lower().replace("-", "_") for name in found}) == len(found) > 60


@pytest.fixture
def oprofiles_events(here, monkeypatch):
    with tarfile.open(REFERENCE / "events.tar.gz") as archive:
        archive.extractall()
    monkeypatch.setenv("OPROFILE_EVENTS_DIR", str(here / "events"))
    return here / "events"


def test_a_cortex_a7_lists_no_event_twice():
    found = names("-c", "arm/armv7-ca7")
    assert_each_once(found)
    assert {"CPU_CYCLES", "L1D_CACHE_REFILL", "cpu-clock"} <= set(found)
    assert names("--cpu-type=65") == found


@needs_reference
def test_nor_does_it_from_oprofiles_files(oprofiles_events):
    assert_each_once(names("-c", "arm/armv7-ca7"))
    captured = (REFERENCE / "outputs" / "29-ophelp-list.txt").read_text()
    events = captured[captured.index("SW_INCR"):captured.index("#--- exit")]
    listed = run("ophelp", "-c", "arm/armv7-ca7").stdout
    assert listed.splitlines()[0] == captured.splitlines()[1]
    for entry in re.split(r"^(?=\S)", events, flags=re.MULTILINE)[1:]:
        assert listed.count("\n" + entry) == 1


@needs_reference
def test_all_of_oprofiles_directories_load_and_their_xml_validates(oprofiles_events):
    needs("xmllint")
    types = [str(path.parent.relative_to(oprofiles_events))
             for path in oprofiles_events.glob("*/*/events")]
    assert len(types) == 89
    for number, cpu in enumerate(types):
        Path(f"{number}.xml").write_text(run("ophelp", "-X", "-c", cpu).stdout)
        listed = {event.get("event_name") for event in ElementTree.parse(f"{number}.xml").iter()}
        written = re.findall(r"^event:.*?\bname:(\S+)",
                             (oprofiles_events / cpu / "events").read_text("latin-1"), re.MULTILINE)
        assert set(written) <= listed, cpu
    run("xmllint", "--noout", "--schema", REFERENCE / "ophelp.xsd", *Path().glob("*.xml"))


@needs_reference
def test_our_xml_validates():
    needs("xmllint")
    for arguments in ([], ["-c", "i386/ivybridge"], ["-c", "riscv/sbi"]):
        run("xmllint", "--noout", "--schema", REFERENCE / "ophelp.xsd", "-",
            input=run("ophelp", "-X", *arguments).stdout)


@pytest.mark.parametrize("arguments, answer", [
    ("-r", "Intel Ivy Bridge microarchitecture"),
    ("-d", "CPU_CLK_UNHALTED:100000:0:1:1"),
    ("INST_RETIRED", "192"),
    ("-e CPU_CLK_UNHALTED:100000 INST_RETIRED:100000", "0 1 "),
    ("-e -i CPU_CLK_UNHALTED:0:0:1", "0 "),
    ("-u LLC_MISSES:6000", "65"),
    ("-u LLC_MISSES:6000:miss", "miss"),
    ("-u uops_issued:2000000", "any"),
    ("-E uops_issued:2000000:stall_cycles", "29360384"),
    ("-E uops_issued:2000000:slow_lea", "32"),
    ("--encoding r01c2:u", "r01c2:u type=4 config=0x1c2 config1=0x0 config2=0x0 exclude_user=0 "
                           "exclude_kernel=1 precise_ip=0"),
])
def test_questions(arguments, answer):
    assert run(*IVY, *arguments.split()).stdout == answer + "\n"


@pytest.mark.parametrize("arguments, cause", [
    ("NOPE", 'no event is called "NOPE"'),
    ("-e CPU_CLK_UNHALTED:10", "at least 6000"),
    ("-e CPU_CLK_UNHALTED:100000:0x55", "0x55 is no unit mask"),
    ("-e uops_issued:2000000:0x1", "give its name"),
    ("-e cycles:9000 CPU_CLK_UNHALTED:9000", "the same event"),
    ("-e", "give an event"),
    ("-r -d", "one question"),
    ("-X cycles", "with the list only"),
    ("--search=zzzz", 'no event mentions "zzzz"'),
    ("-c arm/armv7-ca77", "did you mean arm/armv7-ca7"),
])
def test_errors(arguments, cause):
    assert cause in fails(*IVY, *arguments.split())


def test_more_events_than_counters_are_not_refused():
    checked = run("ophelp", "-c", "arm/armv7-ca5", "-e", *(f"r{code}" for code in range(1, 6)))
    assert checked.stdout.split()[:3] == ["0", "1", "2"] and len(checked.stdout.split()) == 5
    assert "take turns" in checked.stderr


def test_search_looks_at_names_descriptions_and_masks():
    found = names(*IVY[1:], "--search", "cache")
    assert {"cache-misses", "L1-dcache-loads", "LLC_MISSES"} <= set(found)
    assert names(*IVY[1:], "--search", "SLOW_LEA") == ["uops_issued"]
    assert names(*IVY[1:], "--search", "page", "memory", "served") == ["minor-faults"]


@needs_sampling
def test_the_marks_say_what_can_be_opened():
    listed = run("ophelp").stdout
    assert run("opcontrol", "--list-events").stdout == listed
    assert "\ncpu-clock: (counter: all) [available]\n" in listed
    counts = run("ocount", "-e", "branches", "true", status=None).returncode == 0
    assert f"\nbranches: (counter: all) [{'' if counts else 'un'}available]\n" in listed
    assert "available]" not in run(*IVY).stdout


def test_adding_a_cpu_touches_only_event_files(here, monkeypatch):
    (here / "mine" / "new").mkdir(parents=True)
    (here / "cpus").write_text("".join(f"type:mine/new arch:{architecture} : My <CPU>\n"
                                       for architecture in ("x86", "arm", "riscv")))
    (here / "mine" / "new" / "events").write_bytes(
        b'include:arm/armv7-common\nevent:0x99 name:WIDGETS : "</event>" \x1b[31m \xff\n')
    monkeypatch.setenv("OPROFILE_EVENTS_DIR", str(here))
    assert run("ophelp", "-r").stdout == "My <CPU>\n"
    assert run("ophelp", "widgets").stdout == "153\n"
    assert "\x1b" not in run("ophelp").stdout
    described = {event.get("event_name"): event.get("desc")
                 for event in ElementTree.fromstring(run("ophelp", "-X").stdout)}
    assert described["WIDGETS"] == r'"</event>" \x1b[31m \xff' and "SW_INCR" in described

    monkeypatch.setenv("OPROFILE_EVENTS_DIR", str(here / "missing"))
    assert "OPROFILE_EVENTS_DIR names" in fails("ophelp")


@pytest.mark.skipif(not HAS_LIBPFM or platform.machine() != "x86_64",
                    reason="it needs libpfm4's x86 tables")
@pytest.mark.parametrize("cpu, table", [
    ("i386/arch_perfmon", "ix86arch"), ("i386/ivybridge", ""), ("x86-64/generic", "amd64_fam16h"),
    ("x86-64/zen-common", "amd64_fam19h_zen4"), ("x86-64/zen", ""), ("x86-64/zen2", ""),
    ("x86-64/zen3", ""), ("x86-64/zen4", ""), ("x86-64/zen5", "")])
def test_the_x86_event_files_agree_with_libpfm(cpu, table, monkeypatch):
    monkeypatch.setenv("OPROFILE_EVENTS_DIR", str(TOP / "events"))
    if table:
        monkeypatch.setenv("LIBPFM_FORCE_PMU", table)
    agreed, others = verdicts(run(BUILD / "tests" / "tools" / "libpfm-check", cpu).stdout)
    if not agreed and not others:
        pytest.skip(f"this libpfm4 has no table for {cpu}")
    assert agreed[cpu] >= 7
    assert others <= {"x86-64/zen unknown PREFETCH_INSTRUCTIONS_DISPATCHED:any",
                      "x86-64/zen2 unknown DATA_CACHE_ACCESSES"}
