"""Wall time: how right it is, and what it costs beside perf with a stack at every switch."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import contextmanager, nullcontext
from statistics import mean, median, stdev
from typing import Callable, ContextManager, Iterator, Union

import always_on
import cost
import measure
import servers
import steady
import workloads
from servers import output
from setting import Setting
from table import Table, megabytes, milliseconds

PERF_OPTIONS = ["record", "-e", "sched:sched_switch", "--call-graph", "dwarf"]
SETTLING_SECONDS = 0.5
SLEEPERS = 5000

# Throughput drifts, so it is compared in many short rounds.
ROUND_SECONDS = 1
ROUNDS_FOR_EACH = 10


def waits(setting: Setting) -> str:
    program = setting.scratch / "waits"
    if not program.exists():
        output(["gcc", "-O2", "-pthread", "-o", program, workloads.SOURCES / "waits.c"])
    return str(program)


def operf(setting: Setting) -> list[str]:
    return [str(setting.bin / "operf"), f"--session-dir={setting.session}", "--wall"]


def perf(setting: Setting) -> list[str]:
    return [*setting.perf, *PERF_OPTIONS, "--no-buildid", "-o", str(setting.perf_data)]


def report(setting: Setting, *arguments: str) -> str:
    return output([setting.bin / "opreport", f"--session-dir={setting.session}", *arguments])


def seconds_in(setting: Setting, *specification: str) -> float:
    return float(json.loads(report(setting, "--format=json", *specification))
                 ["columns"][0]["weight"]) / 1e9


def percent_of_stacks(setting: Setting, frames: list[str], *specification: str) -> float:
    """The share of the stacks that have one of these frames."""
    lines = report(setting, "--format=folded", *specification).splitlines()
    counts = [(stack, int(count)) for stack, count in (line.rsplit(" ", 1) for line in lines)]
    return (100 * sum(count for stack, count in counts if any(f";{f};" in stack for f in frames))
            / sum(count for _, count in counts))


def measured(command: measure.Command) -> dict[str, float]:
    return {name: float(value) for name, value in map(str.split, output(command).splitlines())}


@contextmanager
def recording(command: measure.Command) -> Iterator[int]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as tool:
        try:
            time.sleep(SETTLING_SECONDS)
            if tool.poll() is not None:
                raise RuntimeError(f"{command} failed")
            yield tool.pid
        finally:
            tool.send_signal(signal.SIGINT)


def add_whole_stacks(table: Table, setting: Setting, name: str) -> None:
    whole = percent_of_stacks(setting, ["_start", "start_thread", "__libc_start_main"],
                              "state:waiting")
    table.row("waiting time with a whole stack", name, f"{whole:.2f}%", "", "",
              table.verdict(whole >= 99, "99%"))


def add_known_split(table: Table, setting: Setting, mode: str, name: str) -> None:
    truth = measured([*operf(setting), waits(setting), mode, str(setting.seconds)])
    del truth["rounds"]
    for what, ours, true in (
            ("a thread's states, and the time that passed", seconds_in(setting, "thread:waits"),
             truth.pop("elapsed")),
            ("running, and its CPU clock", seconds_in(setting, "thread:waits", "state:running"),
             truth.pop("cpu"))):
        table.row(what, name, milliseconds(ours), milliseconds(true), f"{ours / true:.3f}",
                  table.verdict(abs(ours / true - 1) <= 0.02, "within 2%"))
    for phase, seconds in truth.items():
        ours = percent_of_stacks(setting, [phase], "thread:waits")
        true = 100 * seconds / sum(truth.values())
        table.row(f"share of `{phase}`", name, f"{ours:.1f}%", f"{true:.1f}%", "",
                  table.verdict(abs(ours - true) <= 3, "within 3 points"))
    add_whole_stacks(table, setting, name)


def sample_wait_events(server: servers.Postgres, seconds: float) -> list[str]:
    """What PostgreSQL says that pgbench's backends wait for, about 50 times a second."""
    query = ("SELECT coalesce(wait_event_type, 'none') FROM pg_stat_activity "
             "WHERE application_name = 'pgbench'; SELECT pg_sleep(0.02);\n")
    return subprocess.run(server.client("psql", "-At"), input=query * int(seconds / 0.022),
                          check=True, capture_output=True, text=True).stdout.split()


def add_lock_share(table: Table, setting: Setting) -> None:
    """A backend that waits for a row sleeps in ProcSleep."""
    with servers.postgres() as server, subprocess.Popen(server.load(setting.seconds + 3),
                                                        stdout=subprocess.DEVNULL):
        time.sleep(1)
        pids = output(server.client("psql", "-Atc", "SELECT pid FROM pg_stat_activity "
                                    "WHERE application_name = 'pgbench'")).split()
        with recording([*operf(setting), f"--pid={','.join(pids)}"]):
            events = sample_wait_events(server, setting.seconds)

    # ProcSleep itself is not exported, so a stripped server shows only its caller.
    ours = percent_of_stacks(setting, ["ProcSleep", "LockAcquireExtended"])
    true = 100 * events.count("Lock") / len(events)
    table.row("lock waits, and `pg_stat_activity`", "pgbench", f"{ours:.1f}%", f"{true:.1f}%", "",
              table.verdict(abs(ours - true) <= 10, "within 10 points"))
    add_whole_stacks(table, setting, "pgbench")


