"""Script frames in each way of recording, and in each view. Debian's Python stands for all."""

import csv
import json
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import session_reader
from chains import folded
from scripts import (PYTHON, RUBY, Runtime, assert_c_between, assert_chains, script_stacks,
                     weight_under)
from support import (AS_NOBODY, HOSTILE, TOP, fails, freeze, ledger, needs, needs_ordinary_user,
                     needs_root, needs_sampling, run, wait_until)

pytestmark = needs_sampling
needs_bpf = pytest.mark.usefixtures("with_bpf")

PYTHON_VERSION = "python%d.%d" % sys.version_info[:2]


def shapes(*arguments):
    return [PYTHON.program, PYTHON.shapes, *arguments]


def rows(*arguments):
    table = csv.DictReader(run("opreport", "--format=csv", *arguments).stdout.splitlines())
    return {row["symbol"]: row for row in table}


@needs_bpf
def test_a_command_its_fork_and_a_script_that_a_shell_starts_later():
    run("operf", "-g", "sh", "-c", f"sleep 0.1; {PYTHON.program} {PYTHON.shapes} 0.7 forked; true")
    assert weight_under("<module>;main;forked;leaf", script_stacks()) > 100


@needs_bpf
def test_with_events_on_tasks_a_later_script_has_its_frames_too(monkeypatch):
    monkeypatch.setenv("OPSCOPE_DISABLE", "whole-cpus")
    run("operf", "-g", "sh", "-c", f"{PYTHON.program} {PYTHON.shapes} 0.7 unicode; true")
    assert_chains("python", ["unicode"])


@needs_bpf
def test_the_daemon_with_a_script_in_a_container(start_daemon, spawn):
    """The script has pids of its own, and its runtime is at a path that only it can see."""
    needs("unshare")
    start_daemon("--callgraph=1", "--window=100ms", "--separate-lib=1")
    Path("inside").mkdir()
    spawn("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c",
          f"mount -t tmpfs none inside && cp {PYTHON.program} inside/python-boxed && "
          f"PYTHONHOME=/usr exec inside/python-boxed {PYTHON.shapes} 60 thread")
    wait_until(lambda: "leaf (shapes.py)" in run("opreport", "--format=folded", "comm:python-boxed",
                                                 status=None).stdout)
    assert_chains("python", ["thread"], "comm:python-boxed")


@needs_bpf
def test_a_container_that_is_gone_does_not_cost_its_twin_the_frames(start_daemon, spawn):
    """Both run one build at one path. The daemon first looks for it through the one that ended."""
    needs("unshare")
    Path("inside").mkdir()
    container = ["unshare", "--mount", "sh", "-c",
                 f"mount -t tmpfs none inside && cp {PYTHON.program} inside/python-twin && "
                 'PYTHONHOME=/usr exec inside/python-twin "$@"', "sh"]
    daemon = start_daemon("--callgraph=1", "--window=100ms", "--frequency=97")
    freeze(daemon)
    run(*container, "-c", "pass")
    twin = spawn(*container, PYTHON.shapes, 60, "pause", "thread", stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE)
    assert twin.stdout.readline() == "ready\n"
    daemon.send_signal(signal.SIGCONT)
    twin.stdin.close()
    wait_until(lambda: "leaf (shapes.py)" in run("opreport", "--format=folded", "comm:python-twin",
                                                 status=None).stdout)


@needs_root
def test_a_new_session_says_again_why_frames_are_unknown(start_daemon, spawn, monkeypatch):
    monkeypatch.setenv("OPSCOPE_DISABLE", "bpf")
    monkeypatch.setenv("PYTHONHOME", "/usr")
    program = Path(shutil.copy(PYTHON.program, "python-alone")).resolve()
    start_daemon("--callgraph=1", "--window=100ms", "--separate-lib=1", f"--image={program}")
    spawn(program, PYTHON.shapes, 60, "split")
    for _ in range(2):
        wait_until(lambda: "Python functions of a running thread are marked as unknown"
                   in run("opreport", "--stats", status=None).stdout)
        run("opcontrol", "--reset")


@needs_bpf
def test_a_collector_that_is_in_a_container_itself():
    needs("unshare")
    run("unshare", "--pid", "--fork", "--mount-proc", "operf", "-g", *shapes(0.4, "thread"))
    assert_chains("python", ["thread"])


@needs_bpf
def test_python_as_a_library(build, record_script):
    if run("gcc", f"-print-file-name=lib{PYTHON_VERSION}.so").stdout[0] != "/":
        pytest.skip("libpython3-dev is not installed")
    host = build("host", "embedded_python.c", f"-l{PYTHON_VERSION}")
    record_script(PYTHON, ["-g"], 0.1, "through_c", "thread", program=host)
    assert_chains("python", ["through_c", "thread"])
    assert_c_between()


