"""PostgreSQL and redis, each on a socket in a directory of its own, with their load generators."""

import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from measure import Command

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
CLIENTS = 8


def output(command: Command) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, cwd="/").stdout


@contextmanager
def private_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="opscope-bench-") as directory:
        shutil.chown(directory, NOBODY)
        yield Path(directory)


@contextmanager
def serving(command: Command, probe: Command) -> Iterator[int]:
    with subprocess.Popen([*AS_NOBODY, *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL, cwd="/") as server:
        try:
            while subprocess.run(probe, capture_output=True).returncode:
                if server.poll() is not None:
                    raise RuntimeError(f"{command[0]} did not start")
                time.sleep(0.1)
            yield server.pid
        finally:
            server.send_signal(signal.SIGINT)


@dataclass
class Postgres:
    programs: Path
    directory: Path
    pid: int = 0

    def server(self) -> list[str]:
        return [str(self.programs / "postgres"), "-D", str(self.directory / "data"),
                "-k", str(self.directory), "-c", "listen_addresses=",
                "-c", "synchronous_commit=off"]

    def ready_check(self) -> list[str]:
        return [str(self.programs / "pg_isready"), "-h", str(self.directory)]

    def client(self, name: str, *arguments: str) -> list[str]:
        return [str(self.programs / name), "-h", str(self.directory), "-U", "bench", *arguments,
                "postgres"]

    def load(self, seconds: int) -> list[str]:
        """At scale 1 there is one branch, so every transaction wants the same row."""
        return self.client("pgbench", "-n", f"-c{CLIENTS}", "-j2", f"-T{seconds}")

    def throughput(self, seconds: int) -> float:
        return float(re.findall(r"tps = ([\d.]+)", output(self.load(seconds)))[0])


@contextmanager
def database() -> Iterator[Postgres]:
    """Its server is not running yet."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with private_directory() as directory:
        output([*AS_NOBODY, programs / "initdb", "--no-sync", "-U", "bench", directory / "data"])
        yield Postgres(programs, directory)


@contextmanager
def postgres() -> Iterator[Postgres]:
    with database() as server, serving(server.server(), server.ready_check()) as server.pid:
        output(server.client("pgbench", "-i", "-s1"))
        yield server


@dataclass
class Redis:
    pid: int
    socket: Path

    def throughput(self, seconds: int) -> float:
        text = output(["redis-benchmark", "-s", self.socket, "-t", "get", "--csv",
                       "-n", str(100000 * seconds)])
        return float(re.findall(r'"GET","([\d.]+)"', text)[0])


@contextmanager
def redis() -> Iterator[Redis]:
    with private_directory() as directory:
        socket = directory / "socket"
        command: Command = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", "",
                            "--dir", directory]
        with serving(command, ["redis-cli", "-s", socket, "ping"]) as pid:
            yield Redis(pid, socket)
