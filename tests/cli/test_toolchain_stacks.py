"""Sampled stacks of programs that are not 64-bit C on glibc: Go, i386, musl, fibers and Pascal."""

import platform
import re
from pathlib import Path

import pytest

from chains import (CHAINS, GO_CHAINS, GO_MAIN, START, assert_go_chain, commonest_whole, folded,
                    in_leaf)
from support import WORKLOADS, go_environment, needs, needs_root, needs_sampling, run

pytestmark = needs_sampling


def only_whole_stack():
    whole, = (stack for stack in in_leaf() if not stack.startswith("[truncated]"))
    return whole


def weight_of(pattern):
    return sum(weight for stack, weight in folded("--no-inline").items()
               if re.fullmatch(pattern, stack))


@pytest.fixture(scope="module")
def go_chains(public):
    needs("go")
    run("go", "build", "-o", public / "go-chains", ".", cwd=WORKLOADS / "go" / "chains",
        env={**go_environment(public), "CGO_ENABLED": "1"})
    return public / "go-chains"


@pytest.mark.parametrize("shape", GO_CHAINS)
def test_a_go_function_without_a_frame_has_its_caller(go_chains, shape):
    run("operf", "-g", go_chains, shape)
    assert_go_chain(shape)


def test_go_calls_the_vdso_on_the_system_stack(go_chains):
    run("operf", "-g", go_chains, "clock")
    assert weight_of(rf"{GO_MAIN}main\.readClock;time\.Since;.*nanotime1;.+") > 30


def test_the_garbage_collectors_work_is_under_its_goroutine(go_chains):
    run("operf", "-g", go_chains, "collector")
    assert weight_of(r"runtime\.goexit;(.*;)?runtime\.gcBgMarkWorker;runtime\.systemstack;"
                     r"runtime\.gcBgMarkWorker\.func\d;.*gcDrain.*") > 30


def test_from_go_into_c_and_back(go_chains):
    run("operf", "-g", go_chains, "c")
    into_c = rf"{GO_MAIN}[^;]+;main\._Cfunc_calls_go;runtime\.cgocall;"
    assert weight_of(rf"{into_c}runtime\.asmcgocall;calls_go;c_leaf") > 30

    # The frames of the C code are on another stack, which is in no copy.
    assert weight_of(rf"{into_c}\[missing frames\];runtime\.cgocallback;.*inGo;"
                     r"main\.middle;main\.leaf") > 30
    counts = re.search(r"with missing frames: +(\d+)", run("opreport", "--stats").stdout)
    assert int(counts[1]) > 30


@pytest.fixture(scope="module")
def i386_shapes(build):
    if platform.machine() != "x86_64":
        pytest.skip("only an x86-64 machine runs i386 programs")
    needs("i686-linux-gnu-gcc")
    return build("shapes-i386", "shapes.c", "-static", compiler="i686-linux-gnu-gcc")


@pytest.mark.parametrize("shape", ["qsort", "signal", "thread"])
def test_a_32_bit_program(i386_shapes, shape):
    run("operf", "-g", i386_shapes, shape)
    assert re.fullmatch(CHAINS[shape].replace(";kill;", ";kill;__kernel_vsyscall;"),
                        only_whole_stack())


@needs_root
def test_a_32_bit_system_call(i386_shapes):
    run("operf", "-g", i386_shapes, "system-call")
    assert re.match(rf"{START}system_call;read;__kernel_vsyscall;.*;vfs_read;",
                    commonest_whole("--no-inline")[0])


@pytest.mark.parametrize("shape, chain", [
    ("qsort", r"_start;libc_start_main_stage2;main;through_qsort;qsort_r;trinkle;compare;leaf"),
    ("thread", r"__clone;start;in_thread;leaf")])
def test_a_static_musl_program(build, shape, chain):
    needs("musl-gcc")
    run("operf", "-g", build("shapes-musl", "shapes.c", "-static", compiler="musl-gcc"), shape)
    assert re.fullmatch(chain, only_whole_stack())


def test_a_fiber_of_makecontext_has_a_root_of_its_own(build):
    run("operf", "-g", build("shapes-gcc", "shapes.c", "-fomit-frame-pointer", "-ldl"), "fiber")
    assert re.fullmatch(r"(__startcontext;)?in_fiber;leaf", only_whole_stack())


def test_a_fiber_of_boost_has_a_root_of_its_own(build):
    if not Path("/usr/include/boost/context/fiber.hpp").exists():
        pytest.skip("Boost.Context is not installed")
    run("operf", "-g", build("fiber", "fiber.cc", "-lboost_context"))
    assert re.fullmatch(r"[^;]*fiber_entry<[^;]*;in_fiber;leaf", only_whole_stack())


def test_free_pascal():
    needs("fpc")
    run("fpc", "-O2", "-Xs-", "-FE.", WORKLOADS / "spin.pas")
    run("operf", "-g", "./spin")
    assert re.search(r"_START\(\);.*main;SPIN\.OUTER\(\);SPIN\.INNER\(QWORD\)$",
                     commonest_whole()[0])
