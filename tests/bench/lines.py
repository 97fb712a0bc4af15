"""Source lines and instructions for all the samples of an optimised C++ program."""

import shutil
import subprocess
from shlex import quote

import flat
import measure
import workloads
from setting import Setting
from table import Table, milliseconds


def run(setting: Setting) -> int:
    table = Table("Lines and instructions, beside `perf report --sort srcline` and `perf annotate`")
    for compiler in filter(shutil.which, ("g++", "clang++")):
        program = setting.scratch / "containers"
        subprocess.run([compiler, "-O2", "-g", "-o", program, workloads.SOURCES / "containers.cc"],
                       check=True)
        workload = workloads.Workload(f"C++ built by {compiler}", quote(str(program)))
        measure.record(flat.operf(setting, workload), workload.script(setting.seconds))
        measure.record(flat.perf_record(setting, workload), workload.script(setting.seconds))
        ours = [measure.run([setting.bin / "opreport", "-d", "-g", "--session-dir",
                             setting.session]).cpu for _ in range(setting.rounds)]
        theirs = measure.run([*setting.perf, "report", "--stdio", "--sort", "srcline", "-i",
                              setting.perf_data]).cpu
        table.compare("`opreport -d -g` CPU", workload.name, ours, [theirs], milliseconds, 1 / 20)
        ours = [measure.run([setting.bin / "opannotate", "-a", "-s", "--session-dir",
                             setting.session]).cpu for _ in range(setting.rounds)]
        theirs = measure.run([*setting.perf, "annotate", "--stdio", "-i", setting.perf_data]).cpu
        table.compare("`opannotate -a -s` CPU", workload.name, ours, [theirs], milliseconds, 1 / 5)
    return table.missed