@needs_bpf
def test_a_runtime_under_another_name(monkeypatch):
    shutil.copy(PYTHON.program, "server")
    monkeypatch.setenv("PYTHONHOME", "/usr")
    run("operf", "-g", "./server", PYTHON.shapes, 0.8, "unicode")
    assert_chains("python", ["unicode"])


@needs_bpf
def test_a_deep_stack_has_all_its_script_frames_though_the_native_ones_end(record_script):
    record_script(PYTHON, ["-g", "--stack-size=2K"], 0.1, "through_c")
    assert_chains("python", ["through_c"])
    assert any(stack.startswith("[truncated];<module> (shapes.py);main (shapes.py);through_c "
                                "(shapes.py);[missing frames];") for stack in folded())
    assert not any("[missing frames]" in stack for stack in folded("--frames=native"))


@needs_bpf
def test_frames_in_a_circle_harm_nothing(record_script):
    if sys.version_info[:2] != (3, 11):
        pytest.skip("the workload knows only the frames of Python 3.11")
    record_script(PYTHON, ["-g"], 0.1, "circle", "unicode")
    assert_chains("python", ["unicode"])
    assert any(stack.startswith("[unknown python frames];circle;circle;")
               for stack in script_stacks())


def assert_marked_and_told_of(said):
    assert said.count("the Python functions of a running thread are marked as unknown") == 1
    assert not any("shapes.py" in stack for stack in folded())
    assert script_stacks()["[unknown python frames]"] > 100
    assert ledger()["some or all unknown"] > 100 and not ledger()["all script frames known"]
    assert any(";[unknown python frames];_PyEval_EvalFrameDefault" in stack for stack in folded())


def test_without_bpf_nothing_is_guessed(monkeypatch):
    monkeypatch.setenv("OPSCOPE_DISABLE", "bpf")
    assert_marked_and_told_of(run("operf", "-g", *shapes(0.3, "split")).stderr)


@needs_ordinary_user
def test_an_ordinary_user_gets_the_frames_of_waiting_threads_only():
    shutil.copy(PYTHON.shapes, ".")
    said = run(*AS_NOBODY, "operf", "-g", PYTHON.program, "shapes.py", 0.3, "split").stderr
    assert_marked_and_told_of(said)
    assert "BPF needs root" in said and "BPF needs root" in run("opreport", "--summary").stderr
    run(*AS_NOBODY, "operf", "--wall", PYTHON.program, "shapes.py", 0.4, "nap")
    assert script_stacks()["<module>;main;nap;[waiting: sleep]"] > 200


def test_runtimes_none(daemon_dir):
    said = run("operf", "-g", "--runtimes=none", *shapes(0.1, "split")).stderr
    assert "Python" not in said and folded() == folded("--frames=native")
    assert "none of these samples has a script" in run("opreport", "--frames=script").stderr
    assert '"all" is not' in fails("operf", "--runtimes=all", "true", status=125)
    run("opcontrol", "--runtimes=none")
    assert "RUNTIMES=none" in Path(".oprofile/daemonrc").read_text()


def test_an_unknown_version_gets_one_notice_and_native_frames(build):
    program = build("python3.99", "future_python.c", "-rdynamic")
    said = run("operf", "-g", "sh", "-c", f"{program}; {program}").stderr
    assert said.count("python3.99 is Python 3.99, whose script frames cannot be read") == 1
    assert folded() == folded("--frames=native")


@needs_bpf
def test_a_stripped_ruby_that_does_not_name_its_loop(record_script, monkeypatch):
    needs(RUBY.program)
    library = Path(re.search(r"/\S+/libruby\S+", run("ldd", RUBY.program).stdout)[0])
    symbol = re.search(r"(\w+) +(\d+) FUNC .* rb_vm_exec$",
                       run("readelf", "-sW", library).stdout, re.MULTILINE)
    if not symbol:
        pytest.skip("this Ruby is such a one, and the other tests cover it")

    # The library itself needs the symbol. Without a size, it covers no code.
    address, size = int(symbol[1], 16), int(symbol[2])
    Path(library.name).write_bytes(library.read_bytes().replace(
        struct.pack("<QQ", address, size), struct.pack("<QQ", address, 0)))
    monkeypatch.setenv("LD_LIBRARY_PATH", os.getcwd())
    record_script(Runtime("ruby", "stripped"), ["-g"], 0.1, "through_c")
    assert_chains("ruby", ["through_c"])
    assert any(stack.startswith("_start;") and stack.endswith(
        ";main (shapes.rb);through_c (shapes.rb);block in through_c (shapes.rb);leaf (shapes.rb)")
        for stack in folded())


