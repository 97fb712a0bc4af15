"""What it costs to import a perf recording and report on it, beside perf script."""

import shutil
import subprocess

import measure
import workloads
from setting import Setting
from table import Table, megabytes, milliseconds


def record_with_perf(setting: Setting, seconds: int) -> int:
    subprocess.run([*setting.perf, "record", "-q", "--call-graph", "dwarf", "-m", "4M", "-o",
                    setting.perf_data, "bash", "-c", workloads.COMPILE.script(seconds)], check=True)
    return setting.perf_data.stat().st_size


def import_afresh(setting: Setting) -> measure.Usage:
    """The store is cold, so this includes keeping the binaries."""
    shutil.rmtree(setting.session, ignore_errors=True)
    return measure.run([setting.bin / "opimport", f"--session-dir={setting.session}",
                        setting.perf_data])


def run(setting: Setting) -> int:
    table = Table("Importing `perf record --call-graph dwarf`")
    size = record_with_perf(setting, setting.seconds)
    name = f"g++, {megabytes(size)}"
    ours, theirs, memory = [], [], []
    for _ in range(setting.rounds):
        imported = import_afresh(setting)
        reported = measure.run([setting.bin / "opreport", f"--session-dir={setting.session}",
                                "--format=folded"])
        ours.append(imported.cpu + reported.cpu)
        memory.append(imported.memory)
        theirs.append(measure.run([*setting.perf, "script", "--no-inline", "-i",
                                   setting.perf_data]).cpu)
    table.compare("import and folded report, CPU", name, ours, theirs, milliseconds, 1 / 5)
    table.row("peak memory of the import", name, megabytes(max(memory)))

    size = record_with_perf(setting, 5 * setting.seconds)
    larger = import_afresh(setting).memory
    table.row("peak memory of the import", f"g++, {megabytes(size)}", megabytes(larger), "",
              f"{larger / max(memory):.3f} of the above")
    setting.perf_data.unlink()
    return table.missed
