"""What the daemon costs once it is running, at its default 997 Hz."""

import os
import resource
import shutil
import subprocess
import time
from contextlib import contextmanager
from typing import Iterator

import measure
import workloads
from setting import Setting
from table import Table, milliseconds

WARM_UP_SECONDS = 12
CHURN_PROCESSES = 20000


@contextmanager
def daemon(setting: Setting, *options: str) -> Iterator[int]:
    shutil.rmtree(setting.session, ignore_errors=True)
    command = [str(setting.bin / "oprofiled"), "--foreground", f"--session-dir={setting.session}"]
    with subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def long_lived(setting: Setting, *options: str) -> tuple[float, float]:
    """The CPU time of the daemon and of one busy interpreter for each CPU, over whole minutes."""
    command = ["/usr/bin/python3", "-B", str(workloads.SOURCES / "interpreter.py"), "forever"]
    busy = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in os.sched_getaffinity(0)]
    try:
        with daemon(setting, *options) as pid:
            def spent() -> tuple[float, float]:
                return measure.cpu_now(pid), sum(measure.cpu_now(each.pid) for each in busy)

            time.sleep(WARM_UP_SECONDS)
            before = spent()
            time.sleep(6 * setting.seconds)
            after = spent()
    finally:
        for process in busy:
            process.kill()
            process.wait()
    return after[0] - before[0], after[1] - before[1]


def run_short_lived(count: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["bash", "-c", f"for ((i = 0; i < {count}; i++)); do /bin/true; done"],
                   check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run(setting: Setting) -> int:
    table = Table("The daemon at 997 Hz", beside="Workload's CPU")
    ours, profiled = long_lived(setting)
    table.row("daemon CPU", "python3 on every CPU", milliseconds(ours), milliseconds(profiled),
              f"{ours / profiled:.3%}", table.verdict(ours / profiled <= 0.001, "0.1%"))

    with daemon(setting) as pid:
        run_short_lived(CHURN_PROCESSES // 10)
        before = measure.cpu_now(pid)
        profiled = run_short_lived(CHURN_PROCESSES)
        ours = measure.cpu_now(pid) - before
    table.row("daemon CPU for each process", "fork storm", f"{ours / CHURN_PROCESSES * 1e6:.1f} us",
              f"{profiled / CHURN_PROCESSES * 1e6:.0f} us", f"{ours / profiled:.3%}")
    return table.missed
