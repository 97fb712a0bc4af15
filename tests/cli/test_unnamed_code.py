"""What a report does about stripped code: it folds the rows, and says how to get the names."""

import json
import os
import shutil
import struct
from pathlib import Path

import pytest

from support import needs_sampling, run, samples_by_symbol

pytestmark = needs_sampling
needs_apt = pytest.mark.skipif(not os.path.exists("/usr/lib/apt/apt-helper"),
                               reason="apt is not installed")

BUILD_ID = "5ca77e2ed0123456789abcdef0123456789abcde"
FOLDED = "scattered+0x*"
NOTE = {"type": "rpm", "name": "noted", "version": "7-1.fc40"}


def stripped_copy(program, directory):
    """Strips it as debhelper does, with a link to a debug file that is named by the build-id."""
    directory.mkdir()
    debug_file = directory / f"{BUILD_ID[2:]}.debug"
    run("objcopy", "--only-keep-debug", program, debug_file)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program,
        directory / "scattered")
    debug_file.unlink()
    return directory / "scattered"


@pytest.fixture(scope="module")
def unstripped(build):
    return build("scattered", "scattered.c", "-O0", f"-Wl,--build-id=0x{BUILD_ID}")


@pytest.fixture(scope="module")
def program(public, prefix, unstripped):
    """It is stripped, and has been recorded in the directory that holds it."""
    path = stripped_copy(unstripped, public / "scattered")
    run(prefix / "bin/operf", "-g", "--stack-size=1K", "-e", "page-faults:1:0:0:1", path,
        cwd=path.parent)
    return path


@pytest.fixture(autouse=True)
def session(here, program):
    (here / "oprofile_data").symlink_to(program.parent / "oprofile_data")


def test_small_unnamed_functions_share_a_row_and_hot_ones_keep_theirs():
    whole, folded = samples_by_symbol("--no-fold"), samples_by_symbol()
    hot = max(whole, key=whole.get)
    gone = whole.keys() - folded.keys()
    assert hot.startswith("scattered+0x") and folded[hot] == whole[hot]
    assert len(gone) >= 24 and folded[FOLDED] == sum(whole[name] for name in gone)
    assert sum(folded.values()) == sum(whole.values())
    assert "unnamed functions below 1% are folded" in run("opreport", "-l").stderr
    assert FOLDED in run("opreport", "--inclusive").stdout
    assert gone < samples_by_symbol("-i", FOLDED).keys()


@pytest.mark.parametrize("options", ["-l -n", "-l -t 0.01", "-l -w", "-d", "-c", "--format=csv",
                                     "--format=json", "--xml", "--format=folded"])
def test_other_views_and_formats_have_every_function(options):
    result = run("opreport", *options.split())
    assert all(name in result.stdout for name in samples_by_symbol("--no-fold")
               if name.startswith("scattered+"))
    assert FOLDED not in result.stdout and "DEBUGINFOD_URLS" not in result.stdout
    assert "is in unnamed code" in result.stderr


def advice(*options, view="-l"):
    lines = run("opreport", view, *options).stderr.splitlines()
    return "\n".join(line.split("for names, ")[1] for line in lines if "unnamed code" in line)


def test_without_a_package_the_build_id_is_given(unstripped):
    assert advice() == ("give its debug file or unstripped twin with --image-path, or set "
                        f"DEBUGINFOD_URLS to a server that has build-id {BUILD_ID}")
    os.mkdir("twin")
    shutil.copy(unstripped, "twin")
    assert not advice("--image-path=twin")
    assert not advice("-e", FOLDED)


def stanza(name, *fields):
    return "\n".join([f"Package: {name}", "Architecture: amd64", "Version: 1.2-3",
                      "Source: tools (1.2-2)", *fields, "\n"])


def install(program, listed):
    """Makes ./root a system on which the package "tool" has installed the program."""
    for directory in ("bin", "var/lib/dpkg/info", "var/lib/apt/lists"):
        os.makedirs(f"root/{directory}")
    shutil.copy2(program, "root/bin")
    Path("root/var/lib/dpkg/info/tool:amd64.list").write_text("/.\n/bin\n/bin/scattered\n")
    Path("root/var/lib/dpkg/status").write_text(
        stanza("tool") + stanza("tool", "Architecture: i386", "Version: 9") + stanza("toolbox"))
    if listed:
        Path("root/var/lib/apt/lists/main_Packages").write_text("".join(listed))
        run("gzip", "root/var/lib/apt/lists/main_Packages")


@needs_apt
@pytest.mark.parametrize("listed, expected", [
    ([stanza("tool"), stanza("tools-dbg", f"Build-Ids: 00ff {BUILD_ID}")],
     "install tools-dbg 1.2-3 (amd64),"),
    ([stanza("tool")], "install tool-dbgsym 1.2-3 (amd64) from the distribution's debug archive,"),
    ([stanza("tool"), stanza("tools-dbg")], "install the debug package for tool 1.2-3,"),
    ([stanza("toolbox")], "install the debug package for tool 1.2-3,"),
    ([], "install the debug package for tool 1.2-3,"),
], ids=["listed", "automatic", "uncertain", "foreign", "no-lists"])
def test_the_debug_package_is_named_if_apts_lists_settle_it(program, listed, expected):
    install(program, listed)
    assert advice("--root=root").startswith("install the debug package for tool 1.2-3 (opreport ")
    assert advice("--root=root", view="--stats").startswith(expected)


@pytest.mark.parametrize("change", [
    "cp /bin/true root/bin/scattered; touch -d 2001-01-01 root/bin/scattered",
    "touch -d tomorrow root/bin/scattered",
    "cd root/var/lib/dpkg/info; cp tool:amd64.list toolbox.list",
], ids=["another-build", "replaced", "diverted"])
def test_no_package_is_named_for_a_file_that_may_not_be_its_own(program, change):
    install(program, [stanza("tool")])
    run("sh", "-c", change)
    assert advice("--root=root").startswith("give its debug file")


def test_a_package_note_names_the_package(program):
    content = json.dumps(NOTE).encode().ljust(100, b"\0")
    words = (4, len(content), 0xcafe1a7e)
    Path("note").write_bytes(struct.pack("3I", *words) + b"FDO\0" + content)
    os.mkdir("noted")
    run("objcopy", "--add-section=.note.package=note", program, "noted/scattered")
    assert advice("--image-path=noted").startswith("install the debug package for noted 7-1.fc40,")
