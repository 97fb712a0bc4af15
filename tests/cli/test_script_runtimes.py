"""What must hold for each version of each runtime. ./dev test runtimes tries more than Debian's."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from chains import folded
from scripts import (CHAINS, DEBIANS, INSTALLED, OTHERS, assert_c_between, assert_chains,
                     false_calls, script_stacks, weight_under, without_files)
from support import TOP, ledger, needs, run, samples_by_symbol, wait_until
from wall_time import stack_shares

pytestmark = pytest.mark.usefixtures("with_bpf")

RUNTIMES = OTHERS or DEBIANS


def for_each(*languages, since=()):
    def is_wanted(runtime):
        return (not languages or runtime.language in languages) and (
            not since or runtime in OTHERS and tuple(map(int, runtime.version.split("."))) >= since)

    none = pytest.param(None, marks=pytest.mark.skip("it runs under ./dev test runtimes"))
    return pytest.mark.parametrize("runtime", list(filter(is_wanted, RUNTIMES)) or [none], ids=str)


@for_each()
def test_exact_chains(runtime, record_script):
    shapes = CHAINS[runtime.language]
    record_script(runtime, ["-g"], 0.15, *shapes)
    assert_chains(runtime.language, shapes)
    stacks = folded("--frames=script")
    assert all(f"leaf ({runtime.shapes.name})" in stack for stack in stacks if "leaf" in stack)
    if runtime.language == "python":
        assert_c_between()
        assert any("Outer.Inner.__init__.<locals>.nested" in stack
                   for stack in stacks) == (runtime.version != "3.10")

    native = folded("--frames=native")
    loop = {"python": "_PyEval_EvalFrameDefault", "ruby": "rb_vm_exec", "php": "execute_ex"}
    assert weight_under(loop[runtime.language], native) > 200
    assert not any(loop[runtime.language] in stack for stack in folded() if ";leaf (" in stack)
    assert not any(runtime.shapes.name in stack for stack in native)
    assert sum(native.values()) == sum(stacks.values()) == sum(folded().values())


@for_each()
def test_a_split_between_short_functions_and_their_lines(runtime, record_script):
    """With 4,000 samples or more, 3 points are over 4 standard deviations."""
    record_script(runtime, ["-F", 9973], 0.55, "split")
    by_function = samples_by_symbol("--frames=script")
    source = run("opannotate", "-s").stdout
    by_line = [int(re.search(rf"^ *(\d+) .*the {name} line", source, re.MULTILINE)[1])
               for name in ("heavy", "light")]
    by_name = [by_function[f"{name} ({runtime.shapes.name})"] for name in ("heavy", "light")]
    for heavy, light in (by_name, by_line):
        assert heavy + light > 4000
        assert 100 * heavy / (heavy + light) == pytest.approx(75, abs=3)


LOOPS = {"python": ("import sys\nprint('ready', flush=True)\nsys.stdin.read()\n",
                    "for i in range(100000): pass", "if len(sys.argv) > 9: print(1)"),
         "ruby": ("puts 'ready'\n$stdout.flush\n$stdin.read\n",
                  "i = 0; i += 1 while i < 200000", "puts 1 if ARGV.size > 9"),
         "php": ("<?php\necho \"ready\\n\";\nfgets(STDIN);\n",
                 "for ($i = 0; $i < 600000; $i++);", "if ($argc > 9) echo 1;")}


@for_each()
def test_lines_throughout_a_long_function(runtime, record_script):
    start, loop, other = LOOPS[runtime.language]
    generator = random.Random(1)
    lines = start.splitlines()
    for _ in range(60):
        lines += [other] * generator.randrange(4) + [""] * generator.choice([0, 1, 5, 300]) + [loop]
    Path("long.txt").write_text("\n".join(lines) + "\n")
    record_script(runtime, ["-F", 4000], script=Path("long.txt").resolve())
    source = run("opannotate", "-s", "--frames=script", "--include-file=long.txt").stdout
    counts = re.findall(r"^ *(\d+) +[\d.e-]+ :(.*)", source, re.MULTILINE)
    in_loops = [int(count) for count, text in counts if text.startswith(loop)]
    assert len(in_loops) > 54 and sum(in_loops) > 0.9 * sum(int(count) for count, _ in counts)
    assert all(text.strip() for _, text in counts)


@for_each()
def test_a_storm_of_calls_gives_no_call_that_cannot_happen(runtime, record_script):
    record_script(runtime, ["-g", "--stack-size=1K", "-F", 9973], 0.25, "storm")
    stacks = script_stacks()
    assert weight_under("calls", stacks) > 1000 and not false_calls(stacks)


@for_each("python", "ruby")
def test_code_that_is_freed_and_replaced_at_once_keeps_its_own_names(runtime, record_script):
    record_script(runtime, ["-g", "-F", 2000], 0.25, "churn")
    numbers = [re.findall(r"\b(?:f|made)(\d{6})", stack) for stack in folded("--frames=script")]
    assert all(len(set(found)) <= 1 for found in numbers)

    # Each lives for less than the time between two samples, unless the garbage collector runs in
    # it. So names that linger would show.
    assert len({found[0] for found in numbers if found}) > 100
    weights = [weight for stack, weight in folded("--frames=script").items() if "(made" in stack]
    assert sum(weight for weight in weights if weight > 4) < sum(weights) / 4


@for_each()
@pytest.mark.parametrize("disabled", ["", "bpf"], ids=["bpf", "polling"])
def test_a_thread_that_was_blocked_before_the_recording(runtime, spawn, disabled, monkeypatch):
    needs(runtime.program)
    monkeypatch.setenv("OPSCOPE_DISABLE", disabled)
    target = spawn(runtime.program, runtime.shapes, 60, "hang", stdout=subprocess.PIPE)
    target.stdout.readline()
    wait_until(lambda: Path(f"/proc/{target.pid}/syscall").read_text() != "running\n")
    run("operf", "--wall", "--pid", target.pid, "--duration=200ms")
    stacks = script_stacks()
    assert any(weight > 100 and re.fullmatch(r"\S+;main;hang;nap;\[waiting: \w+\]", stack)
               for stack, weight in stacks.items()), stacks


@for_each("python")
@pytest.mark.parametrize("disabled", ["", "bpf"], ids=["bpf", "polling"])
def test_a_wait_for_the_gil_is_told_from_other_locks(runtime, record_script, disabled, monkeypatch):
    monkeypatch.setenv("OPSCOPE_DISABLE", disabled)
    record_script(runtime, ["--wall"], 0.2, "waits")
    for_gil, for_locks = script_stacks("reason:gil"), script_stacks("reason:lock")
    assert weight_under("contend;leaf", for_gil) > 50
    assert weight_under("wait_for_lock", for_locks) > 200
    assert weight_under("nap", script_stacks("reason:sleep,poll")) > 100

    # The GIL's own mutex counts as the GIL, and a busy thread has nothing else to wait for.
    assert not weight_under("leaf", for_locks)


def assert_whole_through_jit_code():
    """A stack that has JIT code in it goes on to its root, and has its script's frames in order."""
    native = {stack: share for stack, share in stack_shares("--frames=native").items()
              if re.search(r"anon|py::", stack)}
    late = 100 * ledger()["not walked, for overload"] / ledger()["reported"]
    assert sum(native.values()) + late > 30
    assert sum(share for stack, share in native.items() if "[truncated]" in stack) < 2 + late
    assert all(re.search(r";(_start|\[truncated\]);", stack) for stack in native)
    assert all(re.search(r";main;split;repeat;(block in split;)?three_to_one;heavy(;|$)",
                         without_files(stack))
               for stack in folded() if "heavy (" in stack and "[truncated]" not in stack)


