"""opscope, perf and a collector that only drains. Each records the whole system, and can pause."""

import os
import shutil
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

import measure
from interrupts import TOOLS
from setting import Setting

RATE = 997


class Recorder(ABC):
    name: str
    process: "subprocess.Popen[bytes]"
    cpu = 0.0  # of the latest run, from its start to its exit

    def __init__(self, setting: Setting, name: str) -> None:
        self.setting = setting
        self.name = name
        self.home = setting.scratch / name.replace(" ", "-")

    @abstractmethod
    def start(self) -> None:
        """Returns once it samples."""

    @abstractmethod
    def sample(self, is_wanted: bool) -> None:
        """Returns once the change has taken effect."""

    def report(self) -> measure.Command:
        """What writes all stacks of the latest run as text."""
        return ["true"]

    def forget(self) -> None:
        """Removes all that earlier runs have stored, so that the next is cold."""
        shutil.rmtree(self.home, ignore_errors=True)

    def disk_bytes(self) -> int:
        return measure.disk_bytes(self.home)

    def launch(self, command: measure.Command) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.DEVNULL, bufsize=0)

    def await_answer(self) -> None:
        assert self.process.stdout
        if not self.process.stdout.readline():
            raise RuntimeError(f"{self.name} failed")

    @contextmanager
    def running(self) -> Iterator[None]:
        self.home.mkdir(exist_ok=True)
        self.start()
        with self.process:
            try:
                yield
            finally:
                self.process.send_signal(signal.SIGINT)
                usage = os.wait4(self.process.pid, 0)[2]
                self.cpu = usage.ru_utime + usage.ru_stime


class Drain(Recorder):
    def start(self) -> None:
        program = self.setting.scratch / "drain"
        if not program.exists():
            subprocess.run(["gcc", "-O2", "-o", program, TOOLS / "drain.c"], check=True)
        self.launch([program, str(RATE)])
        self.await_answer()

    def sample(self, is_wanted: bool) -> None:
        self.process.send_signal(signal.SIGUSR1 if is_wanted else signal.SIGUSR2)
        self.await_answer()


class Perf(Recorder):
    def __init__(self, setting: Setting, name: str, call_graph: str) -> None:
        super().__init__(setting, name)
        self.call_graph = call_graph

    def perf(self) -> list[str]:
        return ["perf", "--buildid-dir", str(self.home / "cache")]

    def start(self) -> None:
        (self.home / "perf.data").unlink(missing_ok=True)
        self.launch([*self.perf(), "record", "-a", "-F", str(RATE), "-m", "4M", "--delay=-1",
                     "--call-graph", self.call_graph, "--control=fd:0,1",
                     "-o", self.home / "perf.data"])
        self.sample(True)

    def sample(self, is_wanted: bool) -> None:
        assert self.process.stdin
        self.process.stdin.write(b"enable\n" if is_wanted else b"disable\n")
        self.await_answer()

    def report(self) -> measure.Command:
        return [*self.perf(), "script", "--no-inline", "-i", self.home / "perf.data"]

    def disk_bytes(self) -> int:
        """Its cache has hard links to the binaries where it can, and those take no space."""
        return sum(file.lstat().st_blocks * 512 for file in self.home.rglob("*")
                   if file.is_dir() or file.lstat().st_nlink == 1)


class Opscope(Recorder):
    def __init__(self, setting: Setting, name: str, *command: str) -> None:
        super().__init__(setting, name)
        self.command = command

    def tool(self, name: str) -> list[str]:
        return [str(self.setting.bin / name), f"--session-dir={self.home}"]

    def start(self) -> None:
        shutil.rmtree(self.home / "samples", ignore_errors=True)
        self.launch([*self.tool(self.command[0]), *self.command[1:]])
        while not any(Path(self.home, "samples").glob("current/manifest")):
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.name} failed")
            time.sleep(0.02)

    def sample(self, is_wanted: bool) -> None:
        subprocess.run([*self.tool("operf"), "--resume" if is_wanted else "--pause"], check=True,
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def report(self) -> measure.Command:
        return [*self.tool("opreport"), "--format=folded", "--no-inline"]
