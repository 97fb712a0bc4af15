"""How long a user waits for operf: around a short command, and after a large one."""

import shutil
import time
from pathlib import Path
from statistics import median

import workloads
from servers import output
from setting import Setting
from table import Table, milliseconds

LIBRARIES = 5000
RUNS_IN_A_ROUND = 3

OPTIONS: dict[str, tuple[list[str], list[str]]] = {
    "flat": ([], []), "stacks": (["-g"], ["--call-graph=dwarf"])}

# sha256sum reads zeros until it is stopped, which is exactly one second of work.
ONE_SECOND = ["sh", "-c", "timeout 1 sha256sum /dev/zero || true"]


def operf(setting: Setting, *options: str) -> list[str]:
    """Each run is cold."""
    shutil.rmtree(setting.session, ignore_errors=True)
    return [str(setting.bin / "operf"), f"--session-dir={setting.session}", *options]


def time_to_report(setting: Setting, options: list[str]) -> float:
    command = [*operf(setting, *options), *ONE_SECOND]
    start = time.monotonic()
    output(command)
    output([setting.bin / "opreport", f"--session-dir={setting.session}", "-l"])
    return time.monotonic() - start


def perfs_time_to_report(setting: Setting, options: list[str]) -> float:
    shutil.rmtree(setting.scratch / "perf-cache", ignore_errors=True)
    start = time.monotonic()
    output([*setting.perf, "record", "-o", setting.perf_data, *options, *ONE_SECOND])
    output([*setting.perf, "report", "--stdio", "--no-inline", "-i", setting.perf_data])
    return time.monotonic() - start


def make_libraries(setting: Setting) -> list[Path]:
    """Returns the program and its libraries. They differ only in their build-ids."""
    source, home = workloads.SOURCES / "many_libraries.c", setting.scratch / "libraries"
    build_id = b"a library's build-id"
    home.mkdir(exist_ok=True)
    output(["gcc", "-O2", "-o", home / "main", source])
    output(["gcc", "-O2", "-shared", "-fPIC", "-DLIBRARY", f"-Wl,--build-id=0x{build_id.hex()}",
            "-o", home / "first", source])
    first = (home / "first").read_bytes()
    paths = [home / f"lib{number}.so" for number in range(LIBRARIES)]
    for number, path in enumerate(paths):
        path.write_bytes(first.replace(build_id, number.to_bytes(len(build_id), "big")))
    output(["sync", "--file-system", home])
    return [home / "main", *paths]


def time_to_finish(recorder: list[str], command: list[Path]) -> float:
    ended_at = float(output([*recorder, *command]))
    return time.monotonic() - ended_at


def run(setting: Setting) -> int:
    table = Table("Waiting for a recording, with nothing stored before")
    runs = range(RUNS_IN_A_ROUND * setting.rounds)
    for name, (ours, theirs) in OPTIONS.items():
        pairs = [(time_to_report(setting, ours), perfs_time_to_report(setting, theirs))
                 for _ in runs]
        own, perfs = median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)
        table.row("from the start to a report", f"a command of 1 s, {name}", milliseconds(own),
                  milliseconds(perfs), f"{own / perfs:.3f}", table.verdict(own <= 1.15, "1,150 ms"))

    command = make_libraries(setting)
    own = median(time_to_finish(operf(setting, "-F", "4000"), command)
                 for _ in range(setting.rounds))
    kept = len(list((setting.session / "images").glob("*.symbols")))
    perfs = time_to_finish([*setting.perf, "record", "-o", str(setting.perf_data)], command)
    table.row("from the command's end to the recorder's", f"{kept:,} sampled files",
              milliseconds(own), milliseconds(perfs), f"{own / perfs:.3f}",
              table.verdict(own <= 2, "2,000 ms"))
    return table.missed
