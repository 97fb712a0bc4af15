"""ocount, on page faults and clocks, which every machine can count."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import (AS_NOBODY, NOBODY, fails, needs_ordinary_user, needs_root, needs_sampling,
                     run, wait_until)

pytestmark = needs_sampling

OWN_FAILURE = 125
START_UP = 1000  # more page faults than it takes to start a few processes
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.fixture(scope="session")
def counted(build):
    return build("counted", "counted.c")


@pytest.fixture
def start_ocount(spawn):
    """Starts ocount on something that is running, and returns once it counts."""
    def start(*arguments, before=()):
        process = spawn(*before, "ocount", "--format=json", *arguments, stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE)
        assert any("Ctrl-C" in line for line in iter(process.stderr.readline, ""))
        return process

    return start


@pytest.fixture
def start_threads(spawn, counted):
    """Gives the process, and the ids of threads that will each touch so many pages."""
    def start(*pages):
        process = spawn(counted, "threads", *pages, **PIPES)
        return process, [int(word) for word in process.stdout.readline().split()]

    return start


def count(*arguments, before=(), **options):
    run(*before, "ocount", "--format=json", "-f", "counts.json", *arguments,
        stdin=subprocess.DEVNULL, **options)
    return json.loads(Path("counts.json").read_text())


def finish(ocount):
    output, errors = ocount.communicate(timeout=60)
    assert ocount.returncode == 0, errors
    return json.loads(output)


def by(key, report):
    return {row[key]: row["count"] for row in report["counts"]}


def test_ocount_follows_threads_and_children(counted):
    report = count("-e", "page-faults", "sh", "-c",
                   f"{counted} threads 10000 20000 & {counted} threads 5000; wait")
    assert 35000 <= by("event", report)["page-faults"] < 35000 + START_UP


def test_ocount_prints_oprofiles_table_and_csv(counted):
    command = ["-e", "page-faults,task-clock", counted, "threads", 2000]
    assert re.fullmatch(
        r"\d+ \n\nEvents were actively counted for (\d+ nanoseconds|\d+\.\d seconds)\.\n"
        rf"Event counts \(actual\) for {counted}:\n"
        r"\tEvent {15}Count {20}% time counted\n"
        r"\tpage-faults {9}2,\d{3} {20}100\.00\n"
        r"\ttask-clock {10}[\d, ]{25}100\.00\n", run("ocount", *command, input="").stdout)
    assert re.fullmatch(r"\d+ \n\npage-faults,2\d{3},100\.00\ntask-clock,\d+,100\.00\n",
                        run("ocount", "-b", *command, input="").stdout)


def test_ocount_counts_cycles_or_says_that_it_cannot():
    report = count("true")
    row = report["counts"][0]
    assert sum(row["count"] or 0 for row in report["counts"]) > 0
    assert (row["event"] == "cpu-clock") == ("replaces" in row)
    assert ("replaces" in row) == any("cpu-clock instead" in text for text in report["notices"])
    if "replaces" in row:
        assert "cannot count instructions" in fails("ocount", "-e", "instructions", "true",
                                                    status=OWN_FAILURE)


def test_ocount_shows_encodings_when_verbose():
    assert "page-faults: type=1 config=0x2 " in run("ocount", "--verbose", "-epage-faults", "--",
                                                    "true").stderr


@pytest.mark.parametrize("script, status", [("exit 3", 3), ("kill -SEGV $$", 139)])
def test_ocount_passes_on_the_exit_status(script, status):
    assert by("event", count("-e", "page-faults", "sh", "-c", script, status=status))["page-faults"]


def test_ocount_leaves_the_command_as_it_is():
    show = ["sh", "-c", "env; ulimit -Sn; ls /proc/$$/fd; exec grep ^Sig[BI] /proc/self/status"]
    limited = ["sh", "-c", 'ulimit -Sn 200; exec "$@"', "sh"]
    assert run(*limited, "ocount", "-f", "out", *show).stdout == run(*limited, *show).stdout


def test_ocount_keeps_odd_names_harmless(here):
    name = os.fsdecode(b'./a"\x1b[2J\xff')
    shutil.copy(shutil.which("true"), name)
    assert f'for {here}/a"\\x1b[2J\\xff:' in run("ocount", name).stdout
    assert count(name, "\n")["target"] == {
        "kind": "command", "path": f'{here}/a"\x1b[2J\ufffd',
        "command": ['./a"\x1b[2J\ufffd', "\n"]}


@pytest.mark.parametrize("arguments, message", [
    ("", "give a command"),
    ("-s touch ran", "only one of"),
    ("-p 1 -r 1", "only one of"),
    ("-c touch ran", "--separate-cpu needs"),
    ("-t -s", "--separate-thread needs"),
    ("-b --format=json touch ran", "only one of"),
    ("--format=xml touch ran", "text, json"),
    ("-i 0 touch ran", "MILLISECONDS"),
    ("-i 100: touch ran", "MILLISECONDS"),
    ("-C 65000", "CPU 65000 is offline"),
    ("-p ,", "empty"),
    ("-r 2000000000", "thread 2000000000 is not running"),
    ("-e page-fautls touch ran", "page-faults"),
    ("-f missing/out touch ran", "cannot write missing/out"),
])
def test_ocount_refuses_bad_input_before_running_anything(arguments, message):
    assert message in fails("ocount", *arguments.split(), status=OWN_FAILURE)
    assert not Path("ran").exists()


def test_ocount_reports_failures_to_run_and_to_write():
    result = run("ocount", "./missing", status=127)
    assert "cannot run ./missing" in result.stderr and not result.stdout
    assert "No space left" in fails("ocount", "-f", "/dev/full", "true", status=OWN_FAILURE)


def test_ocount_intervals_add_up_to_the_whole(counted):
    run("ocount", "-i", "100", "--format=json", "-f", "out", "-e", "page-faults", "sh", "-c",
        f"{counted} threads 10000; until [ -s out ]; do sleep 0.3; done; {counted} threads 10000",
        input="")
    blocks = [json.loads(line) for line in Path("out").read_text().splitlines()]
    assert len(blocks) > 1
    assert 20000 <= sum(block["counts"][0]["count"] for block in blocks) < 20000 + START_UP


@pytest.mark.parametrize("arguments, heading", [
    ("-i 120:2", r"Current time \(seconds since epoch\): \d+\.\d\nEvent counts"),
    ("-b -i 100:2", r"timestamp,\d+\.\d\n"),
])
def test_ocount_kills_the_command_after_the_last_interval(arguments, heading):
    output = run("ocount", *arguments.split(), "sleep", "1000").stdout
    assert len(re.findall("\n" + heading, output)) == 2


def test_ocount_delay_leaves_out_the_start():
    report = count("--delay=1h", "-e", "page-faults", "true")
    assert by("event", report) == {"page-faults": None}
    assert any("--delay" in text for text in report["notices"])


def test_ocount_duration_ends_the_counting_but_not_the_command(counted):
    report = count("--duration=100ms", "-e", "page-faults", "sh", "-c",
                   f"until [ -s counts.json ]; do sleep 0.2; done; {counted} threads 9000; exit 4",
                   status=4)
    assert 0 < by("event", report)["page-faults"] < START_UP
    assert report["elapsed_ns"] >= 100e6


def test_ocount_passes_a_signal_on_and_still_reports(spawn):
    ocount = spawn("ocount", "-b", "-e", "page-faults", "sh", "-c", "touch up; exec sleep 1000",
                   stdout=subprocess.PIPE)
    wait_until(Path("up").exists)
    ocount.terminate()
    assert re.fullmatch(r"\npage-faults,\d+,100.00\n", ocount.communicate(timeout=60)[0])
    assert ocount.returncode == 128 + signal.SIGTERM


def test_ocount_gives_each_thread_its_own_count(start_threads, start_ocount):
    process, (first, second) = start_threads(3000, 9000)
    by_process = start_ocount("-t", "-e", "page-faults", "-p", f"{process.pid},{second}")
    by_thread = start_ocount("-e", "page-faults", "-r", f"{second},{second}")
    process.communicate("\n")
    assert by("tid", finish(by_process)) == pytest.approx(
        {process.pid: 0, first: 3000, second: 9000}, abs=50)
    assert by("event", finish(by_thread)) == pytest.approx({"page-faults": 9000}, abs=50)


def test_ocount_counts_zero_for_a_sleeper_until_interrupted(start_threads, start_ocount):
    process, (thread,) = start_threads(1)
    wait_until(lambda: ") S " in Path(f"/proc/{thread}/stat").read_text())
    ocount = start_ocount("-e", "page-faults", "-r", thread)
    ocount.send_signal(signal.SIGINT)
    assert by("event", finish(ocount)) == {"page-faults": 0}
    assert process.poll() is None


def test_ocount_attaches_to_a_growing_pool_exactly_once(spawn, counted, start_ocount):
    pool = spawn(counted, "pool", **PIPES)
    assert pool.stdout.readline() == "growing\n"
    ocount = start_ocount("-e", "page-faults,task-clock", "-p", pool.pid,
                          before=["prlimit", "--nofile=64:"])
    pool.stdin.write("\n")
    pool.stdin.flush()
    in_threads, in_all = (int(word) for word in pool.stdout.readline().split())
    report = finish(ocount)
    assert not any("too fast" in text for text in report["notices"])
    assert in_threads <= by("event", report)["page-faults"] <= in_all


def test_ocount_says_how_many_files_it_needs(start_threads):
    process, _ = start_threads(*[1] * 99)
    assert "100 threads need about 216 open files" in fails(
        "prlimit", "--nofile=64:64", "ocount", "-e", "page-faults,task-clock", "-p", process.pid,
        status=OWN_FAILURE)


@needs_root
def test_ocount_counts_on_cpus(counted, start_ocount):
    cpu = max(os.sched_getaffinity(0))
    everywhere = start_ocount("-s", "-c", "-e", "page-faults")
    on_one = start_ocount("-C", f"{cpu},{cpu}", "-e", "cpu-clock")
    run("taskset", "-c", cpu, counted, "threads", 20000, input="")
    everywhere.send_signal(signal.SIGINT)
    on_one.send_signal(signal.SIGINT)

    faults, clock = by("cpu", finish(everywhere)), finish(on_one)
    assert len(faults) == os.sysconf("SC_NPROCESSORS_ONLN") and faults[cpu] >= 20000
    assert clock["target"] == {"kind": "cpus", "ids": [cpu]} and not clock["notices"]
    assert clock["counts"][0]["count"] == pytest.approx(clock["counts"][0]["enabled_ns"], rel=0.1)


@needs_root
def test_ocount_counts_both_levels_where_the_pmu_cannot_tell_them_apart():
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("this machine has no msr PMU")
    report = count("-e", "msr/tsc/u", "true")
    assert report["counts"][0]["count"] and report["counts"][0]["kernel"]
    assert "kernel and user code both" in report["notices"][0]


@needs_ordinary_user
def test_ocount_tells_an_ordinary_user_what_is_counted():
    report = count("-e", "page-faults,task-clock,context-switches", "dd", "if=/dev/zero",
                   "of=/dev/null", "bs=64K", "count=50000", before=AS_NOBODY)
    faults, clock, switches = report["counts"]
    assert faults["count"] and not faults["kernel"]
    # Nearly all of dd's time is the kernel's.
    assert clock["kernel"] and clock["count"] == pytest.approx(clock["enabled_ns"], rel=0.1)
    assert switches["count"] is None
    assert [text.split(",")[0] for text in report["notices"]] == [
        "context-switches is not counted", "only user code is counted for page-faults"]


@needs_ordinary_user
def test_ocount_explains_what_an_ordinary_user_may_not_count():
    assert "perf_event_paranoid=0" in fails(*AS_NOBODY, "ocount", "-s", status=OWN_FAILURE)
    assert "another user's" in fails(*AS_NOBODY, "ocount", "-p", os.getpid(), status=OWN_FAILURE)


@needs_root
def test_ocount_says_that_a_setuid_program_is_not_counted(tasks):
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("this file system ignores setuid")
    if Path("/proc/sys/fs/suid_dumpable").read_text().strip() == "1":
        pytest.skip("with fs.suid_dumpable=1 the kernel keeps counting")
    shutil.copy(tasks, "setuid")
    os.chown("setuid", NOBODY, NOBODY)
    os.chmod("setuid", 0o4755)
    direct = count("-e", "task-clock", "./setuid", "fault", 1)
    assert by("event", direct) == {"task-clock": None} and "setuid" in direct["notices"][0]
    assert "cover only" in count("-e", "task-clock", "env", "./setuid", "fault", 1)["notices"][0]
