"""Names from ELF files, however they were linked, stripped or split."""

import functools
import http.server
import os
import platform
import re
import shutil
import threading
from pathlib import Path

import pytest

from support import (WORKLOADS, assert_split, needs, needs_root, needs_sampling, rows, run,
                     samples_by_symbol)

pytestmark = needs_sampling
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is about x86-64")


def address_of(program, symbol):
    return int(re.search(rf"^(\w+) \w {symbol}$", run("nm", program).stdout, re.M)[1], 16)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("layout", ["-pie", "-no-pie", "-static"])
def test_any_linker_and_layout(build, linker, layout):
    needs(f"ld.{linker}")
    run("operf", build(f"split-{linker}{layout}", "split.c", "heavy.c", f"-fuse-ld={linker}",
                       layout), 0.2)
    assert [row.symbol for row in rows()[:2]] == ["heavy", "light"]


@needs_x86
def test_a_32_bit_program(build):
    program = build("bare32", "bare.c", "-m32", "-nostdlib", "-static")
    try:
        run("operf", "timeout", 0.3, program, status=124)
    except AssertionError:
        pytest.skip("this kernel runs no 32-bit programs")
    assert rows()[0].symbol == "forever"
    assert "bare.c:" in run("opreport", "-l", "-g").stdout


@pytest.fixture
def hidden(here, build):
    """A library in the test's directory, and a command that keeps its static functions busy."""
    original = build("libhidden.so", "hidden.c", "-shared", "-fPIC", "-fno-toplevel-reorder",
                     "-Wl,-soname,libhidden.so")
    program = build("split-hidden", "split.c", original)
    library = Path(shutil.copy(original, here))
    return library, ["env", f"LD_LIBRARY_PATH={here}", program, 0.3]


def hidden_names(*options):
    return set(samples_by_symbol("lib-image:libhidden.so", "-t", 10, *options))


@pytest.mark.parametrize("keep_sections", [True, False])
def test_stripped_code_is_grouped_by_function_and_never_given_a_neighbours_name(hidden,
                                                                                keep_sections):
    library, command = hidden
    expected = {f"libhidden.so+{address_of(library, name):#x}"
                for name in ("inner_one", "inner_two")}
    run("strip", library)
    if not keep_sections:
        needs("llvm-objcopy")
        run("llvm-objcopy", "--strip-sections", library)
    run("operf", *command)
    assert hidden_names() == expected
    assert f"{library}: it is stripped; install" in run("opreport", "--stats").stdout


def split_off_debug_file(library, link=True):
    debug = library.with_name("libhidden.so.debug")
    run("objcopy", "--only-keep-debug", library, debug)
    run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []), library)
    return debug


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


INNER = {"inner_one", "inner_two"}


@pytest.mark.parametrize("with_build_id", [True, False])
@pytest.mark.parametrize("directory", [".", ".debug"])
def test_a_debuglink_is_followed_and_outlasts_both_files(hidden, with_build_id, directory):
    library, command = hidden
    if not with_build_id:
        run("objcopy", "--remove-section=.note.gnu.build-id", library)
    debug = split_off_debug_file(library)
    os.renames(debug, f"{directory}/{debug.name}")
    run("operf", *command)
    os.remove(library)
    os.remove(f"{directory}/{debug.name}")
    assert hidden_names() == INNER
    assert "hidden.c:" in run("opreport", "-l", "-g").stdout


