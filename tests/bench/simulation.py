"""A busy 64-CPU host, as tests/tools/simulate makes it up."""

import json
import shutil
import subprocess
from pathlib import Path

from setting import Setting

STACKS = 100_000
FULL_RATE = 64 * 97 * 10  # samples in each window


def record(setting: Setting, session: Path, *options: str) -> dict[str, int]:
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    shutil.rmtree(session, ignore_errors=True)
    result: dict[str, int] = json.loads(subprocess.check_output(
        [str(setting.test_tools / "simulate"), f"--session-dir={session}",
         f"--stacks={STACKS}", *options, compiler, "/usr/bin/python3"], stderr=subprocess.DEVNULL))
    return result
