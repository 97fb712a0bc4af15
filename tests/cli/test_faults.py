"""The daemon killed, short of disk, given bad files, and with few capabilities."""

import os
import random
import re
import shutil
import subprocess
import threading
import time
from pathlib import Path

import pytest

from support import (AS_NOBODY, cpu_seconds, fill_until, ledger, needs_root, run, samples_by_symbol,
                     simulate, status, unit_settings, wait_until)

pytestmark = needs_root

KILL_ROUNDS = 20
KILLED_SESSIONS = int(os.environ.get("OPSCOPE_KILL_ROUNDS", KILL_ROUNDS)) // KILL_ROUNDS


class Reader(threading.Thread):
    """Reports again and again, beside the writer."""

    def __init__(self):
        super().__init__()
        self.counts, self.failure, self.is_wanted = [], None, True

    def run(self):
        try:
            while self.is_wanted:
                counts = ledger()
                assert counts["unreadable"] == 0
                self.counts.append(counts["stored"])
        except Exception as failure:
            self.failure = failure


@pytest.mark.parametrize("seed", range(KILLED_SESSIONS))
def test_kill_9_at_any_moment_loses_nothing_that_was_dumped(start_daemon, spawn, split, seed):
    """Each window of the daemon's is followed by the merging of an old hour, while they last."""
    old = simulate(f"--span={KILL_ROUNDS * 12}h", "--ago=3h", "--window=20m", "--samples=100",
                   "--no-merge")["samples"]
    segments = len(os.listdir("oprofile_data/samples/current"))
    spawn("nice", split, 3600)
    dice, reader = random.Random(seed), Reader()
    reader.start()
    try:
        for _ in range(KILL_ROUNDS):
            daemon = start_daemon("--window=10ms", "--callgraph=1")
            run("opcontrol", "--dump")
            dumped = ledger()["stored"]
            time.sleep(dice.uniform(0, 0.05))
            daemon.kill()
            daemon.wait()
            assert ledger()["stored"] >= dumped
    finally:
        reader.is_wanted = False
        reader.join()
    assert reader.failure is None and len(reader.counts) > KILL_ROUNDS
    assert reader.counts == sorted(reader.counts)
    assert ledger("until:2h")["reported"] == old
    assert len(os.listdir("oprofile_data/samples/current")) < segments


def test_recording_resumes_once_a_full_disk_has_room(small_disk, start_daemon, spawn, split):
    start_daemon("--window=50ms", "--callgraph=1", f"--image={split}")
    spawn(split, 3600)
    wait_until(lambda: "heavy" in run("opreport", "-l", status=None).stdout)
    fill_until(small_disk, lambda: re.search("Writing fails: .*No space left", status()))
    assert "No space left" in run("opcontrol", "--dump", status=1).stderr
    while_full = samples_by_symbol()["heavy"]
    assert while_full > 0
    live = run("optop", "-b", "-n", 1, f"--session-dir={small_disk}")
    assert "No space left" in live.stderr and "nothing ran" not in live.stdout

    (small_disk / "filler").unlink()
    wait_until(lambda: samples_by_symbol()["heavy"] > while_full + 200)
    assert "Writing fails" not in status()
    run("opcontrol", "--shutdown")
    assert ledger()["not written"] > 0 and ledger()["unreadable"] == 0
    assert re.search("No space left.*being written again", Path("log").read_text(), re.DOTALL)


@pytest.mark.parametrize("spoil", [": >{0}", "rm {0}; mkfifo {0}", "truncate -s 100G {0}"],
                         ids=["truncated", "FIFO", "enormous"])
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_a_spoilt_file_does_not_stop_the_daemon(start_daemon, build, split, spoil, identity):
    shutil.copy(build(f"one-{identity}", "split.c", "heavy.c", "-DHEAVY=one",
                      f"-Wl,--build-id={identity}"), "program")
    daemon = start_daemon("--window=100ms", "--callgraph=1")
    run("sh", "-c", f"kill -STOP {daemon.pid}; ./program 0.05; {spoil.format('program')}; "
        f"kill -CONT {daemon.pid}; [ -p program ] || ./program 0.05; {split} 0.3")
    run("opcontrol", "--shutdown", timeout=30)
    assert daemon.wait() == 0 and samples_by_symbol(split)["heavy"] > 100


def capabilities(pid):
    found = {re.search(r"CapPrm:\s+(\w+)", path.read_text())[1]
             for path in Path(f"/proc/{pid}/task").glob("*/status")}
    assert len(found) == 1
    return {bit for bit in range(64) if int(min(found), 16) >> bit & 1}


@pytest.mark.parametrize("options, disabled, extra", [
    ("", "", {"bpf", "syslog"}),
    ("--runtimes=none", "", {"syslog"}),
    ("--runtimes=none --events=cpu-clock:1000000:0:0:1", "", set()),
    ("--runtimes=none --callgraph=1", "", {"bpf", "syslog", "sys_nice"}),
    ("--runtimes=none --callgraph=1 --unwind=fp", "", {"syslog"}),
    ("--callgraph=1", "bpf", {"syslog", "sys_nice"})])
def test_the_daemon_keeps_few_capabilities(start_daemon, monkeypatch, options, disabled, extra):
    numbers = {"dac_read_search": 2, "ipc_lock": 14, "sys_ptrace": 19, "sys_nice": 23, "syslog": 34,
               "perfmon": 38, "bpf": 39, "checkpoint_restore": 40}
    always = {"dac_read_search", "ipc_lock", "sys_ptrace", "perfmon", "checkpoint_restore"}
    monkeypatch.setenv("OPSCOPE_DISABLE", disabled)
    kept = capabilities(start_daemon(*options.split()).pid)
    assert kept <= {numbers[name] for name in always | extra}


def test_the_units_capabilities_name_other_users_hidden_programs(start_daemon, here, build, spawn):
    one, two = (build(f"{name}-sha1", "split.c", "heavy.c", f"-DHEAVY={name}",
                      "-Wl,--build-id=sha1") for name in ("one", "two"))
    os.mkdir("private", 0o700)
    shutil.copy(one, "private/program")
    shutil.chown("private", "nobody")
    deleted = spawn(*AS_NOBODY, "private/program", 3600)
    contained = spawn("unshare", "--mount", "sh", "-c", f"mount -t tmpfs none {here}/private; "
                      f"cp {two} private/program; exec {' '.join(AS_NOBODY)} private/program 3600",
                      stdin=subprocess.DEVNULL)
    wait_until(lambda: min(cpu_seconds(deleted.pid), cpu_seconds(contained.pid)) > 0.1)
    os.remove("private/program")

    granted = ",".join(name.lower().replace("cap_", "+")
                       for name in unit_settings("oprofiled")["CapabilityBoundingSet"].split())
    start_daemon("--callgraph=1", before=["setpriv", "--no-new-privs",
                                          f"--bounding-set=-all,{granted}"])
    busy_until = cpu_seconds(deleted.pid) + 0.3, cpu_seconds(contained.pid) + 0.3
    wait_until(lambda: cpu_seconds(deleted.pid) > busy_until[0]
               and cpu_seconds(contained.pid) > busy_until[1])
    run("opcontrol", "--shutdown")
    named = samples_by_symbol("*/private/program")
    assert named["one"] > 100 and named["two"] > 100
