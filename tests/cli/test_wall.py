"""Wall time, on programs that know where theirs went."""

import os
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support import (AS_NOBODY, BUILD, NOBODY, fails, freeze, has_samples, ledger,
                     needs_ordinary_user, needs_root, run, run_without_loss, unit_settings,
                     wait_until)
from wall_time import (REASONS, assert_deadlock, assert_lock_holder, assert_reasons, measured,
                       seconds_by, seconds_under, share_under, stack_shares, whole_share)

pytestmark = needs_root


@pytest.fixture(params=["bpf", "polling"])
def any_mechanism(request, monkeypatch):
    if request.param == "bpf":
        request.getfixturevalue("with_bpf")
    else:
        monkeypatch.setenv("OPSCOPE_DISABLE", "bpf")


def record(*arguments, **options):
    return measured(run("operf", "--wall", *arguments, **options).stdout)


def states_of_threads(pid):
    return [(task / "stat").read_text().rsplit(") ", 1)[1][0]
            for task in Path(f"/proc/{pid}/task").iterdir()]


@pytest.fixture
def hung(spawn, waits):
    process = spawn(waits, "deadlock")
    wait_until(lambda: states_of_threads(process.pid) == ["S"] * 3)
    time.sleep(0.05)
    wait_until(lambda: states_of_threads(process.pid) == ["S"] * 3)
    return process


def assert_known_split(truth, phases, points, *arguments):
    shares = stack_shares("thread:waits", *arguments)
    total = sum(truth[phase] for phase in phases)
    recorded = sum(share_under(phase, shares) for phase in phases)
    assert recorded > 90, shares
    for phase in phases:
        assert 100 * share_under(phase, shares) / recorded == pytest.approx(
            100 * truth[phase] / total, abs=points), (phase, truth)


def test_a_known_split_of_running_and_three_waits(with_bpf, waits):
    truth = measured(run_without_loss("operf", "--wall", waits, "split", 2).stdout)
    states = seconds_by("state", "thread:waits")

    # The process starts before its main function, and ends after it.
    assert -0.02 < states.total() - truth["elapsed"] < 0.15
    assert states["running"] == pytest.approx(truth["cpu"], rel=0.02, abs=0.01)
    assert_known_split(truth, ["on_cpu", "in_sleep", "in_lock", "in_pipe"], 3)
    assert whole_share(stack_shares("state:waiting")) > 98
    assert ledger()["Samples lost by the kernel"] == 0


def test_short_waits_weigh_as_much_as_long_ones(with_bpf, waits):
    """Nearly all of the CPU time is spent between the short waits. Much of it is in context
    switches, where no timer samples the thread, so it has no stack but is still counted."""
    truth = measured(run_without_loss("operf", "--wall", waits, "lengths", 2).stdout)
    off_cpu = {"short_waits": truth["short_waits"] - truth["cpu"], "long_wait": truth["long_wait"]}
    assert_known_split(off_cpu, list(off_cpu), 3, "state:waiting,runnable")
    assert whole_share(stack_shares("thread:waits", "state:waiting")) > 98
    assert seconds_by("state", "thread:waits")["running"] == pytest.approx(truth["cpu"], abs=0.01)


def assert_no_long_wait_is_missing(truth):
    """Each lasts 50 ms. One that has no sample would be shared among the short ones."""
    waited = seconds_under("long_wait", "state:waiting")
    assert 0.05 * truth["rounds"] - 0.03 < waited < truth["long_wait"] + 0.001


def test_waits_that_begin_or_end_during_a_slow_census(with_bpf, waits, preloading):
    assert_no_long_wait_is_missing(record("-F", 100, "--window=200ms", waits, "lengths", 1,
                                          env=preloading("slow_census.c")))


def test_waits_whose_ends_the_kernel_does_not_report(with_bpf, waits, monkeypatch):
    monkeypatch.setenv("OPSCOPE_DISABLE", "switches-in")
    truth = record("-F", 250, waits, "lengths", 1)
    assert_no_long_wait_is_missing(truth)
    assert seconds_by("reason", "thread:waits")["sleep"] > 0.05 * truth["rounds"]
    assert seconds_by("thread")["waits"] == pytest.approx(truth["elapsed"], abs=0.15)
    assert not any("bpf" in stack for stack in stack_shares("state:waiting"))


