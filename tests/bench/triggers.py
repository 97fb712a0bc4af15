"""What a trigger costs, for each call of a function that does nothing."""

import re
import subprocess
from statistics import median

import measure
import workloads
from setting import Setting

CALLS = 20000
EACH_CALL = ["--trigger-code-start=f", "--trigger-code-stop=f", "--trigger-code-repeat"]


def run_once(command: measure.Command) -> tuple[float, float]:
    """Microseconds for each call: the delay, and what ocount counted."""
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    counted = re.search(r"^task-clock,(\d+)", output, re.MULTILINE)
    return int(output.split()[0]) / 1000, int(counted[1]) / CALLS / 1000 if counted else 0


def run(setting: Setting) -> int:
    program = setting.scratch / "trigger_hits"
    subprocess.run(["gcc", "-O2", "-pthread", "-o", program, workloads.SOURCES / "trigger_hits.c"],
                   check=True)
    tools = {"ocount": ["--brief-format", "--events=task-clock"],
             "operf": [f"--session-dir={setting.session}"]}
    print("\nTriggers: one call of an empty function, which is two hits\n")
    print("| Tool | Threads | Delay | Counted as task-clock |\n|---|--:|--:|--:|")
    for tool, options in tools.items():
        for threads in (1, 2):
            command = [str(setting.bin / tool), *options, *EACH_CALL, str(program), str(CALLS)]
            runs = [run_once(command + ["threaded"] * (threads - 1)) for _ in range(setting.rounds)]
            delay, counted = (median(column) for column in zip(*runs))
            shown = f"{counted:.1f} µs" if counted else ""
            print(f"| {tool} | {threads} | {delay:.0f} µs | {shown} |", flush=True)
    return 0
