"""How often --fail-above is right, and what optop costs beside perf top."""

import os
import pty
import select
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path
from shlex import quote

import measure
import workloads
from setting import Setting
from table import Table, milliseconds

TRIALS = 100
RUNS = 5
ROWS = 300_000
QUERY = ("with recursive n(i) as (select 1 union all select i + 1 from n where i < {}) "
         "select sum(length(printf('%08x', i * 7919))) from n")


def record_runs(setting: Setting) -> None:
    """The sides take turns, so that a change in the machine's speed hits all of them alike."""
    samples = setting.session / "samples"
    for number in range(RUNS):
        for side, rows in (("old", ROWS), ("same", ROWS), ("slow", ROWS * 5 // 4)):
            subprocess.run([setting.bin / "operf", "-F", "4000", "-d", setting.session, "sqlite3",
                            ":memory:", QUERY.format(rows)], check=True, capture_output=True)
            shutil.rmtree(samples / f"{side}-{number}", ignore_errors=True)
            (samples / "current").rename(samples / f"{side}-{number}")


def fails(setting: Setting, side: str, runs: int) -> bool:
    def sessions(name: str) -> list[str]:
        return ["{", "session:" + ",".join(f"{name}-{number}" for number in range(runs)), "}"]

    status = subprocess.run([setting.bin / "opreport", "--fail-above=10", "--session-dir",
                             setting.session, *sessions("old"), *sessions(side)],
                            capture_output=True).returncode
    if status not in (0, 3):
        raise RuntimeError(f"opreport exited with {status}")
    return status == 3


def run_limit(setting: Setting) -> int:
    table = Table(f"`--fail-above=10`, in {TRIALS} comparisons of sqlite3", beside="")
    failures: Counter[tuple[str, int]] = Counter()
    for _ in range(TRIALS):
        record_runs(setting)
        for case in [(side, runs) for side in ("same", "slow") for runs in (1, RUNS)]:
            failures[case] += fails(setting, *case)
    for runs in (RUNS, 1):
        sides = f"{runs} runs on each side" if runs > 1 else "one run on each side"
        alarms, catches = failures["same", runs], failures["slow", runs]
        table.row("failures with the same work", sides, str(alarms), "", "",
                  table.verdict(alarms <= 2, "at most 2"))
        table.row("failures with 25% more work", sides, str(catches), "", "",
                  table.verdict(catches >= 98, "at least 98"))
    return table.missed


def cpu_on_terminal(command: measure.Command, seconds: int) -> float:
    """All that it and its children take, from its start until it has been quit."""
    master, slave = pty.openpty()
    process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave,
                               env={**os.environ, "TERM": "xterm", "LINES": "40", "COLUMNS": "120"})
    end = time.monotonic() + seconds
    shown = b""
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        if select.select([master], [], [], 0.2)[0]:
            shown += os.read(master, 65536)
        elif time.monotonic() > end:
            os.write(master, b"q")
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    os.close(master)
    os.close(slave)
    if process.returncode or b"cc1plus" not in shown and b"sqlite3" not in shown:
        raise RuntimeError(f"{command} did not show the workload:\n{shown[-500:]!r}")
    return ended[2].ru_utime + ended[2].ru_stime


def run_top(setting: Setting) -> int:
    seconds = 6 * setting.seconds
    table = Table(f"optop for {seconds} s, with every CPU busy", beside="perf top")
    step = f"{workloads.SQLITE.step}; {workloads.COMPILE.step}; {workloads.PYTHON.step}"
    stop = setting.scratch / "stop"
    loop = f"until [ -e {quote(str(stop))} ]; do {step}; done"
    busy = [subprocess.Popen(["bash", "-c", loop], stdout=subprocess.DEVNULL)
            for _ in range(os.cpu_count() or 1)]
    cases = {"each with its defaults": ([], []),
             "flat, at 997 Hz": (["--no-stacks"], ["-F", "997"]),
             "whole stacks, at 997 Hz": ([], ["-F", "997", "--call-graph", "dwarf"])}
    try:
        for name, (ours, theirs) in cases.items():
            commands: list[list[str | Path]] = [[setting.bin / "optop", "--system-wide", *ours],
                                                [*setting.perf, "top", *theirs]]
            rounds = [[cpu_on_terminal(command, seconds) for command in commands]
                      for _ in range(setting.rounds)]
            table.compare("CPU, with the collector's", name, [pair[0] for pair in rounds],
                          [pair[1] for pair in rounds], milliseconds, 1 / 3)
    finally:
        stop.touch()
        for process in busy:
            process.wait()
    return table.missed
