"""The stacks that tests/workloads/shapes.c and inlined.cc must give, on any architecture."""

import re
from collections import Counter

from support import ledger, run

# What the C library's functions are called depends on its version, and on its debug package.
LIBC = r"(?:(?:libc\.so\.6\+0x\w+|_\w+|clone3?|start_thread|thread_start|qsort\w*|msort[\w.]*);)+"
START = rf"_start;{LIBC}main;"

CHAINS = {
    "qsort": rf"{START}through_qsort;{LIBC}compare;leaf",
    "signal": rf"{START}through_signal;kill;[^;]+;handler;leaf",
    "noreturn": rf"{START}through_noreturn;never_returns;leaf",
    "recursion": rf"{START}through_recursion;(?:recurse;){{40}}leaf",
    "thread": rf"{LIBC}in_thread;leaf",
    "dlopen": rf"{START}through_dlopen;call_back;leaf",
    "odd-frame": rf"{START}odd_frame;leaf",
}

# The kernel's copy of the stack is not enough for these.
DEEP_CHAINS = {
    "large-frames": rf"{START}through_large_frames;(?:large_frames;){{40}}leaf",
    "untouched": rf"{START}untouched_frame;leaf",
}

GO_MAIN = r"runtime\.goexit;runtime\.main;main\.main;"
GO_CHAINS = {
    "main": rf"{GO_MAIN}main\.middle;main\.leaf",
    "goroutine": r"runtime\.goexit;(?:main\.startGoroutine\.\w+;)?main\.inGoroutine;"
                 r"main\.middle;main\.leaf",
}


def folded(*arguments):
    """The weight of each stack, without the command name."""
    stacks = Counter()
    for line in run("opreport", "--format=folded", *arguments).stdout.splitlines():
        stack, weight = line.rsplit(" ", 1)
        stacks[stack.split(";", 1)[1]] += int(weight)
    return stacks


def commonest_whole(*arguments):
    """On a slow machine, many early samples can come before the tables have been read."""
    return next((stack, weight) for stack, weight in folded(*arguments).most_common()
                if not stack.startswith("[truncated]"))


def in_leaf(*arguments):
    stacks = {stack: weight for stack, weight in folded("--no-inline", *arguments).items()
              if stack.endswith(";leaf")}
    assert sum(stacks.values()) > 30
    return stacks


def as_recorded(stack):
    return stack


def with_libc_offsets(stack):
    """On 32-bit Arm no table says where the C library's unnamed functions start."""
    return stack.replace("[libc.so.6]", "libc.so.6+0x0")


def assert_chain(shape, *arguments, adapt=as_recorded):
    """A sample that came while a table was still being read has the end of the same chain."""
    stacks = in_leaf(*arguments)
    whole = [stack for stack in stacks if not stack.startswith("[truncated]")]
    assert len(whole) == 1 and re.fullmatch(CHAINS[shape], adapt(whole[0])), stacks
    assert all(f";{whole[0]}".endswith(stack.removeprefix("[truncated]")) for stack in stacks)
    counts = ledger(*arguments)
    assert sum(stacks.values()) - stacks[whole[0]] <= counts["not walked, for overload"]


def assert_deep_chain(shape, *arguments):
    """The first samples show that more is needed, and are truncated themselves."""
    stacks = in_leaf(*arguments)
    whole = [stack for stack in stacks if not stack.startswith("[truncated]")]
    assert len(whole) == 1 and re.fullmatch(DEEP_CHAINS[shape], whole[0]), stacks
    assert stacks[whole[0]] > 50


def assert_go_chain(shape, *arguments):
    whole = [stack for stack in folded("--no-inline", *arguments)
             if stack.endswith(";main.leaf") and not stack.startswith("[truncated]")]
    assert len(whole) == 1 and re.fullmatch(GO_CHAINS[shape], whole[0]), whole


def assert_system_call(*arguments, adapt=as_recorded):
    stack = adapt(commonest_whole("--no-inline", *arguments)[0])
    frames = stack.split(";")
    assert re.match(rf"{START}system_call;read;.*;vfs_read;", stack), stack
    assert frames[-1] != frames[-2] and not any(name.startswith("[") for name in frames)
    assert not any(name.endswith("_text_end") for name in frames)


def assert_inlining(*arguments):
    outer = r"demo::outer\(unsigned long\)"
    assert re.fullmatch(rf"{START}{outer};demo::middle\(unsigned long\);"
                        r"demo::innermost\(unsigned long\)",
                        commonest_whole(*arguments)[0])
    assert re.fullmatch(START + outer, commonest_whole("--no-inline", *arguments)[0])
