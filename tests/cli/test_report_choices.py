"""What a report keeps, how it is asked for, and how it words what it found."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import fails, ledger, needs_sampling, rows, run, samples_by_symbol, simulate


@needs_sampling
@pytest.mark.parametrize("view", ["-l", "-d", "-c", "--inclusive", "--format=json", "--format=csv"])
def test_a_threshold_keeps_what_is_hot_in_any_thread(split, view):
    run("operf", "-g", "-t", split, 0.3, "threads")
    text = run("opreport", view, "-t", 20).stdout
    assert re.search(r"\bheavy\b", text) and "light" in text


@needs_sampling
def test_a_threshold_keeps_what_is_hot_in_any_event(split):
    run("operf", "-g", "-e", "page-faults:1,task-clock:1000000", split, 0.3)
    assert re.search(r"Counted page-faults.*Counted task-clock", run("opreport").stdout, re.DOTALL)
    for view in ("-l", "-X", "--format=callgrind"):
        assert "heavy" in run("opreport", view, "-t", 40).stdout
        assert "light" not in run("opreport", view, "-t", 40).stdout
    assert "<heavy>" in run("opannotate", "-a", "-t", 40).stdout
    assert "heavy.c" in run("opannotate", "-s", "-t", 40).stdout
    assert re.search(r"^\t.* split$", run("opreport", "-t", 60).stdout, re.MULTILINE)


@pytest.mark.parametrize("name, suffix", [
    ("json", "json"), ("csv", "CSV"), ("xml", "xml"), ("folded", "folded"), ("html", "htm"),
    ("callgrind", "callgrind"), ("pprof", "pprof")])
def test_the_suffix_chooses_the_format(name, suffix):
    simulate("--span=1m", "--samples=10")
    run("opreport", "-o", f"out.{suffix}")
    run("opreport", "-o", "named", f"--format={name}")
    assert Path(f"out.{suffix}").read_bytes()[:8] == Path("named").read_bytes()[:8]
    run("opreport", "-o", f"out.{suffix}", "--format=text")
    assert Path(f"out.{suffix}").read_text() == run("opreport").stdout


@needs_sampling
def test_an_image_can_be_named_by_a_link_to_it(here, build, monkeypatch):
    library = build("libheavy.so.1.2", "heavy.c", "-shared", "-fPIC")
    os.mkdir("links")
    os.symlink(library, "links/libheavy.so.1")
    os.symlink(build("linked-split", "split.c", library), "links/server")
    monkeypatch.setenv("PATH", f"{here}/links:{os.environ['PATH']}")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{here}/links")
    run("operf", "server", 0.2)
    assert rows("image:server") == rows("server") == rows("image:linked-split")
    assert rows("lib-image:libheavy.so.1")[0].symbol == "heavy"
    assert "heavy" not in samples_by_symbol("image-exclude:libheavy.so.1")


def test_a_session_directory_stands_for_its_current_session():
    simulate("--span=1m", "--samples=10", "--session-dir=made")
    expected = rows("--session-dir=made")
    for name in ("made", "./made", os.path.abspath("made"), "made/samples/current"):
        assert rows(f"session:{name}") == expected
    run("oparchive", "-o", "archive", "session:made")
    assert rows("archive:archive") == expected


def test_a_range_inside_one_window_gives_that_window():
    start = simulate("--span=5m", "--samples=10")["start"]
    inside = f"since:@{start + 62}", f"until:@{start + 67}"
    assert rows(*inside) == rows(f"since:@{start + 60}", f"until:@{start + 70}")
    assert "the whole window around it: 10" in run("opreport", *inside).stderr
    assert ledger(f"since:@{start + 295}")["Windows"] == 1
    run("oparchive", "-o", "archive", *inside)
    assert rows("archive:archive") == rows(*inside)


def test_a_comparison_may_be_quoted():
    middle = f"@{simulate('--span=5m', '--samples=10')['start'] + 120}"
    expected = run("opreport", "{", f"until:{middle}", "}", "{", "}").stdout
    for words in ([f"{{ until:{middle} }} {{ }}"], [f"{{ until:{middle} }}", "{}"],
                  [f"session:current {{ until:{middle} since:'2 days ago' }} {{}}"]):
        assert run("opreport", *words).stdout == expected
    assert "two pairs of braces" in fails("opreport", "{ session:current }")


@needs_sampling
def test_the_list_of_sessions_and_the_statistics_give_one_duration(split):
    # The last windows have no samples, and so are not stored.
    run("operf", "--window=100ms", "-F", 20, "sh", "-c", f"{split} 0.3; exec sleep 1.5")
    duration = re.search(r"Time: .*, for (.*)", run("opreport", "--stats").stdout)[1]
    assert f"  {duration}  " in run("opreport", "--sessions").stdout


@needs_sampling
def test_oparchive_tells_another_build_from_a_missing_file(here, split, tasks):
    program = shutil.copy(split, here / "program")
    run("operf", program, 0.1)
    for kept in Path("oprofile_data/images").iterdir():
        if kept.suffix != ".symbols":
            kept.unlink()
    shutil.copy(tasks, program)
    assert f"{program} is now another build" in run("oparchive", "-o", "first").stderr
    os.remove(program)
    assert f"{program} was not found" in run("oparchive", "-o", "second").stderr


def test_one_sample_is_not_a_plural():
    simulate("--span=10s", "--samples=1")
    assert "leaves out the only one" in fails("opreport", "image:none")
    for path in list(Path("oprofile_data").glob("samples/current/*/*.samples")):
        path.write_bytes(b"")
    assert "and 1 sample cannot be read" in fails("opreport")


@needs_sampling
def test_all_formats_agree_on_which_stacks_are_truncated(split):
    run("operf", split, 0.1)
    run("operf", "-g", split, 0.1)
    assert "[truncated]" not in run("opreport", "--format=callgrind", "session:previous").stdout
    mixed = "session:current,previous"
    assert "[truncated];heavy " in run("opreport", "--format=folded", mixed).stdout
    assert "[truncated]" in run("opreport", "--format=callgrind", mixed).stdout


def test_folded_stacks_say_that_they_cannot_go_by_application():
    simulate("--span=10s", "--samples=5")
    assert "has no effect" in run("opreport", "--format=folded", "--by=application").stderr
    assert "has no effect" not in run("opreport", "--format=folded").stderr
