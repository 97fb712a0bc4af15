"""Archives report and annotate with nothing else."""

import os
import shutil
from pathlib import Path

import pytest

import odb
from support import WORKLOADS, fails, ledger, needs, needs_root, needs_sampling, rows, run

pytestmark = needs_sampling


@pytest.fixture
def sources(here):
    """A copy that a test may remove."""
    os.makedirs("work/objects")
    for name in ("split.c", "heavy.c", "spin.h"):
        shutil.copy(WORKLOADS / name, "work")
    return here / "work"


def compile_in(sources, *flags, name="split"):
    run("gcc", "-O2", "-g", "-pthread", *flags, "-o", f"../{name}", "../split.c", "../heavy.c",
        cwd=sources / "objects")
    return sources / name


def move_away(sources):
    shutil.rmtree(sources)
    shutil.rmtree("oprofile_data")
    os.rename("made", "moved")
    return "archive:moved"


def test_an_archive_has_all_that_reports_need(sources):
    program = compile_in(sources)
    run("operf", "-g", "--window=50ms", program, 0.3)
    views = [["opreport", "-c", "-g"], ["opreport", "-d", "-g"], ["opreport", "--format=folded"]]
    before = [run(*view).stdout for view in views], ledger()
    listed = run("oparchive", "-l", "--with-sources").stdout.splitlines()
    assert all(map(os.path.isfile, listed)) and not os.path.exists("made")
    said = run("oparchive", "-o", "made", "--with-sources").stderr
    assert "next: opreport -l archive:made" in said
    assert Path(f"made{program}").read_bytes() == program.read_bytes()
    assert os.stat("made/var/lib/oprofile/samples").st_mode & 0o077 == 0

    archive = move_away(sources)
    assert ([run(*view, archive).stdout for view in views], ledger(archive)) == before
    assert "SPIN_FUNCTION(HEAVY, 3) /* heavy total:" in run("opannotate", "-s", archive).stdout
    assert "imul" in run("opannotate", "-a", "-i", "heavy", archive).stdout


@pytest.mark.parametrize("identity", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_debug_files_and_their_dwz_file_go_along(sources, identity):
    needs("dwz")
    programs = [compile_in(sources, identity, name=name) for name in ("one", "two")]
    run("dwz", "-m", sources / "shared.dwz", *programs)
    run("objcopy", "--only-keep-debug", "one", "one.debug", cwd=sources)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=one.debug", "one", cwd=sources)
    run("operf", "-g", programs[0], 0.2)
    before = run("opreport", "--inclusive", "-g").stdout
    run("oparchive", "-o", "made")
    assert Path(f"made{sources}/.debug/one.debug").exists()
    after = run("opreport", "--inclusive", "-g", move_away(sources))
    assert after.stdout == before and "heavy.c:" in before and "dwz" not in after.stderr


def test_two_builds_at_one_path_both_keep_their_code(sources):
    run("operf", compile_in(sources), 0.1)
    run("operf", "--append", compile_in(sources, "-DHEAVY=other"), 0.1)
    run("oparchive", "-o", "made")
    listing = run("opannotate", "-a", "-i", "heavy,other", move_away(sources)).stdout
    assert "<heavy>:" in listing and "<other>:" in listing


@needs_root
def test_only_the_chosen_samples_are_copied(sources, tasks):
    program = compile_in(sources)
    secret = shutil.copy(program, sources / "secret")
    run("operf", "sh", "-c", f"{program} 0.2; {secret} 0.2")
    before, whole = rows(f"image:{program}"), ledger()
    run("oparchive", "-o", "made", f"image:{program}")
    assert not os.path.exists(f"made{secret}")
    assert rows("archive:made") == before
    assert ledger("archive:made")["Samples received"] == whole["Samples received"]
    assert ledger("archive:made")["filtered"] > 100

    run("operf", tasks, status=None)
    run("oparchive", "-o", "made", "session:previous")
    assert rows("archive:made") == before == rows("archive:made", "session:previous", program)


def test_nothing_is_written_outside_the_archive_or_over_its_input(here, sources):
    program = compile_in(sources)
    odb.write(program, [(odb.addresses(program)["heavy"], 5)])
    assert "--output-directory" in fails("oparchive")
    assert "no samples match" in fails("oparchive", "-o", "made", "event:none")
    assert not os.path.exists("made")

    run("oparchive", "-o", "made")
    assert "in that archive already" in fails("oparchive", "-o", "made", "archive:made")

    os.makedirs("linked")
    os.mkdir("elsewhere")
    os.symlink(here / "elsewhere", Path("linked", program.parts[1]))
    assert "cannot copy" in fails("oparchive", "-o", "linked")
    assert not os.listdir("elsewhere")


def test_a_file_from_a_private_directory_stays_private(sources):
    program = compile_in(sources)
    run("operf", program, 0.1)
    os.chmod(sources, 0o700)
    run("oparchive", "-o", "made", "--with-sources", umask=0o022)
    for private in (program, sources / "heavy.c"):
        assert os.stat(f"made{private}").st_mode & 0o077 == 0
