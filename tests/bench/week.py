"""A simulated 64-CPU host: the disk that a week takes, and the time of reports on it."""

import shutil
import time
from pathlib import Path
from statistics import median

import measure
import simulation
from servers import output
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
    sizes, session = [], setting.scratch / f"aged-{quiet}"
    for samples in (1, simulation.FULL_RATE):
        simulation.record(setting, session, "--span=1h", f"--quiet={quiet}",
                          f"--samples={samples}", "--whole-hours")
        sizes.append(measure.disk_bytes(session / "samples"))
    return sizes[1] - sizes[0]


def add_day(table: Table, setting: Setting, name: str, hours: list[str]) -> None:
    """Simulating a day takes too long, so the report reads a copy of an aged hour for each hour."""
    day = setting.scratch / "day"
    shutil.rmtree(day, ignore_errors=True)
    shutil.copytree(setting.scratch / "aged-3h" / "images", day / "images")
    for number, quiet in enumerate(hours):
        shutil.copytree(setting.scratch / f"aged-{quiet}" / "samples" / "current",
                        day / "samples" / f"hour{number}")
    sessions = "session:" + ",".join(f"hour{number}" for number in range(len(hours)))
    for view in ("-l", "--inclusive"):
        seconds = []
        for _ in range(setting.rounds):
            start = time.monotonic()
            output([setting.bin / "opreport", f"--session-dir={day}", view, sessions])
            seconds.append(time.monotonic() - start)
        table.row(f"`opreport {view}`, elapsed", name, milliseconds(median(seconds)), "", "",
                  table.verdict(median(seconds) <= 1, "1,000 ms"))


def run(setting: Setting) -> int:
    table = Table(f"A simulated host: 64 CPUs at 97 Hz, {simulation.STACKS:,} distinct stacks",
                  beside="Beside")
    raw, minutes, hours = (hour_bytes(setting, quiet) for quiet in ("0", "3h", "50h"))
    table.row("bytes an hour, as recorded", "full rate", megabytes(raw))
    table.row("bytes a day, in windows of a minute", "full rate", megabytes(24 * minutes))
    table.row("bytes a day, in windows of an hour", "full rate", megabytes(24 * hours))
    room = GIGABYTE - 64 * 2**20 - measure.disk_bytes(setting.scratch / "aged-0" / "images")
    room -= 2 * raw
    held = 2 + min(room / minutes, 47) + max(room - 47 * minutes, 0) / hours
    table.row("days that 1 GB holds", "full rate", f"{held / 24:.1f}", "", "",
              table.verdict(held >= 7 * 24, "7"))
    add_day(table, setting, "yesterday", 24 * ["3h"])
    add_day(table, setting, "the last 24 hours", 22 * ["3h"] + 2 * ["0"])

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
