"""Measures opscope beside perf. The exit status is 1 if a target is missed."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import always_on
import answers
import cost
import flat
import fleet
import guided
import imports
import lines
import many_cpus
import page
import scale
import scripts
import soak
import stacks
import steady
import triggers
import vms
import waiting
import wall
import week
import whole
from setting import Setting

SUITES = {"slowdown": cost.run_slowdown, "cost": cost.run_short, "long-cost": cost.run_long,
          "waiting": waiting.run, "flat": flat.run,
          "steady": steady.run, "lines": lines.run, "stacks": stacks.run,
          "whole": whole.run, "long-stacks": stacks.run_long,
          "triggers": triggers.run, "page": page.run,
          "week": week.run, "service": always_on.run_service,
          "mixed": always_on.run_mixed, "soak": soak.run,
          "fleet": fleet.run, "scale": scale.run,
          "wall": wall.run_accuracy, "wall-cost": wall.run_cost, "switching": wall.run_switching,
          "scripts": scripts.run, "script-cost": scripts.run_cost,
          "vms": vms.run, "vm-cost": vms.run_cost,
          "limit": answers.run_limit, "top": answers.run_top,
          "import": imports.run, "many-cpus": many_cpus.run, "guided": guided.run}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--bin", type=Path, required=True, help="the directory of the tools")
    parser.add_argument("--test-tools", type=Path, required=True,
                        help="tests/tools in the build directory")
    parser.add_argument("--seconds", type=int, default=10, help="of each run (default 10)")
    parser.add_argument("--rounds", type=int, default=3, help="to take medians of (default 3)")
    parser.add_argument("--only", action="append", default=[], metavar="WORKLOAD")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}; choose from {', '.join(SUITES)}")
    if os.geteuid() != 0:
        parser.error("some benchmarks record the whole system; run them with sudo")

    perf = subprocess.check_output(["perf", "--version"], text=True).strip()
    print(f"Linux {platform.release()}, {platform.machine()}, {os.cpu_count()} CPUs, {perf}")
    with tempfile.TemporaryDirectory(prefix="opscope-bench-") as scratch:
        setting = Setting(arguments.bin.resolve(), arguments.test_tools.resolve(), Path(scratch),
                          arguments.seconds, arguments.rounds, arguments.only)
        missed = sum(SUITES[name](setting) for name in arguments.suites or SUITES)
    print(f"\n{missed} targets missed")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
