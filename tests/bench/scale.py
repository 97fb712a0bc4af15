"""How each report's cost grows with the profile, and the memory that views of many stacks take."""

from pathlib import Path

import measure
import simulation
from setting import Setting
from table import Table, megabytes, milliseconds

RUNS_IN_A_ROUND = 3
VIEWS = [["opreport"], ["opreport", "-l"], ["opreport", "-d"], ["opreport", "-c"],
         ["opreport", "--inclusive"], ["opreport", "--summary"], ["opannotate", "-a"],
         *(["opreport", f"--format={name}"]
           for name in ("json", "csv", "xml", "folded", "pprof", "callgrind", "firefox",
                        "speedscope", "html"))]


def run_view(setting: Setting, view: list[str], session: Path) -> measure.Usage:
    return measure.run_for_peak([setting.bin / view[0], f"--session-dir={session}", *view[1:]])


def run(setting: Setting) -> int:
    small, large = setting.scratch / "small", setting.scratch / "large"
    for session, factor in ((small, 1), (large, 10)):
        simulation.record(setting, session, f"--span={5 * factor}m", "--samples=6000",
                          f"--stacks={10_000 * factor}", "--depth=40")
    table = Table("Reports on 1.8 million samples out of 100,000 stacks, 40 deep, and on a tenth "
                  "of both", beside="A tenth")
    sizes = [measure.disk_bytes(session / "samples") for session in (large, small)]
    table.compare("bytes in `samples/`", "", sizes[:1], sizes[1:], megabytes, 11)
    for view in VIEWS:
        # In turn, so that a slow spell of the machine falls on both.
        on_large, on_small = zip(*[[run_view(setting, view, session) for session in (large, small)]
                                   for _ in range(RUNS_IN_A_ROUND * setting.rounds)])
        name, peak = f"`{' '.join(view)}`", max(run.memory for run in on_large)
        growth = peak / max(run.memory for run in on_small)
        table.compare("CPU", name, [run.cpu for run in on_large], [run.cpu for run in on_small],
                      milliseconds, 10)
        table.row("peak memory", name, megabytes(peak), megabytes(peak / growth), f"{growth:.3f}",
                  table.verdict(growth <= 11 and peak <= 150 * 2**20, "11, and 150 MB"))
    return table.missed
