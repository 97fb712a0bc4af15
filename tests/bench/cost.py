"""The whole cost of recording stacks: to the workload, the kernel, the collector and the disk."""

import random
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from math import exp, log, sqrt
from statistics import mean, median, stdev
from typing import Optional, Sequence

import interrupts
import loads
import measure
from loads import CPUS, Load, Turn
from recorders import RATE, Drain, Opscope, Perf, Recorder
from setting import Setting
from table import Table, megabytes, print_heading, print_row

TURNS_IN_A_ROUND = 15


@dataclass
class Run:
    """The times are shares of all CPUs' time while the workload ran."""
    collector: float
    kernel: float
    report: float
    memory: int
    locked: int
    disk: int

    @property
    def recording(self) -> float:
        return self.collector + self.kernel


def interval(values: Sequence[float]) -> float:
    """Half the width of the 95% confidence interval of their mean."""
    student = {2: 12.7, 3: 4.3, 4: 3.2, 5: 2.8}.get(len(values), 2 + 3 / len(values))
    return student * stdev(values) / sqrt(len(values))


def show_share(values: Sequence[float]) -> str:
    return f"{mean(values):.2%}" + (f" ± {100 * interval(values):.2f}" if values[1:] else "")


def show_change(new: Sequence[Optional[float]], old: Sequence[Optional[float]]) -> str:
    """Turns are compared in pairs, since the machine's speed drifts."""
    changes = [log(each / other) for each, other in zip(new, old) if each and other]
    return f"{exp(mean(changes)) - 1:+.1%} ± {100 * interval(changes):.1f}" if changes else ""


def take_turns(load: Load, recorders: Sequence[Recorder], count: int) -> dict[str, list[Turn]]:
    """All recorders run throughout, but only one samples in each turn, and in some turns none."""
    turns = defaultdict(list)
    with ExitStack() as stack:
        for recorder in recorders:
            stack.enter_context(recorder.running())
            load()
            recorder.sample(False)
        for _ in range(count):
            for chosen in random.sample([None, *recorders], len(recorders) + 1):
                if chosen:
                    chosen.sample(True)
                turns[chosen.name if chosen else "none"].append(load())
                if chosen:
                    chosen.sample(False)
    for recorder in recorders:
        recorder.forget()
    return turns


def interrupt_share(clock: interrupts.Clock, load: Load, seconds: int) -> tuple[float, float]:
    """Runs the load. Returns the interrupts' share of all CPUs' time, and that time."""
    start, before = time.monotonic(), clock()
    loads.keep_busy(load, seconds)
    machine = (time.monotonic() - start) * CPUS
    return (clock() - before) / machine, machine


def record(clock: interrupts.Clock, load: Load, recorder: Recorder, seconds: int) -> Run:
    """The kernel has interrupts anyway, so their share without a recorder is taken off."""
    usual, _ = interrupt_share(clock, load, 1)
    with recorder.running():
        with measure.watching(recorder.process.pid) as readings:
            share, machine = interrupt_share(clock, load, seconds)
        locked = measure.kernel_memory(recorder.process.pid)
    disk = recorder.disk_bytes()
    return Run(recorder.cpu / machine, share - usual, measure.run(recorder.report()).cpu / machine,
               max(readings.memory), locked, disk)


def make_recorders(setting: Setting) -> list[Recorder]:
    return [Drain(setting, "drain only"), Perf(setting, "perf fp", "fp"),
            Perf(setting, "perf dwarf", "dwarf"),
            Opscope(setting, "opscope", "operf", "--system-wide", "-g", "-F", str(RATE))]


def record_all(setting: Setting, clock: interrupts.Clock, load: Load, seconds: int,
               rounds: int) -> dict[str, list[Run]]:
    """Each recorder starts cold. In short runs, opscope then records again with what it stored."""
    recorders = make_recorders(setting)
    runs: dict[str, list[Run]] = defaultdict(list, {each.name: [] for each in recorders})
    for _ in range(rounds):
        for recorder in random.sample(recorders, len(recorders)):
            is_steady = isinstance(recorder, Drain)
            runs[recorder.name].append(
                record(clock, load, recorder, setting.seconds if is_steady else seconds))
            if isinstance(recorder, Opscope) and seconds == setting.seconds:
                runs["opscope, warm"].append(record(clock, load, recorder, seconds))
            recorder.forget()
    return runs


def print_runs(workload: str, runs: dict[str, list[Run]]) -> None:
    for name, own in runs.items():
        print_row(workload, name, show_share([run.kernel for run in own]),
                  show_share([run.collector for run in own]),
                  f"{mean(run.report for run in own):.2%}",
                  *(megabytes(median(getattr(run, size) for run in own))
                    for size in ("memory", "locked", "disk")))


def add_ratios(table: Table, workload: str, runs: dict[str, list[Run]]) -> None:
    least = mean(run.recording for run in runs["drain only"])
    theirs = mean(run.recording for run in runs["perf dwarf"]) - least
    their_report = mean(run.report for run in runs["perf dwarf"])
    for name in filter(lambda name: name.startswith("opscope"), runs):
        ours = mean(run.recording for run in runs[name]) - least
        label = workload + name.removeprefix("opscope")
        table.compare("recording", label, [ours], [theirs], "{:.2%}".format, 1 / 4)
        table.compare("recording and report", label,
                      [ours + mean(run.report for run in runs[name])], [theirs + their_report],
                      "{:.2%}".format, 1 / 4)


def run_for(setting: Setting, seconds: int, rounds: int) -> int:
    print_heading(f"Whole runs of {seconds} s at {RATE} Hz, in shares of all CPUs' time",
                  ["Workload", "Recorder"],
                  ["Kernel", "Collector", "Report", "Memory", "Locked", "Disk"])
    results = {}
    with interrupts.clock(setting) as clock:
        for workload in filter(setting.wants, loads.ALL):
            with loads.ALL[workload](setting) as load:
                results[workload] = record_all(setting, clock, load, seconds, rounds)
            print_runs(workload, results[workload])
    table = Table("CPU time above that of the collector that only drains", beside="perf dwarf")
    for workload, runs in results.items():
        add_ratios(table, workload, runs)
    return table.missed


def run_short(setting: Setting) -> int:
    return run_for(setting, setting.seconds, setting.rounds)


def run_long(setting: Setting) -> int:
    return run_for(setting, 10 * setting.seconds, 1)


def run_slowdown(setting: Setting) -> int:
    count = TURNS_IN_A_ROUND * setting.rounds
    print_heading(f"The workload at {RATE} Hz beside the workload alone, in {count} turns each",
                  ["Workload", "Recorder"], ["Throughput", "99th-percentile latency"])
    for workload in filter(setting.wants, loads.ALL):
        recorders = make_recorders(setting)
        with loads.ALL[workload](setting) as load:
            turns = take_turns(load, recorders, count)
        for recorder in recorders:
            own, alone = turns[recorder.name], turns["none"]
            print_row(workload, recorder.name,
                      show_change([turn.rate for turn in own], [turn.rate for turn in alone]),
                      show_change([turn.p99 for turn in own], [turn.p99 for turn in alone]))
    return 0
