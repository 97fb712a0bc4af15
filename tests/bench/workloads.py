"""Real programs to profile, as bash scripts that run for about a given time."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

SOURCES = Path(__file__).resolve().parent.parent / "workloads"


@dataclass
class Workload:
    name: str
    step: str  # repeated until the time is up
    system_wide: bool = False

    def script(self, seconds: int) -> str:
        return f"while ((SECONDS < {seconds})); do {self.step}; done"


def source(name: str) -> str:
    return quote(str(SOURCES / name))


COMPILE = Workload("g++", f"g++ -O2 -S -o /dev/null {source('containers.cc')}")
PYTHON = Workload("python3", f"/usr/bin/python3 -B {source('interpreter.py')}")
SQLITE = Workload("sqlite3", f"sqlite3 <{source('queries.sql')}")
PIPE = Workload("pipe", "dd if=/dev/zero bs=512 count=500000 status=none | cat >/dev/null")

# Per-task events miss most of a short-lived process, in either tool.
FORKS = Workload("fork storm", "for _ in {1..200}; do /bin/true; done", system_wide=True)

ALL = [COMPILE, PYTHON, SQLITE, PIPE, FORKS]

ALL_CPUS_COMPILING = Workload(
    "g++ on every CPU", f"for _ in $(seq $(nproc)); do {COMPILE.step} & done; wait")


def runtimes() -> list[Workload]:
    """Those that are installed."""
    both = [Workload("node", f"node {source('busy.js')} 5"),
            Workload("java", f"java {source('Busy.java')} 4")]
    return [workload for workload in both if shutil.which(workload.name)]