def test_a_debug_file_that_turns_up_after_the_run(hidden):
    library, command = hidden
    debug = split_off_debug_file(library, link=False)
    identity = build_id(library)
    os.rename(debug, "aside")
    run("operf", *command)
    assert not hidden_names() & INNER

    os.renames("aside", f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    assert hidden_names("--root=root") == INNER
    os.renames(f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug",
               f"more/{debug.name}")
    assert hidden_names("--image-path=more") == INNER


def test_the_unstripped_twin_wins_whichever_ran_first(hidden):
    library, command = hidden
    shutil.copy(library, "unstripped")
    run("strip", library)
    run("operf", *command)
    os.rename("unstripped", library)
    run("operf", "--append", *command)
    run("strip", library)
    run("operf", "--append", *command)
    os.remove(library)
    assert hidden_names() == INNER
    assert "hidden.c:" in run("opreport", "-l", "-g").stdout


@pytest.mark.parametrize("fault", ["another build", "cut short"])
def test_a_wrong_debug_file_costs_only_those_names(hidden, split, fault):
    library, command = hidden
    debug = split_off_debug_file(library)
    if fault == "another build":
        run("objcopy", "--only-keep-debug", split, debug)
    else:
        os.truncate(debug, debug.stat().st_size // 2)
    run("operf", *command)
    assert all(name.startswith("libhidden.so+0x") for name in hidden_names())
    assert "light" in samples_by_symbol()
    assert re.search("warning: .*(damaged|cut short)", run("opreport", "-l").stderr)


@pytest.mark.parametrize("fault", ["cut short", "symbol table"])
def test_a_damaged_binary_costs_only_its_own_names(hidden, fault):
    library, command = hidden
    data = bytearray(library.read_bytes())
    if fault == "cut short":
        del data[-1500:]
    else:
        offset, size = re.search(r"\.strtab\s+STRTAB\s+\w+ (\w+) (\w+)",
                                 run("readelf", "-SW", library).stdout).groups()
        data[int(offset, 16):int(offset, 16) + int(size, 16)] = b"\xff" * int(size, 16)
    library.write_bytes(data)
    run("operf", *command)
    assert hidden_names() == {"(no symbol)"}
    assert "light" in samples_by_symbol()
    assert f"warning: no names for {library}" in run("opreport", "-l").stderr


def test_mini_debug_info(hidden):
    needs("xz")
    library, command = hidden
    run("objcopy", "--only-keep-debug", library, "mini")
    run("objcopy", "-S", "--keep-symbol=inner_one", "--keep-symbol=inner_two", "mini")
    run("xz", "mini")
    run("objcopy", "--strip-all", "--add-section=.gnu_debugdata=mini.xz", library)
    run("operf", *command)
    assert hidden_names() == INNER


def test_debuginfod_is_asked_only_when_its_urls_are_set(here, hidden, monkeypatch):
    if "libdebuginfod" not in run("/sbin/ldconfig", "-p").stdout:
        pytest.skip("libdebuginfod is not installed")
    library, command = hidden
    os.renames(split_off_debug_file(library), f"served/buildid/{build_id(library)}/debuginfo")
    run("operf", *command)
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=here / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
            assert not hidden_names() & INNER and not asked
            monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
            assert "downloaded the debug file of" in run("opreport", "-l").stderr
        finally:
            server.shutdown()
    monkeypatch.delenv("DEBUGINFOD_URLS")
    assert hidden_names() == INNER


@needs_x86
@pytest.mark.parametrize("flags", [[], ["-Wl,-z,now"], ["-fcf-protection", "-Wl,-z,ibtplt"],
                                   ["-fuse-ld=lld"], ["-fuse-ld=gold"]], ids=" ".join)
def test_plt_stubs_have_names(build, flags):
    needs("ld.lld")
    library = build("libheavy.so", "heavy.c", "-shared", "-fPIC")
    program = build("calls" + "".join(flags), "calls.c", library, *flags)
    run("operf", "-F", 10000, program, "stub")
    own = samples_by_symbol("-x")
    assert set(own) <= {"main", "heavy@plt", "clock_gettime@plt"} or own.most_common(3)[2][1] < 3
    assert own["heavy@plt"] > 5


def test_the_vdso_is_kept_and_named(build):
    program = build("calls", "calls.c", build("libheavy.so", "heavy.c", "-shared", "-fPIC"))
    run("operf", program, "clock")
    names = samples_by_symbol("lib-image:[vdso]")
    assert sum(names.values()) > 50
    assert all("clock_gettime" in name or name.startswith("[vdso]+0x") for name in names)


def test_one_name_at_two_addresses_is_two_functions(here, build):
    for number in (1, 2):
        Path(f"part{number}.c").write_text(
            f'#include "{WORKLOADS}/spin.h"\nstatic SPIN_FUNCTION(twin, {number})\n'
            f"void part{number}(void) {{ spin_for(twin, 0.{number}); }}\n")
    Path("main.c").write_text("void part1(void), part2(void); int main() { part1(); part2(); }")
    run("gcc", "-O1", "-o", "twins", "main.c", "part1.c", "part2.c")
    run("operf", "./twins")
    assert [row.symbol for row in rows()[:2]] == ["twin", "twin"]


def test_folded_functions_get_one_name_every_time():
    needs("ld.lld")
    Path("same.c").write_text(
        f'#include "{WORKLOADS}/spin.h"\nSPIN_FUNCTION(zeta, 1)\nSPIN_FUNCTION(__alpha, 1)\n'
        "int main() { spin_for(__alpha, 0.1); spin_for(zeta, 0.1); }\n")
    run("gcc", "-O1", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all", "same.c")
    run("operf", "./a.out")
    assert rows()[0].symbol == "zeta" and rows()[0].percent > 90


@pytest.mark.parametrize("mangled, shown", [
    ("_ZN4demo5inner4spin17h0123456789abcdefE", "demo::inner::spin"),
    ("_RNvNtCs1234_4demo5inner4spin", "demo::inner::spin"),
    ("_ZN2ns4spinEm.cold", "ns::spin(unsigned long) [clone .cold]"),
    ("_ZN2ns4spinEm.isra.0.part.1", "ns::spin(unsigned long) [clone .isra.0] [clone .part.1]"),
    ("_Znonsense", "_Znonsense"),
])
def test_demangling(split, mangled, shown):
    run("objcopy", f"--redefine-sym=heavy={mangled}", split, "renamed")
    run("operf", "./renamed", 0.1)
    assert rows()[0].symbol == shown


@pytest.mark.parametrize("when", ["loaded later", "loaded already"])
@needs_root
def test_bpf_programs_have_names(spawn, start_operf, build, when):
    program = build("filter", "filter.c")
    if run(program, status=None).returncode == 77:
        pytest.skip("BPF programs cannot be loaded")
    if when == "loaded later":
        run("operf", program)
    else:
        target = spawn(program, "wait", stdin=-1, stdout=-1)
        target.stdout.readline()
        operf = start_operf("--pid", target.pid)
        target.communicate("\n")
        operf.wait()
    top = rows()[0].symbol
    if top == "___bpf_prog_run":
        pytest.skip("this kernel interprets BPF")
    assert re.fullmatch(r"bpf_prog_[0-9a-f]{16}_busy_filter", top)


@needs_root
def test_a_wrong_vmlinux_is_said_and_kallsyms_is_used(split):
    Path("vmlinuz").write_bytes(bytes(0x202) + b"HdrS" + bytes(100))
    for path, cause in [(split, "does not match the kernel"), ("vmlinuz", "compressed boot image"),
                        ("missing", "No such file")]:
        said = run("operf", "--vmlinux", path, "dd", "if=/dev/zero", "of=/dev/null", "bs=1M",
                   "count=3000").stderr
        assert cause in said and "kallsyms" in said
        assert cause in run("opreport", "-l").stderr
        assert rows("vmlinux")[0].symbol != "(no symbol)"


def test_a_split_survives_stripping(here, split):
    program = shutil.copy(split, here / "bare")
    heavy, light = (f"bare+{address_of(program, name):#x}" for name in ("heavy", "light"))
    run("strip", program)
    run("operf", "-F", 4000, program, 1.2)
    assert_split(heavy=heavy, light=light)
