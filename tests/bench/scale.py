"""How each report's cost grows with ten times the windows and ten times the stacks."""

import measure
import simulation
from setting import Setting
from table import Table, megabytes, milliseconds

RUNS = 9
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
    sizes = [measure.disk_bytes(session / "samples") for session in (large, small)]
    table.row("bytes in `samples/`", "simulated", *map(megabytes, sizes),
              f"{sizes[0] / sizes[1]:.1f}", table.verdict(sizes[0] <= 11 * sizes[1], "11"))
    for tool, *options in VIEWS:
        # In turn, so that a slow spell of the machine falls on both.
        on_large, on_small = zip(*[
            [measure.run([str(setting.bin / tool), f"--session-dir={session}", *options]).cpu
             for session in (large, small)] for _ in range(RUNS)])
        table.compare(f"`{' '.join([tool, *options])}` CPU", "simulated", on_large, on_small,
                      milliseconds, 10)
    return table.missed
