"""Annotated source and assembly."""

import os
import re
import shutil
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

import odb
from support import WORKLOADS, fails, needs, needs_sampling, rows, run
from terminal import on_terminal

pytestmark = needs_sampling

COUNTED = re.compile(r"^(?:<credited to line zero> )? *(\d+) +[\d.e-]+ :(.*)", re.MULTILINE)


def annotate(*arguments):
    return run("opannotate", *arguments).stdout


def total(listing):
    return sum(int(count) for count, _ in COUNTED.findall(listing))


def instructions(listing):
    """By address. A target's name is left out where objdump would give only the nearest one."""
    return {address: re.sub(r" <.*>$", "", text) if re.search("# |\t@|^adrp", text) else text
            for address, text in re.findall(r"^(?:.* :)? *([0-9a-f]+):\t(.*)", listing, re.M)}


@pytest.fixture
def project(here):
    """A program with its sources in ./built, recorded."""
    Path("built").mkdir()
    for name in ("split.c", "heavy.c", "spin.h"):
        shutil.copy(WORKLOADS / name, "built")
    run("gcc", "-O1", "-g", "-pthread", "-o", "../split", "split.c", "heavy.c", cwd="built")
    run("operf", "./split", 0.3)
    return here / "built"


def test_any_printed_name_selects_its_function(build):
    run("operf", build("names", "names.cc"))
    name, mangled, short = (next(row.symbol for row in rows("-D", style) if "blend" in row.symbol)
                            for style in ("normal", "none", "smart"))
    samples = next(row.samples for row in rows() if row.symbol == name)
    assert "std::allocator<int> > const&, int, bool)" in name
    assert short.startswith("unsigned long geometry::blend<16, int>(vector<int> const&, int, bool)")

    for spelling in (name, mangled, short, "geometry::blend<16, int>", "geometry::blend", "*::bl*"):
        source = annotate("-s", "-i", spelling)
        assert total(source) == samples, spelling
        assert re.search(r"\d :\t+(value = value \*|while \(rounds--\))", source)
        assert total(annotate("-a", "-i", spelling)) == samples
    assert f"{name} total:" not in annotate("-a", "-e", name)
    assert annotate("-a", "-i", f"{name},plain").count(" total: ") == 2

    for slip in ("geometry::blend<8>(int)", "geometry::blnd"):
        assert "did you mean" in fails("opannotate", "-s", "-i", slip)


def test_the_totals_of_all_views_agree(build):
    run("operf", "-g", "sh", "-c", f"{build('names', 'names.cc')}; ls -lR /usr/include >/dev/null")

    def column(pattern, *view):
        text = run("opreport", "-n", *view).stdout
        return sum(int(count) for count in re.findall(pattern, text, re.MULTILINE))

    xml = ElementTree.fromstring(run("opreport", "-X", "-d").stdout)
    totals = {
        "summary": column(r"^ *(\d+) "),
        "-l": column(r"^(\d+) ", "-l"),
        "-d": column(r"^  \w+ +(\d+) ", "-d"),
        "-c": column(r"^(\d+) ", "-c"),
        "-X": sum(int(count.text) for count in xml.findall(".//symbol/count")),
        "-X -d": sum(int(count.text) for count in xml.findall(".//detaildata/count")),
        "-s": total(annotate("-s")),
        "-s --context": total(annotate("-s", "--context=1")),
        "-a": total(annotate("-a")),
        "-a -s": total(annotate("-a", "-s", "--context=0")),
    }
    assert len(set(totals.values())) == 1 and totals["-l"] > 300, totals


