"""Runs a tool and measures its own CPU time and memory, apart from its workload's."""

import os
import re
import shlex
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, Sequence, Union

Command = Sequence[Union[str, Path]]

POLL_SECONDS = 0.02


@dataclass
class Usage:
    cpu: float  # seconds, of all threads and child processes
    memory: int  # bytes at the peak; unless said otherwise, RssAnon plus the perf_event rings


def memory_now(pid: int, with_rings: bool = True) -> int:
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        maps = Path(f"/proc/{pid}/maps").read_text()
    except OSError:
        return 0
    anonymous = re.search(r"RssAnon:\s+(\d+)", status)
    rings = re.findall(r"^(\w+)-(\w+) .*\[perf_event\]$", maps, re.MULTILINE)
    ring_bytes = sum(int(end, 16) - int(start, 16) for start, end in rings)
    return ring_bytes * with_rings + (int(anonymous[1]) * 1024 if anonymous else 0)


def descriptor_details(pid: int) -> str:
    details = ""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            details += path.read_text()
    return details


def kernel_memory(pid: int) -> int:
    """What the kernel holds for it: its perf_event rings, and its BPF maps and programs."""
    rings = memory_now(pid) - memory_now(pid, with_rings=False)
    return rings + sum(map(int, re.findall(r"memlock:\s+(\d+)", descriptor_details(pid))))


@dataclass
class Readings:
    memory: list[int] = field(default_factory=list)  # besides the rings
    descriptors: list[int] = field(default_factory=list)


@contextmanager
def watching(pid: int) -> Iterator[Readings]:
    """Gives readings of a running process, which grow four times a second."""
    readings, is_over = Readings(), threading.Event()

    def watch() -> None:
        while not is_over.wait(0.25):
            readings.memory.append(memory_now(pid, with_rings=False))
            readings.descriptors.append(len(os.listdir(f"/proc/{pid}/fd")))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        is_over.set()
        watcher.join()


def cpu_now(pid: int) -> float:
    """The CPU time of a running process, to the nanosecond."""
    process_clock = (~pid << 3) | 2  # what clock_getcpuclockid() gives
    return time.clock_gettime(process_clock)


def run(command: Command) -> Usage:
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                   stderr=errors)
        peak = 0
        while True:
            pid, status, usage = os.wait4(process.pid, os.WNOHANG)
            if pid:
                break
            peak = max(peak, memory_now(process.pid))
            time.sleep(POLL_SECONDS)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{command} failed:\n{errors.read().decode(errors='replace')}")
    return Usage(usage.ru_utime + usage.ru_stime, peak)


def run_for_peak(command: Command) -> Usage:
    """Its memory is the peak resident size. A child of ours would inherit this process's peak."""
    with tempfile.NamedTemporaryFile("r") as peak:
        usage = run(["/usr/bin/time", "--format=%M", f"--output={peak.name}", *command])
        return Usage(usage.cpu, int(peak.read()) * 1024)


def record(recorder: Command, script: str) -> Usage:
    """Runs a shell script under a recorder, and takes the script's CPU time off the total."""
    with tempfile.NamedTemporaryFile("r") as times:
        usage = run([*recorder, "--", "bash", "-c", f"{script}\ntimes >{shlex.quote(times.name)}"])
        for minutes, seconds in re.findall(r"(\d+)m([\d.]+)s", times.read()):
            usage.cpu -= 60 * int(minutes) + float(seconds)
    return usage


def tree_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


def disk_bytes(path: Path) -> int:
    return sum(file.stat().st_blocks * 512 for file in path.rglob("*"))
