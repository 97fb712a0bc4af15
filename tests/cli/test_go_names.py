"""Names, lines and inlined calls of Go programs, which come from Go's own function table."""

import os
import re
import shutil
from pathlib import Path

import pytest

import go_table
from support import BUILD, WORKLOADS, folded, go_environment, needs, needs_sampling, rows, run

SOURCES = WORKLOADS / "go"
EXTERNAL = "-w -linkmode=external"
HOT_LINE = next(number for number, text
                in enumerate((SOURCES / "names.go").read_text().splitlines(), 1)
                if "the hot line" in text)


@pytest.fixture(scope="session")
def build_go(public):
    """build_go(LINKER FLAGS, FURTHER SOURCES...) gives the workload, built once for each flags."""
    needs("go")
    environment = go_environment(public)

    def build_once(flags, *sources):
        target = public / ("go" + re.sub(r"\W+", "-", flags))
        if not target.exists():
            run("go", "build", "-o", target, f"-ldflags={flags}", "names.go", "generic.go",
                *sources, cwd=SOURCES, env=environment)
        return target

    return build_once


def functions(path):
    lines = run(BUILD / "tests/tools/list-symbols", path).stdout.splitlines()
    return {int(start, 16): name for start, name in (line.split(" ", 1) for line in lines)}


def chains(addresses, *command):
    """For each address, a function and a place for each frame, innermost first."""
    text = run(*command, input="".join(f"{address:#x}\n" for address in addresses)).stdout
    return [block.splitlines() for block in text.strip().split("\n\n")]


def our_chains(addresses, path):
    return chains(addresses, BUILD / "tests/tools/symbolize", path)


def without_arguments(name):
    return re.sub(r"\[.*\]", "[...]", name).replace("·", ".")


@pytest.mark.parametrize("flags, sources", [("-s -w", []), (EXTERNAL, ["with_c.go"])],
                         ids=["plain", "cgo"])
def test_a_stripped_program_has_the_places_that_its_runtime_gives(build_go, flags, sources):
    program = build_go(flags, *sources)
    lines = [line.split("\t") for line in run(program, "places").stdout.splitlines()]
    expected = {int(address, 16): [without_arguments(name), place]
                for address, name, place in lines if name and not place.endswith(":0")}
    run("strip", "-o", "stripped", program)
    found = our_chains(expected, "stripped")
    assert len(expected) > 5000
    assert [[without_arguments(name), place] for name, place, *_ in found] == [*expected.values()]


def test_inlined_calls_agree_with_dwarf(build_go):
    needs("llvm-symbolizer")
    program = build_go("-compressdwarf=false")
    addresses = [start + offset for start, name in functions(program).items()
                 if re.fullmatch(r"(fmt|main)\.[\w.(*)]+", name) for offset in range(0, 400, 7)]
    run("strip", "-o", "stripped", program)
    theirs = chains(addresses, "llvm-symbolizer", f"--obj={program}")
    inlined = [(ours[:-2], ours[-1], chain) for ours, chain
               in zip(our_chains(addresses, "stripped"), theirs, strict=True)
               if len(ours) > 2 and "[" not in ours[0]]
    assert len(inlined) > 200
    for calls, place, chain in inlined:
        chain = [re.sub(r":0$", "", text) for text in chain]
        assert (calls, place) == (chain[:-2], chain[-1])


@pytest.mark.parametrize("tool", [["strip"], ["llvm-objcopy", "--strip-sections"]], ids=" ".join)
def test_stripping_changes_no_name_and_no_line(build_go, tool):
    needs(tool[0])
    program = build_go("-compressdwarf=false")
    run(*tool, shutil.copy(program, "stripped"))
    whole, stripped = functions(program), functions("stripped")
    assert len(stripped) > 1000 and stripped.items() <= whole.items()
    assert {*whole.values()} - {*stripped.values()} <= {"runtime.etext"}
    assert "runtime.memmove" in whole.values()
    assert sum(name.startswith("main.total[") for name in whole.values()) == 2
    assert our_chains(stripped, "stripped") == our_chains(stripped, program)


def test_c_code_keeps_its_own_names_and_gets_none_from_go(build_go):
    program = build_go(EXTERNAL, "with_c.go")
    run("strip", "-o", "stripped", program)
    start = {name: address for address, name in functions(program).items()}["static_in_c"]
    assert functions("stripped")[start] == ""
    assert our_chains([start], "stripped") == [["??", "??:0"]]

    names = functions(build_go("-w -linkmode=internal", "with_c.go")).values()
    assert "static_in_c" in names and not any("(.text" in name for name in names)


@needs_sampling
def test_reports_annotations_and_archives_of_a_stripped_program(here, build_go):
    program = shutil.copy(build_go("-s -w"), here / "stripped")
    run("operf", "-g", "-F", 2000, program, "spin")
    assert rows()[0].symbol == "main.(*worker).work"
    result = run("opreport", "-d", "-g", "-i", "main.(*worker).work")
    assert f"names.go:{HOT_LINE}\n" in result.stdout and "warning: no debug" not in result.stderr
    assert any("main.(*worker).work;main.step;main.scramble " in line for line in folded())

    run("oparchive", "-o", "archive")
    shutil.rmtree("oprofile_data")
    os.remove(program)
    source = run("opannotate", "--source", "archive:archive").stdout
    assert int(re.search(r"^ *(\d+) .*the hot line", source, re.MULTILINE)[1]) > 20


OUTER, LEAF = go_table.OUTER, go_table.LEAF
FORMS = [(version, machine) for version in go_table.MAGIC for machine in go_table.MACHINES]


@pytest.mark.parametrize("form", [*FORMS, (18, "amd64", True), (20, "amd64", True)], ids=str)
def test_every_format_word_size_and_byte_order(form):
    Path("program").write_bytes(go_table.go_program(*form))
    assert functions("program") == {OUTER: "main.outer", LEAF: "main.leaf.f"}
    assert our_chains([OUTER, OUTER + 8, OUTER + 16, OUTER + 24, LEAF + 31], "program") == [
        ["main.outer", "/a/outer.go:10"],
        ["main.inner", "/a/inner.go:30", "main.outer", "/a/outer.go:11"],
        ["main.outer", "/a/outer.go:12"],
        ["??", "??:0"],
        ["main.leaf.f", "/a/outer.go:20"]]


def test_a_call_that_is_inlined_into_itself_leaves_only_the_line():
    Path("program").write_bytes(go_table.go_program(20, "amd64", call_site=8))
    assert our_chains([OUTER + 8], "program") == [["??", "/a/inner.go:30"]]


def test_a_table_of_an_unknown_version_gives_no_names():
    whole = go_table.go_program(20, "amd64")
    Path("program").write_bytes(whole.replace(b"\xf1\xff\xff\xff", b"\xf2\xff\xff\xff"))
    assert functions("program") == {}


def test_no_damage_to_a_table_crashes_its_readers():
    whole = go_table.go_program(20, "amd64")
    addresses = "".join(f"{address:x}\n" for address in range(OUTER, go_table.TEXT_END, 4))
    for at in range(go_table.INLINE_TREE, go_table.RELOCATIONS):
        if whole[at] and not whole[at:at + 1].isalpha():
            Path("damaged").write_bytes(whole[:at] + b"\xff\xff" + whole[at + 2:])
            for tool in ("list-symbols", "symbolize"):
                assert run(BUILD / "tests/tools" / tool, "damaged", input=addresses, status=None,
                           timeout=30).returncode in (0, 1)
