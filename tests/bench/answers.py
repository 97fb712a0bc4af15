"""How often --fail-above is right, and what optop costs beside perf top."""

import os
import pty
import select
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shlex import quote

import measure
import workloads
from setting import Setting
from table import Table, milliseconds

TRIALS = 100
TURNS = 40
ROWS = 40_000
QUERY = ("with recursive n(i) as (select 1 union all select i + 1 from n where i < {}) "
         "select sum(length(printf('%08x', i * 7919))) from n")


def record_turns(setting: Setting, directory: Path) -> None:
    for _ in range(TURNS):
        for side, rows in (("same", ROWS), ("old", ROWS), ("slow", ROWS * 5 // 4)):
            subprocess.run([setting.bin / "operf", "-F", "4000", "--append", "-d", directory / side,
                            "sqlite3", ":memory:", QUERY.format(rows)],
                           check=True, capture_output=True)


def fails(setting: Setting, old: Path, new: Path) -> bool:
    status = subprocess.run([setting.bin / "opreport", "--fail-above=10",
                             f"{{ session:{old} }} {{ session:{new} }}"],
                            capture_output=True).returncode
    if status not in (0, 3):
        raise RuntimeError(f"opreport exited with {status}")
    return status == 3


def run_trial(setting: Setting, number: int) -> tuple[bool, bool]:
    """Whether the same work fails the limit, and whether 25% more does."""
    directory = setting.scratch / f"trial{number}"
    directory.mkdir()
    record_turns(setting, directory)
    alarm, catch = (fails(setting, directory / "old", directory / side)
                    for side in ("same", "slow"))
    shutil.rmtree(directory)
    return alarm, catch


def run_limit(setting: Setting) -> int:
    """A trial runs on each CPU, as jobs do on a shared machine."""
    table = Table(f"`--fail-above=10`, in {TRIALS} comparisons of sqlite3", beside="")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda number: run_trial(setting, number), range(TRIALS)))
    alarms, catches = map(sum, zip(*results))
    table.row("failures with the same work", f"{TURNS} turns", str(alarms), "", "",
              table.verdict(alarms <= 2, "at most 2"))
    table.row("failures with 25% more work", f"{TURNS} turns", str(catches), "", "",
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
    return float(ended[2].ru_utime + ended[2].ru_stime)


def run_top(setting: Setting) -> int:
    seconds = 6 * setting.seconds
    table = Table(f"optop for {seconds} s, with every CPU busy", beside="perf top")
    step = f"{workloads.SQLITE.step}; {workloads.COMPILE.step}; {workloads.PYTHON.step}"
    stop = setting.scratch / "stop"
    loop = f"until [ -e {quote(str(stop))} ]; do {step}; done"
    busy = [subprocess.Popen(["bash", "-c", loop], stdout=subprocess.DEVNULL)
            for _ in range(os.cpu_count() or 1)]
    cases: dict[str, tuple[list[str], list[str]]] = {
        "each with its defaults": ([], []),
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
