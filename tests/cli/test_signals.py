"""No signal that can be caught leaves an orphan or an unfinished session."""

import signal
import subprocess
from pathlib import Path

import pytest

from support import (SANITIZED, cpu_seconds, has_samples, ledger, needs_root, needs_sampling, run,
                     wait_until)

pytestmark = needs_sampling

DEADLY = [signal.SIGALRM, signal.SIGVTALRM, signal.SIGPROF, signal.SIGIO, signal.SIGPWR,
          signal.SIGXCPU, signal.SIGABRT, signal.SIGRTMIN, *([] if SANITIZED else [signal.SIGSEGV])]


def busy_child(parent):
    children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
    wait_until(children.read_text)
    pid = int(children.read_text())
    wait_until(lambda: cpu_seconds(pid) > 0.05)
    return pid


@pytest.mark.parametrize("number", DEADLY)
def test_operf_passes_a_signal_on_and_finishes(start_operf, split, number):
    operf = start_operf(split, 3600)
    child = busy_child(operf)
    operf.send_signal(number)
    assert operf.wait(timeout=30) == 128 + number
    assert not Path(f"/proc/{child}").exists()
    assert "cut off" not in run("opreport").stderr


@pytest.mark.parametrize("number", [signal.SIGALRM, signal.SIGUSR1])
def test_ocount_does_too(spawn, split, number):
    ocount = spawn("ocount", "-e", "task-clock", split, 3600, stdout=subprocess.PIPE)
    busy_child(ocount)
    ocount.send_signal(number)
    assert ocount.wait(timeout=30) == 128 + number
    assert "task-clock" in ocount.stdout.read()


def test_without_a_command_a_signal_ends_the_recording(start_operf, spawn, split):
    operf = start_operf("--window=20ms", f"--pid={spawn(split, 3600).pid}")
    wait_until(has_samples)
    operf.send_signal(signal.SIGALRM)
    assert operf.wait(timeout=30) == 0
    assert "cut off" not in run("opreport").stderr


@needs_root
def test_the_daemon_finishes_its_session(start_daemon, spawn, split):
    daemon = start_daemon("--window=20ms")
    spawn(split, 3600)
    wait_until(has_samples)
    daemon.send_signal(signal.SIGALRM)
    assert daemon.wait(timeout=30) == 0
    assert "cut off" not in run("opreport").stderr


def test_sigusr2_pauses_operf_and_sigusr1_resumes_it(start_operf, split):
    operf = start_operf("--frequency=1000", "--window=20ms", split, 3600)
    child = busy_child(operf)
    operf.send_signal(signal.SIGUSR2)
    assert any("paused" in line for line in operf.stderr)
    paused_at = cpu_seconds(child)
    wait_until(lambda: cpu_seconds(child) > paused_at + 1)
    before = ledger()["stored"]
    assert before < 1000 * paused_at + 500

    operf.send_signal(signal.SIGUSR1)
    wait_until(lambda: ledger()["stored"] > before + 100)
    operf.terminate()
    assert "cover only" not in operf.communicate()[1]
    assert operf.returncode == 128 + signal.SIGTERM
