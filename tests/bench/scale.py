"""How each report's cost grows with ten times the windows and ten times the stacks."""

from statistics import median

import measure
import simulation
from setting import Setting
from table import Table, milliseconds

VIEWS = [["opreport"], ["opreport", "-l"], ["opreport", "-d"], ["opreport", "-c"],
         ["opreport", "--inclusive"], ["opannotate", "-a"],
         *(["opreport", f"--format={name}"]
           for name in ("json", "csv", "xml", "folded", "pprof", "callgrind", "html"))]


def run(setting: Setting) -> int:
    small, large = setting.scratch / "small", setting.scratch / "large"
    for session, factor in ((small, 1), (large, 10)):
        simulation.record(setting, session, f"--span={5 * factor}m", "--samples=6000",
                          f"--stacks={10_000 * factor}")
    table = Table("Reports on 1.8 million samples out of 100,000 stacks, and on a tenth of both",
                  beside="A tenth")
    for tool, *options in VIEWS:
        times = [median(measure.run([str(setting.bin / tool), f"--session-dir={session}",
                                     *options]).cpu for _ in range(max(setting.rounds, 3)))
                 for session in (large, small)]
        table.compare(f"`{' '.join([tool, *options])}` CPU", "simulated", times[:1], times[1:],
                      milliseconds, 10)
    return table.missed
