"""Script frames in real programs, beside py-spy record --native and rbspy."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from bisect import bisect
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median, stdev
from typing import Callable, ContextManager, Iterator, Optional

import always_on
import measure
import steady
import workloads
from setting import Setting
from stacks import stat
from table import Table, megabytes, milliseconds

SOURCES = workloads.SOURCES / "scripts"
PEERS = workloads.SOURCES.parents[1] / "build" / "runtimes" / "peers" / "bin"
PYTHON = ["/usr/bin/python3", "-B"]
FOREVER = "100000"

# The machine's speed drifts, so short turns with and without a profiler are compared in pairs.
TURN_SECONDS = 0.25
PEERS_TURN_SECONDS = 2
SETTLING_SECONDS = 0.06  # the daemon reads /proc when it starts, and writes when it stops

WORKERS = 50


@dataclass
class Program:
    name: str
    command: list[str]  # it takes the seconds to run for, and prints when each round ends
    peer: Optional[str]
    has_short_rounds: bool = True


PROGRAMS = [
    Program("django", [*PYTHON, str(SOURCES / "real_work.py"), "django"], "py-spy"),
    Program("pandas", [*PYTHON, str(SOURCES / "real_work.py"), "pandas"], "py-spy"),
    Program("mypy", [*PYTHON, str(SOURCES / "real_work.py"), "mypy"], "py-spy", False),
    Program("rdoc", ["ruby", str(SOURCES / "real_work.rb")], "rbspy"),
    Program("php-parser", ["php", str(SOURCES / "real_work.php")], None),
]

SHAPES = {"python": [*PYTHON, str(SOURCES / "shapes.py")],
          "ruby": ["ruby", str(SOURCES / "shapes.rb")],
          "php": ["php", str(SOURCES / "shapes.php")]}


def script_stacks(setting: Setting, frames: str = "script") -> Counter[tuple[str, ...]]:
    """Those of all threads together."""
    text = subprocess.check_output([setting.bin / "opreport", "--format=folded", "--no-inline",
                                    f"--frames={frames}", "--session-dir", setting.session],
                                   text=True, stderr=subprocess.DEVNULL)
    stacks: Counter[tuple[str, ...]] = Counter()
    for line in text.splitlines():
        stack, weight = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";")[1:])] += int(weight)
    return stacks


def record(setting: Setting, rate: int, *target: str) -> measure.Usage:
    return measure.run([setting.bin / "operf", "-g", "-F", str(rate), "-d", setting.session,
                        *target])


def peer_command(setting: Setting, program: Program, pid: int, rate: int,
                 seconds: int) -> Optional[measure.Command]:
    peer = program.peer and shutil.which(program.peer, path=f"{PEERS}:{os.environ['PATH']}")
    if not peer:
        return None
    output = str(setting.scratch / "peer")
    own = (["--native", "--format=raw", "--output", output] if program.peer == "py-spy" else
           ["--silent", "--format=collapsed", "--file", output, "--raw-file", f"{output}.gz"])
    return [peer, "record", "--pid", str(pid), "--rate", str(rate), "--duration", str(seconds),
            *own]


@contextmanager
def running(program: Program, output: Path) -> Iterator[int]:
    """Its first round is over by the time that this returns."""
    with output.open("w") as file, subprocess.Popen([*program.command, FOREVER],
                                                    stdout=file) as process:
        try:
            while not output.stat().st_size and process.poll() is None:
                time.sleep(0.05)
            yield process.pid
        finally:
            process.kill()


def impossible_calls(setting: Setting, program: Program) -> str:
    """The true calls are those that sys.setprofile sees in a run of its own."""
    edges = setting.scratch / "edges"
    subprocess.run([*program.command, "3", edges], check=True, stdout=subprocess.DEVNULL)
    true = {(caller, callee) for caller, callee in json.loads(edges.read_text())}
    strange: Counter[tuple[str, str]] = Counter()
    for stack, weight in script_stacks(setting).items():
        if ("", stack[-1]) in true:
            stack = stack[:-1]
        start = stack.index("work (real_work.py)") if "work (real_work.py)" in stack else len(stack)
        for call in set(zip(stack[start:], stack[start + 1:])) - true:
            strange[call] += weight * ("[unknown" not in "".join(call))
    for (caller, callee), weight in (+strange).most_common(5):
        print(f"not seen by sys.setprofile: {weight} x {caller} -> {callee}")
    return str(sum(strange.values()))


def add_whole_stacks(table: Table, setting: Setting, program: Program) -> None:
    record(setting, 997, *program.command, str(setting.seconds))
    share = stat(setting, r"([\d.]+)% of script stacks are known")
    table.row("whole script stacks", program.name, f"{share:.2f}%", "", "",
              table.verdict(share >= 99, "99%"))
    if program.command[0] == PYTHON[0]:
        count = impossible_calls(setting, program)
        table.row("samples with a call that it never makes", program.name, count, "", "",
                  table.verdict(count == "0", "0"))


def add_collector_cpu(table: Table, setting: Setting, program: Program, rate: int) -> None:
    """Both attach to the running program. All of their CPU time counts, from their start."""
    ours, theirs = [], []
    with running(program, setting.scratch / "rounds") as pid:
        peer = peer_command(setting, program, pid, rate, setting.seconds)
        for _ in range(setting.rounds):
            ours.append(record(setting, rate, f"--pid={pid}", f"--duration={setting.seconds}s").cpu)
            theirs += [measure.run(peer).cpu] if peer else []
    name = f"collector CPU at {rate} Hz"
    if theirs:
        table.compare(name, program.name, ours, theirs, milliseconds, 1 / 3)
    else:
        table.row(name, program.name, milliseconds(median(ours)), "no peer")


def slowdown(output: Path, turns: int, seconds: float,
             profiling: Callable[[], ContextManager[None]]) -> tuple[float, float]:
    """In percent, with twice its standard error. Rounds that cross a turn's end are left out."""
    def take_turn() -> tuple[float, float]:
        start = time.monotonic()
        time.sleep(seconds)
        return start, time.monotonic()

    spans = []
    for _ in range(turns):
        alone = take_turn()
        with profiling():
            spans.append((alone, take_turn()))
    ends = [float(word) for word in output.read_text().split()[:-1]]

    def round_time(span: tuple[float, float]) -> float:
        inside = ends[bisect(ends, span[0]):bisect(ends, span[1])]
        return (inside[-1] - inside[0]) / (len(inside) - 1) if len(inside) > 1 else seconds

    changes = sorted(100 * (round_time(on) / round_time(off) - 1) for off, on in spans)
    middle = changes[len(changes) // 10:len(changes) - len(changes) // 10]
    limited = [min(max(change, middle[0]), middle[-1]) for change in changes]
    return mean(middle), 2 * stdev(limited) * len(changes) ** 0.5 / len(middle)


@contextmanager
def sampling(daemon: int) -> Iterator[None]:
    os.kill(daemon, signal.SIGUSR1)
    time.sleep(SETTLING_SECONDS)
    yield
    os.kill(daemon, signal.SIGUSR2)
    time.sleep(SETTLING_SECONDS)


@contextmanager
def beside_peer(command: measure.Command) -> Iterator[None]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        time.sleep(0.5)
        yield


def slowdown_under_daemon(setting: Setting, output: Path, rate: int) -> tuple[float, float]:
    with steady.daemon(setting, "--callgraph=1", f"--frequency={rate}") as daemon:
        time.sleep(1)
        os.kill(daemon, signal.SIGUSR2)
        return slowdown(output, 4 * setting.seconds * setting.rounds, TURN_SECONDS,
                        lambda: sampling(daemon))


def add_slowdown(table: Table, setting: Setting, program: Program, rate: int, limit: int) -> None:
    output = setting.scratch / "rounds"
    with running(program, output) as pid:
        ours = slowdown_under_daemon(setting, output, rate)
        peer = peer_command(setting, program, pid, rate, PEERS_TURN_SECONDS + 1)
        theirs = peer and slowdown(output, max(setting.rounds, 2), PEERS_TURN_SECONDS,
                                   lambda: beside_peer(peer or []))
    table.row(f"slowdown at {rate} Hz", program.name, "%.1f%% ± %.1f" % ours,
              "%.0f%% ± %.0f" % theirs if theirs else "no peer", "",
              table.verdict(ours[0] <= limit, f"{limit}%"))


def add_split(table: Table, setting: Setting, language: str) -> None:
    record(setting, 997, *SHAPES[language], str(setting.seconds), "split")
    text = subprocess.check_output([setting.bin / "opannotate", "-s", "--frames=script",
                                    "--session-dir", setting.session],
                                   text=True, stderr=subprocess.DEVNULL)
    stacks = script_stacks(setting)
    by_function = [sum(weight for stack, weight in stacks.items() if stack[-1].startswith(name))
                   for name in ("heavy ", "light ")]
    by_line = [int(re.findall(rf"^ *(\d+) .*the {name} line", text, re.MULTILINE)[0])
               for name in ("heavy", "light")]
    for name, (heavy, light) in (("functions", by_function), ("lines", by_line)):
        share = 100 * heavy / (heavy + light)
        table.row(f"a 75:25 split between {name}", language, f"{share:.1f}%", "", "",
                  table.verdict(abs(share - 75) <= 3, "72% to 78%"))


def count_false_calls(stacks: Counter[tuple[str, ...]]) -> int:
    """In the storm, each function's name is its caller's and one more letter."""
    count = 0
    for stack, weight in stacks.items():
        names = [frame.split()[0] for frame in stack]
        count += weight * any(
            re.fullmatch("[ab]+", name) and caller not in (name[:-1] or "calls", "[unknown")
            for caller, name in zip(["", *names], names))
    return count


def add_storm(table: Table, setting: Setting, language: str) -> None:
    record(setting, 9973, *SHAPES[language], str(setting.seconds), "storm")
    count = count_false_calls(script_stacks(setting))
    table.row("samples with a call that it never makes", f"{language}, a storm of calls",
              str(count), "", "", table.verdict(count == 0, "0"))


def add_workers(table: Table, setting: Setting) -> None:
    """Each is started on its own, so they share no addresses, and all of them are busy."""
    with ExitStack() as stack:
        workers = []
        for number in range(WORKERS):
            workers.append(stack.enter_context(running(PROGRAMS[0], setting.scratch / str(number))))
            os.kill(workers[-1], signal.SIGSTOP)
        for worker in workers:
            os.kill(worker, signal.SIGCONT)
        daemon = stack.enter_context(steady.daemon(setting, *always_on.unit_options()))
        usage = always_on.steady_cost(daemon, 6 * setting.seconds)
        memory = usage.memory + measure.kernel_memory(daemon)
    share = usage.cpu / (6 * setting.seconds * len(os.sched_getaffinity(0)))
    name = f"{WORKERS} django workers"
    table.row("the daemon's share of the machine", name, f"{share:.3%}", "", "",
              table.verdict(share <= 0.003, "0.3%"))
    table.row("its memory, with rings and BPF maps", name, megabytes(memory), "", "",
              table.verdict(memory <= 100 * 2**20, "100 MB"))
    table.row("whole script stacks", name,
              "%.2f%%" % stat(setting, r"([\d.]+)% of script stacks are known"))


def run(setting: Setting) -> int:
    table = Table("Script frames", beside="py-spy or rbspy")
    programs = [program for program in PROGRAMS if setting.wants(program.name)]
    for program in programs:
        add_whole_stacks(table, setting, program)
    for language in filter(setting.wants, SHAPES):
        add_split(table, setting, language)
        add_storm(table, setting, language)
    return table.missed


def run_cost(setting: Setting) -> int:
    table = Table("The cost of script frames", beside="py-spy or rbspy")
    for program in PROGRAMS:
        for rate, limit in ((97, 1), (997, 3)) if setting.wants(program.name) else ():
            add_collector_cpu(table, setting, program, rate)
            if program.has_short_rounds:
                add_slowdown(table, setting, program, rate, limit)
    if setting.wants("workers"):
        add_workers(table, setting)
    return table.missed
