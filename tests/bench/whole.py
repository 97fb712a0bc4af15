"""The share of whole stacks in real programs: operf -g beside perf record --call-graph dwarf."""

import re
import shlex
import subprocess
from functools import cache

import measure
import programs
import servers
import workloads
from setting import Setting
from stacks import stat
from table import Table

RATE = "1000"

# The largest copy that the kernel makes, which is the best case for perf.
PERF_STACK_SIZE = 65528

# perf does not say why its walk has ended, so a stack counts if it gets this close to its root.
ROOTS = re.compile(r"_start|__libc_start_\w*main.*|_*clone3?|start_thread|_dl_start_user|"
                   r"runtime\.(goexit|mstart|mcall|morestack)(\.abi0)?")
LARGEST_ENTRY_FUNCTION = 64


@cache
def entry_offset(path: str) -> int:
    """The place in the file of its entry point, or -1."""
    text = subprocess.run(["readelf", "-lW", path], capture_output=True, text=True).stdout
    for entry in re.findall(r"Entry point (\w+)", text):
        for segment in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", text):
            offset, address, size = (int(number, 16) for number in segment)
            if 0 <= int(entry, 16) - address < size:
                return int(entry, 16) - address + offset
    return -1


def is_root(address: str, name: str, path: str) -> bool:
    return bool(ROOTS.fullmatch(name)) or (
        0 <= int(address, 16) - entry_offset(path) < LARGEST_ENTRY_FUNCTION)


def perfs_share(setting: Setting) -> float:
    text = subprocess.check_output([*setting.perf, "script", "--no-inline", "--max-stack=4096",
                                    "-F", "ip,sym,dso", "-i", setting.perf_data],
                                   text=True, errors="replace", stderr=subprocess.DEVNULL)
    stacks = [re.findall(r"^\s*(\w+) (.*) \((.*)\)$", sample, re.MULTILINE)
              for sample in text.split("\n\n") if sample.strip()]
    return 100 * sum(any(is_root(*frame) for frame in stack[-3:]) for stack in stacks) / len(stacks)


def our_share(setting: Setting) -> float:
    """A stack with a gap does not count, though it reaches its root."""
    whole = stat(setting, r" whole: +(\d+)")
    others = stat(setting, r"(?:too deep|caller not found|for overload): +(\d+)")
    return 100 * (whole - stat(setting, r"with missing frames: +(\d+)")) / (whole + others)


def add_row(table: Table, setting: Setting, name: str, target: measure.Command) -> None:
    """Only user code is sampled, because a kernel stack alone is whole for neither tool."""
    measure.run([setting.bin / "operf", "-g", "-F", RATE, "-e", "cpu-clock:0:0:0:1",
                 "-d", setting.session, *target])
    measure.run([*setting.perf, "record", "-F", RATE, "-e", "cpu-clock:u", "-m", "16M",
                 "--call-graph", f"dwarf,{PERF_STACK_SIZE}", "-o", setting.perf_data, *target])
    ours = our_share(setting)
    table.row("whole stacks", name, f"{ours:.2f}%", f"{perfs_share(setting):.2f}%", "",
              table.verdict(ours >= 99, "99%"))


def add_workload(table: Table, setting: Setting, workload: workloads.Workload) -> None:
    add_row(table, setting, workload.name, ["--", "bash", "-c", workload.script(setting.seconds)])


def add_postgres(table: Table, setting: Setting) -> None:
    """The server is started by the command, so that both tools follow all of its processes."""
    with servers.database() as database:
        clients = [database.ready_check(), database.client("pgbench", "-i", "-q", "-s1"),
                   database.load(setting.seconds)]
        is_ready, fill, load = (shlex.join(command) for command in clients)
        script = (f"cd /; {shlex.join([*servers.AS_NOBODY, *database.server()])} & "
                  f"until {is_ready}; do sleep 0.1; done; {fill}; {load}; kill -INT $!; wait")
        add_row(table, setting, "PostgreSQL", ["--", "bash", "-c", script])


def run(setting: Setting) -> int:
    table = Table(f"Stacks that are whole: {setting.seconds} s at {RATE} Hz")
    for workload in setting.choose([workloads.COMPILE, workloads.PYTHON, workloads.SQLITE,
                                    *workloads.runtimes()]):
        add_workload(table, setting, workload)
    for number, name in enumerate(programs.ALL):
        if setting.wants(name):
            add_workload(table, setting, programs.prepare(name, setting.scratch / str(number)))
    if setting.wants("PostgreSQL"):
        add_postgres(table, setting)
    return table.missed
