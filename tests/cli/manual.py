"""Finds the commands that the manual shows, says which test runs each example, and runs them."""

import re
import signal
import subprocess
from dataclasses import dataclass

import pytest

from support import TOP, run, wait_until

PAGES = [TOP / "README", *sorted((TOP / "doc").glob("*.md"))]
TOOLS = [line.split()[0] for line in (TOP / "doc/man/tools").read_text().splitlines()]
TOOL = rf"(?:{'|'.join(TOOLS)})(?![\w.-])"
CALLS_A_TOOL = re.compile(rf"(?:^|[;|&] )(?:sudo )?{TOOL}")

# The first pattern that an example matches gives its kind. The others are "plain".
KINDS = {"ci": r"--fail-above",
         "pyroscope": r"--pyroscope",
         "fleet": r"opfleet|--fleet",
         "pmu": r"instructions \./",
         "branches": r"--branches",
         "tracefs": r"syscalls:|probe:",
         "bpf": r"--wakers|--frames=script",
         "java": r"\bjava\b",
         "perf": r"^perf ",
         "go": r"^go ",
         "clang": r"^clang ",
         "bolt": r"^llvm-bolt ",
         "optop": r"^(sudo )?optop"}

# test_manual.py runs the examples of all other kinds.
RUN_ELSEWHERE = {"ci": "test_compare_time.py", "pyroscope": "test_pyroscope.py",
                 "fleet": "test_fleet.py"}


@dataclass
class Example:
    """The commands of a code block, or the one in a table's cell, without their comments."""
    page: str
    commands: list

    @property
    def kind(self):
        return next((kind for kind, pattern in KINDS.items()
                     if any(re.search(pattern, command) for command in self.commands)), "plain")


def commands_of(block):
    """In a block with prompts, the other lines are output."""
    lines = [re.sub(r"\s+# .*", "", line).strip() for line in block.splitlines()]
    return [line[2:] for line in lines if line.startswith("$ ")] or list(filter(None, lines))


def examples_in(page):
    found = re.findall(rf"^```\w*\n((?s:.*?))^```|(?<=\n\n)((?:    .*\n)+)|\| `({TOOL}[^`]*)` \|$",
                       page.read_text(), re.MULTILINE)
    blocks = [commands_of("".join(groups)) for groups in found]
    return [Example(page.name, commands) for commands in blocks
            if any(map(CALLS_A_TOOL.search, commands))]


EXAMPLES = [example for page in PAGES for example in examples_in(page)]


def commands(kind, page=None):
    found = [command for example in EXAMPLES for command in example.commands
             if example.kind == kind and page in (None, example.page)]
    assert found
    return found


def run_as_shown(command, stand_ins, spawn, is_under_way=None):
    """A command that runs until it is stopped gets SIGTERM once is_under_way() is true."""
    for shown, used in {"sudo ": "", **stand_ins}.items():
        command = command.replace(shown, str(used))
    print("$", command)
    if re.match(r"optop(?!.*--batch)", command):
        screen = pytest.importorskip("screen", reason="pyte is not installed")
        with screen.Screen("bash", "-c", f"exec {command} --interval=100ms") as terminal:
            terminal.shows(r"\d samples")
            terminal.press("q")
            assert terminal.finish() == 0
    elif re.search(r"--follow|--foreground", command):
        process = spawn("bash", "-c", f"exec {command}", stderr=subprocess.PIPE)
        wait_until(lambda: process.poll() is not None or is_under_way())
        assert process.poll() is None, process.communicate()[1]
        process.terminate()
        said = process.communicate()[1]
        assert process.returncode in (0, -signal.SIGTERM) and "Sanitizer" not in said, said
    else:
        run("bash", "-o", "pipefail", "-c", command)
