"""opcontrol's actions and settings, and oprofiled on its own."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import fails, has_samples, ledger, needs_root, rows, run, samples_by_symbol, wait_until

RC = Path(".oprofile/daemonrc")


def status():
    return run("opcontrol", "--status").stdout


def test_settings_are_saved_and_shown_in_oprofiles_layout(here):
    run("opcontrol", "--session-dir=my data", "-e", "cpu_clk_unhalted:0x186a0", "--event",
        "page-faults", "--separate=kernel,cpu", "--image=/no/a,/no/b", "--callgraph=0")
    assert status() == (
        f"Daemon not running\nSession-dir: {here}/my data\n"
        "Event 0: CPU_CLK_UNHALTED:100000:0:1:1\nEvent 1: page-faults:0:0:1:1\n"
        "Separate options: library kernel cpu\nvmlinux file: none\n"
        "Image filter: /no/a,/no/b\nCall-graph depth: 0\n")
    assert "NR_CHOSEN=2\n" in RC.read_text()

    run("opcontrol", "--event=default", "--separate=none", "--image=all")
    assert "Event" not in status()
    assert "Separate options: none\n" in status() and "Image filter: none\n" in status()


@pytest.mark.parametrize("option", [
    "--buffer-size=65536", "--buffer-watershed=100", "--cpu-buffer-size=8192", "--xen=/boot/xen",
    "--active-domains=1,2", "--kernel-range=c0100000,c0400000", "--s390hwsampbufsize=512"])
def test_settings_of_the_old_driver_get_a_notice(option):
    assert f"{option.split('=')[0]} has no effect" in run("opcontrol", option).stderr


@pytest.mark.parametrize("arguments, cause", [
    (["--start", "--stop"], "one action"),
    (["--setup"], "needs a setting"),
    (["--dump", "--event=cycles"], "settings go alone"),
    (["--event=NO_SUCH"], "no event is called"),
    (["--event=cycles:100000:0:0:0"], "neither kernel nor user"),
    (["--separate=everything"], "is not one of"),
    (["--frequency=0"], "--frequency"),
    (["--save=../x"], "cannot name a session"),
    (["--quick", "--dump"], "settings go alone"),
    (["start"], "is not an option"),
    (["--dump"], "no daemon is running"),
])
def test_a_bad_call_names_its_cause_and_saves_nothing(daemon_dir, arguments, cause):
    before = RC.read_text()
    assert cause in fails("opcontrol", *arguments)
    assert RC.read_text() == before


@pytest.mark.parametrize("text", [
    "\ufeffFREQUENCY=250\r\nSEPARATE_CPU=1\r\n",
    "# mine\n\n  frequency = 250 \nexport Separate_Cpu='1'",
    'FREQUENCY="250"\t# slow\rSEPARATE_CPU=1\rNOTE_SIZE=0\rXENIMAGE=none\r',
])
def test_daemonrc_as_people_save_it(text):
    RC.parent.mkdir()
    RC.write_bytes(text.encode())
    result = run("opcontrol", "--status")
    assert "Frequency: 250\n" in result.stdout and "Separate options: cpu\n" in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize("text, cause", [
    (b"FREQUENCY=1\nnonsense\n", "daemonrc:2: expected KEY=value"),
    (b"\nWINDOW=soon\n", "daemonrc:2: WINDOW"),
    ("FREQUENCY=1".encode("utf-16"), "save it as UTF-8"),
    (b"#" * 70000, "larger than 64 KB"),
], ids=["line", "value", "encoding", "size"])
def test_a_bad_daemonrc_is_refused_with_its_line(text, cause):
    RC.parent.mkdir()
    RC.write_bytes(text)
    assert cause in fails("opcontrol", "--status")
    assert RC.read_bytes() == text


def test_no_shell_reads_daemonrc_and_unknown_keys_survive():
    RC.parent.mkdir()
    RC.write_text("SESSION_DIR=$(touch ran)\nCOLOUR=red\n")
    assert "COLOUR is not a setting" in run("opcontrol", "--frequency=5").stderr
    assert "Session-dir: $(touch ran)\n" in status()
    assert "COLOUR=red" in RC.read_text() and not os.path.exists("ran")


def test_without_a_daemon_the_harmless_actions_succeed(daemon_dir):
    for action in ("--stop", "-h", "--deinit", "--reset", "--save=x"):
        assert run("opcontrol", action).stdout == ""
    assert "Usage:" in run("opcontrol").stdout
    assert "cpu-clock: (counter: all) [available]\n\t" in run("opcontrol", "--list-events").stdout


@needs_root
def test_the_life_of_a_daemon(daemon_dir, split, tasks):
    assert run("opcontrol", "--start-daemon").stdout.endswith("Daemon started.\n")
    pid = int((daemon_dir / "lock").read_text())
    assert status().startswith(f"Daemon paused: pid {pid}\n")
    run(tasks, "rename", "before")

    run("opcontrol", "--start")
    run(split, 0.3)
    assert status().startswith(f"Daemon running: pid {pid}\n")
    assert int(re.search(r"Samples stored: (\d+)", status())[1]) > 200
    run("opcontrol", "--stop")
    run(tasks, "rename", "after")
    run("opcontrol", "--dump")
    assert (daemon_dir / "complete_dump").exists()
    assert f"Samples stored: {ledger()['stored']}\n" in status()
    assert has_samples(split) and not has_samples(tasks)

    assert run("opcontrol", "--save=first").stdout == "Signalling daemon... done\n"
    assert "exists already" in fails("opcontrol", "--save=first")
    assert has_samples("session:first", split) and not has_samples(split)
    assert "cut off" not in run("opreport", "session:first").stderr

    run("opcontrol", "--start")
    run(tasks, "rename", "again")
    run("opcontrol", "--reset")
    run(split, 0.1)
    assert run("opcontrol", "--shutdown").stdout.endswith("Killing daemon.\n")
    assert has_samples(split) and not has_samples(tasks)
    assert not (daemon_dir / "lock").exists()
    assert "ending:" in (daemon_dir / "samples" / "oprofiled.log").read_text()

    run("opcontrol", "--save=second")
    run("opcontrol", "--reset")
    assert "it has session:first, session:second" in fails("opreport")


@needs_root
def test_settings_wait_until_the_daemon_has_gone(daemon_dir):
    run("opcontrol", "--start", "--frequency=100")
    assert "after opcontrol --shutdown" in run("opcontrol", "--frequency=200").stderr
    run("opcontrol", "--separate=cpu")
    assert "Frequency: 100\n" in status() and "at 100 Hz" in status()
    run("opcontrol", "--shutdown")
    assert "Frequency: 200\n" in status() and "Separate options: cpu\n" in status()
    assert os.listdir(".oprofile") == ["daemonrc"]


@needs_root
def test_start_fails_with_the_daemons_own_reason(daemon_dir, start_operf):
    operf = start_operf("sleep", 60)
    assert f"oprofiled: process {operf.pid} is already recording" in fails("opcontrol", "--start")
    assert "already recording" in fails("opcontrol", "--reset")


@needs_root
def test_a_long_session_path_still_has_a_control_socket(here):
    where = f"--session-dir={here / ('long' * 40)}"
    run("opcontrol", "--start", where)
    assert run("opcontrol", "--shutdown", where).stdout.endswith("Killing daemon.\n")


@needs_root
@pytest.mark.parametrize("separate, images", [
    ("none", {"split-shared"}),
    ("lib", {"split-shared", "libheavy.so"}),
    ("kernel", {"split-shared", "libheavy.so", "vmlinux"}),
])
def test_separate_decides_what_counts_under_an_application(daemon_dir, build, separate, images):
    program = build("split-shared", "split.c", build("libheavy.so", "heavy.c", "-shared", "-fPIC"))
    run("opcontrol", "--start", f"--separate={separate}", "--frequency=4000")
    run("sh", "-c", f"for i in $(seq 30); do {program} 0.01; done")
    run("opcontrol", "--shutdown")

    def shown(*options):
        found = {row.image or program.name for row in rows(f"image:{program}", *options)}
        return found & {"split-shared", "libheavy.so", "vmlinux"}

    assert shown() == images
    assert shown("--merge=none") == {"split-shared", "libheavy.so", "vmlinux"}


@needs_root
def test_the_image_filter_counts_what_it_leaves_out(daemon_dir, split, tasks):
    run("opcontrol", "--start", f"--image={split}")
    run(split, 0.2)
    run(tasks, "rename", "other")
    run("opcontrol", "--shutdown")
    assert "heavy" in samples_by_symbol() and "first" not in samples_by_symbol()
    assert ledger()["filtered"] > 300


@needs_root
def test_oprofiled_in_the_foreground_obeys_signals(daemon_dir, spawn, split):
    daemon = spawn("oprofiled", "--foreground", f"--session-dir={daemon_dir}", "--no-vmlinux",
                   "--events=CPU_CYCLES:255:0:1500000:0:1:1,", stderr=subprocess.PIPE)
    wait_until(lambda: "Daemon running" in status())
    daemon.send_signal(signal.SIGUSR2)
    wait_until(lambda: "Daemon paused" in status())
    daemon.send_signal(signal.SIGHUP)
    daemon.send_signal(signal.SIGUSR1)
    wait_until(lambda: "Daemon running" in status())
    run(split, 0.2)
    daemon.terminate()
    assert "ending:" in daemon.communicate()[1] and daemon.returncode == 0
    assert samples_by_symbol(split)["heavy"] > 50


@needs_root
def test_sighup_reopens_the_log(daemon_dir):
    run("oprofiled", f"--session-dir={daemon_dir}")
    log = daemon_dir / "samples" / "oprofiled.log"
    log.rename("rotated")
    os.kill(int((daemon_dir / "lock").read_text()), signal.SIGHUP)
    wait_until(log.exists)


@needs_root
@pytest.mark.parametrize("option, event", [("--quick", "CPU_C"), ("--timer", "cpu-clock:0")])
def test_androids_spellings_start_the_daemon_and_wipe_nothing(daemon_dir, split, option, event):
    run("operf", split, 0.2)
    before = samples_by_symbol(split)
    assert "Daemon started." in run("opcontrol", "--verbose", option).stdout
    assert status().startswith("Daemon paused") and f"Event 0: {event}" in status()
    assert samples_by_symbol(split) == before

    run("opcontrol", "--start", "--verbose")
    run(split, 0.3)
    run("opcontrol", "--verbose", "--stop")
    run("opcontrol", "--shutdown")
    assert ledger()["stored"] > sum(before.values()) + 200


@needs_root
def test_the_name_wins_over_the_code_in_androids_daemon_line(daemon_dir, split):
    run("oprofiled", "--events=CPU_CYCLES:255:0:150000:0:1:1", "--no-vmlinux",
        f"--session-dir={daemon_dir}")
    run(split, 0.2)
    run("opcontrol", "--dump")
    assert rows(split, "event:CPU_CYCLES")[0].symbol == "heavy"


def test_events_in_perfs_forms_are_saved_whole():
    run("opcontrol", "--event=cpu/event=0x3c,period=9000/u,r11:20000:pp,page-faults:k")
    assert ("Event 0: cpu/event=0x3c,period=9000/:9000:0:0:1\nEvent 1: r11:20000:0:1:1:pp\n"
            "Event 2: page-faults:0:0:1:0\n") in status()


@needs_root
def test_a_reset_removes_the_copies_that_nothing_needs(start_daemon, daemon_dir, build):
    program = build("split-without-id", "split.c", "heavy.c", "-Wl,--build-id=none")

    def is_copied():
        return any(path.stat().st_size == program.stat().st_size
                   for path in (daemon_dir / "images").glob("*.elf"))

    start_daemon("--window=100ms")
    run(program, 0.1)
    run("opcontrol", "--dump")
    assert is_copied()
    wait_until(lambda: run("opcontrol", "--reset") and not is_copied())


@needs_root
def test_a_stopped_daemon_keeps_no_file_open(start_daemon, spawn):
    """The program gets no sample, so its file is held in case it should."""
    program = Path(shutil.copy("/bin/sleep", "napper")).resolve()
    daemon = start_daemon("--frequency=1")

    def is_held():
        return str(program) in run("ls", "-l", f"/proc/{daemon.pid}/fd", status=None).stdout

    spawn(program, 60)
    wait_until(is_held)
    run("opcontrol", "--stop")
    assert not is_held()
