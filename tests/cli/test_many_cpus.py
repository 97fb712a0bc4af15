"""The collector on a simulated large machine, and its helper threads on this one."""

import json
import os
import re

from support import BUILD, TOP, WORKLOADS, folded, ledger, needs_sampling, run

pytestmark = needs_sampling

COMPILE = ["g++", "-O1", "-S", "-o", "/dev/null", WORKLOADS / "word_count.cc"]


def test_helpers_change_no_stack_of_512_cpus():
    result = run(BUILD / "tests/tools/many-cpus", ".", 512,
                 "flat-out:0:3,flat-out:1:3,flat-out:4:3", *COMPILE,
                 env={**os.environ, "OPROFILE_EVENTS_DIR": str(TOP / "events")})
    replays = [json.loads(line) for line in result.stdout.splitlines()]
    for number, replay in enumerate(replays):
        assert replay["lost"] == 0 and replay["ring_bytes"] <= 256 * 2**20
        counts = ledger(f"--session-dir={number}")
        assert counts["reported"] == replay["taken"] == 8 * 4 * 512
        assert counts["whole"] > 0.9 * replay["taken"]
    assert folded("--session-dir=0") == folded("--session-dir=1") == folded("--session-dir=2")


def test_helpers_unwind_real_rings_while_processes_come_and_go(split):
    script = f"for i in 1 2 3 4 5; do {split} 0.1 & {split} 0.1; wait; done"
    said = run("operf", "-g", "--stack-size=8K", "-F", 5000, "--verbose=all", "sh", "-c", script,
               env={**os.environ, "OPSCOPE_HELPERS": "1"}).stderr
    assert "1 more threads unwind stacks" in said
    in_heavy = [line for line in folded() if re.search(r";heavy \d+$", line)]
    assert any(";_start;" in line for line in in_heavy)
    assert all(";main;heavy" in line or "split;[truncated];heavy" in line for line in in_heavy)