@pytest.mark.parametrize("compiler, flags, options", [
    ("g++", [], []),
    ("g++", ["-fno-plt", "-no-pie"], ["-M", "intel"]),
    ("aarch64-linux-gnu-g++", [], []),
    ("arm-linux-gnueabihf-gcc", ["-mthumb"], []),
    ("arm-linux-gnueabihf-gcc", ["-marm"], []),
])
def test_the_instructions_are_those_of_objdump(compiler, flags, options):
    objdump = re.sub(r"g(\+\+|cc)$", "objdump", compiler)
    needs(compiler, objdump)
    source = WORKLOADS / ("word_count.cc" if "++" in compiler else "shapes.c")
    run(compiler, "-O2", "-g", "-pthread", *flags, "-o", "program", source)
    functions = re.findall(r"^(\w+) \w+ [tTW] (?!_start)", run("nm", "-S", "program").stdout, re.M)
    start = 0x400000 if "-no-pie" in flags else 0
    odb.write(Path("program").resolve(),
              [((int(at, 16) & ~1) - start, 1) for at in sorted(set(functions))[:100]])

    listing = annotate("-a", "-D", "none", f"--objdump-params={' '.join(options)}")
    ours = instructions(listing)
    theirs = instructions(run(objdump, "-dz", "--no-show-raw-insn", *options, "program").stdout)
    assert len(ours) > 300
    assert ours == {address: theirs.get(address) for address in ours}
    assert re.search(r"# \w+ <\w+>" if "-fno-plt" in flags else r" <\w+@plt>", listing)


def test_a_modules_calls_are_named_by_their_relocations():
    Path("m.c").write_text("void outside(void);\n"
                           "__attribute__((cold, noinline)) static void rare(void) { outside(); }\n"
                           "int hot(int x) { if (x) rare(); outside(); return x; }\n")
    run("gcc", "-O1", "-c", "-freorder-functions", "-o", "m.ko", "m.c")
    odb.write("{kern}/m", [(0, 5)], is_kernel=True)
    listing = annotate("-a", "-p", ".")
    assert "call   <outside>" in listing and re.search(r"call +0 <rare>", listing)


def test_inlined_code_counts_on_its_own_lines(build):
    run("operf", build("inlined", "inlined.cc", "-O1"))
    listing = annotate("-s", "-i", "demo::outer")
    hot = sum(int(count) for count, text in COUNTED.findall(listing)
              if re.search(r"for \(int i|value \* 636|__asm__", text))
    assert hot > 0.95 * total(listing) > 100


def test_no_objdump_is_needed(project, prefix):
    listing = run(prefix / "bin/opannotate", "-a", "-i", "heavy", env={"PATH": "/nonexistent"})
    assert "<heavy>:" in listing.stdout


def test_missing_source_still_gives_its_counts_and_the_remedy(project):
    samples = total(annotate("-s", "-i", "heavy"))
    project.rename("moved")
    result = run("opannotate", "-s", "-i", "heavy")
    assert f"tried {project}/heavy.c" in result.stderr and "--search-dirs" in result.stderr
    assert total(result.stdout) == samples and re.search(r"\d :/\* line 8 \*/", result.stdout)
    assert f"/* {project}/heavy.c:8 */" in annotate("-a", "-s", "-i", "heavy")

    exact = run("opannotate", "-s", "-i", "heavy", "-d", "nowhere,moved", "-b", project)
    assert "SPIN_FUNCTION(HEAVY, 3)" in exact.stdout and "warning" not in exact.stderr
    guessed = run("opannotate", "-s", "-i", "heavy", "-d", "moved")
    assert "SPIN_FUNCTION(HEAVY, 3)" in guessed.stdout and "is taken for it" in guessed.stderr


def test_changed_source_is_said_and_loses_no_sample(project):
    before = annotate("-s", "-i", "heavy")
    source = project / "heavy.c"
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    os.utime(source, (time.time() + 9, time.time() + 9))
    result = run("opannotate", "-s", "-i", "heavy")
    assert result.stdout == before and "is newer than" in result.stderr

    source.write_text("one line\n")
    result = run("opannotate", "-s", "-i", "heavy")
    assert total(result.stdout) == total(before) and "ends before line 8" in result.stderr


