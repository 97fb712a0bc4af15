"""A symbol without a size names its own code, and not that of a function whose symbol is gone."""

import platform
from pathlib import Path

import pytest

from support import WORKLOADS, needs, needs_sampling, rows, run, samples_by_symbol

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it has x86-64 assembly")

ASSEMBLY = """
    .globl count_down
count_down:
    {begin}
    mov $20000000, %ecx
1:  dec %ecx
    jnz 1b
    ret
    {end}
    .section .note.GNU-stack, "", @progbits
"""
PROGRAM = f"""
#include "{WORKLOADS}/spin.h"
static SPIN_FUNCTION(hot, 1)
void count_down(void);
int main(void) {{ for (int i = 0; i < 4; i++) count_down(); spin_for(hot, 0.1); }}
"""


def record(*flags, strip=None, begin="", end=""):
    """The static function comes right after the assembly."""
    Path("first.s").write_text(ASSEMBLY.format(begin=begin, end=end))
    Path("second.c").write_text(PROGRAM)
    run("gcc", "-O1", "-fno-asynchronous-unwind-tables", "-fno-toplevel-reorder", "first.s",
        "second.c", *flags)
    if strip:
        run("strip", strip, "a.out")
    run("operf", "-F", 2000, "./a.out")
    return samples_by_symbol("lib-image:a.out")


@needs_sampling
@pytest.mark.parametrize("flags, strip", [(["-Wl,-x"], None), (["-Wl,-x", "-fuse-ld=lld"], None),
                                          ([], "-x"), ([], "--keep-symbol=count_down")], ids=str)
def test_a_discarded_static_function_gets_no_name(flags, strip):
    needs("ld.lld")
    samples = record(*flags, strip=strip)
    assert rows()[0].symbol == "(no symbol)" and samples["(no symbol)"] > 100


@needs_sampling
@pytest.mark.parametrize("strip", [None, "-g"])
def test_assembly_keeps_its_name_where_static_functions_are_listed(strip):
    samples = record(strip=strip)
    assert samples["count_down"] > 5 and samples["hot"] > 100


@needs_sampling
def test_assembly_keeps_its_name_as_far_as_its_fde_reaches():
    samples = record("-Wl,-x", begin=".cfi_startproc", end=".cfi_endproc")
    assert samples["count_down"] > 5 and samples["(no symbol)"] > 100
