#!/usr/bin/python3
"""Checks that includes follow the table in doc/layers.txt, and that no files form a cycle."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

TABLE = Path("doc/layers.txt")
INCLUDE = re.compile(r'^#include "(\w+/.+)"', re.MULTILINE)

# These meet only in the session directory.
STRANGERS = {"daemon", "pp"}


def read_layers() -> list[Path]:
    """Each line is a top-level folder, a colon, and its folders in order. "." is itself."""
    layers = []
    for line in TABLE.read_text().splitlines():
        top, _, folders = line.partition("#")[0].partition(":")
        layers += [Path(top.strip(), folder) for folder in folders.split()]
    return layers


def find_faults(layers: list[Path]) -> Iterator[str]:
    modules: dict[Path, set[Path]] = {}
    tops = sorted({layer.parts[0] for layer in layers})
    for source in sorted(path for top in tops for path in Path(top).rglob("*.[ch]")):
        if source.parent not in layers:
            yield f"{source}: its folder is not in {TABLE}"
            continue
        module = source.with_suffix("")
        for header in map(Path, INCLUDE.findall(source.read_text())):
            if header.parent not in layers:
                continue
            if {source.parts[0], header.parts[0]} == STRANGERS:
                yield f"{source}: includes {header}, but daemon/ and pp/ share only libraries"
            elif layers.index(header.parent) > layers.index(source.parent):
                yield f"{source}: includes {header}, which is in a later layer of {TABLE}"
            elif header.with_suffix("") != module:
                modules.setdefault(module, set()).add(header.with_suffix(""))
    try:
        graphlib.TopologicalSorter(modules).prepare()
    except graphlib.CycleError as error:
        yield "these include each other: " + " <- ".join(map(str, error.args[1]))


def main() -> int:
    layers = read_layers()
    faults = [f"{TABLE}: there is no folder {layer}" for layer in layers if not layer.is_dir()]
    faults += find_faults(layers)
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
