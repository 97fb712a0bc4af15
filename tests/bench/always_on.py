"""What it takes to leave the daemon on: disk for a week, and CPU and memory under churn."""

import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

import measure
import simulation
import steady
import workloads
from setting import Setting
from table import Table, megabytes, milliseconds

GIGABYTE = 2**30
THINNING = 100


def last_minutes_cpu(setting: Setting, session: Path, end: int, view: str) -> float:
    """Simulating takes a while, so the ten minutes are counted back from the session's own end."""
    return measure.run([str(setting.bin / "opreport"), f"--session-dir={session}", view,
                        f"since:@{end - 600}"]).cpu


def hour_bytes(setting: Setting, quiet: str) -> int:
    """What an hour at the full rate takes once it is that old, less what the quiet time takes."""
    sizes = []
    for samples in (1, simulation.FULL_RATE):
        simulation.record(setting, setting.session, "--span=1h", f"--quiet={quiet}",
                          f"--samples={samples}", "--whole-hours")
        sizes.append(measure.disk_bytes(setting.session / "samples"))
    return sizes[1] - sizes[0]


def run_week(setting: Setting) -> int:
    table = Table(f"A simulated host: 64 CPUs at 97 Hz, {simulation.STACKS:,} distinct stacks",
                  beside="Beside")
    raw, minutes, hours = (hour_bytes(setting, quiet) for quiet in ("0", "3h", "50h"))
    table.row("bytes an hour, as recorded", "full rate", megabytes(raw))
    table.row("bytes a day, in windows of a minute", "full rate", megabytes(24 * minutes))
    table.row("bytes a day, in windows of an hour", "full rate", megabytes(24 * hours))
    room = GIGABYTE - 64 * 2**20 - measure.disk_bytes(setting.session / "images") - 2 * raw
    held = 2 + min(room / minutes, 47) + max(room - 47 * minutes, 0) / hours
    table.row("days that 1 GB holds", "full rate", f"{held / 24:.1f}")

    thinned, label = f"--samples={simulation.FULL_RATE // THINNING}", f"1 sample in {THINNING}"
    short = setting.scratch / "hour"
    hour = simulation.record(setting, short, "--span=1h", thinned)
    week = simulation.record(setting, setting.session, "--span=7d", thinned, "--max-size=1G")
    table.row("peak size of a week, `--max-size=1G`", label, megabytes(week["peak_size"]), "", "",
              table.verdict(week["peak_size"] <= GIGABYTE, "1 GB"))
    for view in ("-l", "--inclusive"):
        with_a_week, with_an_hour = zip(*[
            (last_minutes_cpu(setting, setting.session, week["start"] + 7 * 86400, view),
             last_minutes_cpu(setting, short, hour["start"] + 3600, view)) for _ in range(15)])
        table.compare(f"`opreport {view} since:10m`: a week stored, and an hour", label,
                      with_a_week, with_an_hour, milliseconds, 2)
    week = simulation.record(setting, setting.session, "--span=7d", thinned, "--max-size=100M")
    table.row("peak size of a week, `--max-size=100M`", label, megabytes(week["peak_size"]), "", "",
              table.verdict(week["peak_size"] <= 100 * 2**20, "100 MB"))
    return table.missed


@contextmanager
def load(*chosen: workloads.Workload) -> Iterator[None]:
    shells = [subprocess.Popen(["bash", "-c", workload.script(10**6)], start_new_session=True)
              for workload in chosen]
    try:
        yield
    finally:
        for shell in shells:
            os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()


def unit_options() -> list[str]:
    unit = (workloads.SOURCES.parents[1] / "packaging" / "oprofiled.service.in").read_text()
    return re.findall(r"--[\w-]+=\w+", unit)


def watch(pid: int, seconds: float) -> tuple[list[int], list[int]]:
    """The memory besides the rings, and the descriptors, twice a second."""
    memory, descriptors = [], []
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        memory.append(measure.memory_now(pid, with_rings=False))
        descriptors.append(len(os.listdir(f"/proc/{pid}/fd")))
        time.sleep(0.5)
    return memory, descriptors


def run_service(setting: Setting) -> int:
    table = Table("The daemon with the unit's settings", beside="The machine's CPU")
    cpus = len(os.sched_getaffinity(0))
    for workload in (workloads.COMPILE, workloads.FORKS):
        is_held = workload is workloads.COMPILE
        with load(*[workload] * cpus), steady.daemon(setting, *unit_options()) as pid:
            first, _ = watch(pid, steady.WARM_UP_SECONDS)
            before = measure.cpu_now(pid)
            later, _ = watch(pid, 6 * setting.seconds)
            ours, machine = measure.cpu_now(pid) - before, 6 * setting.seconds * cpus
        name, peak = f"{workload.name} on every CPU", max(first + later)
        table.row("daemon CPU", name, milliseconds(ours), milliseconds(machine),
                  f"{ours / machine:.3%}",
                  table.verdict(ours / machine <= 0.002, "0.2%") if is_held else "")
        table.row("peak memory besides the rings", name, megabytes(peak), "", "",
                  table.verdict(peak <= 64 * 2**20, "64 MB") if is_held else "")
    return table.missed


def run_soak(setting: Setting) -> int:
    """The first half has filled the caches and one segment. The second must need no more."""
    table = Table(f"{2 * setting.seconds} minutes at 997 Hz with stacks", beside="First half")
    shutil.copy("/bin/true", setting.scratch / "true")
    new_images = workloads.Workload(
        "new images", f"cd {setting.scratch}; cp true t; echo $RANDOM >>t; ./t; rm t; sleep 0.05")
    with load(workloads.COMPILE, workloads.FORKS, new_images), \
            steady.daemon(setting, "--callgraph=1") as pid:
        first = watch(pid, 60 * setting.seconds)
        second = watch(pid, 60 * setting.seconds)
    name = "g++, a fork storm, new files"
    table.compare("peak memory, second half", name, [max(second[0])], [max(first[0])], megabytes,
                  1.25)
    table.compare("descriptors, second half", name, second[1], first[1], "{:.0f}".format, 1.25)
    stats = subprocess.check_output(
        [setting.bin / "opreport", "--stats", f"--session-dir={setting.session}"], text=True)
    counts = {label.strip(): int(number) for label, number in
              re.findall(r"^([A-Za-z, ]+):\s+(\d+)$", stats, re.MULTILINE)}
    table.row("samples reported or idle, beside those received", name,
              f"{counts['reported'] + counts['idle']:,}", f"{counts['Samples received']:,}", "",
              table.verdict(counts["reported"] + counts["idle"] == counts["Samples received"],
                            "all"))
    table.row("samples lost by the kernel", name, f"{counts['Samples lost by the kernel']:,}")
    return table.missed