@pytest.mark.parametrize("name", ["wait/switches", "capture/capture"])
def test_programs_with_tail_calls_make_no_other_calls(with_bpf, name):
    """Before Linux 6.0, arm64 refuses a program that has both. Each call has a relocation."""
    relocations = run("readelf", "-rW", BUILD / f"daemon/source/{name}.bpf.o").stdout
    assert "R_BPF_" in relocations and not re.search(r"R_BPF_(64_32|INSN_DISP32)", relocations)


def test_each_wait_has_its_reason(any_mechanism, waits):
    record(waits, "reasons", 0.6)
    assert_reasons()

    # Where userfaultfd is forbidden, that thread ends at once.
    if (seconds := seconds_by("reason", "thread:fault")).total() > 0.3:
        assert seconds["fault"] > 0.8 * seconds.total()


def test_a_sync_waits_for_the_disk(with_bpf, waits):
    record(waits, "reasons", 0.5)
    seconds = seconds_by("reason", "thread:disk")
    waited = seconds.total() - seconds["running"] - seconds["runnable"]
    if waited < 0.05:
        pytest.skip("this file system does not wait for a disk")
    assert seconds["disk"] > 0.8 * waited


def test_a_deadlock_that_began_before_the_recording(any_mechanism, hung):
    def switches():
        return [re.findall(r"ctxt_switches:.*", (task / "status").read_text())
                for task in Path(f"/proc/{hung.pid}/task").iterdir()]

    before = switches()
    run("operf", "--wall", f"--pid={hung.pid}", "--duration=500ms")
    assert switches() == before
    assert_deadlock()
    assert 0.45 < seconds_by("thread")["left"] < 1


def test_four_busy_threads_on_one_cpu_are_runnable(any_mechanism, waits):
    record(waits, "crowd", 1)
    seconds = seconds_by("state", "thread:busy-*")

    # Other programs on that CPU can only add to the share.
    assert seconds["runnable"] > 0.73 * seconds.total()
    assert seconds["running"] + seconds["runnable"] > 0.97 * seconds.total()
    assert seconds["running"] > 0.05 * seconds.total()
    assert re.search(r" 4  waits +busy-\*$", run("opreport", "--by=thread").stdout, re.MULTILINE)


@pytest.fixture
def quarter_of_a_cpu():
    limits = {"cpu.max": "25000 100000", "cpu.cfs_quota_us": "25000"}
    for mount in re.findall(r"^\S+ (\S+) cgroup2? rw", Path("/proc/mounts").read_text(), re.M):
        group = Path(mount) / f"opscope-throttled-{os.getpid()}"
        group.mkdir()
        for name in filter(lambda name: (group / name).exists(), limits):
            (group / name).write_text(limits[name])
            yield group
            group.rmdir()
            return
        group.rmdir()
    pytest.skip("no cgroup here has the cpu controller")


def test_a_thread_that_its_cgroup_throttles_is_runnable(with_bpf, waits, quarter_of_a_cpu):
    record("sh", "-c", f"echo $$ >{quarter_of_a_cpu}/cgroup.procs; exec {waits} busy 1.5")
    seconds = seconds_by("state", "thread:waits")
    assert seconds["runnable"] > 0.65 * seconds.total()
    assert seconds["waiting"] < 0.05 * seconds.total()
    assert share_under("stay_busy", stack_shares("state:runnable", "thread:waits")) > 85


def test_threads_that_start_and_exit(with_bpf, waits):
    truth = record(waits, "churn", 1)
    seconds = seconds_by("state", "thread:brief-*")

    # Short spells of being runnable are shared among a thread's samples, and its first sample is
    # from before it has named itself. So only the sum over all names is exact.
    assert seconds_by("state").total() > 0.99 * (truth["lived"] + truth["elapsed"])
    assert seconds["running"] + seconds["waiting"] < 1.05 * truth["lived"]
    assert seconds["running"] == pytest.approx(truth["cpu"], rel=0.15)


