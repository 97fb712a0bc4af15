"""Threads by name, the tree of processes, and which processes a recording takes in."""

import re
import shlex
import time
from pathlib import Path

import pytest

from support import has_samples, ledger, needs_root, needs_sampling, run, wait_until
from wall_time import seconds_by

pytestmark = needs_sampling


def process_rows(*arguments):
    """The total and self seconds, the depth in the tree and the command line of each process."""
    text = run("opreport", "--by=process", *arguments).stdout
    found = re.findall(r"^ +([\d.]+) +[\d.]+ +([\d.]+) +[\d.]+ +\d+  ( *)(.*)$", text, re.MULTILINE)
    return [(float(total), float(own), len(indent) // 2, command)
            for total, own, indent, command in found]


def test_a_pool_of_threads_is_one_row_and_a_glob_chooses_threads(waits):
    run("operf", waits, "crowd", 0.5)
    assert re.search(r" 4  waits +busy-\*$", run("opreport", "--by=thread").stdout, re.MULTILINE)
    everyone, two = (ledger(f"thread:{glob}")["reported"] for glob in ("busy-*", "busy-[01]"))
    assert two == pytest.approx(everyone / 2, rel=0.25)

    # The reports that were there before have no column for each thread.
    assert "tid:" not in run("opreport", "-l").stdout


def test_the_tree_of_processes_says_which_was_expensive(split):
    script = f"{split} 0.2; sh -c '{split} 0.6; true'; true"
    run("operf", "sh", "-c", script)
    top, shell, heavy, light = process_rows()
    assert top[2:] == (0, shlex.join(["sh", "-c", script]).replace("'\"'\"'", "'\\''"))
    assert (shell[2], heavy[2:], light[2:]) == (1, (2, f"{split} 0.6"), (1, f"{split} 0.2"))
    assert heavy[1] == pytest.approx(3 * light[1], rel=0.2)
    assert top[0] == pytest.approx(top[1] + shell[1] + heavy[1] + light[1], abs=0.003)


def test_arguments_stay_text_on_a_terminal(split):
    run("operf", "sh", "-c", f"{split} 0.1; true", "\x1b[31m\nred")
    text = run("opreport", "--by=process").stdout
    assert "\x1b" not in text and "\nred" not in text and "red" in text


@needs_root
@pytest.mark.parametrize("options", [[], ["--arguments"]], ids=str)
def test_the_daemon_stores_arguments_only_when_asked(daemon_dir, split, options):
    run("opcontrol", "--separate=thread", *options, "--start")
    run(split, "0.3000123")
    run("opcontrol", "--shutdown")
    assert any("0.3000123" in row[3] for row in process_rows(split)) == bool(options)


def test_several_processes_by_their_pids(spawn, split):
    first, second, other = (spawn(split, 30) for _ in range(3))
    run("operf", f"--pid={first.pid},{second.pid}", "--duration=400ms")
    assert has_samples(f"tgid:{first.pid}") and has_samples(f"tgid:{second.pid}")
    assert not has_samples(f"tgid:{other.pid}")


def test_children_that_were_there_already(spawn, split):
    parent = spawn("sh", "-c", f"{split} 30 & wait")
    wait_until(lambda: Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text())

    # Start times are in ticks, and a child from operf's own tick counts as new.
    time.sleep(0.05)
    attach = ["operf", f"--pid={parent.pid}", "--duration=300ms"]
    assert "--children takes it in" in run(*attach).stderr
    assert not has_samples(split)
    assert "--children" not in run(*attach, "--children").stderr
    assert has_samples(split)


def test_operf_is_no_child_of_the_shell_that_it_records():
    script = "operf --pid=$$ --children --duration=200ms -F 4000 & while kill -0 $!; do :; done"
    run("bash", "-c", script)
    assert set(seconds_by("comm")) == {"bash"}


@needs_root
def test_short_processes_get_all_their_samples():
    said = run("operf", "sh", "-c", "for i in $(seq 1500); do /bin/true; done").stderr
    if "each new process starts on a fresh period" in said:
        pytest.skip("whole CPUs cannot be sampled here")
    used = re.search(r"CPU time of the command: ([\d.]+) (m?s)", run("opreport", "--stats").stdout)
    seconds = float(used[1]) / (1000 if used[2] == "ms" else 1)
    assert ledger()["stored"] > 0.7 * 997 * seconds
    assert set(seconds_by("comm")) <= {"sh", "seq", "true", "operf"}
