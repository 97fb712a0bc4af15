"""The commands whose outputs were captured from OProfile, on its own recordings."""

import os
import re
import tarfile
from pathlib import Path

import pytest

from support import REFERENCE, needs, needs_reference, run

pytestmark = needs_reference

# Where the captures were made, and where the recordings expect their files.
HOME = "/tmp/demo"


@pytest.fixture
def demo(here):
    """Runs a shell line in a mount namespace where that place holds the demo."""
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("it needs a mount namespace")
    with tarfile.open(REFERENCE / "demo-archive.tar.gz") as archive:
        archive.extractall("stage/demo")
    run("cp", *(REFERENCE / "demo").iterdir(), "stage/demo")
    for name in ("demo", "libdemo.so", "demo.c", "demolib.c", "demolib.h"):
        time = os.stat(f"stage/demo/archive{HOME}/demo").st_mtime
        os.utime(f"stage/demo/{name}", (time, time))

    # The tools are under /tmp too, so they are bound into what will cover it.
    public = here.parent
    script = f"mount --rbind {here}/stage /tmp && cd {HOME} && "
    if public.is_relative_to("/tmp"):
        inside = Path("stage", public.relative_to("/tmp"), "prefix")
        inside.mkdir(parents=True)
        script = f"mount --bind {public}/prefix {inside} && {script}"
    return lambda line: run("unshare", "-rm", "bash", "-c", script + line, status=None)


def without_descriptions(text):
    return re.sub(r"(Counted \S+ events) \(.*\)( with a unit mask)", r"\1\2", text)


@pytest.mark.parametrize("number", range(1, 29))
def test_a_captured_command_gives_oprofiles_output(demo, number):
    command, captured = next(REFERENCE.glob(f"outputs/{number:02}-*")).read_text().split("\n", 1)
    expected, status = re.match(r"(.*?)#--- exit (\d+)", captured, re.DOTALL).groups()
    if number == 25:
        # OProfile prints the function over and over.
        expected = expected[:expected.index("ret\n") + len("ret\n")]
    if "gprof" in command:
        needs("gprof")
    result = demo(command)
    assert result.returncode == int(status), result.stderr
    assert without_descriptions(result.stdout) == without_descriptions(expected)
