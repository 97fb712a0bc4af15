"""The runtimes to try, and the stacks that tests/workloads/scripts/shapes.* must give."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from chains import folded
from support import WORKLOADS

SOURCES = WORKLOADS / "scripts"
SUFFIXES = {"python": "py", "ruby": "rb", "php": "php"}


@dataclass(frozen=True)
class Runtime:
    language: str
    version: str
    prefix: Path = Path("/usr")

    def __str__(self):
        return f"{self.language}-{self.version}"

    @property
    def program(self):
        return self.prefix / "bin" / {"python": "python3"}.get(self.language, self.language)

    @property
    def shapes(self):
        return SOURCES / f"shapes.{SUFFIXES[self.language]}"


PYTHON, RUBY, PHP = DEBIANS = [Runtime(language, "system") for language in SUFFIXES]

# ./dev test runtimes has a folder for each, such as python-3.12, and tries those instead.
INSTALLED = Path(os.environ.get("OPSCOPE_RUNTIMES") or "/nonexistent")


def installed_versions(package):
    return [(path.name.split("-")[1], path) for path in sorted(INSTALLED.glob(f"{package}-[0-9]*"))]


OTHERS = [Runtime(language, *each) for language in SUFFIXES
          for each in installed_versions(language)]

UNICODE = "größe_计算_𠀀"

# From the frame after main to the one before leaf. Other threads begin with their first frame.
CHAINS = {
    "python": {
        "method": r"method;(Outer\.Inner\.)?__init__;(Outer\.Inner\.__init__\.<locals>\.)?nested",
        "generator": "generator;relay;producer",
        "coroutine": r"coroutine;run;(\S+;){3,4}\S*_run;task;awaited",
        "thread": r"^(Thread\.)?_bootstrap;(Thread\.)?_bootstrap_inner;(Thread\.)?run;in_thread",
        "through_c": "through_c;compare",
        "recursion": "recursion(;recurse){30}",
        "unicode": f"unicode;{UNICODE}",
    },
    "ruby": {
        "method_call": "method_call;initialize",
        "fiber": "^block in fiber;in_fiber",
        "thread": "^block in thread;in_thread",
        "through_c": "through_c;block in through_c",
        "recursion": "recursion(;recurse){30}",
        "unicode": f"unicode;{UNICODE}_with_a_name_too_long_to_be_embedded",
    },
    "php": {
        "method": "method;Widget::__construct",
        "generator": "generator;outer_relay;relay;producer",
        "fiber": "^in_fiber",
        "through_c": "through_c;compare",
        "recursion": "recursion(;recurse){30}",
        "unicode": f"unicode;{UNICODE}",
    },
}
TOP_LEVELS = {"python": "<module>", "ruby": "<main>", "php": "{main}"}


def without_files(stack):
    return re.sub(r" \([^;]*\)(?=;|$)", "", stack)


def script_stacks(*arguments):
    stacks = Counter()
    for stack, weight in folded("--frames=script", *arguments).items():
        stacks[without_files(stack)] += weight
    return stacks


def weight_under(name, stacks):
    return sum(weight for stack, weight in stacks.items() if f";{name};" in f";{stack};")


def assert_chains(language, shapes, *arguments):
    """Each shape has given one stack that ends in leaf, and there are no others."""
    stacks = {stack for stack in script_stacks(*arguments) if stack.endswith("leaf")}
    for shape in shapes:
        chain = CHAINS[language][shape]
        start = "" if chain.startswith("^") else f"{re.escape(TOP_LEVELS[language])};main;"
        found = {stack for stack in stacks if re.fullmatch(f"{start}{chain};leaf", stack)}
        assert len(found) == 1, (shape, stacks)
        stacks -= found
    assert not stacks


def assert_c_between(*arguments):
    """Python has called the C library's qsort, and that has called Python."""
    stacks = [stack for stack in folded("--no-inline", *arguments)
              if re.search(r";compare \(shapes.py\);leaf \(shapes.py\)$", stack)
              and not stack.startswith("[truncated]")]
    assert stacks
    for stack in stacks:
        assert re.fullmatch(r"_start;.*;<module> \(shapes.py\);main \(shapes.py\);"
                            r"through_c \(shapes.py\);[^(]*ffi[^(]*;qsort_r;[^(]*;"
                            r"compare \(shapes.py\);leaf \(shapes.py\)", stack)
        assert "_PyEval_EvalFrameDefault" not in stack


def false_calls(stacks):
    """The stacks of the shape "storm" in which a function is not under its only caller."""
    def is_false(names):
        return any(re.fullmatch("[ab]+", name) and caller != (name[:-1] or "calls")
                   for caller, name in zip(["", *names], names))

    return [stack for stack in stacks if "[unknown" not in stack and is_false(stack.split(";"))]