def test_time_whose_samples_were_lost_has_an_unknown_stack(with_bpf, start_operf, waits):
    operf = start_operf("--wall", "-F", 4000, waits, "split", 2, stdout=subprocess.PIPE)
    time.sleep(0.3)
    freeze(operf)
    time.sleep(1.3)
    operf.send_signal(signal.SIGCONT)
    output, said = operf.communicate()
    truth, shares = measured(output), stack_shares("thread:waits")
    assert "were lost" in said and ledger()["Samples lost by the kernel"] > 100
    assert seconds_by("thread")["waits"] == pytest.approx(truth["elapsed"], abs=0.15)
    assert share_under("[unknown stack]", shares) > 10
    for phase in ("on_cpu", "in_sleep", "in_lock", "in_pipe"):
        assert share_under(phase, shares) < 100 * truth[phase] / truth["elapsed"] + 5


def test_other_programs_stay_out_of_a_commands_recording(any_mechanism, spawn, waits):
    spawn("sh", "-c", "while sleep 0.02; do :; done")
    record(waits, "holder", 0.3)
    assert set(seconds_by("thread")) == {"waits", "logger", "spare"}


def test_recording_goes_on_after_a_pause(any_mechanism, spawn, start_operf, waits):
    operf = start_operf("--wall", f"--pid={spawn(waits, 'busy', 60).pid}")
    time.sleep(0.5)
    operf.send_signal(signal.SIGUSR2)
    assert any("paused" in line for line in operf.stderr)
    time.sleep(0.3)
    run("operf", "--resume")
    time.sleep(0.5)
    operf.send_signal(signal.SIGINT)
    operf.communicate()
    assert seconds_by("thread")["waits"] > 0.8


def test_children_that_begin_during_the_delay(any_mechanism, spawn, start_operf, waits):
    parent = spawn("sh", "-c", f"read go; {waits} deadlock; true", stdin=subprocess.PIPE)
    operf = start_operf("--wall", f"--pid={parent.pid}", "--delay=1s", "--duration=300ms")
    print(file=parent.stdin, flush=True)
    assert operf.wait() == 0
    assert seconds_by("thread")["left"] > 0.1


def test_a_setgid_program_is_followed(any_mechanism, waits):
    shutil.copy(waits, "waits")
    os.chown("waits", 0, NOBODY)
    os.chmod("waits", 0o2755)
    result = run("operf", "--wall", "--verbose=all", "sh", "-c", "./waits holder 0.3; true")
    if "whole-cpus: no" in result.stderr:
        pytest.skip("whole CPUs cannot be sampled here")
    assert seconds_by("thread")["logger"] > 0.7 * measured(result.stdout)["elapsed"]


def test_wakers_name_the_holder_of_a_lock(with_bpf, waits):
    record(waits, "holder", 0.5)
    assert_lock_holder()


def test_an_archive_names_a_waker_whose_own_samples_it_leaves_out(with_bpf):
    run("gcc", "-x", "c", "-o", "waker", "-",
        input='#include <unistd.h>\nint main(void) { usleep(100000); write(1, "x", 1); }')
    run("operf", "--wall", "sh", "-c", "./waker | cat")
    run("oparchive", "-o", "archive", "comm:cat")
    os.remove("waker")
    assert "write < main" in run("opreport", "--wakers", "archive:archive").stdout


def test_a_bare_report_starts_with_states_and_reasons(with_bpf, waits):
    record(waits, "holder", 0.5)
    text = run("opreport").stdout
    assert text.startswith("Wall time, added up over threads")
    lines = [line.split() for line in text.split("\n\n")[0].splitlines()[1:]]
    shown = {words[-1]: float(words[0]) for words in lines}
    for name, seconds in (seconds_by("state") | seconds_by("reason")).items():
        assert shown.get(name, 0) == pytest.approx(seconds, abs=0.001)