def test_missing_debug_information_and_code_are_said(build):
    run("operf", build("split-no-lines", "split.c", "heavy.c", "-g0"), 0.2)
    message = fails("opannotate", "-s", "-i", "heavy")
    assert "build it with -g" in message and "--assembly" in message

    for kept in Path("oprofile_data/images").glob("*.elf"):
        kept.unlink()
    build("split-no-lines").unlink()
    result = run("opannotate", "-a", "-i", "heavy")
    assert "--image-path" in result.stderr and total(result.stdout) == rows()[0].samples


def test_a_kept_copy_serves_after_a_rebuild(project):
    before = annotate("-a", "-i", "heavy")
    run("gcc", "-O0", "-pthread", "-o", "split", project / "split.c", project / "heavy.c")
    assert annotate("-a", "-i", "heavy") == before and "imul" in before


def test_a_tree_keeps_the_line_numbers_and_stays_in_its_directory(project, here):
    annotate("-s", "-o", "tree", "--exclude-file=split.*", "--include-file=built")
    assert {path.name for path in Path("tree").rglob("*.c")} == {"heavy.c"}
    lines = Path(f"tree{project}/heavy.c").read_text().splitlines()
    assert "SPIN_FUNCTION(HEAVY, 3) /* heavy total:" in lines[7]
    assert "is the source itself" in fails("opannotate", "-s", "-o", "/", "-i", "heavy")

    run("gcc", "-O1", "-g", "-pthread", f"-fdebug-prefix-map={here}=/../..", "-o", "escapes",
        project / "split.c", project / "heavy.c")
    run("operf", "./escapes", 0.1)
    annotate("-s", "-i", "heavy", "-o", "a/b/c")
    assert [str(path) for path in Path("a").rglob("*.c")] == ["a/b/c/built/heavy.c"]


def test_context_and_threshold(project):
    listing = annotate("-s", "--context=1", "-i", "light")
    assert re.findall(r"^.{15}:(.*?)(?: /\* light.*)?$", listing, re.MULTILINE)[-4:] == [
        "/* ... line 12 */", "", "SPIN_FUNCTION(light, 1)", ""]
    assert re.search(r"Hottest lines:\n \* 100.0% \S+/split.c:13\n \*/", listing)
    assert "<light>" not in annotate("-a", "-t", "50")
    assert "split.c\"" not in annotate("-s", "-t", "50")
    assert "lower --threshold" in fails("opannotate", "-a", "-t", "100")
    assert "the hottest is" in fails("opannotate", "-s", "--include-file=none")


def test_a_terminal_gets_colour_and_no_control_characters_of_the_source(project):
    source = project / "heavy.c"
    source.write_text(source.read_text().replace("\n", " /* \033]0;x\a */\n", 1))
    _, coloured = on_terminal("opannotate", "-s", "--own-code=off", "-i", "heavy")
    assert re.search(r"\033\[1;31m +\d+ 100.000 :SPIN", coloured) and "\033]" not in coloured
    assert "\033" not in on_terminal("opannotate", "-s", "--own-code=off", "-i", "heavy",
                                     NO_COLOR="1")[1]
    assert "\033[" not in annotate("-s", "-i", "heavy")


def test_events_stand_side_by_side(split):
    run("operf", "-e", "cpu-clock:500000,task-clock:1000000", split, 0.3)
    assert re.search(r"^ +\d+ 100.000 +\d+ 100.000   :SPIN", annotate("-s", "-i", "heavy"), re.M)


def test_options_that_cannot_work_are_refused_by_name(project):
    assert "rax" in annotate("-a", "--syntax=intel", "-i", "heavy").replace("%rax", "")
    assert '"bogus" has no effect' in run("opannotate", "-a", "--objdump-params=-Mbogus").stderr
    for arguments, said in [
        ([], "--source, --assembly"),
        (["-a", "--objdump-params=-M intel --visualize-jumps"], "--visualize-jumps"),
        (["-a", "-o", "tree"], "leave out --assembly"),
        (["-s", "--syntax=intel"], "need --assembly"),
        (["-s", "-b", "/build"], "--search-dirs"),
        (["-s", "{", "}", "{", "}"], "only opreport"),
    ]:
        assert said in fails("opannotate", *arguments)
