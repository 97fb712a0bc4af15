"""The first screen: opreport --summary, the end of operf, and opannotate on a terminal."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from scripts import DEBIANS, SOURCES
from support import TOP, WORKLOADS, fails, needs, needs_sampling, run, run_without_loss
from terminal import on_terminal

pytestmark = needs_sampling


def sections_of(text, columns):
    """A summary's sections by label, having checked that it fits a screen."""
    lines = text.splitlines()
    sections = {}
    for line in lines:
        label = line[:11].strip() or list(sections)[-1]
        sections.setdefault(label, []).append(line[11:].strip())
        assert len(line) <= columns or label == "Next"
    assert len(lines) <= 24
    return sections


def summary(*arguments):
    return sections_of(run("opreport", "--summary", *arguments).stdout, 80)


def wide_summary(*arguments):
    status, text = on_terminal("opreport", "--summary", *arguments, columns=132, NO_COLOR="1")
    assert status == 0
    return sections_of(text, 132)


def share(line):
    return float(line.split("%")[0])


@pytest.fixture(scope="module")
def counted(public, prefix, build):
    run_without_loss(prefix / "bin/operf", "-g", "-F", 3000, "-d", public / "counted",
                     build("word_count", "word_count.cc"), 8)
    return f"--session-dir={public / 'counted'}"


def test_a_hot_loop(counted):
    sections = summary(counted)
    assert list(sections) == ["Recorded", "Time", "Processes", "Functions", "Hot path", "Lines",
                              "Trust", "Next"]
    assert sections["Processes"] == ["100% word_count"]
    assert "count_words" in sections["Functions"][0]

    # The lines break at the largest drops in share, which differ from run to run. In 80 columns,
    # a long name at the end of the first line can leave no room for main.
    path = " ".join(line.split(maxsplit=1)[1] for line in wide_summary(counted)["Hot path"])
    assert "main > count_words" in path and len(sections["Hot path"]) <= 3
    assert re.search(r"word_count.cc:\d+  counts\[word\]\+\+", sections["Lines"][0])
    assert share(sections["Lines"][0]) > 50
    assert re.search(r"samples, so shares are good to [\d.]+ points", sections["Trust"][0])
    for suggestion in summary(counted, "comm:word*")["Next"]:
        assert "'comm:word*'" in suggestion
        run(*shlex.split(suggestion, comments=True))


def test_a_lock(waits, with_bpf):
    run("operf", "--wall", waits, "holder")
    sections = summary()
    assert "waiting" in " ".join(sections["Time"]) and "lock" in sections["Waits"][0]
    assert re.search(r"handle_request +\[waiting: lock\] in .*\n"
                     r"\d+% woken by flush_log, in thread logger",
                     "\n".join(sections["Functions"]))
    assert sections["Next"][0].startswith("opreport --wakers")


@pytest.mark.parametrize("options", [["-g"], []])
def test_a_slow_python_function(with_bpf, options):
    run("operf", *options, DEBIANS[0].program, SOURCES / "names.py")
    sections = summary()
    hottest = sections["Functions"][:2]
    assert "memcmp" not in " ".join(hottest) or share(hottest[1]) < 5
    assert "unique_names (names.py)" in sections["Functions"][0]
    assert not options or "unique_names (names.py)" in " ".join(sections["Hot path"])
    assert 'if row["name"] not in seen:' in sections["Lines"][0]
    assert "in unnamed code" not in run("opreport", "--summary").stderr


def test_a_library_that_is_linked_in_is_not_the_users_own(build):
    run("operf", "-g", build("words-static", "words.c", "-static"))
    sections = summary()
    assert "from find" in sections["Functions"][0] and "strcmp(known" in sections["Lines"][0]


def test_it_says_what_the_recording_lacks(build):
    program = build("stages-bare", "stages.c", "-g0")
    run("operf", program, 0.05, 0, 0.5)
    sections = summary()
    assert "mostly off the CPU" in sections["Time"][-1]
    assert "build it with -g" in sections["Lines"][0]
    assert re.search("only .* samples.*no stacks", " ".join(sections["Trust"]))
    assert [line.split()[:3] for line in sections["Next"][:2]] == [
        ["sudo", "operf", "--wall"], ["operf", "-g", "COMMAND"]]
    for option in ("-l", "-t5", "--by=thread", "--stats"):
        assert "a view of its own" in fails("opreport", "--summary", option)
    assert "takes no --summary" in fails("opreport", "--summary", "--format=json")


