"""Profiling the whole system and single programs, and getting the right numbers."""

import os
import re
import resource
import shutil
import signal

import pytest

from support import (WORKLOADS, assert_split, has_samples, ledger, needs_root, needs_sampling,
                     rows, run, samples_by_symbol, wait_until)

pytestmark = needs_sampling


@needs_root
def test_an_oprofile_users_script(daemon_dir, split):
    run("opcontrol", "--init")
    run("opcontrol", "--setup", "--event=CPU_CLK_UNHALTED:100000:0:1:1", "--no-vmlinux")
    run("opcontrol", "--reset")
    assert run("opcontrol", "--start").stdout == "Daemon started.\nProfiler running.\n"
    run(split, 0.5)
    run("dd", "if=/dev/urandom", "of=/dev/null", "bs=64k", "count=2000")
    assert run("opcontrol", "--stop").stdout == "Stopping profiling.\n"
    run("opcontrol", "--dump")
    report = run("opreport", "-f", "-a", "-l", "--symbols", "--image-path=/lib/modules/none/kernel")

    assert "warning: --image-path: /lib/modules/none/kernel" in report.stderr
    assert "CPU_CLK_UNHALTED" in report.stdout.splitlines()[1]
    assert "samples  cum. samples  %        cum. %     " in report.stdout
    assert re.search(rf" {split}\s+heavy$", report.stdout, re.MULTILINE)
    kernel = samples_by_symbol("vmlinux")
    assert sum(kernel.values()) > 100
    assert "(no symbol)" not in kernel
    assert any("chacha" in name or "random" in name for name in kernel)


@pytest.fixture(params=["pie", "no-pie", "library", "threads"])
def split_command(request, build, split):
    if request.param == "pie":
        return [build("split-pie", "split.c", "heavy.c", "-fPIE", "-pie"), 1.5]
    if request.param == "no-pie":
        return [build("split-fixed", "split.c", "heavy.c", "-fno-pie", "-no-pie"), 1.5]
    if request.param == "library":
        library = build("libheavy.so", "heavy.c", "-shared", "-fPIC")
        return [build("split-shared", "split.c", library), 1.5]
    return [split, 1.5, "threads"]


def test_operf_finds_a_known_split(split_command):
    run("operf", "-F", 4000, *split_command)
    assert_split()


@needs_root
def test_the_daemon_finds_a_known_split(daemon_dir, split_command):
    run("opcontrol", "--start", "--frequency=4000", "--separate=kernel")
    run(*split_command)
    run("opcontrol", "--dump")
    assert_split(f"image:{split_command[0]}")


def test_the_top_symbols_agree_with_perfs(build):
    """Both tools watch one and the same run."""
    if not shutil.which("perf") or run("perf", "--version", status=None).returncode:
        pytest.skip("perf is not installed")
    program = build("containers", "containers.cc")
    run("perf", "record", "-e", "cpu-clock:u", "-F", 3989, "-N", "-o", "perf.data", "--",
        "operf", "-e", "cpu-clock:0:0:0:1", "-F", 4000, program, 25)
    text = run("perf", "report", "--stdio", "--no-demangle", "-n", "--dsos", program.name, "--sort",
               "symbol").stdout
    theirs = {name: int(count)
              for count, name in re.findall(r"%\s+(\d+)\s+\[\.\] (\S+)", text) if "@" not in name}
    ours = samples_by_symbol("-x", "--demangle=none")

    assert sum(theirs.values()) > 1000
    for name in sorted(theirs, key=theirs.get)[-5:]:
        assert abs(ours[name] - theirs[name]) <= 5 * (ours[name] + theirs[name]) ** 0.5, name


def test_reports_while_recording_and_after_a_kill(start_operf, split):
    operf = start_operf("--window=100ms", split, 60)
    wait_until(lambda: ledger()["stored"] > 300)
    during = run("opreport", "-l")
    stored = ledger()["stored"]
    assert "heavy" in during.stdout and "cut off" not in during.stderr

    operf.send_signal(signal.SIGKILL)
    operf.wait()
    after = run("opreport", "-l")
    assert "heavy" in after.stdout and "cut off" in after.stderr
    assert ledger()["stored"] >= stored
    assert ledger()["unreadable"] == 0

    run("operf", "--append", split, 0.1)
    assert ledger()["stored"] > stored + 50


@needs_root
def test_the_daemon_is_reportable_after_a_kill_and_goes_on(daemon_dir, split):
    run("opcontrol", "--start")
    run(split, 0.3)
    run("opcontrol", "--dump")
    before = samples_by_symbol(split)["heavy"]
    os.kill(int((daemon_dir / "lock").read_text()), signal.SIGKILL)
    wait_until(lambda: "not running" in run("opcontrol", "--status", status=None).stdout)
    assert samples_by_symbol(split)["heavy"] == before > 100

    run("opcontrol", "--start")
    run(split, 0.3)
    run("opcontrol", "--shutdown")
    assert samples_by_symbol(split)["heavy"] > before + 100


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@needs_root
def test_short_lived_processes_are_sampled_and_placed(here, start_operf):
    """Their CPU time before the exec is the shell's, so the shell is one of our own too."""
    shell, true = shutil.copy("/bin/sh", here / "own-sh"), shutil.copy("/bin/true", here / "brief")
    operf = start_operf("--system-wide", "-e", "cpu-clock", "-F", 4000)
    before = children_seconds()
    run(shell, "-c", f"i=0; while [ $i -lt 10000 ]; do {true}; i=$((i + 1)); done")
    predicted = (children_seconds() - before) * 4000
    operf.send_signal(signal.SIGINT)
    assert operf.wait() == 0

    ours = rows(f"image:{shell},{true}")
    total = sum(row.samples for row in ours)
    assert total >= 0.9 * predicted
    assert sum(row.samples for row in ours if row.image == "[unknown]") < 0.01 * total
    assert sum(row.samples for row in ours if row.application == "brief") > 0.3 * total


def test_operf_says_when_it_missed_short_lived_processes(monkeypatch):
    monkeypatch.setenv("OPSCOPE_DISABLE", "whole-cpus")
    said = run("operf", "-F", 500, "sh", "-c", "for i in $(seq 1500); do /bin/true; done").stderr
    assert re.search(r"samples cover only \d+% of the command's", said)
    assert "--system-wide" in said or "perf_event_paranoid=1" in said
    assert "samples cover only" in run("opreport", status=None).stderr


def test_operf_has_no_complaint_about_an_ordinary_program(split):
    assert "cover only" not in run("operf", split, 1).stderr


@needs_root
def test_idle_time_is_stored_but_left_out_of_the_rows(split):
    run("operf", "--system-wide", "-e", "cpu-clock", "sh", "-c", f"{split} 0.2; sleep 1")
    counts = ledger()
    if not counts["idle"]:
        pytest.skip("no CPU was idle")
    found = rows()
    assert f"({counts['idle']} samples), left out" in run("opreport").stdout
    assert sum(row.samples for row in found) == counts["reported"]
    assert sum(row.percent for row in found) == pytest.approx(100, abs=0.1)
    assert not has_samples("-l", "-i", "do_idle,default_idle,cpuidle_enter_state")


def test_a_real_program_is_named_from_its_dynamic_symbols():
    with open(WORKLOADS / "queries.sql") as queries:
        run("operf", "sqlite3", stdin=queries)
    assert "sqlite3VdbeExec" in [row.symbol for row in rows()[:3]]
