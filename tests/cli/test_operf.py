"""operf as a command: exit statuses, signals, sessions, and what it says."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

import session_reader
from support import (BUILD, cpu_seconds, fails, ledger, needs_sampling, run,
                     samples_by_symbol, wait_until)
from terminal import on_terminal

pytestmark = needs_sampling


def test_it_says_what_it_recorded_and_what_to_run(split):
    said = run("operf", "-d", "my data", split, 0.2).stderr
    assert "operf: Profiler started\n" in said
    assert f"recorded {ledger('--session-dir=my data')['stored']} samples" in said
    assert "next: opreport --summary '--session-dir=my data'" in said
    assert said.endswith("\n\nProfiling done.\n")


def test_the_tools_run_from_the_build_tree(split):
    run(BUILD / "operf", split, 0.1)
    assert "heavy" in run(BUILD / "opreport", "-l").stdout


@pytest.mark.parametrize("ending, status", [("exit 3", 3), ("kill -SEGV $$", 139)])
def test_a_failing_command_keeps_its_status_and_its_profile(split, ending, status):
    run("operf", "sh", "-c", f"{split} 0.2; {ending}", status=status)
    assert samples_by_symbol()["heavy"] > 50


@pytest.mark.parametrize("arguments, status, cause", [
    (["no-such-command"], 127, "cannot run no-such-command"),
    (["--append", "./no-such-command"], 127, "cannot run ./no-such-command"),
    (["--append", "--trigger-code-start=absent", "touch", "ran"], 125, "no function"),
    (["/etc/passwd"], 126, "Permission denied"),
    (["-e", "cylces", "touch", "ran"], 125, "did you mean cycles?"),
    (["-e", "cpu-clock:5", "touch", "ran"], 125, "at least 10000"),
    (["-e", "cycles,CPU_CYCLES", "touch", "ran"], 125, "the same event"),
    (["-F", "fast", "touch", "ran"], 125, "--frequency"),
    (["--window=1ms", "touch", "ran"], 125, "from 10ms to 1h"),
    (["--group=no-such-group", "touch", "ran"], 125, "no group"),
    (["--trigger-code-start=absent", "touch", "ran"], 125, "no function"),
    (["--nonsense", "touch", "ran"], 125, "unknown option --nonsense"),
    (["--s", "touch", "ran"], 125, "could be any of"),
    (["--pid=1", "touch", "ran"], 125, "does not go with"),
    (["--pid=4194303"], 125, "No such process"),
    ([], 125, "give a command"),
])
def test_a_failed_start_runs_nothing_and_keeps_the_last_session(split, arguments, status, cause):
    run("operf", split, 0.05)
    before = run("opreport", "--stats").stdout
    assert cause in fails("operf", *arguments, status=status)
    assert not os.path.exists("ran")
    assert run("opreport", "--stats").stdout == before
    assert os.listdir("oprofile_data/samples") == ["current"]


def test_long_options_may_be_shortened(split):
    run("operf", "--event=cpu-clock:500000", "--session", "data", split, 0.1)
    assert "count 500000" in run("opreport", "--session-dir=data").stdout


def test_the_command_runs_as_it_would_without_operf():
    probe = ("env | grep -v ^_=; ulimit -a; ls /proc/$$/fd; umask; "
             "grep -E '^Sig(Blk|Ign)' /proc/self/status; printf '<%s>' \"$@\"; cat")
    command = ["bash", "-c", probe, "name", "-V", "", "a b", "--", "!#:+"]
    setting = ["bash", "-c", 'ulimit -Sn 256; trap "" HUP; exec "$@"', "bash"]
    assert (run(*setting, "operf", *command, input="typed").stdout ==
            run(*setting, *command, input="typed").stdout)


def test_sessions_rotate_unless_appending(split, tasks):
    run("operf", tasks, "outlive-leader")
    run("operf", split, 0.2)
    assert "second" in samples_by_symbol("session:previous")
    assert "second" not in samples_by_symbol()
    once = ledger()["stored"]
    run("operf", "-a", split, 0.2)
    assert ledger()["stored"] > once + 100
    assert "second" in samples_by_symbol("session:previous")
    windows = sorted(session_reader.total_by(Path("oprofile_data"), lambda entry: entry.window))
    assert windows == list(range(1, len(windows) + 1))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_and_keeps_the_profile(start_operf, split, number):
    operf = start_operf("--window=50ms", split, 60,
                        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: run("opreport", status=None).returncode == 0)
    operf.send_signal(number)
    assert operf.wait() == 128 + number
    assert "cut off" not in run("opreport").stderr


def test_an_interrupt_ends_a_background_job_too(start_operf, split):
    operf = start_operf(split, 60, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
    operf.send_signal(signal.SIGINT)
    assert operf.wait(timeout=20) == 128 + signal.SIGTERM


def test_a_second_signal_stops_waiting_for_a_stubborn_command(start_operf, split):
    operf = start_operf("sh", "-c", f"trap '' TERM; touch ready; exec {split} 60")
    wait_until(lambda: os.path.exists("ready"))
    operf.terminate()
    time.sleep(1)
    operf.terminate()
    assert operf.wait(timeout=20) == 128 + signal.SIGTERM
    assert samples_by_symbol()["heavy"] > 50


def test_delay_and_duration_choose_a_stretch(split, tasks):
    # Each part begins at a fixed time, and the first is ended at one, however busy the machine is.
    script = (f"timeout 1 {tasks} rename early & sleep 2.2; {split} 0.2 & sleep 2.6; "
              f"{tasks} rename late; wait; exit 7")
    said = run("operf", "--delay=2s", "--duration=2s", "sh", "-c", script, status=7).stderr
    counts = samples_by_symbol()
    assert counts["heavy"] > 50 and "first" not in counts and "second" not in counts
    assert "waiting for the command" in said and "cover only" not in said


def test_the_delay_is_not_reported_as_time_asleep(split):
    # The first windows after the delay have no samples, and so are not stored.
    began = time.monotonic()
    run("operf", "--delay=500ms", "--window=20ms", "sh", "-c", f"sleep 1.5; {split} 0.1")
    elapsed = time.monotonic() - began
    summary = run("opreport", "--summary").stdout
    number, unit = re.search(r"CPU time in (\S+) (m?s)", summary).groups()
    assert 0.1 < float(number) / (1000 if unit == "ms" else 1) < elapsed - 0.45


def test_duration_leaves_an_attached_process_running(spawn, split):
    target = spawn(split, 60)
    wait_until(lambda: cpu_seconds(target.pid) > 0.01)
    run("operf", "--pid", target.pid, "--duration=2s", "--window=400ms")
    assert target.poll() is None
    assert 400 < ledger()["stored"] < 2800
    assert 4 <= ledger()["Windows"] <= 8


@pytest.mark.parametrize("arguments, reason", [
    (["-F", "1", "true"], "too short"),
    (["-F", "10", "sleep", "0.5"], "asleep"),
    (["-e", "emulation-faults:1", "true"], "emulation-faults did not occur"),
])
def test_an_empty_recording_says_why_and_hides_no_older_one(split, arguments, reason):
    run("operf", split, 0.05)
    assert reason in run("operf", *arguments).stderr
    assert reason in fails("opreport")


def test_two_collectors_cannot_share_a_directory(start_operf, split):
    first = start_operf(split, 60)
    assert f"process {first.pid} is already recording" in fails("operf", "true", status=125)


def test_a_status_line_is_shown_only_on_a_terminal(split):
    status, screen = on_terminal("operf", split, 1.5)
    assert status == 0 and len(set(re.findall(r"(\d+) samples, 0 lost", screen))) >= 2
    assert screen.rindex("\033[r") > screen.rindex("0 lost")
    assert "\033" not in run("operf", split, 0.4).stderr


def test_without_a_pmu_cycles_fall_back_and_nothing_else_does(split):
    said = run("operf", "-e", "cpu_clk_unhalted:26000000", split, 0.2).stderr
    if "no counter" not in said:
        pytest.skip("this machine has a PMU")
    heading = run("opreport", "event:CPU_CLK_UNHALTED", "count:26000000").stdout
    assert "Counted cpu-clock events" in heading and "in place of CPU_CLK_UNHALTED" in heading
    assert "cpu-clock at 4000 Hz" in run("operf", "-e", "CPU_CYCLES:6000", "true").stderr
    assert "no counter for it" in fails("operf", "-e", "cache-misses", "true", status=125)