def test_released_sessions_and_odd_names(split):
    for session in (TOP / "tests" / "sessions").glob("*/samples/current"):
        assert summary(f"session:{session}")["Functions"]
    run("objcopy", "--redefine-sym", f"heavy=\x1b[31m{'é' * 200}", split, "odd\x1b\n")
    run("operf", "-g", "./odd\x1b\n", 0.2)
    sections = summary()
    assert not any("\x1b" in line for lines in sections.values() for line in lines)
    assert re.match(r"[\d.]+%  \\x1b\[31mé+\.\.\.é+  od", sections["Functions"][0])


def test_operf_ends_with_it_on_a_terminal(split):
    status, text = on_terminal("operf", "sh", "-c", f"{split} 0.3; exit 5")
    assert status == 5
    assert text.replace("\r", "").endswith(run("opreport", "--brief").stdout)
    assert re.search(r"Profiling done.\r\nTime .*\r\nFunctions .* heavy ", text, re.DOTALL)
    assert "Functions" not in run("operf", split, 0.05).stderr
    status, text = on_terminal("operf", "true")
    assert status == 0 and "opreport:" not in text


def test_opannotate_leads_with_the_users_own_lines(counted):
    status, text = on_terminal("opannotate", "-s", counted)
    assert status == 0 and len(text) < 6000 and "/usr/include" not in text
    assert re.match(r".*Hottest lines.*\n.*\n\x1b\[1;31m +[\d.]+%  word_count.cc:\d+ +counts\[word",
                    text)
    assert "in std::map<>::operator[]" in text

    plain = run("opannotate", "-s", "--own-code", counted).stdout
    assert plain == re.sub(r"\r|\x1b\[[\d;]*m", "", text)
    assert re.search(r"^ +[\d.]+% +[\d.]+% +\d+ .*the sorting line", plain, re.MULTILINE)
    assert float(re.search(r"^ {8} +([\d.]+)% .*count_words\(words\)", plain, re.MULTILINE)[1]) > 50

    assert "the counting line" in run("opannotate", "-s", "--own-code", "-i", "count_words",
                                      counted).stdout.splitlines()[2]

    piped = run("opannotate", "-s", counted).stdout
    assert piped.startswith("/* \n * Command line") and "/usr/include/c++" in piped
    assert "/usr/include/c++" in on_terminal("opannotate", "-s", "--own-code=off", counted)[1]
    assert "\x1b[1;31m" in run("opannotate", "-s", "--color=always", counted).stdout
    assert "\x1b" not in on_terminal("opannotate", "-s", "--color=never", counted)[1]
    assert "leave out -a" in fails("opannotate", "-s", "-a", "--own-code", counted)


def test_without_stacks_inlined_code_still_counts_at_its_call(build):
    run("operf", "-F", 3000, build("word_count", "word_count.cc"), 4)
    text = run("opannotate", "-s", "--own-code").stdout
    assert "the counting line" in text.splitlines()[2]
    assert "is on none of your lines; operf -g would find its callers" in text


def test_without_own_code_it_lists_all_files():
    source = Path("vendor/split.c").resolve()
    shutil.copytree(WORKLOADS, source.parent, ignore=shutil.ignore_patterns("go", "scripts"))
    run("gcc", "-O2", "-g", "-pthread", "-o", "program", source, source.with_name("heavy.c"))
    run("operf", "./program", 0.1)
    result = run("opannotate", "-s", "--own-code")
    assert "Total samples for file" in result.stdout and "lists all files" in result.stderr
    assert "heavy.c:" in summary()["Lines"][0]


def test_the_pager(counted):
    def shown(*options, **environment):
        status, text = on_terminal("opannotate", "-s", counted, *options, **environment)
        assert status == 0
        return text

    assert shown(OPSCOPE_PAGER="{ echo $LESS; cat; } >paged", PAGER="false") == ""
    assert re.match(r"FRX\n.*Hottest lines", Path("paged").read_text())
    assert "Hottest" in shown("--no-pager", OPSCOPE_PAGER="true")
    assert "Hottest" in shown(OPSCOPE_PAGER="no-such-pager")

    # Warnings go through it too, and one that ends early is no failure.
    assert "warning: no debug information" in shown("--own-code=off", OPSCOPE_PAGER="grep warning")
    assert shown("--own-code=off", OPSCOPE_PAGER="head -1").count("\n") == 1


def test_less_waits_for_its_reader(counted):
    needs("less")
    screen = pytest.importorskip("screen", reason="pyte is not installed")
    with screen.Screen("env", "-u", "PAGER", "-u", "LESS", "opannotate", "-s", counted,
                       rows=12) as terminal:
        terminal.shows(r"\AHottest lines")
        terminal.shows("^:$")
        terminal.press("q")
        assert terminal.finish() == 0
