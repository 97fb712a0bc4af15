"""A symbol without a size names its own code, and not that of a function whose symbol is gone."""

import platform
import re
from pathlib import Path

import pytest

from support import BUILD, WORKLOADS, needs, needs_sampling, run, samples_by_symbol

STACK_NOTE = '\n.section .note.GNU-stack, "", %progbits\n'
COUNT_DOWN = """
    .globl count_down
count_down:
    mov $20000000, %ecx
1:  dec %ecx
    jnz 1b
    ret
"""
PROGRAM = f"""
#include "{WORKLOADS}/spin.h"
static SPIN_FUNCTION(hot, 1)
void count_down(void);
int main(void) {{ for (int i = 0; i < 4; i++) count_down(); spin_for(hot, 0.1); }}
"""


@needs_sampling
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs x86-64 assembly")
@pytest.mark.parametrize("case", ["ld -x", "stripped object and a debug file"])
def test_a_hot_static_function_after_assembly_gets_no_name(case):
    Path("first.s").write_text(COUNT_DOWN + STACK_NOTE)
    Path("second.c").write_text(PROGRAM)
    run("gcc", "-O1", "-fno-asynchronous-unwind-tables", "-fno-toplevel-reorder", "-c", "second.c")
    if case == "ld -x":
        run("gcc", "-Wl,-x", "first.s", "second.o")
    else:
        run("strip", "-x", "second.o")
        run("gcc", "first.s", "second.o")
        run("objcopy", "--only-keep-debug", "a.out", "a.debug")
        run("objcopy", "--strip-all", "--add-gnu-debuglink=a.debug", "a.out")
    run("operf", "-F", 2000, "./a.out")
    samples = samples_by_symbol("lib-image:a.out")
    assert samples["(no symbol)"] > 100 and samples["count_down"] > 5


# Each is some code at the symbol f, with a "|" where its name must end.
CERTAIN = {
    "a loop": "1: dec %ecx; jnz 1b; ret |",
    "code after a return": "jz 1f; ret; .p2align 4; 1: inc %eax; ret |",
    "a loop entered at its end": "jmp 2f; 1: inc %eax; 2: dec %ecx; jnz 1b; ret |",
    "a loop around a call": "push %rbx; 1: call *%rax; dec %ebx; jnz 1b; pop %rbx; ret |",
    "a call that may not return": "call *%rax |",
    "a system call that may not return": "syscall |",
    "a tail call": "jmp follower |",
    "a branch over a function": "jz 1f; ret | inc %eax; ret; 1: ret",
    "an indirect jump": "jmp *%rax |",
    "an FDE": ".cfi_startproc; call *%rax; ret; .cfi_endproc |",
    "a label before padding": "| nop",
}
POSSIBLE = {
    "a return": "ret |",
    "calls and jumps": "call *%rax; jmp 1f; .byte 6; 1: syscall; ret |",
    "an indirect jump": "jmp *%rax; inc %eax; ret; .globl g; | g: ret",
    "an unknown instruction": ".byte 6; ret; inc %eax; .globl g; | g: ret",
}
FUNCTION = ".type f, %function; "
MACHINES = {
    "i386": "1: dec %ecx; jnz 1b; ret |",
    "aarch64": "cbz x0, 1f; ret; 1: subs x0, x0, 1; b.ne 1b; ret |",
    "armv7": FUNCTION + "cmp r0, #0; bxeq lr; 1: subs r0, #1; bne 1b; bx lr |",
    "thumbv7": FUNCTION + "cbz r0, 1f; bx lr; 1: subs r0, #1; bne 1b; bx lr |",
    "powerpc": "| blr",
}


def check_extent(code, machine="x86_64", lists_statics=False, name="f"):
    """Puts a function with a discarded symbol, and then one with a size, after the code."""
    needs("clang", "ld.lld", "llvm-objcopy", "llvm-nm")
    mode = ".thumb; .thumb_func" if machine == "thumbv7" else ""
    own, rest = code.split("|")
    Path("code.s").write_text(f"""
        .file "code.s"; .globl {name}, sized; {mode}
        {name}: {own}; own_end: {rest}
        follower: nop; nop
        sized: nop; .size sized, . - sized
        static: nop""")
    run("clang", f"--target={machine}-linux-gnu", "-nostdlib", "-static", "-fuse-ld=lld",
        "-Wl,-e,sized", "code.s")
    address = {name: int(value, 16) & ~(machine == "thumbv7") for value, name
               in re.findall(r"^(\w+) \w (\S+)$", run("llvm-nm", "a.out").stdout, re.MULTILINE)}
    run("llvm-objcopy", *(["-Nown_end", "-Nfollower"] if lists_statics else ["-x"]), "a.out")
    ranges = run(BUILD / "tests/tools/list-symbols", "--ends", "a.out").stdout
    found = re.search(rf"^\w+ (\w+) {name}$", ranges, re.MULTILINE)
    assert (int(found[1], 16) if found else address[name]) == address["own_end"]


@pytest.mark.parametrize("case", CERTAIN)
def test_without_static_functions_only_certain_code_is_named(case):
    check_extent(CERTAIN[case])


@pytest.mark.parametrize("case", POSSIBLE)
def test_with_static_functions_all_reachable_code_is_named(case):
    check_extent(POSSIBLE[case], lists_statics=True)


@pytest.mark.parametrize("machine", MACHINES)
def test_other_instruction_sets(machine):
    check_extent(MACHINES[machine], machine)


def test_a_label_for_the_end_of_some_code_names_nothing():
    check_extent("| inc %eax; ret", name="table_end")