def run_accuracy(setting: Setting) -> int:
    table = Table("Wall time, beside what the program itself measured", beside="Truth")
    add_known_split(table, setting, "split", "running and three waits")
    add_known_split(table, setting, "lengths", "waits of 50 us and 50 ms")
    add_lock_share(table, setting)
    return table.missed


def show_loss(losses: list[float]) -> str:
    return f"{mean(losses):.1%} ± {2 * stdev(losses) / len(losses) ** 0.5:.1%}"


def add_throughput(table: Table, setting: Setting, name: str,
                   server: Union[servers.Postgres, servers.Redis]) -> None:
    target = f"--pid={server.pid}"
    recorders: dict[str, Callable[[], ContextManager[object]]] = {
        "none": nullcontext,
        "ours": lambda: recording([*operf(setting), target, "--children"]),
        "perf": lambda: recording([*perf(setting), target])}
    rates: dict[str, list[float]] = {key: [] for key in recorders}
    for _ in range(ROUNDS_FOR_EACH * setting.rounds):
        for key in random.sample(list(recorders), len(recorders)):
            with recorders[key]():
                rates[key].append(server.throughput(ROUND_SECONDS))

            # Otherwise the next round would pay for writing perf's file.
            setting.perf_data.unlink(missing_ok=True)
    ours, theirs = ([(plain - rate) / mean(rates["none"])
                     for plain, rate in zip(rates["none"], rates[key])] for key in ("ours", "perf"))
    table.row("throughput lost", name, show_loss(ours), show_loss(theirs), "",
              table.verdict(mean(ours) <= 0.03, "3%"))


def add_round_trip(table: Table, setting: Setting) -> None:
    command = [waits(setting), "ping-pong", str(ROUND_SECONDS)]
    recorders: list[list[str]] = [[], operf(setting), perf(setting)]
    rounds = [[measured([*recorder, *command])["round_trip"] for recorder in recorders]
              for _ in range(3 * setting.rounds)]
    plain, ours, theirs = zip(*rounds)
    table.compare(f"time added to a round trip of {median(plain) * 1e6:.1f} us", "ping-pong",
                  [each - median(plain) for each in ours],
                  [each - median(plain) for each in theirs], lambda s: f"{s * 1e6:.2f} us", 0.25)


def run_switching(setting: Setting) -> int:
    """Events on tasks are what an ordinary user gets. Their timer is set again at each switch."""
    table = Table("CPU time alone, for a program that does little but switch", beside="Alone")
    command = ["taskset", "-c", "0", waits(setting), "ping-pong", "0.25"]
    flat = [str(setting.bin / "operf"), f"--session-dir={setting.session}"]
    recorders: dict[str, list[str]] = {
        "alone": [], "events on whole CPUs": flat,
        "events on tasks": ["env", "OPSCOPE_DISABLE=whole-cpus", *flat]}
    trips: dict[str, list[float]] = {name: [] for name in recorders}
    for _ in range(ROUNDS_FOR_EACH * setting.rounds):
        for name in random.sample(list(recorders), len(recorders)):
            trips[name].append(measured([*recorders[name], *command])["round_trip"])
    alone = trips.pop("alone")
    for name, own in trips.items():
        table.row("a round trip over a pipe", name, f"{median(own) * 1e6:.2f} us",
                  f"{median(alone) * 1e6:.2f} us", cost.show_change(own, alone))
    return 0


def add_sleepers(table: Table, setting: Setting) -> None:
    seconds = 6 * setting.seconds
    with subprocess.Popen([waits(setting), "sleepers", str(SLEEPERS)],
                          stdout=subprocess.PIPE) as sleepers:
        try:
            assert sleepers.stdout and sleepers.stdout.readline()
            usage = measure.run([*operf(setting), f"--pid={sleepers.pid}",
                                 f"--duration={seconds}s"])
        finally:
            sleepers.kill()
    name = f"{SLEEPERS:,} threads that wake once a second"
    share = usage.cpu / seconds
    table.row(f"collector CPU in {seconds} s", name, milliseconds(usage.cpu), "",
              f"{share:.2%} of a CPU", table.verdict(share <= 0.01, "1%"))
    table.row("peak memory", name, megabytes(usage.memory), "", "",
              table.verdict(usage.memory <= 100 * 2**20, "100 MB"))


def add_daemon(table: Table, setting: Setting) -> None:
    cpus, seconds = len(os.sched_getaffinity(0)), 6 * setting.seconds
    with always_on.load(*[workloads.COMPILE] * cpus), \
            steady.daemon(setting, *always_on.unit_options(), "--wall") as pid:
        time.sleep(steady.WARM_UP_SECONDS)
        before = measure.cpu_now(pid)
        time.sleep(seconds)
        ours = measure.cpu_now(pid) - before
    share = ours / (seconds * cpus)
    table.row(f"daemon CPU in {seconds} s", "g++ on every CPU", milliseconds(ours), "",
              f"{share:.2%} of the machine", table.verdict(share <= 0.005, "0.5%"))


def run_cost(setting: Setting) -> int:
    table = Table("What wall time costs, beside perf with a stack at every switch")

    if setting.wants("pgbench"):
        with servers.postgres() as postgres:
            add_throughput(table, setting, "pgbench", postgres)
    if setting.wants("redis"):
        with servers.redis() as redis:
            add_throughput(table, setting, "redis-benchmark", redis)
    for name, add in (("ping-pong", add_round_trip), ("sleepers", add_sleepers),
                      ("daemon", add_daemon)):
        if setting.wants(name):
            add(table, setting)
    return table.missed
