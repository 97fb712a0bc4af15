"""Whole stacks at 4 kHz: operf -g beside perf record --call-graph dwarf."""

import re
import shutil
import subprocess
from collections import defaultdict
from statistics import median

import flat
import measure
import steady
import workloads
from setting import Setting
from table import Table, kilobytes, megabytes, milliseconds

LARGEST_MEMORY = 100 * 2**20


def stat(setting: Setting, pattern: str) -> float:
    text = subprocess.check_output([setting.bin / "opreport", "--stats", "--session-dir",
                                    setting.session], text=True, stderr=subprocess.DEVNULL)
    return sum(map(float, re.findall(pattern, text)))


def lost_samples(setting: Setting) -> float:
    return stat(setting, r"(?:lost by the kernel|dropped|not written):\s+(\d+)")


def operf(setting: Setting, workload: workloads.Workload) -> measure.Command:
    return [*flat.operf(setting, workload), "-g"]


def measure_round(setting: Setting, workload: workloads.Workload) -> dict[str, float]:
    script = workload.script(setting.seconds)
    shutil.rmtree(setting.session, ignore_errors=True)
    first = measure.record(operf(setting, workload), script)
    ours = measure.record(operf(setting, workload), script)
    folded = measure.run([setting.bin / "opreport", "--format=folded", "--session-dir",
                          setting.session])

    dwarf = ("--call-graph", "dwarf", "-m", "4M")
    measure.record(flat.perf_record(setting, workload, *dwarf, "-z"), script)
    compressed = setting.perf_data.stat().st_size
    theirs = measure.record(flat.perf_record(setting, workload, *dwarf), script)
    script_cpu = measure.run([*setting.perf, "script", "--no-inline", "-i", setting.perf_data]).cpu
    return {
        "whole": stat(setting, r"([\d.]+)% of stacks reach"),
        "first cpu": first.cpu,
        "cpu": ours.cpu,
        "memory": max(first.memory, ours.memory),
        "bytes": measure.tree_bytes(setting.session / "samples" / "current"),
        "both": ours.cpu + folded.cpu,
        "perf cpu": theirs.cpu,
        "perf bytes": compressed,
        "perf both": theirs.cpu + script_cpu,
    }


def add_memory_row(table: Table, measure_name: str, workload: str, size: float) -> None:
    table.row(measure_name, workload, megabytes(size), "", "",
              table.verdict(size <= LARGEST_MEMORY, "100 MB"))


def run(setting: Setting) -> int:
    table = Table(f"Whole stacks: {setting.seconds} s at 4 kHz, medians of {setting.rounds}")
    for workload in setting.choose(workloads.ALL + workloads.runtimes()):
        got: dict[str, list[float]] = defaultdict(list)
        for _ in range(setting.rounds):
            for key, value in measure_round(setting, workload).items():
                got[key].append(value)

        name, whole = workload.name, median(got["whole"])
        table.row("whole stacks", name, f"{whole:.2f}%", "", "",
                  "" if workload in (workloads.PIPE, workloads.FORKS)
                  else table.verdict(whole >= 99, "99%"))
        table.compare("collector CPU, cold", name, got["first cpu"], got["perf cpu"], milliseconds,
                      1 / 3)
        table.compare("collector CPU, warm", name, got["cpu"], got["perf cpu"], milliseconds, 1 / 2)
        add_memory_row(table, "peak memory", name, median(got["memory"]))
        table.compare("bytes in `samples/`", name, got["bytes"], got["perf bytes"], kilobytes, 0.1)
        table.compare("record and folded report, CPU", name, got["both"], got["perf both"],
                      milliseconds, 1 / 5)
    return table.missed


def run_long(setting: Setting) -> int:
    table = Table("Whole stacks over time", beside="Workload's CPU")
    busy = workloads.ALL_CPUS_COMPILING
    longer = measure.record(operf(setting, busy), busy.script(10 * setting.seconds))
    lost = lost_samples(setting)
    add_memory_row(table, f"peak memory in {10 * setting.seconds} s", busy.name, longer.memory)
    table.row("samples lost in that run", busy.name, f"{lost:.0f}", "", "",
              table.verdict(not lost, "none"))

    ours, profiled = steady.long_lived(setting, "--callgraph=1")
    table.row("daemon CPU at 997 Hz", "python3 on every CPU", milliseconds(ours),
              milliseconds(profiled), f"{ours / profiled:.3%}",
              table.verdict(ours / profiled <= 0.007, "0.7%"))
    return table.missed