@needs_bpf
@pytest.mark.parametrize("options", [[], ["-g"]], ids=["flat", "stacks"])
def test_the_lists_of_functions_and_the_source(record_script, options):
    record_script(PYTHON, options, 0.2, "split")
    plain = run("opreport", "-l")
    assert "_PyEval_EvalFrameDefault" in plain.stdout and "shapes.py" not in plain.stdout
    assert "-l --frames=script lists the script's own functions" in plain.stderr
    assert ("of stacks reach their root" in run("opreport", "--stats").stdout) == bool(options)

    total = ledger()["reported"]
    for frames in ("native", "mixed", "script"):
        listed = json.loads(run("opreport", "--format=json", f"--frames={frames}").stdout)
        assert sum(row["samples"][0] for row in listed["functions"]) == total
    heavy = int(rows("--frames=script")["heavy (shapes.py)"]["samples"])
    assert 0 < int(rows("--frames=mixed")["heavy (shapes.py)"]["samples"]) <= heavy
    assert list(rows("--frames=script", "-i", "heavy")) == ["heavy (shapes.py)"]

    source = run("opannotate", "-s").stdout
    share = 100 * heavy / total
    assert re.search(rf":def heavy\(\): /\* heavy \(shapes.py\) total: +{heavy} {int(share)}\.",
                     source)
    assert "/* _PyEval_EvalFrameDefault */" in source
    assert "no instructions" in fails("opannotate", "-a", "--frames=script")
    assert "def heavy" in run("opannotate", "-s", "-i", "heavy").stdout


@needs_bpf
def test_every_view_of_stacks_and_an_archive(record_script):
    record_script(PYTHON, ["--wall"], 0.1, "through_c", "waits")
    for view in (["-c"], ["--inclusive"], ["--wakers"], ["--format=callgrind"],
                 ["--format=json", "--inclusive"], ["--format=csv", "--inclusive"]):
        assert "(shapes.py)" in run("opreport", *view).stdout, view
        assert "(shapes.py)" not in run("opreport", *view, "--frames=native").stdout, view
        assert "PyEval" not in run("opreport", *view, "--frames=script").stdout, view
    run("opreport", "-o", "profile.pb.gz")
    assert str(PYTHON.shapes) in run("zcat", "profile.pb.gz").stdout
    assert "leaf (shapes.py)" in run("opreport", "--frames=script", "state:running", "{", "}", "{",
                                     "}").stdout

    run("oparchive", "-o", "archive")
    for frames in ("mixed", "script", "native"):
        # Wall time is rounded to periods in the order of the lines, which may differ.
        assert folded(f"--frames={frames}", "archive:archive") == pytest.approx(
            folded(f"--frames={frames}"), abs=1)


@needs_bpf
def test_names_stay_text_and_nothing_else_of_a_script_is_stored():
    Path("script.py").write_text(
        "import os, sys, time\n"
        "def work(secret='secret' + '-marker'):\n"
        "    while time.thread_time() < 0.4: sum(range(999))\n"
        f"name = os.fsdecode({HOSTILE!r})\n"
        "work.__code__ = work.__code__.replace(co_qualname=name, co_filename=name + 'x' * 9999)\n"
        "work()\n")
    run("operf", "-g", PYTHON.program, "script.py")
    text = run("opreport", "--inclusive").stdout
    assert r"\x0a\x1b[31m\xff (" in text and "xxx...)" in text and "\x1b" not in text
    assert any("<img src=x" in row["symbol"] for row in json.loads(
        run("opreport", "--format=json", "--frames=script").stdout)["functions"])
    run("xmllint", "--noout", "-", input=run("opreport", "-X", "--frames=script").stdout)
    assert not any(b"secret-marker" in data for path in Path("oprofile_data/samples").rglob("*")
                   if path.is_file() for data in session_reader.all_bytes(path))


def test_the_cfi_in_a_jitdump(build):
    if os.uname().machine != "x86_64":
        pytest.skip("the workload makes x86-64 code")
    program = build("jit_with_cfi", "jit_with_cfi.c", f"-I{TOP}")
    run("operf", "-g", program)
    stacks = folded("--no-inline")
    for name in ("small_frame", "large_frame"):
        whole = [stack for stack in stacks if f";{name};leaf;spin" in stack and stack[0] != "["]
        assert whole and all(re.search(rf"^_start;.*;main;make_and_run[.\w]*;{name};leaf;", stack)
                             for stack in whole), stacks
