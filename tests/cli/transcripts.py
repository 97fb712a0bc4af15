"""Runs the commands of a transcript again. tests/sessions/views/README describes the files."""

import base64
import gzip
import json
import os
import re
import shlex
import shutil
from pathlib import Path

from support import run

PROMPT = "$ "
OUTPUT_DIRECTORY = Path("out")
HEX_LINE_BYTES = 48

# What the page's data has gained since the transcripts were made.
LATER_PAGE_KEYS = {"isWallTime", "lanes", "isTime", "isOwn", "sourceLines", "comparison", "marks"}


def hex_dump(data):
    """Leaves out the lines that hold only zeros, as most of a gmon.out does."""
    lines = ((offset, data[offset:offset + HEX_LINE_BYTES])
             for offset in range(0, len(data), HEX_LINE_BYTES))
    return "".join(f"{offset:06x} {line.hex()}\n" for offset, line in lines
                   if any(line)) + f"{len(data):06x}\n"


def with_subjects_expanded(samples):
    """The transcripts have each field for each sample."""
    node, event, location = ([samples["subjects"][field][subject] for subject in samples["subject"]]
                             for field in ("node", "event", "location"))
    return {"node": node, "slice": samples["slice"], "event": event, "location": location,
            "count": samples["count"], "weight": samples["weight"]}


def page_data(page):
    """Only the data is compared, since the page's markup and scripts are free to change."""
    packed = re.search(r'<script id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1]
    data = json.loads(gzip.decompress(base64.b64decode(packed)), object_pairs_hook=lambda pairs: {
        key: value for key, value in pairs if key not in LATER_PAGE_KEYS})
    for side in ("samples", "oldSamples"):
        data[side] = data[side] and with_subjects_expanded(data[side])
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in data.items())


def as_text(path):
    """Compressed bytes depend on zlib's version, so they are unpacked."""
    if path.suffix == ".html":
        return page_data(path.read_text())
    if path.suffix == ".gz":
        return hex_dump(gzip.decompress(path.read_bytes()))
    return hex_dump(path.read_bytes()) if path.suffix == ".out" else path.read_text()


def output_of(command):
    """All that the command prints and writes. Words such as TZ=UTC may come before it."""
    OUTPUT_DIRECTORY.mkdir()
    result = run("env", "TZ=UTC0", *shlex.split(command), status=None)
    text = result.stdout + "".join(f"[stderr] {line}\n" for line in result.stderr.splitlines())
    if result.returncode:
        text += f"[status {result.returncode}]\n"
    for path in sorted(filter(Path.is_file, OUTPUT_DIRECTORY.rglob("*"))):
        text += f"[file {path}]\n{as_text(path)}"
    shutil.rmtree(OUTPUT_DIRECTORY)

    # The room that a session takes depends on the file system.
    if "--sessions" in command:
        text = re.sub(r"\b[\d.]+ (KB|MB|B|bytes) +", "[size]      ", text)
    text = re.sub(r"opscope \d+\.\d+\.\d+", "opscope [version]", text)
    return text.replace(os.getcwd(), "[cwd]")


def replay(transcript):
    commands = [line.removeprefix(PROMPT) for line in transcript.splitlines()
                if line.startswith(PROMPT)]
    assert commands
    return "".join(f"{PROMPT}{command}\n{output_of(command)}\n" for command in commands)
