"""What it takes to leave the daemon on, with the settings of its systemd unit."""

import os
import random
import re
import signal
import subprocess
import time
from contextlib import contextmanager, nullcontext
from typing import Iterator

import cost
import interrupts
import loads
import measure
import steady
import workloads
from recorders import Opscope
from setting import Setting
from table import Table, megabytes, milliseconds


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


def steady_cost(pid: int, seconds: int) -> measure.Usage:
    """The CPU time after a warm-up, and the peak of memory besides the rings from the start."""
    with measure.watching(pid) as readings:
        time.sleep(steady.WARM_UP_SECONDS)
        before = measure.cpu_now(pid)
        time.sleep(seconds)
        cpu = measure.cpu_now(pid) - before
    return measure.Usage(cpu, max(readings.memory))


def run_service(setting: Setting) -> int:
    table = Table("The daemon with the unit's settings", beside="The machine's CPU")
    for workload, limit in ((workloads.COMPILE, 0.001), (workloads.FORKS, 0.003)):
        with load(*[workload] * loads.CPUS), steady.daemon(setting, *unit_options()) as pid:
            usage = steady_cost(pid, 6 * setting.seconds)
            in_kernel = measure.kernel_memory(pid)
        ours, machine = usage.cpu, 6 * setting.seconds * loads.CPUS
        name, peak = f"{workload.name} on every CPU", usage.memory
        table.row("daemon CPU", name, milliseconds(ours), milliseconds(machine),
                  f"{ours / machine:.3%}", table.verdict(ours / machine <= limit, f"{limit:.1%}"))
        table.row("peak memory besides the rings", name, megabytes(peak), "", "",
                  table.verdict(peak <= 64 * 2**20, "64 MB"))
        table.row("peak memory, with rings and BPF maps", name, megabytes(peak + in_kernel))
    return table.missed


def add_mixed_cpu(table: Table, setting: Setting, mixed: loads.Load, daemon: Opscope) -> None:
    with interrupts.clock(setting) as clock:
        usual, _ = cost.interrupt_share(clock, mixed, setting.seconds)
        with daemon.running(), measure.watching(daemon.process.pid) as readings:
            pid = daemon.process.pid
            loads.keep_busy(mixed, steady.WARM_UP_SECONDS)
            before = measure.cpu_now(pid), interrupts.scheduler_seconds(pid)
            share, machine = cost.interrupt_share(clock, mixed, 6 * setting.seconds)
            parts = {"daemon CPU": (measure.cpu_now(pid) - before[0]) / machine,
                     "the kernel's sampling": share - usual,
                     "BPF in the scheduler":
                         (interrupts.scheduler_seconds(pid) - before[1]) / machine}
            peak = max(readings.memory) + measure.kernel_memory(pid)
    for name, part in parts.items():
        table.row(name, daemon.name, f"{part:.2%}")
    total = sum(parts.values())
    table.row("all three", daemon.name, f"{total:.2%}", "", "",
              table.verdict(total <= 0.005, "0.5%"))
    table.row("peak memory, with rings and BPF maps", daemon.name, megabytes(peak), "", "",
              table.verdict(peak <= 100 * 2**20, "100 MB"))


def throughput_change(setting: Setting, mixed: loads.Load, daemon: Opscope) -> str:
    """A paused daemon's programs still run at each switch, so each turn has a new daemon. On both
    sides a turn to warm up comes first, in which the daemon reads its unwind tables."""
    rates: dict[bool, list[float]] = {False: [], True: []}
    for _ in range(10 * setting.rounds):
        for is_recorded in random.sample(list(rates), len(rates)):
            with daemon.running() if is_recorded else nullcontext():
                mixed()
                rates[is_recorded].append(mixed().rate)
    return cost.show_change(rates[True], rates[False])


def run_mixed(setting: Setting) -> int:
    table = Table("The daemon beside all five workloads, in shares of all CPUs' time", beside="")
    command = ["oprofiled", "--foreground", *unit_options()]
    daemons = [Opscope(setting, "CPU time", *command),
               Opscope(setting, "wall time", *command, "--wall")]
    with loads.mixed(setting) as mixed:
        for daemon in daemons:
            add_mixed_cpu(table, setting, mixed, daemon)
            table.row("throughput", daemon.name, throughput_change(setting, mixed, daemon))
    return table.missed
