"""DWARF that is compressed with zstd, and split DWARF in .dwp packages."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, WORKLOADS, needs, needs_sampling, run

SOURCES = [WORKLOADS / "split.c", WORKLOADS / "heavy.c"]
INLINED_CHAIN = "demo::outer;demo::middle;demo::innermost "


def compress(*paths):
    for path in paths:
        if run("objcopy", "--compress-debug-sections=zstd", path, status=None).returncode:
            pytest.skip("this objcopy has no zstd")


def remove_dwo_files():
    for path in Path().glob("*.dwo"):
        path.unlink()


def frames_in(program):
    """What is known of every address in its functions: inlined calls, files and lines."""
    functions = re.findall(r"^(\w+) (\w+) [tT] ", run("nm", "-S", program).stdout, re.M)
    addresses = "".join(f"{int(start, 16) + offset:x}\n" for start, size in functions
                        for offset in range(int(size, 16)))
    result = run(BUILD / "tests/tools/symbolize", program, input=addresses)
    return result.stdout, result.stderr


def build_split(compiler, version, *flags):
    """Builds a.out, and gives what libdw reads from its plain .dwo files."""
    needs(compiler)
    run(compiler, "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", *flags, "-c", *SOURCES)
    run(compiler, "-pthread", "split.o", "heavy.o")
    frames, said = frames_in("a.out")
    assert "thread_seconds" in frames and not said
    return frames, said


def test_dwo_files_with_zstd():
    """Some sections of heavy.dwo are too small to be compressed."""
    expected = build_split("gcc", 5)
    compress("a.out", "split.dwo", "heavy.dwo")
    assert frames_in("a.out") == expected


def test_dwo_files_with_a_section_for_each_type():
    assert build_split("gcc", 5, "-fdebug-types-section") == build_split("gcc", 5)


# gcc's DWARF 5 is left out: binutils' dwp crashes on it, and llvm-dwp 14 may never end.
@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", 4, "dwp"), ("clang", 4, "llvm-dwp"), ("clang", 5, "llvm-dwp")])
def test_a_package_gives_what_its_dwo_files_do(compiler, version, packer):
    needs(packer)
    expected = build_split(compiler, version)
    run(packer, "-e", "a.out", "-o", "package")
    remove_dwo_files()
    assert "no .dwp package was found" in frames_in("a.out")[1]
    os.rename("package", "a.out.dwp")
    assert frames_in("a.out") == expected
    compress("a.out", "a.out.dwp")
    assert frames_in("a.out") == expected


def test_a_stale_or_damaged_package_is_named_and_not_used():
    needs("dwp")
    flags = ["-gdwarf-4", "-gsplit-dwarf", "-shared", "-fPIC", "-o", "a.so", SOURCES[1]]
    run("gcc", *flags, "-DHEAVY=earlier")
    run("dwp", "-e", "a.so")
    run("gcc", *flags)
    remove_dwo_files()
    frames, said = frames_in("a.so")
    assert "earlier" not in frames and "a.so.dwp does not have its unit" in said

    Path("junk").write_bytes(b"\xa5" * 100)
    run("objcopy", "--update-section=.debug_cu_index=junk", "a.so.dwp")
    frames, said = frames_in("a.so")
    assert "heavy.c:" in frames and "a.so.dwp is not used: its index is damaged" in said


def stacks(*arguments):
    return run("opreport", "--format=folded", "-D", "brief", *arguments).stdout


@needs_sampling
@pytest.mark.parametrize("has_debug_file", [False, True])
def test_an_archive_has_the_package(has_debug_file):
    needs("g++", "dwp")
    os.mkdir("built")
    run("g++", "-O2", "-gdwarf-4", "-gsplit-dwarf", "-o", "built/demo", WORKLOADS / "inlined.cc")
    run("dwp", "-e", "built/demo", "-o", "built/demo.dwp")
    os.remove("built/demo-inlined.dwo")
    compress("built/demo")
    if has_debug_file:
        run("objcopy", "--only-keep-debug", "built/demo", "built/demo.debug")
        run("objcopy", "--strip-all", "--add-gnu-debuglink=built/demo.debug", "built/demo")
    run("operf", "-g", "built/demo")
    assert INLINED_CHAIN in stacks()

    run("oparchive", "-o", "archive", "lib-image:demo")
    shutil.rmtree("built")
    shutil.rmtree("oprofile_data")
    assert INLINED_CHAIN in stacks("archive:archive")
    assert "inlined.cc:" in run("opreport", "-l", "-g", "archive:archive").stdout