@needs_ordinary_user
def test_without_privileges_waits_have_user_stacks(waits):
    result = run(*AS_NOBODY, "operf", "--wall", waits, "holder", 1)
    assert "no kernel frames and no wakers" in result.stderr
    assert "no kernel frames and no wakers" in run("opreport").stderr
    assert seconds_by("thread")["logger"] == pytest.approx(measured(result.stdout)["elapsed"],
                                                           abs=0.15)
    if "may not be traced" in result.stderr:
        pytest.skip("this kernel does not let a user read the stacks of a child")
    assert share_under("handle_request", stack_shares("thread:waits", "reason:lock")) > 95
    assert share_under("flush_log", stack_shares("thread:logger", "reason:sleep")) > 70


def test_a_cgroup_has_its_own_threads_alone(with_bpf, cgroup, hung, spawn, waits):
    spawn(waits, "holder", 30)
    (cgroup / "cgroup.procs").write_text(str(hung.pid))
    run("operf", "--wall", f"--cgroup=/{cgroup.name}", "--duration=300ms")
    hung.kill()
    assert set(seconds_by("thread")) == {"waits", "left", "right"}
    assert_deadlock()


def test_the_whole_system_folds_threads_that_never_ran(with_bpf, hung, waits):
    run("operf", "--wall", "--system-wide", waits, "holder", 0.5)
    ours = f"tgid:{hung.pid}"
    assert_deadlock(ours)
    assert_lock_holder(waits)
    assert " left\n" not in run("opreport", "--by=thread", waits).stdout
    assert " left\n" in run("opreport", "--by=thread", "thread:*", waits).stdout


def fake_a_refused_account(pid, period):
    """Sets the count in the daemon's struct op_bpf_settings, which it has mapped."""
    period_offset, count_offset = 8, 56
    maps = re.findall(r"^(\w+)-\w+ rw-s .*bpf-map$", Path(f"/proc/{pid}/maps").read_text(), re.M)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        for start in (int(address, 16) for address in maps):
            if os.pread(memory.fileno(), 8, start + period_offset) == struct.pack("Q", period):
                os.pwrite(memory.fileno(), struct.pack("Q", 1), start + count_offset)


def test_threads_that_were_missed_are_told_of_in_one_session_only(with_bpf, start_daemon):
    daemon = start_daemon("--wall", "--runtimes=none", "--frequency=100")
    fake_a_refused_account(daemon.pid, period=10_000_000)
    run("opcontrol", "--save=first")
    run("opcontrol", "--shutdown")
    assert "no memory to follow" in run("opreport", "--stats", "session:first").stderr
    assert "no memory to follow" not in run("opreport", "--stats").stderr


def test_the_daemon_keeps_wall_time_by_the_clock_and_in_archives(with_bpf, daemon_dir, hung):
    assert "CAP_BPF" in unit_settings("oprofiled")["CapabilityBoundingSet"]
    run("opcontrol", "--wall", "--window=200ms", "--start")
    time.sleep(1)
    middle = int(time.time()) + 1
    ours = f"tgid:{hung.pid}"
    wait_until(lambda: has_samples(ours, f"since:@{middle}"))
    time.sleep(1)
    run("opcontrol", "--stop")
    stopped = time.time()
    run("opcontrol", "--shutdown")
    assert_deadlock(ours)

    whole, late = (seconds_by("thread", ours, *when)["left"] for when in ([], [f"since:@{middle}"]))
    assert 0.9 < late < min(whole - 0.1, stopped - middle + 1.1)
    run("oparchive", "-o", "archive", ours)
    assert seconds_by("thread", "archive:archive", ours) == seconds_by("thread", ours)
    assert_deadlock("archive:archive", ours)


def test_what_does_not_go_with_wall_time_is_refused(split):
    assert "cpu-clock alone" in fails("operf", "--wall", "-e", "page-faults", "true", status=125)
    run("operf", split, 0.1)
    assert "--wall" in fails("opreport", "--wakers")
    assert all(reason in fails("opreport", "reason:none") for reason in REASONS)
