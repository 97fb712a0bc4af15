"""Boots the guests of tests/guest."""

import os
import shutil
from pathlib import Path

import pytest

from support import TOP, run

RUN_GUEST = TOP / "tests" / "guest" / "run-guest"
TRIPLETS = {"arm64": "aarch64-linux-gnu", "armhf": "arm-linux-gnueabihf"}
WANTED = os.environ.get("OPSCOPE_GUEST", "")

needs_guests = pytest.mark.skipif(not WANTED, reason="guests run under ./dev test guest")

# The guests' cache is in the real home, which each test replaces with its own.
GUEST_ENVIRONMENT = {**os.environ, "GUEST_TIMEOUT": "600"}


def sysroot(architecture):
    return Path(run(RUN_GUEST, "--sysroot", architecture, env=GUEST_ENVIRONMENT,
                    timeout=900).stdout.strip())


def boot(public, prefix, name, script, architecture="amd64", **settings):
    """Runs a script of tests/guest in an empty directory, and returns that."""
    directory = public / name
    directory.mkdir()
    shutil.copy(TOP / "tests" / "guest" / script, directory)
    run(RUN_GUEST, architecture, public,
        f"cd {directory} && PATH={prefix}/bin:{public}/programs:$PATH bash {script}",
        env={**GUEST_ENVIRONMENT, **settings}, timeout=1500)
    return directory


def cross_prefix(public, architecture):
    """The tools that ./dev has cross-built, with their event files beside them."""
    prefix, built = public / f"prefix-{architecture}", TOP / "build" / architecture
    if not prefix.exists():
        shutil.copytree(TOP / "events", prefix / "bin" / "events")
        for tool in [*built.glob("o[pc]*"), built / "tests" / "tools" / "libpfm-check"]:
            if tool.is_file() and os.access(tool, os.X_OK):
                shutil.copy(tool, prefix / "bin")
    return prefix
