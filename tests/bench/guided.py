"""How much faster SQLite gets when it is rebuilt from the always-on daemon's profile."""

import random
import shutil
import subprocess
import time
from pathlib import Path
from statistics import mean, stdev

import always_on
import measure
import steady
import workloads
from programs import shell
from setting import Setting
from table import Table, milliseconds

COMPILE = ("clang -O2 -gline-tables-only -fdebug-info-for-profiling -w -DSQLITE_THREADSAFE=0 "
           "shell.c sqlite3.c -Wl,--emit-relocs -lm")
BOLT_OPTIONS = "--reorder-blocks=ext-tsp --reorder-functions=hfsort --split-functions"
TRAINING = workloads.SOURCES / "queries.sql"
OTHER_WORK = workloads.SOURCES / "other_queries.sql"

# apt gets lists of its own here, so that the system needs no deb-src lines.
FETCH_SOURCE = """
mkdir -p lists/partial
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' |
    sort -u >sources.list
options=(-qq -o Dir::Etc::SourceList=$PWD/sources.list -o Dir::Etc::SourceParts=/dev/null
    -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD/cache -o APT::Sandbox::User=root)
apt-get "${options[@]}" update
apt-get "${options[@]}" source sqlite3
sqlite3-*/configure --quiet
make -s sqlite3.c shell.c
"""


def export_profile(setting: Setting, program: Path, *outputs: tuple[str, str]) -> None:
    """Each output is a format and a file. The daemon has the settings of the systemd unit."""
    work = workloads.Workload("sqlite", f"{program} <{TRAINING} >/dev/null")
    with steady.daemon(setting, *always_on.unit_options()), always_on.load(work, work):
        time.sleep(12 * setting.seconds)
    for format_name, file in outputs:
        subprocess.run([setting.bin / "opreport", f"--session-dir={setting.session}",
                        f"--format={format_name}", "-o", program.with_name(file),
                        f"image:{program}"], check=True)


def add_speed_ups(table: Table, setting: Setting, programs: dict[str, Path], queries: Path,
                  name: str) -> None:
    """The first program is the plain one. They take turns in random order."""
    times: dict[Path, list[float]] = {program: [] for program in programs.values()}
    for _ in range(10 * setting.rounds):
        for program in random.sample(list(times), len(times)):
            times[program].append(measure.run([program, ":memory:", f".read {queries}"]).cpu)
    plain, *_ = times.values()
    for title, program in list(programs.items())[1:]:
        gains = [(before - after) / mean(times[program])
                 for before, after in zip(plain, times[program])]
        table.row(title, name, milliseconds(mean(times[program])), milliseconds(mean(plain)),
                  f"{mean(gains):.1%} ± {200 * stdev(gains) / len(gains) ** 0.5:.1f} faster")


def run(setting: Setting) -> int:
    table = Table("SQLite, rebuilt from an always-on session", beside="clang -O2")
    directory = setting.scratch / "sqlite"
    directory.mkdir()
    shell(FETCH_SOURCE, directory)
    shell(f"{COMPILE} -o plain", directory)
    export_profile(setting, directory / "plain", ("llvm-sample", "plain.prof"),
                   ("bolt", "plain.fdata"))
    shell(f"{COMPILE} -fprofile-sample-use=plain.prof -o guided", directory)
    bolt = shutil.which("llvm-bolt") or "llvm-bolt-16"
    shell(f"{bolt} plain -o bolted --data=plain.fdata {BOLT_OPTIONS}", directory)
    programs = {"": directory / "plain", "`-fprofile-sample-use`": directory / "guided",
                "`llvm-bolt`": directory / "bolted"}
    add_speed_ups(table, setting, programs, TRAINING, "the recorded queries")
    add_speed_ups(table, setting, programs, OTHER_WORK, "other queries")
    return table.missed
