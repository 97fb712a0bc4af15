"""The stack at every instruction of small programs, against one from a record of their calls.

tests/tools/true_stacks does the stepping and the comparing. ./dev test tries a few builds of each
program, and ./dev test true-stacks tries them all. The length of OPSCOPE_PADDING shifts the stack,
and so changes which dead frames a wrong rule would find.
"""

import os
import platform
import re
from collections import Counter

import pytest

from support import BUILD, WORKLOADS, go_environment, needs, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64",
                                reason="the programs are built for x86-64, or cross-built from it")

COMPILERS = {
    "gcc": ["gcc"],
    "clang": ["clang"],
    "musl": ["musl-gcc", "-static"],
    "i386": ["i686-linux-gnu-gcc", "-static"],
    "i386-clang": ["clang", "--target=i686-linux-gnu", "-static"],
    "arm64": ["aarch64-linux-gnu-gcc", "-static", "-DWITHOUT_SIGNALS"],
    "arm64-clang": ["clang", "--target=aarch64-linux-gnu", "-static", "-DWITHOUT_SIGNALS"],
    "thumb": ["arm-linux-gnueabihf-gcc", "-static"],
    "a32": ["arm-linux-gnueabihf-gcc", "-static", "-marm"],
    "arm-clang": ["clang", "--target=arm-linux-gnueabihf", "-static"],
}
EMULATORS = {"arm64": "qemu-aarch64", "arm64-clang": "qemu-aarch64", "thumb": "qemu-arm",
             "a32": "qemu-arm", "arm-clang": "qemu-arm"}
LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os"]
STYLES = {
    "tables": ["-fasynchronous-unwind-tables"],
    "no-tables": ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-s"],
    "debug-frame": ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-g"],
    "hardened": ["-fno-omit-frame-pointer", "-fstack-protector-all", "-fstack-clash-protection"],
}
QUICK_C_BUILDS = [("gcc", "-O2", "tables"), ("clang", "-O2", "no-tables"),
                  ("musl", "-O2", "tables"), ("i386", "-O2", "no-tables"),
                  ("arm64", "-O2", "no-tables"), ("thumb", "-O2", "no-tables")]

# The rustc that rustup puts on the path needs the real home, which each test replaces.
RUSTC = "/usr/bin/rustc"


def builds(every, quick):
    return every if os.environ.get("OPSCOPE_ALL_BUILDS") else quick


def step_through(program, *options, least_whole=0.99, least_steps=1000, **variables):
    """A stack may be truncated or have a marked gap, at times. None may have a false frame."""
    environment = {"PATH": "/usr/bin", "PADDING": os.environ.get("OPSCOPE_PADDING", ""),
                   **variables}
    text = run(BUILD / "tests/tools/true-stacks", *options, program, env=environment).stdout
    counts = Counter({name: int(count) for name, count
                      in re.findall(r"(\w+)=(\d+)", text.splitlines()[-1])})
    print(counts)
    assert counts["false"] == 0, text
    assert counts.total() >= least_steps, text
    assert counts["whole"] >= least_whole * counts.total(), text


def emulated_by(emulator):
    if not emulator:
        return []
    needs(emulator)
    return ["--emulator", emulator]


@pytest.mark.parametrize("compiler, level, style", builds(
    [(compiler, level, style) for compiler in COMPILERS for style in STYLES
     for level in (LEVELS if style.endswith("tables") else ["-O2"])], QUICK_C_BUILDS))
def test_c(compiler, level, style):
    needs(COMPILERS[compiler][0])
    run(*COMPILERS[compiler], level, *STYLES[style], "-o", "program", WORKLOADS / "every_frame.c")

    # There, a function that never returns does not save its return address.
    loses_callers = compiler == "arm-clang" and style in ("no-tables", "debug-frame")
    step_through("./program", *emulated_by(EMULATORS.get(compiler)),
                 least_whole=0.95 if loses_callers else 0.99)


@pytest.mark.parametrize("flags", builds(
    ["-fuse-ld=lld", "-fuse-ld=lld -Wl,-z,now", "-fuse-ld=gold", "-fcf-protection -Wl,-z,ibtplt",
     "-fno-plt", "-no-pie", "-static", "-static-pie", "-flto", "-Wl,--no-eh-frame-hdr",
     "-Wl,--no-ld-generated-unwind-info", "-mavx2 -mstackrealign"], ["-fuse-ld=lld"]))
def test_ways_to_link(flags):
    needs(*(f"ld.{linker}" for linker in re.findall(r"-fuse-ld=(\w+)", flags)))
    run("gcc", "-O2", *flags.split(), "-o", "program", WORKLOADS / "every_frame.c")
    step_through("./program")


def test_hand_written_assembly(build):
    step_through(build("hand_written", "hand_written.c", "hand_written.S"), least_steps=300)


def test_code_without_tables_right_after_the_entry_point():
    run("gcc", "-O0", "-static", "-nostdlib", "-fno-asynchronous-unwind-tables", "-o", "program",
        WORKLOADS / "without_library.c")
    step_through("./program", "--from-start", least_whole=1, least_steps=40)


@pytest.mark.parametrize("flags", builds(
    ["opt-level=0", "opt-level=1", "opt-level=3", "opt-level=s", "opt-level=3 lto",
     "opt-level=3 panic=abort", "opt-level=3 panic=abort force-unwind-tables=no",
     "opt-level=3 force-frame-pointers=yes"], ["opt-level=3"]))
def test_rust(flags):
    needs(RUSTC)
    run(RUSTC, "--edition=2021", *(f"-C{flag}" for flag in flags.split()), "-o", "program",
        WORKLOADS / "every_frame.rs")
    step_through("./program")


# Each has its variables, its flags, and the share that is whole. The rest is on the system stack,
# from which only a chain of frame pointers leads back to the goroutine's.
GO_BUILDS = {
    "plain": ({}, [], 0.99),
    "stripped": ({}, ["-ldflags=-s -w"], 0.99),
    "unoptimized": ({}, ["-gcflags=-N -l"], 0.99),
    "pie": ({}, ["-buildmode=pie"], 0.99),
    "cgo": ({"CGO_ENABLED": "1"}, [], 0.85),
    "386": ({"GOARCH": "386"}, [], 0.5),
    "arm64": ({"GOARCH": "arm64"}, [], 0.5),
    "arm": ({"GOARCH": "arm", "GOARM": "7"}, [], 0.5),
}


@pytest.mark.parametrize("name", builds(GO_BUILDS, ["stripped"]))
def test_go(public, here, name):
    needs("go")
    variables, flags, least_whole = GO_BUILDS[name]
    run("go", "build", "-o", here / "program", *flags, "." if name == "cgo" else "every_frame.go",
        cwd=WORKLOADS / "go" / "frames", env={**go_environment(public), **variables})
    emulator = {"arm64": "qemu-aarch64", "arm": "qemu-arm"}.get(name)
    step_through("./program", "--hold-threads", *emulated_by(emulator), least_whole=least_whole,
                 GODEBUG="asyncpreemptoff=1", GOMAXPROCS="1")
