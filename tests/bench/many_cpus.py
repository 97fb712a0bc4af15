"""The collector on a simulated machine with 512 CPUs, which replay the samples of a real g++."""

import json
import os
import shutil
import subprocess
from statistics import median

import workloads
from setting import Setting
from table import Table, megabytes

CPUS = 512
ALWAYS_ON_RATE = 97
MOST_RING_BYTES = 256 * 2**20
ROUNDS_OF_FOUR_SAMPLES = 100


def replay(setting: Setting, *replays: str) -> list[dict[str, int]]:
    shutil.rmtree(setting.session, ignore_errors=True)
    setting.session.mkdir()
    lines = subprocess.check_output(
        [setting.test_tools / "many-cpus", setting.session, str(CPUS), ",".join(replays),
         "bash", "-c", workloads.COMPILE.step],
        env={**os.environ, "OPROFILE_EVENTS_DIR": str(workloads.SOURCES.parents[1] / "events")})
    return [json.loads(line) for line in lines.splitlines()]


def whole_stacks(setting: Setting) -> float:
    folded = subprocess.check_output([setting.bin / "opreport", "--format=folded",
                                      f"--session-dir={setting.session}/0"],
                                     text=True, stderr=subprocess.DEVNULL)
    counts = [(line, int(line.rsplit(" ", 1)[1])) for line in folded.splitlines()]
    return (sum(count for line, count in counts if "[truncated]" not in line) /
            sum(count for _, count in counts))


def add_always_on(table: Table, setting: Setting) -> None:
    paced, = replay(setting, f"paced:{ALWAYS_ON_RATE}:{3 * setting.seconds}")
    name = f"{ALWAYS_ON_RATE} Hz, {paced['taken']:,} samples"
    table.row("samples lost", name, f"{paced['lost']:,}", "", "",
              table.verdict(not paced["lost"], "none"))
    table.row("whole stacks", name, f"{whole_stacks(setting):.2%}")
    table.row("memory of the rings", name, megabytes(paced["ring_bytes"]), "", "",
              table.verdict(paced["ring_bytes"] <= MOST_RING_BYTES, "256 MB"))
    table.row("collector CPU", name, f"{paced['cpu_ns'] / paced['elapsed_ns']:.0%} of a CPU")


def add_throughput(table: Table, setting: Setting) -> None:
    helpers = range(min(len(os.sched_getaffinity(0)), 5))
    results = replay(setting, *[f"flat-out:{count}:{ROUNDS_OF_FOUR_SAMPLES}"
                                for _ in range(setting.rounds) for count in helpers])
    rates = [median(1e9 * each["timed"] / each["elapsed_ns"] for each in results
                    if each["helpers"] == count) for count in helpers]
    table.row("samples a second", "1 thread", f"{rates[0]:,.0f}")
    for count in helpers[1:]:
        table.row("samples a second", f"{count + 1} threads", f"{rates[count]:,.0f}",
                  f"{rates[0]:,.0f}", f"{rates[count] / rates[0]:.3f}",
                  table.verdict(rates[count] > rates[count - 1], "grows"))


def run(setting: Setting) -> int:
    table = Table(f"{CPUS} simulated CPUs, with stacks", beside="One thread")
    add_always_on(table, setting)
    add_throughput(table, setting)
    return table.missed
