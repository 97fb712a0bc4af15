"""--paused, and operf --pause, --resume and --mark."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import (AS_NOBODY, NOBODY, fails, has_samples, ledger, needs_root, needs_sampling,
                     run, status, wait_until)
from wall_time import seconds_by

pytestmark = needs_sampling


@pytest.fixture
def phases(split):
    """The same program under four names."""
    for name in ("warmup", "first", "second", "cooling"):
        shutil.copy(split, name)
    return ("./warmup 0.1; operf --resume --mark=one; ./first 0.2; operf --mark='two, <b>'; "
            "./second 0.2; operf --pause; ./cooling 0.1")


@pytest.mark.parametrize("options", [[], ["-g"], pytest.param(["-s"], marks=needs_root)], ids=str)
def test_each_command_has_taken_effect_when_it_returns(phases, options):
    run("operf", "--paused", "--window=1h", *options, "sh", "-c", phases)
    assert not has_samples("image:warmup,cooling")
    assert has_samples("image:first", "mark:one") and has_samples("image:second", "mark:two, <b>")
    assert not has_samples("image:second", "mark:one") and not has_samples("image:first", "mark:t*")
    assert ledger("mark:one")["stored"] + ledger("mark:two*")["stored"] == ledger()["stored"]
    assert not Path("oprofile_data/operf-control").exists()


def test_marks_are_listed_compared_and_archived(phases):
    run("operf", "--paused", "sh", "-c", phases)
    assert ": two, <b>\n" in run("opreport", "--stats").stdout
    assert 'Marks with samples: "one", "two, <b>"' in fails("opreport", "mark:three")
    assert "[total]" in run("opreport", "--compare=time", "{ mark:one } { mark:two* }").stdout
    run("oparchive", "-o", "archive", "mark:one")
    assert ledger("archive:archive", "mark:one") == ledger("archive:archive")
    assert ledger("archive:archive")["reported"] == ledger("mark:one")["reported"]


def test_an_empty_mark_ends_the_last_and_a_mark_can_come_again(phases):
    run("operf", "sh", "-c", "operf --mark=a; ./first 0.1; operf --mark=; ./cooling 0.1; "
        "operf --mark=a; ./second 0.1")
    assert has_samples("mark:a", "image:first") and has_samples("mark:a", "image:second")
    assert has_samples("image:cooling") and not has_samples("mark:*", "image:cooling")
    assert run("opreport", "--stats").stdout.count(": a\n") == 2


def test_wall_time_is_cut_at_marks_and_pauses():
    run("operf", "--wall", "--paused", "sh", "-c", "sleep 0.5; operf --resume --mark=short; "
        "sleep 0.3; operf --mark=long; sleep 0.9; operf --pause; sleep 0.5")
    for mark, seconds in (("short", 0.3), ("long", 0.9)):
        reasons = seconds_by("reason", f"mark:{mark}", "comm:sleep")
        assert reasons["sleep"] == pytest.approx(seconds, abs=0.15), (reasons, ledger())


def test_a_script_need_not_wait_for_operf_to_start(spawn, split):
    target = spawn(split, 60)
    operf = spawn("operf", "--paused", "--window=100ms", "-d", "elsewhere", "--pid", target.pid,
                  stderr=subprocess.DEVNULL)
    wait_until(lambda: Path("elsewhere").exists())
    run("operf", "--resume", "-d", "elsewhere")
    wait_until(lambda: has_samples("--session-dir=elsewhere"))
    operf.kill()
    operf.wait()
    assert "no operf is recording" in fails("operf", "--pause", "-d", "elsewhere", status=125)
    run("operf", "-d", "elsewhere", "operf", "--pause", "-d", "elsewhere")


def test_sigusr1_starts_a_paused_operf(start_operf, spawn, split):
    operf = start_operf("--paused", "--window=100ms", "--pid", spawn(split, 60).pid)
    assert not has_samples()
    operf.send_signal(signal.SIGUSR1)
    wait_until(has_samples)


@needs_root
def test_only_the_owner_can_pause_and_under_sudo_that_is_its_caller():
    asking = [*AS_NOBODY, "operf", "--pause"]
    assert "Permission denied" in run("operf", *asking, status=125).stderr
    run("operf", "-d", "theirs", *asking, "-d", "theirs",
        env={**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})


@needs_root
def test_the_daemon_starts_paused_and_takes_marks(daemon_dir, phases):
    assert "Profiler paused" in run("opcontrol", "--paused", "--start").stdout
    assert status().startswith("Daemon paused") and "Starts paused: on" in status()
    run("sh", "-c", phases)
    assert status().startswith("Daemon paused") and not has_samples("image:warmup,cooling")
    assert has_samples("mark:one", "image:first") and not has_samples("mark:one", "image:second")
    run("opcontrol", "--start")
    assert status().startswith("Daemon running")


@pytest.mark.parametrize("arguments, cause", [
    (["--pause", "--resume"], "either --pause or --resume"),
    (["--pause", "true"], "give --paused"), (["--mark=a", "-g"], "take only --session-dir"),
    ([f"--mark={'x' * 201}"], "at most 200 bytes")])
def test_a_bad_call_names_its_cause(arguments, cause):
    assert cause in fails("operf", *arguments, status=125)


def test_a_run_that_was_never_resumed_says_so():
    assert "paused from start to end" in run("operf", "--paused", "true").stderr
    assert "sampling was paused" in run("opreport", "--stats").stdout


def test_the_duration_counts_from_a_resume_that_cuts_the_delay_short(start_operf):
    operf = start_operf("--delay=1h", "--duration=100ms", "--pid", os.getpid())
    run("operf", "--resume")
    assert operf.wait(timeout=30) == 0
