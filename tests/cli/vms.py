"""The JVMs and nodes to try, and the stacks that Shapes.java and shapes.js must give."""

import re
import shutil
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from scripts import SOURCES, UNICODE, installed_versions, script_stacks
from support import run


@dataclass(frozen=True)
class Machine:
    language: str
    label: str
    program: Path

    def __str__(self):
        return f"{self.language}-{self.label}"

    @property
    def shapes(self):
        """The class is found through CLASSPATH, which the fixture vm_programs sets."""
        return "Shapes" if self.language == "java" else SOURCES / "shapes.js"

    @cached_property
    def version(self):
        return int(re.search(r"\d+", run(self.program, "--version").stdout)[0])


JAVA, NODE = SYSTEMS = [Machine(name, "system", Path(shutil.which(name) or name))
                        for name in ("java", "node")]
OTHERS = [Machine(name, version, path / "bin" / name)
          for name, package in (("java", "openjdk"), ("node", "nodejs"))
          for version, path in installed_versions(package)]
SUPPORTED = {"java": (17, 21, 25), "node": (18, 20, 22, 24, 26)}

# From the frame after main to the one before leaf. Other threads begin with their first frame.
CHAINS = {
    "java": {
        "method": r"method;Shapes\$Widget\.<init>",
        "lambda": r"lambda;Shapes\$\$Lambda(\$\d+)?\.run;lambda\$lambda\$0",
        "handle": r"handle;(java\.lang\.invoke\.\S+;)+java\.lang\.invoke\.\S+\.invokeStatic",
        "thread": r"^java\.lang\.Thread\.run;(java\.lang\.Thread\.runWith;)?Shapes\$Worker\.run",
        "through_c": "through_c;inC;fromC",
        "recursion": "recursion(;recurse){30}",
        "unicode": f"unicode;{UNICODE}",
    },
    "node": {
        "method": "method;Widget;build",
        "closure": r"closure;\(anonymous\);inferred",
        "generator": "generator;relay;producer",
        "resumed": "^(processTicksAndRejections;)?resumed",
        "thread": r"^.*;\(anonymous\);in_thread",
        "through_c": "through_c;fromC",
        "recursion": "recursion(;recurse){30}",
        "unicode": f"unicode;{UNICODE}",
    },
}


def short_stacks(*arguments):
    """Those that are known, without the class of the workload and without node's loader."""
    stacks = Counter()
    for stack, weight in script_stacks(*arguments).items():
        if "[unknown" not in stack:
            short = re.sub(r"^.*;\(anonymous\);main;", "main;", stack.replace("Shapes.", ""))
            stacks[short] += weight
    return stacks


def assert_chains(language, shapes, *arguments):
    """Each shape has given one stack that ends in leaf, and there are no others."""
    stacks = {stack for stack in short_stacks(*arguments) if stack.endswith(";leaf")}
    for shape in shapes:
        chain = CHAINS[language][shape]
        start = "" if chain.startswith("^") else "main;"
        found = {stack for stack in stacks if re.fullmatch(f"{start}{chain};leaf", stack)}
        assert len(found) == 1, (shape, stacks)
        stacks -= found
    assert not stacks
