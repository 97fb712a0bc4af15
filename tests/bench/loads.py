"""Programs that keep every CPU busy in short turns, and say how fast each turn went."""

import csv
import os
import re
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean, quantiles
from typing import Callable, ContextManager, Iterator, Optional

import measure
import servers
import workloads
from servers import output
from setting import Setting

CPUS = len(os.sched_getaffinity(0))
SCRIPTS = workloads.SOURCES / "scripts"


@dataclass
class Turn:
    rate: float  # pieces of work in a second
    p99: Optional[float] = None  # seconds


Load = Callable[[], Turn]


@contextmanager
def compiling(_setting: Setting) -> Iterator[Load]:
    command = ["g++", "-O2", "-S", "-o", "/dev/null", str(workloads.SOURCES / "word_count.cc")]

    def take_turn() -> Turn:
        start = time.monotonic()
        for compiler in [subprocess.Popen(command) for _ in range(CPUS)]:
            compiler.wait()
        return Turn(CPUS / (time.monotonic() - start))

    yield take_turn


@contextmanager
def postgres(setting: Setting) -> Iterator[Load]:
    log_prefix = setting.scratch / "transactions"

    def take_turn() -> Turn:
        text = output(server.client("pgbench", "-n", f"-c{servers.CLIENTS}", f"-j{CPUS}", "-t200",
                                    "--log", f"--log-prefix={log_prefix}"))
        microseconds: list[int] = []
        for log in setting.scratch.glob(f"{log_prefix.name}.*"):
            microseconds += [int(line.split()[2]) for line in log.read_text().splitlines()]
            log.unlink()
        return Turn(float(re.findall(r"tps = ([\d.]+)", text)[0]),
                    quantiles(microseconds, n=100)[-1] / 1e6)

    with servers.postgres() as server:
        yield take_turn


@contextmanager
def redis(_setting: Setting) -> Iterator[Load]:
    def take_turn() -> Turn:
        text = output(["redis-benchmark", "-s", server.socket, "-t", "get", "--csv", "-n", "60000"])
        row = next(csv.DictReader(text.splitlines()))
        return Turn(float(row["rps"]), float(row["p99_latency_ms"]) / 1e3)

    with servers.redis() as server:
        yield take_turn


def ask_web_server(setting: Setting, url: str, count: int) -> Turn:
    percentiles = setting.scratch / "percentiles"
    text = output(["ab", "-q", "-n", str(count), "-c", str(2 * CPUS), "-e", percentiles, url])
    milliseconds = dict(line.split(",") for line in percentiles.read_text().splitlines())
    return Turn(float(re.findall(r"Requests per second:\s+([\d.]+)", text)[0]),
                float(milliseconds["99"]) / 1e3)


@contextmanager
def web_server(setting: Setting, command: measure.Command, count: int) -> Iterator[Load]:
    """The server prints an address to ask for, and ends with its input."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as server:
        assert server.stdout
        yield partial(ask_web_server, setting, server.stdout.readline().strip(), count)


def django(setting: Setting) -> ContextManager[Load]:
    return web_server(setting, ["/usr/bin/python3", "-B", SCRIPTS / "real_work.py", "serve",
                                str(CPUS)], 300)


@contextmanager
def jvm(setting: Setting) -> Iterator[Load]:
    with web_server(setting, ["java", SCRIPTS / "Server.java", "serve"], 1500) as load:
        keep_busy(load, 20)  # until its compilers are done
        yield load


ALL: dict[str, Callable[[Setting], ContextManager[Load]]] = {
    "g++": compiling, "PostgreSQL": postgres, "redis": redis, "Django": django, "JVM": jvm}


@contextmanager
def mixed(setting: Setting) -> Iterator[Load]:
    """A turn is one of each of the others, and its rate is the geometric mean of theirs."""
    def take_turn() -> Turn:
        return Turn(geometric_mean(load().rate for load in loads))

    with ExitStack() as stack:
        loads = [stack.enter_context(start(setting)) for start in ALL.values()]
        yield take_turn


def keep_busy(load: Load, seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        load()
