"""Files of other word sizes, byte orders and instruction sets, read without running them."""

import re

import pytest

from support import BUILD, WORKLOADS, needs, run

SOURCE = """
extern int first(int), second(int);
__attribute__((noinline)) static int local(int x) { return first(x) + second(x); }
int exported(int x) { return local(x) * 3; }
"""


def functions(path):
    text = run(BUILD / "tests/tools/list-symbols", path).stdout
    return {int(start, 16): name for start, name in re.findall(r"^(\w+) ?(.*)$", text, re.M)}


@pytest.mark.parametrize("target", ["i386-linux-gnu", "aarch64-linux-gnu", "aarch64_be-linux-gnu",
                                    "armv7-linux-gnueabihf", "thumbv7-linux-gnueabihf",
                                    "powerpc-linux-gnu"])
def test_symbols_stubs_bounds_and_lines(target):
    needs("clang", "ld.lld", "llvm-nm")
    run("clang", f"--target={target}", "-O1", "-g", "-fPIC", "-shared", "-nostdlib", "-fuse-ld=lld",
        "-fasynchronous-unwind-tables", "-xc", "-", "-o", "lib.so", input=SOURCE)
    expected = {int(address, 16) & ~1: name for address, name in re.findall(
        r"^(\w+) [Tt] (local|exported)$", run("llvm-nm", "lib.so").stdout, re.MULTILINE)}
    found = functions("lib.so")
    assert len(expected) == 2 and expected.items() <= found.items()
    assert not any(name.startswith("$") for name in found.values())
    if "powerpc" not in target:
        assert [name for name in found.values() if "@" in name] == ["first@plt", "second@plt"]

    local = max(expected, key=expected.get)
    frames = run(BUILD / "tests/tools/symbolize", "lib.so", input=f"{local:x}\n").stdout
    assert re.match(r"local\n.*:3\n", frames)
    if "v7" not in target:
        run("llvm-strip", "lib.so")
        assert functions("lib.so")[local] == ""


def test_no_damage_to_an_elf_file_crashes_its_readers():
    run("gcc", "-O2", "-g", "-fPIC", "-shared", "-o", "whole.so", WORKLOADS / "split.c")
    whole = open("whole.so", "rb").read()
    addresses = "".join(f"{address:x}\n" for address in functions("whole.so"))
    for step in range(7, 400, 7):
        damaged = bytearray(whole)
        for at in range(step, len(whole), 3 * step + 101):
            damaged[at] = (at * 131) % 256
        with open("damaged.so", "wb") as file:
            file.write(damaged)
        for tool in ("list-symbols", "symbolize"):
            assert run(BUILD / "tests/tools" / tool, "damaged.so", input=addresses,
                       status=None).returncode in (0, 1)
