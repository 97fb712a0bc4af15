"""Flat profiles at 4 kHz: operf and opreport beside perf record and perf report."""

import shutil
from collections import defaultdict
from statistics import median

import measure
import workloads
from setting import Setting
from table import Table, kilobytes, megabytes, milliseconds


def operf(setting: Setting, workload: workloads.Workload) -> measure.Command:
    scope = ["--system-wide"] if workload.system_wide else []
    return [setting.bin / "operf", "-F", "4000", "-d", setting.session, *scope]


def perf_record(setting: Setting, workload: workloads.Workload, *more: str) -> measure.Command:
    scope = ["-a"] if workload.system_wide else []
    return [*setting.perf, "record", "-F", "4000", "-o", setting.perf_data, *scope, *more]


def measure_round(setting: Setting, workload: workloads.Workload) -> dict[str, float]:
    script = workload.script(setting.seconds)
    shutil.rmtree(setting.session, ignore_errors=True)
    first = measure.record(operf(setting, workload), script)
    ours = measure.record(operf(setting, workload), script)
    report = measure.run([setting.bin / "opreport", "-l", "--session-dir", setting.session])

    measure.record(perf_record(setting, workload, "-z"), script)
    compressed = setting.perf_data.stat().st_size
    theirs = measure.record(perf_record(setting, workload), script)
    their_report = measure.run([*setting.perf, "report", "--stdio", "-i", setting.perf_data])
    return {
        "first cpu": first.cpu,
        "cpu": ours.cpu,
        "memory": max(first.memory, ours.memory),
        "later memory": ours.memory,
        "bytes": measure.tree_bytes(setting.session / "samples" / "current"),
        "images": measure.tree_bytes(setting.session / "images"),
        "report": report.cpu,
        "perf cpu": theirs.cpu,
        "perf memory": theirs.memory,
        "perf bytes": compressed,
        "perf report": their_report.cpu,
    }


def run(setting: Setting) -> int:
    table = Table(f"Flat profiles: {setting.seconds} s at 4 kHz, medians of {setting.rounds}")
    for workload in setting.choose(workloads.ALL):
        got: dict[str, list[float]] = defaultdict(list)
        for _ in range(setting.rounds):
            for key, value in measure_round(setting, workload).items():
                got[key].append(value)

        name = workload.name
        table.compare("collector CPU", name, got["cpu"], got["perf cpu"], milliseconds, 1 / 3)
        table.compare("the same, first run", name, got["first cpu"], got["perf cpu"],
                      milliseconds, 1)
        table.compare("peak memory", name, got["memory"], got["perf memory"], megabytes, 1)
        if workload in (workloads.COMPILE, workloads.FORKS):
            longer = measure.record(operf(setting, workload), workload.script(10 * setting.seconds))
            growth = longer.memory / median(got["later memory"])
            table.row("memory, 10 times as long", name, megabytes(longer.memory), "",
                      f"{growth:.3f} of a short run", table.verdict(growth <= 1.25, "1.25"))
        table.compare("bytes in `samples/`", name, got["bytes"], got["perf bytes"], kilobytes, 0.5)
        table.row("bytes in `images/`", name, kilobytes(median(got["images"])))
        table.compare("`opreport -l` CPU", name, got["report"], got["perf report"], milliseconds,
                      1 / 3)
    return table.missed
