"""configure, with the headers laid out as other distributions have them."""

import re
from pathlib import Path

import pytest

from support import BUILD, fails, run

SOURCE = Path(re.search(r"^abs_top_srcdir = (.*)", (BUILD / "Makefile").read_text(), re.M)[1])
HEADERS = Path("/usr/include")

pytestmark = [
    pytest.mark.skipif((SOURCE / "config.status").exists(),
                       reason="a source tree that is configured in place allows no second build"),
    pytest.mark.skipif(not (HEADERS / "libiberty").is_dir(),
                       reason="it starts from Debian's layout of headers"),
]


def configure_with(headers):
    """The command that configures a build which sees only these system headers."""
    directory = Path("root/usr/include").resolve()
    directory.mkdir(parents=True)
    for name, header in {header.name: header for header in headers}.items():
        (directory / name).symlink_to(header)
    root = directory.parents[1]
    return SOURCE / "configure", "CC=gcc", "CFLAGS=-O0", f"CPPFLAGS=-isysroot {root}"


def headers_without(name):
    return [header for header in HEADERS.iterdir() if header.name != name]


def test_libiberty_without_a_directory_of_its_own_as_on_red_hat():
    run(*configure_with([*(HEADERS / "libiberty").iterdir(), *headers_without("libiberty")]))
    run("make", "libop/image/demangle.o")
    assert "cplus_demangle" in run("nm", "libop/image/demangle.o").stdout


def test_what_is_missing_is_named_for_each_distribution():
    said = fails(*configure_with(headers_without("libiberty")))
    assert "libiberty is missing" in said
    assert re.search(r"Debian.*libiberty-dev\n.*Fedora.*binutils-devel\n.*Arch.*\n.*Alpine", said)
