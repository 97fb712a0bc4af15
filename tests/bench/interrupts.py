"""The kernel's time for sampling: that of the timer's interrupts, and of waking the readers."""

import platform
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

import measure
from setting import Setting

TOOLS = Path(__file__).resolve().parent / "tools"

# Elsewhere than on x86, the timer is an interrupt like any other.
TRACEPOINTS = (["local_timer", "irq_work"] if platform.machine() == "x86_64"
               else ["irq_handler", "ipi"])

Clock = Callable[[], float]


@contextmanager
def clock(setting: Setting) -> Iterator[Clock]:
    """Gives a function that returns the seconds so far, on all CPUs together."""
    program, bpf = setting.scratch / "interrupt-time", setting.scratch / "interrupt_time.o"
    subprocess.run(["gcc", "-O2", "-o", program, TOOLS / "interrupt_time.c", "-lbpf"], check=True)
    subprocess.run(["clang", "-target", "bpfel", "-O2", "-g", "-ffreestanding", "-c", "-o", bpf,
                    f"-I{TOOLS.parents[2]}", TOOLS / "interrupt_time.bpf.c"], check=True)
    with subprocess.Popen([program, bpf, *TRACEPOINTS], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as meter:
        def read() -> float:
            assert meter.stdin and meter.stdout
            meter.stdin.write(b"\n")
            return int(meter.stdout.readline()) / 1e9

        yield read


def scheduler_seconds(pid: int) -> float:
    """The time so far in a process's BPF programs, but for those that run inside a sample."""
    perf_event = "7"
    programs = re.findall(r"prog_type:\s+(\d+)$.*?run_time_ns:\s+(\d+)",
                          measure.descriptor_details(pid), re.DOTALL | re.MULTILINE)
    return sum(int(nanoseconds) for kind, nanoseconds in programs if kind != perf_event) / 1e9
