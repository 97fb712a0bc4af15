"""Stacks on arm64 and on 32-bit Arm, from the tools that ./dev has cross-built, under QEMU."""

import re
import shutil

import pytest

from chains import (CHAINS, GO_CHAINS, START, as_recorded, assert_chain, assert_deep_chain,
                    assert_go_chain, assert_inlining, assert_system_call, commonest_whole, in_leaf,
                    with_libc_offsets)
from guests import TRIPLETS, boot, cross_prefix, needs_guests
from scripts import DEBIANS, assert_c_between, assert_chains, script_stacks, weight_under
from support import WORKLOADS, go_environment, run
from wall_time import assert_deadlock, assert_lock_holder, assert_reasons

pytestmark = needs_guests

FLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-pthread", "-DSLOWDOWN=6"]
LONGER = {"arm64": [], "armhf": ["-USLOWDOWN", "-DSLOWDOWN=10"]}
ADAPTERS = {"arm64": as_recorded, "armhf": with_libc_offsets}

# On arm64, gcc's programs sign their return addresses. On 32-bit Arm they are Thumb code with
# .ARM.exidx, and clang's are A32 code with .debug_frame.
GCC_FLAGS = {"arm64": "-mbranch-protection=standard", "armhf": "-funwind-tables"}


def build_programs(public, architecture):
    programs, triplet = public / f"programs-{architecture}", TRIPLETS[architecture]
    programs.mkdir()
    compilers = {"gcc": [f"{triplet}-gcc", GCC_FLAGS[architecture]],
                 "clang": ["clang", f"--target={triplet}"]}
    for name, compiler in compilers.items():
        run(*compiler, *FLAGS, *LONGER[architecture], "-o", programs / f"shapes-{name}",
            WORKLOADS / "shapes.c")
    run(*compilers["clang"], *FLAGS, "-o", programs / "libcall_back.so", "-shared", "-fPIC",
        WORKLOADS / "call_back.c")
    run("go", "build", "-o", programs / "go-chains", "-ldflags=-s", "chains.go",
        cwd=WORKLOADS / "go" / "chains",
        env={**go_environment(public), "GOARCH": architecture.removesuffix("hf"), "GOARM": "7"})
    return programs, compilers


def sessions_of(public, architecture, **settings):
    """Gives a function that turns a session's name into opreport's arguments."""
    directory = boot(public, cross_prefix(public, architecture), f"stacks-{architecture}",
                     "stacks.sh", architecture, **settings)
    return lambda name: [f"--session-dir={directory / 'data'}", f"session:{name}"]


@pytest.fixture(scope="module")
def arm64(public):
    programs, compilers = build_programs(public, "arm64")
    for name, compiler in compilers.items():
        run(*compiler, *FLAGS, "-o", programs / f"inlined-{name}", "-fno-exceptions",
            WORKLOADS / "inlined.cc")
    run(*compilers["clang"], *FLAGS, "-o", programs / "waits", WORKLOADS / "waits.c")
    run(f"{TRIPLETS['armhf']}-gcc", *FLAGS, "-static", "-o", programs / "shapes-32",
        WORKLOADS / "shapes.c")
    for runtime in DEBIANS:
        shutil.copy(runtime.shapes, programs)

    # This processor has pointer authentication.
    return sessions_of(public, "arm64", GUEST_CPU="max,pauth-impdef=on,sve=off")


@pytest.fixture(scope="module")
def armhf(public):
    build_programs(public, "armhf")
    return sessions_of(public, "armhf")


@pytest.fixture(params=TRIPLETS)
def architecture(request):
    return request.param


@pytest.fixture
def guest(request, architecture):
    return request.getfixturevalue(architecture)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("shape", CHAINS)
def test_exact_chains(architecture, guest, compiler, shape):
    chosen = guest(f"{compiler}-{shape}")
    if (architecture, compiler, shape) == ("armhf", "clang", "noreturn"):
        # That function has not saved its return address, so no caller may be claimed.
        assert set(in_leaf(*chosen)) <= {"[truncated];never_returns;leaf", "[truncated];leaf"}
    else:
        assert_chain(shape, *chosen, adapt=ADAPTERS[architecture])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_system_call(architecture, guest, compiler):
    assert_system_call(*guest(f"{compiler}-system-call"), adapt=ADAPTERS[architecture])


@pytest.mark.parametrize("shape", GO_CHAINS)
def test_go(guest, shape):
    assert_go_chain(shape, *guest(f"go-{shape}"))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_inlining_on_arm64(arm64, compiler):
    assert_inlining(*arm64(f"{compiler}-inlined"))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_vdso_on_arm64(arm64, compiler):
    stack, weight = commonest_whole("--no-inline", *arm64(f"{compiler}-clock"), "lib-image:[vdso]")
    assert re.fullmatch(rf"{START}read_clock;clock_gettime;__kernel_clock_gettime", stack)
    assert weight > 20


@pytest.mark.parametrize("shape", ["qsort", "signal"])
def test_a_32_bit_program_on_arm64(arm64, shape):
    assert_chain(shape, *arm64(f"32-{shape}"))


def test_more_of_the_stack_is_read_on_arm64(arm64):
    assert_deep_chain("untouched", *arm64("untouched"))


def test_wall_time_on_arm64(arm64):
    assert "polling" not in run("opreport", *arm64("reasons")).stderr
    assert_reasons(*arm64("reasons"))
    assert_lock_holder(*arm64("holder"))
    assert_deadlock(*arm64("deadlock"))


@pytest.mark.parametrize("language, shapes", [("python", "method generator thread through_c"),
                                              ("ruby", "fiber thread through_c"),
                                              ("php", "generator fiber through_c")])
def test_script_frames_on_arm64(arm64, language, shapes):
    assert_chains(language, shapes.split(), *arm64(language), "state:running")
    assert weight_under("main;pause", script_stacks(*arm64(language), "state:waiting")) > 300
    if language == "python":
        assert_c_between(*arm64(language), "state:running")
