"""Code made at run time: perf maps, jitdump and libopagent."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import (NOBODY, SANITIZED, WORKLOADS, cpu_seconds, ledger, needs, needs_root,
                     needs_sampling, rows, run, samples_by_symbol, simulate, wait_until)

pytestmark = needs_sampling

ANONYMOUS = "lib-image:anon*"


def record(*command, **options):
    """Profiles a command that prints its pid, and removes the files that it leaves in /tmp."""
    result = run("operf", *command, **options)
    pid = result.stdout.split()[0]
    for name in (f"perf-{pid}.map", f"jit-{pid}.dump"):
        Path("/tmp", name).unlink(missing_ok=True)
    return result


def test_libopagent_exports_oprofiles_interface_and_nothing_else(prefix):
    exported = run("nm", "-D", "--defined-only", prefix / "lib/libopagent.so.1").stdout
    assert set(re.findall(r" T (\S+)", exported)) == {f"op_{name}@@OPAGENT_1.0" for name in (
        "open_agent", "close_agent", "write_native_code", "write_debug_line_info",
        "unload_native_code", "major_version", "minor_version")}


@pytest.mark.skipif(SANITIZED, reason="the sanitizers have an allocator of their own")
@pytest.mark.parametrize("how", ["unload", "replace"])
def test_libopagent_keeps_nothing_of_code_that_is_gone(build_with_agent, how):
    program = build_with_agent("code_churn", "code_churn.c")
    grown = run(program, how, env={**os.environ, "JITDUMPDIR": "."}).stdout
    assert int(grown) < 4096


def test_a_reused_address_is_resolved_by_time_within_one_window(jit):
    record("--window=1h", jit, "agent")
    counts = samples_by_symbol(ANONYMOUS)
    assert counts["early"] == pytest.approx(300, rel=0.15)
    assert counts["late"] == pytest.approx(600, rel=0.15)
    assert counts["(no symbol)"] <= 2
    assert re.search(r"script.txt:9 .* late\n", run("opreport", "-l", "-g").stdout)


def test_in_a_map_the_last_line_written_by_then_wins(jit):
    record("--window=1h", jit, "map")
    assert samples_by_symbol(ANONYMOUS)["late"] > 500
    record("--window=20ms", jit, "map", 1)
    counts = samples_by_symbol(ANONYMOUS)
    assert counts["early"] > 500 and counts["late"] > 500


@pytest.mark.parametrize("kind", ["agent", "map"])
def test_merging_windows_changes_no_name_at_a_reused_address(jit, kind):
    record("-g", "--window=20ms", jit, kind, 1)
    before = samples_by_symbol(ANONYMOUS)
    assert before["early"] > 150 and ledger()["Windows"] > 30
    simulate("--from-now", "--span=52h", "--window=1h", "--samples=1")
    assert ledger()["Windows"] <= 52 + 2

    # Within a millisecond of a change, a sample may lose or gain its name.
    after = samples_by_symbol(ANONYMOUS)
    assert sum(after.values()) == sum(before.values())
    assert all(abs(after[name] - before[name]) <= 2 for name in ("early", "late"))


def test_a_map_written_only_at_the_exit(jit):
    record("--window=100ms", jit, "map-at-exit")
    assert set(samples_by_symbol(ANONYMOUS)) == {"late"}
    assert "no names" not in run("opreport", "-l").stderr


def planted(jit, preparation):
    return ["sh", "-c", f"map=/tmp/perf-$$.map; {preparation}; exec {jit} nothing"]


EVERYTHING = "0 7fffffffffffffff"


@pytest.mark.parametrize("preparation, reason", [
    (f"echo '{EVERYTHING} stale' >$map; touch -d '1 hour ago' $map", "older than the process"),
    (f"echo '{EVERYTHING} stale' >real; ln -s $PWD/real $map", "cannot be read as a plain file"),
    ("mkfifo $map", "cannot be read as a plain file"),
    pytest.param(f"echo '{EVERYTHING} stale' >$map; chown {NOBODY} $map", "another user",
                 marks=needs_root),
    (":", "have its runtime write /tmp/perf-PID.map"),
])
def test_a_map_that_is_not_this_processs_gives_no_names(jit, preparation, reason):
    record(*planted(jit, preparation))
    assert set(samples_by_symbol(ANONYMOUS)) == {"(no symbol)"}
    assert reason in run("opreport", "-l").stderr
    assert reason in run("opreport", "--stats").stdout


def test_bad_lines_and_a_torn_tail_cost_only_themselves(jit):
    Path("map").write_bytes(b"junk\n\n0x0 0x7fffffffffffffff good name\r\n\0\xff\n"
                            b"0 7fffffffffffffff to")
    record(*planted(jit, "cat map >$map"))
    assert set(samples_by_symbol(ANONYMOUS)) == {"good name"}
    assert "is damaged in part" in run("opreport", "-l").stderr


def test_node_without_a_map_is_told_its_flag():
    needs("node")
    run("operf", "--runtimes=none", "node", WORKLOADS / "busy.js", 0.3)
    assert "start node with --perf-basic-prof" in run("opreport", "-l").stderr


def assert_mostly(name):
    top = rows(ANONYMOUS)[0]
    assert name in top.symbol and top.percent > 80 and top.samples > 300


def test_node_with_a_jitdump():
    needs("node")
    record("node", "--perf-prof", "--no-turbo-inlining", WORKLOADS / "busy.js", 1)
    os.remove(next(Path().glob("jit-*.dump")))
    assert_mostly("scramble")
    top = run("opreport", "-n", "-l", "-g", ANONYMOUS).stdout.split(None, 2)[2]
    assert top.startswith(("busy.js:3 ", "(no location information)"))


@needs_root
def test_node_in_a_container_that_has_gone():
    needs("node")
    script = "mount -t tmpfs none /tmp; exec node --perf-basic-prof --no-turbo-inlining - 1"
    run("operf", "unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script,
        input=(WORKLOADS / "busy.js").read_text())
    assert_mostly("scramble")


@pytest.fixture
def java():
    needs("javac")
    shutil.copy(WORKLOADS / "Busy.java", ".")
    run("javac", "Busy.java")
    return ["java", "-XX:-Inline", "-XX:-UsePerfData"]


def test_java_with_a_perf_map(java):
    record(*java, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "Busy", 1.5)
    assert_mostly("Busy.scramble(int)")


def test_attaching_to_a_jvm_that_is_then_asked_for_its_map(java, spawn, start_operf):
    needs("jcmd")
    jvm = spawn("java", "-XX:-Inline", "Busy", 60)
    wait_until(lambda: cpu_seconds(jvm.pid) > 1)
    operf = start_operf("--pid", jvm.pid)
    try:
        for _ in range(2):
            start = cpu_seconds(jvm.pid)
            wait_until(lambda: cpu_seconds(jvm.pid) > start + 0.5)
            run("jcmd", jvm.pid, "Compiler.perfmap")
        jvm.terminate()
        operf.wait()
    finally:
        Path(f"/tmp/perf-{jvm.pid}.map").unlink(missing_ok=True)
    assert_mostly("Busy.scramble(int)")


def test_java_without_one_is_told_its_flag(java):
    run("operf", "--runtimes=none", *java, "Busy", 0.3)
    assert re.search(r"-XX:\+PreserveFramePointer.*-XX:\+DumpPerfMapAtExit.*later map is not used",
                     run("opreport", "-l").stderr)


def test_code_from_a_jitdump_is_annotated_and_a_map_says_why_not(jit):
    Path("script.txt").write_text("".join(f"line {number}\n" for number in range(1, 12)))
    record(jit, "agent")
    samples = samples_by_symbol(ANONYMOUS)["late"]
    listing = run("opannotate", "-a", "-s", "-i", "late").stdout
    assert "imul" in listing and re.search(r"\tj\w+ +\w+ <late\+0x", listing)
    assert ":line 9\n" in listing
    assert sum(map(int, re.findall(r"^ +(\d+) +[\d.]+ :", listing, re.MULTILINE))) == samples

    record(jit, "map")
    assert "only a jitdump" in run("opannotate", "-a", "-i", "late").stderr