@for_each("ruby")
def test_yjit(runtime, record_script):
    if run(runtime.program, "--yjit-exec-mem-size=4", "-e", "RubyVM::YJIT", status=None).returncode:
        pytest.skip("this Ruby has no YJIT")
    record_script(runtime, ["-g"], 0.3, "split", flags=["--yjit", "--yjit-exec-mem-size=4"])
    assert_whole_through_jit_code()


@for_each("php")
def test_the_jit_of_php(runtime, record_script):
    settings = ["enable_cli=1", "jit=function", "jit_buffer_size=8M", "file_update_protection=0"]
    record_script(runtime, ["-g"], 0.3, "split", flags=[f"-dopcache.{each}" for each in settings])
    assert_whole_through_jit_code()


@for_each("python", since=(3, 12))
def test_the_trampolines_of_x_perf(runtime, record_script):
    pid = record_script(runtime, ["-g"], 0.3, "split", flags=["-Xperf"]).pid
    os.unlink(f"/tmp/perf-{pid}.map")
    assert_whole_through_jit_code()


@for_each("python", since=(3, 14))
def test_the_jit_of_python(runtime, record_script, monkeypatch):
    monkeypatch.setenv("PYTHON_JIT", "1")
    record_script(runtime, ["-g"], 0.3, "split")
    assert_whole_through_jit_code()
    assert all("_PyEval_EvalFrameDefault" in stack for stack in folded("--frames=native")
               if "anon" in stack and "[truncated]" not in stack)


def test_a_free_threaded_python_is_told_of():
    program = INSTALLED / "python-free-threaded" / "bin" / "python3"
    if not program.exists():
        pytest.skip("it runs under ./dev test runtimes")
    said = run("operf", "-g", program, DEBIANS[0].shapes, 0.2, "thread").stderr
    assert said.count("is a free-threaded build of Python, whose script frames cannot be") == 1
    assert not any("shapes.py" in stack or "[unknown" in stack for stack in folded())


def headers_of(runtime):
    if runtime.language == "python":
        return run(runtime.program, "-c", "import sysconfig as s; print(s.get_path('include'))"
                   ).stdout.split()
    if runtime.language == "ruby":
        return run(runtime.program, "-e",
                   "puts RbConfig::CONFIG.values_at('rubyhdrdir', 'rubyarchhdrdir')").stdout.split()
    needs(f"{runtime.program}-config")
    return run(f"{runtime.program}-config", "--includes").stdout.replace("-I", "").split()


@for_each()
def test_its_layout_is_what_its_headers_give(runtime):
    folders = headers_of(runtime)
    wanted = {"python": "Python.h", "ruby": "rb_mjit_min_header*", "php": "php.h"}[runtime.language]
    if not any(any(Path(folder).glob(wanted)) for folder in folders):
        pytest.skip("the headers that it takes are not installed")
    row = run(sys.executable, TOP / "tests/tools/script_layout.py", runtime.language, *folders)
    assert row.stdout in (TOP / f"daemon/script/layouts/{runtime.language}.def").read_text()
