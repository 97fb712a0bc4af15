"""Code triggers. The workloads cause known numbers of page faults, and each one is sampled."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import (AS_NOBODY, fails, has_samples, needs_ordinary_user, needs_sampling, run,
                     samples_by_symbol, wait_until)

pytestmark = [needs_sampling,
              pytest.mark.skipif(not re.match("x86_64|aarch64|armv[78]", platform.machine()),
                                 reason="this architecture has no triggers")]
only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is about x86-64")

EVERY_FAULT = ["operf", "--events=page-faults:1:0:0:1"]
WORK = ("inside", "outside", "in_constructor", "in_library")


def within(function):
    return [f"--trigger-code-start={function}", f"--trigger-code-stop={function}"]


EACH_F = [*within("f"), "--trigger-code-repeat"]


def work():
    """Other faults, of the stack and the code, vary from run to run."""
    found = samples_by_symbol()
    return {name: found[name] for name in WORK if found[name]}


def record(*arguments, **options):
    run(*EVERY_FAULT, *arguments, **options)
    return work()


def refusal(*arguments):
    result = run("operf", *arguments, status=125)
    assert not result.stdout
    return result.stderr


def address_of(program, symbol):
    return re.search(rf"^(\w+) \w {symbol}$", run("nm", program).stdout, re.MULTILINE)[1]


@pytest.fixture(scope="module")
def program(build):
    return build("triggered", "triggered.c")


@pytest.fixture(scope="module")
def with_library(build):
    library = build("libtriggered.so", "triggered_library.c", "-shared", "-fPIC")
    return build("triggered-with-library", "triggered.c", "-Wl,--no-as-needed", library)


@pytest.fixture(scope="module")
def cxx(build):
    return build("triggered-cxx", "triggered.cc")


@pytest.mark.parametrize("linking", ["-pie", "-no-pie", "-static", "-static-pie"])
def test_by_name_and_by_address_however_it_is_linked(build, linking):
    program = build(f"triggered{linking}", "triggered.c", "-fPIE", linking)
    assert record(*EACH_F, program, "plain") == {"inside": 50}
    assert record(*within(address_of(program, "f")), program, "plain") == {"inside": 10}


def test_only_the_function_is_sampled(program):
    said = run("operf", "-e", "cpu-clock:1000000:0:0:1", *EACH_F, program, "timed").stderr
    found = samples_by_symbol()
    assert found["spin_inside"] > 100 and "spin_outside" not in found
    assert "cover only" not in said


@pytest.mark.parametrize("options, expected", [
    (["--trigger-code-start=main"], {"inside": 50, "outside": 60}),
    (["--trigger-code-start-addresses=f"], {"inside": 50, "outside": 50}),
    (["--trigger-code-stop-addresses=f"], {"in_constructor": 100, "outside": 10}),
    (["--trigger-code-start=outside", "--trigger-code-stop=f"], {"outside": 10}),
    (["--trigger-code-start=f", "--trigger-code-stop=outside", "--trigger-code-repeat"],
     {"inside": 50}),
])
def test_starts_and_stops(program, options, expected):
    assert record(*options, program, "plain") == expected


@pytest.mark.parametrize("mode, pages", [
    ("recursion", 150), ("threaded-recursion", 600), ("jumps", 50), ("racing", 2000),
    ("thread-exit", 40), ("thread-exec", 60), ("children", 200)])
def test_all_of_the_function_and_nothing_else(program, mode, pages):
    assert record(*EACH_F, program, mode) == {"inside": pages}


def test_a_tail_call_is_part_of_the_function(program):
    assert record(*within("tail_caller"), program, "tail") == {"inside": 10}


def test_a_trigger_on_main_covers_the_worker_threads(program):
    said = run(*EVERY_FAULT, "--trigger-code-start=main", program, "racing").stderr
    assert work() == {"inside": 2000, "outside": 2010} and "left out" not in said


def test_a_worker_is_measured_whenever_the_thread_that_started_it_is(program):
    assert record(*EACH_F, program, "pool") == {"inside": 50}


def test_threads_that_miss_the_trigger_are_left_out_and_told_of(program):
    said = run(*EVERY_FAULT, *EACH_F, program, "racing").stderr
    assert work() == {"inside": 2000} and "1 of the command's 5 threads" in said


def test_threads_that_begin_after_a_lone_stop_stay_off(program):
    assert record("--trigger-code-stop=main", program, "racing") == {"in_constructor": 100}


def test_every_kind_of_instruction_survives_a_breakpoint(build):
    result = run("operf", "-V", "all", "--trigger-code-start=probe",
                 build("displaced", "displaced.c", "displaced.S"))
    hits = int(re.search(r"(\d+) breakpoint hits", result.stderr)[1])
    assert hits > int(result.stdout) > 10 and "may be missed" not in result.stderr


def test_samples_in_a_detour_count_for_the_function(build):
    run("operf", "-g", "-e", "cpu-clock:20000", *EACH_F, build("trigger_hits", "trigger_hits.c"),
        3000, "threaded")
    assert has_samples() and "anon" not in run("opreport", "--format=folded").stdout


@pytest.mark.parametrize("name", ["in_library", "libtriggered:in_library"])
def test_a_library_function_that_a_constructor_calls(with_library, name):
    assert record(*within(name), with_library, "plain") == {"in_library": 7}


@pytest.mark.parametrize("name, pages", [
    ("shop::Till::add(int) const", 3), ("_ZNK4shop4Till3addEd", 4), ("shop::weigh<long>", 5),
    ("shop::refuse(int)", 6), ("shop::refuse", 6)])
def test_cxx_names_and_exceptions(cxx, name, pages):
    assert record(*within(name), "--trigger-code-repeat", cxx) == {"inside": pages}


def test_an_ambiguous_name_lists_the_choices(build, cxx):
    said = refusal("--trigger-code-start=shop::Till::add", cxx)
    assert "add(int) const at 0x" in said and "add(double) const at 0x" in said
    twins = build("triggered-twins", "triggered.c", "triggered_library.c")
    assert refusal("--trigger-code-start=twin", twins, "plain").count("twin at 0x") == 2


def test_the_program_goes_before_a_library_and_says_so(with_library):
    said = run("operf", "--trigger-code-start=twin", with_library, "plain").stderr
    assert "not libtriggered.so:twin" in said


def test_an_unknown_name_runs_nothing_and_keeps_the_last_session(with_library, cxx):
    assert record(*EACH_F, with_library, "plain") == {"inside": 50}
    assert "names are: inside" in refusal("--trigger-code-start=insdie", with_library, "plain")
    assert "in_library" in refusal("--trigger-code-stop=in_librar", with_library, "plain")
    assert "shop::refuse(int)" in refusal("--trigger-code-start=refuse", cxx)
    assert work() == {"inside": 50}


@only_x86
def test_an_ifunc_is_refused(program):
    assert "IFUNC" in refusal("--trigger-code-start=memcpy", program, "plain")


def test_a_stripped_program(program):
    run("strip", "-o", "stripped", program)
    assert "is stripped" in refusal("--trigger-code-start=inside", "./stripped", "plain")
    if not platform.machine().startswith("arm"):
        run(*EVERY_FAULT, *within(address_of(program, "f")), "./stripped", "plain")
        assert 10 <= sum(samples_by_symbol().values()) < 20
    run("objcopy", "--only-keep-debug", program, "stripped.debug")
    run("objcopy", "--add-gnu-debuglink=stripped.debug", "stripped")
    assert record(*EACH_F, "./stripped", "plain") == {"inside": 50}


def test_addresses_that_are_no_code(program):
    for address in ("0x7fffffff0000", address_of(program, "traps")):
        assert "outside the code" in refusal(f"--trigger-code-start={address}", program)


@only_x86
def test_addresses_within_a_function(program):
    listing = run("objdump", "--disassemble=main", "--no-show-raw-insn", program).stdout
    starts = [int(word, 16) for word in re.findall(r"^ +(\w+):\t", listing, re.MULTILINE)]
    between = next(start + 1 for start in starts if start + 1 not in starts)
    assert "not the start of an instruction" in refusal(f"--trigger-code-start={between:#x}",
                                                        program)
    assert "not the start of a function" in refusal(*within(hex(starts[1])), program)
    assert record(f"--trigger-code-start={starts[2]:#x}", program, "plain") == {
        "inside": 50, "outside": 60}


@pytest.mark.parametrize("arguments, reason", [
    (["--trigger-code-start=f", "--pid=1"], "do not go with --pid"),
    (["--trigger-code-start=f", "--system-wide", "true"], "do not go with --system-wide"),
    (["--trigger-code-stop=f", "--cgroup=/"], "do not go with --cgroup"),
    (["--trigger-code-start=f", "--trigger-code-repeat", "true"], "needs both"),
    (["--trigger-code-start=f", "--trigger-code-start=g", "true"], "only once"),
    (["--trigger-code-start=0x12g", "true"], "not an address"),
    (["--trigger-code-start=", "true"], "give a function"),
])
def test_bad_options(arguments, reason):
    assert reason in refusal(*arguments)


def test_a_command_that_cannot_run():
    assert "cannot run" in fails("operf", "--trigger-code-start=f", "./absent", status=127)


def test_a_refused_ptrace_is_explained(build, program):
    deny = build("deny-ptrace", "deny.c", "-DDENIED_CALL=SYS_ptrace")
    # The leak check needs ptrace too.
    said = fails(deny, 1, "operf", "--trigger-code-start=f", program, "plain", status=125,
                 env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    assert "need ptrace" in said and "seccomp" in said


def test_triggers_that_are_never_hit(program):
    said = run("operf", "--trigger-code-start=never_called", program, "plain").stderr
    assert '"never_called" was never hit' in said and "too short" not in said
    said = fails("opreport")
    assert '"never_called" was never hit' in said and "too short" not in said
    said = run("operf", "--trigger-code-stop=never_called", program, "plain").stderr
    assert 'stop trigger "never_called" was never hit' in said


def test_a_wrapper_script_is_followed(program):
    Path("wrapper").write_text(f"#!/bin/sh\n{program} plain && exec {program} plain\n")
    Path("wrapper").chmod(0o755)
    assert record(*EACH_F, "./wrapper") == {"inside": 100}
    assert "No program" in run("operf", "--trigger-code-start=absent", "./wrapper").stderr
    assert "is a script" in refusal("--trigger-code-start=0x1000", "./wrapper")


def test_the_commands_own_traps_and_status(program):
    assert record(*EACH_F, program, "own-traps", status=7) == {"inside": 50}
    run("operf", *EACH_F, program, "crash", status=128 + signal.SIGABRT)


def test_a_stopped_command_stays_stopped(program, spawn):
    operf = spawn(*EVERY_FAULT, *EACH_F, program, "stopped", stdout=subprocess.PIPE)
    pid = int(operf.stdout.readline())
    wait_until(lambda: ") t " in Path(f"/proc/{pid}/stat").read_text())
    with pytest.raises(subprocess.TimeoutExpired):
        operf.wait(0.3)

    def continues():
        if operf.poll() is None:
            os.killpg(operf.pid, signal.SIGCONT)
        return operf.poll() is not None

    wait_until(continues)
    assert operf.returncode == 0 and work() == {"inside": 10}


@pytest.mark.parametrize("mode", ["outlast", pytest.param("waiting", marks=only_x86)])
@pytest.mark.parametrize("tool", [["operf"], ["ocount", "-e", "task-clock"]], ids=lambda t: t[0])
def test_the_command_goes_on_untraced_after_the_duration(program, tool, mode):
    run(*tool, "--duration=200ms", *EACH_F, program, mode, status=7)


@needs_ordinary_user
def test_an_ordinary_user(program):
    run(*AS_NOBODY, *EVERY_FAULT, *EACH_F, program, "racing")
    assert work() == {"inside": 2000}
    shutil.copy(program, "setuid")
    os.chmod("setuid", 0o4755)
    assert "setuid" in fails(*AS_NOBODY, "operf", *EACH_F, "./setuid", "plain", status=125)


def count(event, *arguments, **options):
    result = run("ocount", "--format=json", "-f", "counts.json", "-e", event, *arguments, **options)
    return json.loads(Path("counts.json").read_text())["counts"][0]["count"], result.stderr


def test_ocount_leaves_out_a_slow_constructor(program):
    slow = {**os.environ, "SLOW_CONSTRUCTOR": "1"}
    assert count("task-clock", program, "plain", env=slow)[0] > 450e6
    assert 0 < count("task-clock", "--trigger-code-start=main", program, "plain", env=slow)[0] < 2e8


@pytest.mark.parametrize("mode, pages", [("racing", 2000), ("children", 200), ("thread-exit", 40)])
def test_ocount_sums_the_threads(program, mode, pages):
    # Outside f there are as many again. A fork adds the pages that are copied.
    found, said = count("page-faults", *EACH_F, program, mode)
    assert pages <= found < pages + 100 and "cover only" not in said


def test_ocount_gives_no_count_if_the_start_is_never_hit(program):
    found, said = count("task-clock", "--trigger-code-start=never_called", program, "plain")
    assert found is None and "never hit" in said


def test_ocount_refuses_what_it_cannot_do(with_library):
    assert "do not go with --process-list" in fails("ocount", "--trigger-code-start=f", "-p", 1,
                                                    status=125)
    result = run("ocount", "-e", "task-clock", "--trigger-code-start=mian", with_library,
                 status=125)
    assert "main" in result.stderr and not result.stdout
