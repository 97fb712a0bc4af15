"""Tracepoints and probes as events, in operf, ocount, opcontrol and ophelp."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import (AS_NOBODY, fails, folded, ledger, needs_root, run, samples_by_symbol, status,
                     wait_until)

GETPPID = "syscalls:sys_enter_getppid"

pytestmark = needs_root


def in_tracefs(script):
    return run("unshare", "-m", "sh", "-c",
               f"mount -t tracefs nodev /sys/kernel/tracing; cd /sys/kernel/tracing && {script}",
               status=None)


@pytest.fixture(scope="module", autouse=True)
def with_tracefs():
    if in_tracefs("test -e uprobe_events -a -d events/syscalls").returncode:
        pytest.skip("this kernel has no tracefs with system calls and uprobes")


@pytest.fixture(scope="module")
def probed(build):
    return build("probed", "probed.cc")


def our_probes(pid):
    return re.findall(rf"opscope_\d+_{pid}/", in_tracefs("cat uprobe_events").stdout)


def counts(*arguments):
    text = run("ocount", "--brief-format", *arguments).stdout
    return [int(line.rsplit(",", 2)[1]) for line in text.splitlines() if line.count(",") >= 2]


def test_a_tracepoint_has_exact_counts_and_whole_stacks(probed):
    run("operf", "-g", "-e", GETPPID, probed)
    assert samples_by_symbol() == {"getppid": 300}
    stacks = folded()
    assert any(re.fullmatch(r"probed;_start;.*;main;work;getppid 200", line) for line in stacks)
    assert any(re.search(r";start_thread;.*work;getppid 100$", line) for line in stacks)


def test_a_tracepoint_in_the_kernel_has_both_stacks():
    run("operf", "-g", "-e", "sched:sched_process_fork", "bash", "-c", "true & true & wait")
    assert ledger()["reported"] == 2
    assert all(re.search(r";main;.*fork.*;kernel_clone", line, re.IGNORECASE) for line in folded())


def test_a_count_samples_every_so_many(probed):
    run("taskset", "-c", min(os.sched_getaffinity(0)), "operf", "-e", f"{GETPPID}:10", probed)
    assert 28 <= ledger()["reported"] <= 30


def test_a_flood_is_counted_exactly_or_its_loss_is_stated(probed):
    said = run("operf", "-g", "-e", GETPPID, probed, 20000).stderr
    found = ledger()
    assert found["reported"] + found["Samples lost by the kernel"] == 60000
    assert ("were lost" in said or "was lost" in said) == (found["reported"] < 60000)


def test_a_hit_that_counts_for_many_is_one_sample_with_that_weight(split):
    run("operf", "-e", "sched:sched_stat_runtime", split, 0.2)
    report = json.loads(run("opreport", "--format=json").stdout)
    assert ledger()["reported"] < 10000
    assert 0.1e9 < sum(row["weight"][0] for row in report["functions"]) < 2e9


@pytest.mark.parametrize("function, symbol", [
    ("shop::sell(int)", "shop::sell(int)"), ("shop::sell(int,long)", "shop::sell(int, long)"),
    ("shop::add<long, int>", "void shop::add<long, int>(long, int)"),
    ("_ZN4shop4sellEi", "shop::sell(int)")])
def test_a_probe_on_a_cxx_function_follows_threads_and_children(probed, function, symbol):
    event = f"probe:{probed}:{function}"
    run("operf", "-g", "-e", f"{event},{GETPPID}", probed)
    assert samples_by_symbol(f"event:{event}") == {symbol: 300}
    assert all(";work;" in line and "[truncated]" not in line for line in folded(f"event:{event}"))


def test_ocount_counts_both_kinds_and_finds_files_by_name(probed, monkeypatch):
    Path("with blanks").mkdir()
    shutil.copy(probed, "with blanks/found")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path('with blanks').resolve()}")
    assert counts("-e", "SYSCALLS:sys_enter_getppid,probe:libc:getppid,probe:found:work",
                  "found") == [300, 300, 3]


def test_a_probe_leaves_other_processes_of_the_program_alone(probed, spawn):
    shutil.copy(probed, "copy")
    other = spawn("./copy", 2000000000)
    script = ("import sys; memory = open(f'/proc/{sys.argv[1]}/mem', 'rb', 0); "
              "memory.seek(int(sys.argv[2])); print(memory.read(1).hex())")
    wait_until(lambda: "/copy" in Path(f"/proc/{other.pid}/maps").read_text())
    base = int(Path(f"/proc/{other.pid}/maps").read_text().split("-")[0], 16)
    address = base + int(re.search(r"(\w+) T work", run("nm", "copy").stdout)[1], 16)
    peek = ["/usr/bin/python3", "-c", script, other.pid, address]
    assert run("operf", "-e", "probe:./copy:work", *peek).stdout == run(*peek).stdout


def permitted(pid):
    return int(re.search(r"CapPrm:\s+(\w+)", Path(f"/proc/{pid}/status").read_text())[1], 16)


def removers(session_dir):
    """The processes that wait to remove probes. They have the arguments of their collector."""
    found = run("sh", "-c", "grep -lx remove-probes /proc/[0-9]*/comm | sed s/comm/cmdline/ | "
                f"xargs -r grep -lF {session_dir}", status=None).stdout
    return re.findall(r"\d+", found)


def test_the_daemon_takes_both_from_daemonrc(probed, daemon_dir):
    shutil.copy(probed, "copy")
    run("opcontrol", "--event=probe:copy:shop::sell(int, long)", f"--event={GETPPID}",
        "--separate=lib")
    run("opcontrol", "--start", cwd="/")
    pid = re.search(r"pid (\d+)", status())[1]
    run("./copy")
    assert our_probes(pid)
    cap_bpf = 1 << 39
    assert not permitted(pid) & cap_bpf
    assert [permitted(remover) for remover in removers(daemon_dir)] == [0]
    run("opcontrol", "--shutdown")
    assert not our_probes(pid)
    assert samples_by_symbol(f"event:{GETPPID}", "image:copy") == {"getppid": 300}
    assert samples_by_symbol(f"event:probe:{Path.cwd()}/copy:shop::sell(int, long)") == {
        "shop::sell(int, long)": 300}


@pytest.mark.parametrize("tool", ["operf", "ocount"])
def test_nothing_is_left_after_kill_9(probed, spawn, tool):
    mounts = Path("/proc/mounts").read_text().count("tracefs")
    process = spawn(tool, "-e", f"probe:{probed}:work", "sh", "-c", "echo; sleep 60",
                    stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    process.stdout.readline()
    assert our_probes(process.pid)
    os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: not our_probes(process.pid))
    assert Path("/proc/mounts").read_text().count("tracefs") == mounts


def test_a_probe_that_was_abandoned_is_removed_by_the_next(probed):
    in_tracefs(f"echo 'p:opscope_1_{os.getpid()}/probe00 {probed}:0x1000' >>uprobe_events")
    assert our_probes(os.getpid())
    run("ocount", "-e", f"probe:{probed}:work", "true")
    assert not our_probes(os.getpid())


def test_a_mounted_tracefs_serves_too(probed):
    result = in_tracefs(f"ocount --brief-format -e {GETPPID} {probed}")
    assert f"{GETPPID},300," in result.stdout


def test_ophelp_lists_them(probed):
    assert f"  {GETPPID}" in run("ophelp").stdout.splitlines()
    assert f'event_name="{GETPPID}"' in run("ophelp", "--xml", "--search=getppid").stdout
    assert run("ophelp", GETPPID).stdout == in_tracefs(
        "cat events/syscalls/sys_enter_getppid/id").stdout
    listed = run("ophelp", f"probe:{probed}:shop::s").stdout.splitlines()
    assert listed == [f"probe:{probed}:shop::sell(int)", f"probe:{probed}:shop::sell(int, long)"]
    assert "offset=0x" in run("ophelp", "--encoding", listed[1]).stdout


@pytest.mark.parametrize("event, cause", [
    ("sched:sched_swich", "did you mean sched:sched_switch"),
    ("nothing:at_all", 'no event is called "nothing"'),
    (f"{GETPPID}:1:0:0:1", "takes no unit mask and no modifier"),
    ("probe:PROGRAM", "write a probe as probe:FILE:FUNCTION"),
    ("probe:PROGRAM:wrok", "The nearest names are: work"),
    ("probe:PROGRAM:shop::sell", "could be shop::sell(int"),
    ("probe:PROGRAM:work,probe:PROGRAM:work", "are the same event"),
    ("probe:no-such-file:f", "no program or library is called no-such-file"),
    ("probe:/etc/passwd:f", "cannot read /etc/passwd"),
    ("probe:libc:strlen", "IFUNC")])
def test_a_bad_one_names_its_cause(probed, event, cause):
    assert cause in fails("operf", "-e", event.replace("PROGRAM", str(probed)), "true", status=125)


def test_an_ordinary_user_is_told_what_it_takes(probed):
    for event in (GETPPID, f"probe:{probed}:work"):
        assert "root" in fails(*AS_NOBODY, "operf", "-e", event, "true", status=125)
