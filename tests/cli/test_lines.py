"""Source lines and inlined calls."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, WORKLOADS, needs, needs_sampling, run

pytestmark = needs_sampling


def sampled_addresses(program):
    """For each sampled address in the program: its function and its line, by opreport."""
    text = run("opreport", "-n", "-d", "-g", "-f", "-x", "-D", "none", f"image:{program}").stdout
    found = {}
    for line in text.splitlines():
        if not line.startswith(" "):
            function = line.split()[-1]
        else:
            address, _, _, place = line.split(None, 3)
            found[int(address, 16)] = function, place
    return found


def plain(place):
    file, line = place.split(":")[:2]
    return os.path.normpath(file), int(line)


def chains(*command, addresses):
    """Lists of (function, (file, line)), innermost first."""
    text = run(*command, input="".join(f"{address:#x}\n" for address in addresses)).stdout
    blocks = [block.splitlines() for block in text.strip().split("\n\n")]
    return [list(zip(lines[::2], map(plain, lines[1::2]))) for lines in blocks]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_functions_lines_and_inline_chains_agree_with_llvm(build, compiler):
    needs(compiler, "llvm-symbolizer")
    program = build(f"containers-{compiler}", "containers.cc", compiler=compiler)
    run("operf", "-F", 10000, program, 40)
    # The linker's code, which includes the PLT's nameless first stub, has no lines.
    ours = {address: found for address, found in sampled_addresses(program).items()
            if not re.search(r"@plt$|\+0x", found[0]) and "no location" not in found[1]}
    theirs = chains("llvm-symbolizer", "--no-demangle", f"--obj={program}", addresses=ours)
    our_chains = chains(BUILD / "tests/tools/symbolize", program, addresses=ours)
    address_of = {name: address for address, name in
                  re.findall(r"^(\w+) \w (\S+)$", run("nm", program).stdout, re.MULTILINE)}

    assert len(ours) > 500 and max(map(len, theirs)) > 5
    for (address, (function, place)), our_chain, chain in zip(ours.items(), our_chains, theirs,
                                                              strict=True):
        # The outermost name is the symbol table's, where aliases are equally right.
        assert address_of[function] == address_of[chain[-1][0]], hex(address)
        assert plain(place) == chain[0][1], hex(address)
        assert our_chain[:-1] == chain[:-1] and our_chain[-1][1] == chain[-1][1], hex(address)


def line_of_heavy():
    result = run("opreport", "-n", "-l", "-g", "-i", "heavy")
    return result.stdout.split(None, 2)[2], result.stderr


HEAVY = "heavy.c:" + str(
    (WORKLOADS / "heavy.c").read_text().splitlines().index("SPIN_FUNCTION(HEAVY, 3)") + 1)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flag", ["-gdwarf-4", "-gdwarf-5", "-gz", "-gsplit-dwarf"])
def test_each_form_of_dwarf(compiler, flag):
    needs(compiler)
    run(compiler, "-O2", "-g", flag, "-c", WORKLOADS / "split.c", WORKLOADS / "heavy.c")
    run(compiler, flag, "-pthread", "split.o", "heavy.o")
    run("operf", "./a.out", 0.1)
    place, said = line_of_heavy()
    assert place.startswith(HEAVY) and "a.out" not in said


def inlined_functions(program):
    """All that are inlined anywhere in main."""
    start, size = re.search(r"^(\w+) (\w+) T main$", run("nm", "-S", program).stdout, re.M).groups()
    addresses = range(int(start, 16), int(start, 16) + int(size, 16))
    found = chains(BUILD / "tests/tools/symbolize", program, addresses=addresses)
    return {(name, os.path.basename(caller[1][0])) for chain in found
            for (name, _), caller in zip(chain, chain[1:])}


def test_split_dwarf_gives_inlined_calls_or_names_the_missing_file():
    run("gcc", "-O2", "-g", "-gsplit-dwarf", "-c", WORKLOADS / "split.c", WORKLOADS / "heavy.c")
    run("gcc", "-pthread", "split.o", "heavy.o")
    assert ("thread_seconds", "split.c") in inlined_functions("a.out")
    run("operf", "./a.out", 0.1)
    os.remove("heavy.dwo")
    place, said = line_of_heavy()
    assert place.startswith(HEAVY) and "heavy.dwo is missing" in said


def test_dwz(here, split, build):
    needs("dwz")
    shutil.copy(split, "one")
    shutil.copy(build("split-fixed", "split.c", "heavy.c", "-fno-pie", "-no-pie"), "two")
    run("dwz", "-m", here / "common", "one", "two")
    assert ("thread_seconds", "split.c") in inlined_functions("one")
    run("operf", "./one", 0.1)
    assert line_of_heavy()[0].startswith(HEAVY)
    os.remove("common")
    assert "the dwz file" in line_of_heavy()[1]


def test_zstd_sections_are_read(split):
    if run("objcopy", "--compress-debug-sections=zstd", split, "packed", status=None).returncode:
        pytest.skip("this objcopy has no zstd")
    run("operf", "./packed", 0.1)
    place, said = line_of_heavy()
    assert place.startswith(HEAVY) and "packed" not in said


def test_without_debug_information_the_fix_is_named(split):
    run("strip", "--strip-debug", "-o", "plain", split)
    run("operf", "./plain", 0.1)
    place, said = line_of_heavy()
    assert place.startswith("(no location information)") and "build it with -g" in said


def test_damaged_dwarf_costs_only_the_lines(split):
    Path("junk").write_bytes(b"\xa5" * 500)
    run("objcopy", "--update-section=.debug_info=junk", split, "damaged")
    run("operf", "./damaged", 0.1)
    place, said = line_of_heavy()
    assert place.endswith("heavy\n") and "debug information is damaged" in said


def test_sorting_by_line(split):
    run("operf", split, 0.1)
    text = run("opreport", "-n", "-l", "-g", "-r", "-s", "debug", "-i", "heavy,light").stdout
    assert re.findall(r"(\w+\.c):", text) == ["split.c", "heavy.c"]
