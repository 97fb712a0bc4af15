"""Stored samples are never written over, and no loss goes unsaid."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import (cpu_seconds, fails, fill_until, freeze, ledger, needs_root, needs_sampling,
                     rows, run, samples_by_symbol, status, wait_until)

pytestmark = needs_sampling

CURRENT = Path("oprofile_data/samples/current")


def is_full(disk):
    return not shutil.disk_usage(disk).free


def lose_samples_to(disk):
    fill_until(disk, lambda: ledger()["not written"] > 500 and is_full(disk))


def let_run(process, seconds):
    until = cpu_seconds(process.pid) + seconds
    wait_until(lambda: cpu_seconds(process.pid) > until)


def append_run(split):
    said = run("operf", "--append", split, 0.1).stderr
    return int(re.search(r"recorded ([\d,]+) samples", said)[1].replace(",", ""))


@pytest.mark.parametrize("state", ["missing", "out of date"])
def test_segments_that_the_manifest_lacks_are_found_again(split, state):
    recorded = append_run(split)
    early = (CURRENT / "manifest").read_bytes()
    recorded += append_run(split) + append_run(split)
    (CURRENT / "manifest").unlink()
    if state == "missing":
        assert ledger()["stored"] == recorded
    else:
        (CURRENT / "manifest").write_bytes(early)
    recorded += append_run(split)
    assert ledger()["stored"] == recorded
    assert f"the manifest was {state}" in run("opreport").stderr


def test_a_segment_that_cannot_be_read_is_set_aside(split):
    append_run(split)
    recorded = append_run(split)
    samples = (CURRENT / "00000001/0.samples").read_bytes()
    (CURRENT / "00000001/index").write_bytes(b"")
    (CURRENT / "manifest").unlink()
    recorded += append_run(split)
    assert ledger()["stored"] == recorded
    assert (CURRENT / "00000001.damaged/0.samples").read_bytes() == samples
    assert "renamed to 00000001.damaged" in run("opreport").stderr


@needs_root
def test_operf_stores_what_a_full_disk_cost(small_disk, start_operf, spawn, split):
    busy = spawn(split, 3600)
    operf = start_operf("--window=50ms", f"--pid={busy.pid}")
    wait_until(lambda: "heavy" in run("opreport", "-l", status=None).stdout)
    lose_samples_to(small_disk)
    operf.send_signal(signal.SIGINT)
    said = operf.communicate()[1]
    lost = int(re.search(r"([\d,]+) samples .* could not be written", said)[1].replace(",", ""))
    assert operf.returncode == 125 and lost > 500
    assert ledger()["not written"] == lost
    warnings = run("opreport").stderr
    assert "No space left" in warnings and "cut off" not in warnings


@needs_root
def test_a_full_disk_is_told_and_what_fitted_stays_readable(small_disk, start_operf, split):
    operf = start_operf("--window=50ms", "sh", "-c", f"until [ -e done ]; do {split} 0.2; done")
    wait_until(lambda: "heavy" in run("opreport", "-l", status=None).stdout
               and samples_by_symbol()["heavy"] > 150)
    lose_samples_to(small_disk)
    Path("done").touch()
    said = operf.communicate()[1]
    assert operf.returncode == 125
    assert "No space left on device" in said and "could not be written" in said
    assert samples_by_symbol()["heavy"] > 150 and ledger()["unreadable"] == 0


@needs_root
def test_the_daemon_tells_of_a_full_disk_while_it_lasts(small_disk, start_daemon, spawn, split):
    daemon = start_daemon("--window=50ms", f"--image={split}")
    spawn(split, 3600)
    wait_until(lambda: "heavy" in run("opreport", "-l", status=None).stdout)
    lose_samples_to(small_disk)
    daemon.kill()
    daemon.wait()
    warnings = run("opreport").stderr
    assert "No space left" in warnings and "all that came after its last window" in warnings


@needs_root
def test_what_a_full_disk_kept_out_is_tried_again(small_disk, start_daemon, split):
    run("mount", "-o", "remount,size=300k", small_disk)
    start_daemon("--window=50ms")
    fill_until(small_disk, lambda: "Writing fails" in status())
    shutil.copy(split, "brief")
    run("sh", "-c", "./brief 0.2; opcontrol --dump; rm brief")
    run("mount", "-o", "remount,size=500M", small_disk)
    run("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=5000")
    run("opcontrol", "--dump")

    kernel = rows("image:vmlinux")
    named = sum(row.samples for row in kernel if row.symbol != "(no symbols)")
    assert named > 0.9 * sum(row.samples for row in kernel)
    assert split.read_bytes() in (path.read_bytes() for path in small_disk.glob("images/*.elf"))


@needs_root
def test_a_perf_map_stays_within_the_size_bound(start_daemon, daemon_dir, spawn, jit):
    start_daemon("--window=100ms", "--max-size=16M", f"--image={jit}")
    program = spawn("sh", "-c", f"read go; exec {jit}", stdin=subprocess.PIPE)
    perf_map = Path(f"/tmp/perf-{program.pid}.map")
    try:
        perf_map.write_text("".join(f"{index << 12:x} 10 {os.urandom(500).hex()}\n"
                                    for index in range(50_000)))
        program.communicate("\n")
        run("opcontrol", "--dump")
    finally:
        perf_map.unlink()
    assert sum(path.stat().st_size for path in daemon_dir.rglob("*")) < 16 << 20
    assert "perf map or jitdump of a process does not fit" in run("opreport", "--stats").stdout
    assert "JIT files do not fit within --max-size" in run("opreport", "-l").stderr


@needs_root
@pytest.mark.parametrize("action", ["--reset", "--save=old"])
def test_a_new_session_starts_without_old_notices(small_disk, start_daemon, spawn, split, action):
    start_daemon("--window=50ms", f"--image={split}")
    spawn(split, 3600)
    fill_until(small_disk, lambda: "Writing fails" in status())
    (small_disk / "filler").unlink()
    wait_until(lambda: "being lost" in run("opreport", "--stats", status=None).stdout)
    run("opcontrol", action)
    wait_until(lambda: "heavy" in run("opreport", "-l", status=None).stdout)
    assert "being lost" not in run("opreport", "--stats").stdout


@needs_root
@pytest.mark.parametrize("act, word", [("rm -rf {0}", "removed"), ("mv {0} moved", "moved"),
                                       ("rm -rf {0}/images", "removed")])
def test_the_daemon_ends_when_its_directory_goes(start_daemon, daemon_dir, act, word):
    daemon = start_daemon("--window=1h")
    freeze(daemon)
    wait_until(lambda: run("sh", "-c", act.format(daemon_dir), status=None).returncode == 0)
    daemon.send_signal(signal.SIGCONT)
    assert daemon.wait(timeout=30) == 1
    log = Path("log").read_text()
    assert f"was {word}, so the daemon ends" in log and "Make room" not in log


@needs_root
def test_the_daemon_makes_again_what_it_can(start_daemon, daemon_dir, split):
    daemon = start_daemon("--window=1h", f"--image={split}")
    run("rm", "-r", daemon_dir / "control", daemon_dir / "lock", CURRENT)
    wait_until(lambda: f"pid {daemon.pid}" in status())
    assert "another process is recording" in fails("operf", "true", status=125)
    run(split, 0.2)
    run("opcontrol", "--dump")
    assert samples_by_symbol()["heavy"] > 0
    assert "the current session was removed" in run("opreport").stderr


def test_operf_says_that_its_directory_was_removed(split):
    said = fails("operf", "--window=1h", "sh", "-c",
                 f"until rm -rf oprofile_data; do :; done; {split} 0.1", status=125)
    assert "was removed while recording" in said
    assert "room" not in said and "opreport" not in said


@pytest.mark.parametrize("target",
                         ["command", "process", pytest.param("machine", marks=needs_root)])
def test_a_rate_that_the_machine_cannot_keep_is_told(spawn, split, target):
    busy = spawn(split, 0 if target == "command" else 3600)
    how = {"command": [split, 1.5], "process": [f"--pid={busy.pid}", "--duration=2s"],
           "machine": ["--system-wide", "--duration=2s"]}[target]
    before = cpu_seconds(busy.pid)
    said = run("operf", "--events=cpu-clock:10000", *how).stderr
    used = 1.5 if target == "command" else cpu_seconds(busy.pid) - before
    if ledger(split)["reported"] * 10e-6 > 0.5 * used:
        pytest.skip("this machine keeps up with a sample every 10 us")
    assert re.search(f"cover only .* of the {target}'s .* Lower --frequency", said)
    assert "short-lived" not in said and "cover only" in run("opreport").stderr


@needs_root
def test_a_file_that_never_opens_stalls_nothing(start_daemon, build, spawn, split):
    os.mkdir("mount")
    shutil.copy(build("unanswered", "unanswered.c"), "mount/program")
    hung = spawn("mount/program", stdout=subprocess.PIPE)
    if not hung.stdout.readline():
        pytest.skip("this kernel's fanotify cannot hold up an open")
    start_daemon("--window=100ms", "--callgraph=1")
    let_run(hung, 0.3)
    run(split, 0.3)
    run("opcontrol", "--dump", timeout=60)
    assert samples_by_symbol(split)["heavy"] > 100

    # Once it answers, its names are kept after all.
    hung.kill()
    hung.wait()
    identity = re.search(r"Build ID: (\w+)", run("readelf", "-n", "mount/program").stdout)[1]
    wait_until(lambda: run("opcontrol", "--dump")
               and Path(f"oprofile_data/images/{identity}.symbols").exists())


@needs_root
def test_opcontrol_does_not_wait_for_a_stopped_daemon(start_daemon):
    daemon = start_daemon()
    freeze(daemon)
    try:
        for option in ("--status", "--dump", "--shutdown"):
            assert f'"kill -CONT {daemon.pid}"' in fails("opcontrol", option, timeout=30)
    finally:
        daemon.send_signal(signal.SIGCONT)
    assert "Daemon running" in status()
