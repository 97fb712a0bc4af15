"""Following processes, threads and mappings, and counting what is lost."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

import session_reader
from support import (assert_split, cpu_seconds, fails, freeze, ledger, needs_root, needs_sampling,
                     rows, run, samples_by_symbol, wait_until)

pytestmark = needs_sampling


@pytest.fixture(params=["this kernel", "Linux 4.1"])
def any_kernel(request, monkeypatch):
    if request.param == "Linux 4.1":
        monkeypatch.setenv("OPSCOPE_DISABLE", "build-ids,cgroup-ids,lost-counts,kernel-functions")


def test_libraries_that_take_turns_at_one_address(any_kernel, build, tasks):
    one = build("libone.so", "heavy.c", "-shared", "-fPIC", "-DHEAVY=one")
    two = build("libtwo.so", "heavy.c", "-shared", "-fPIC", "-DHEAVY=two")
    run("operf", "-F", 4000, tasks, "reload", one, "one", two, "two")
    found = {(row.image, row.symbol): row.percent for row in rows()}
    assert found["libone.so", "one"] == pytest.approx(50, abs=8)
    assert found["libtwo.so", "two"] == pytest.approx(50, abs=8)
    assert not any(image == "[unknown]" for image, _ in found)


def test_fork_and_exec_keep_programs_apart(any_kernel, build):
    one = build("fixed-one", "split.c", "heavy.c", "-no-pie", "-DHEAVY=one")
    two = build("fixed-two", "split.c", "heavy.c", "-no-pie", "-DHEAVY=two")
    run("operf", "sh", "-c", f"{one} 0.3 & exec {two} 0.9")
    assert samples_by_symbol(f"image:{one}")["one"] > 100
    assert samples_by_symbol(f"image:{two}")["two"] > 300
    assert "two" not in samples_by_symbol(f"image:{one}")
    assert "one" not in samples_by_symbol(f"image:{two}")


def test_a_rename_is_not_an_exec(tasks):
    run("operf", tasks, "rename", 'a b;) <"')
    counts = samples_by_symbol(f"image:{tasks}")
    assert counts["first"] > 120 and counts["second"] > 120
    comms = session_reader.total_by(Path("oprofile_data"), lambda entry: entry.context.comm)
    assert comms["tasks"] > 120 and comms['a b;) <"'] > 120


def test_a_thread_that_outlives_its_leader(tasks):
    run("operf", tasks, "outlive-leader")
    assert samples_by_symbol()["second"] > 250


def test_an_exec_from_a_second_thread(tasks, split):
    run("operf", tasks, "exec-from-thread", split, 0.3)
    assert samples_by_symbol(f"image:{tasks}")["first"] > 120
    assert samples_by_symbol(f"image:{split}")["heavy"] > 120


def test_no_sample_is_filed_under_operf_itself(split):
    run("operf", "-F", 20000, "--window=1h", "sh", "-c",
        f"for i in 1 2 3 4 5 6 7 8; do {split} 0.01; done")
    applications = session_reader.total_by(
        Path("oprofile_data"), lambda entry: os.path.basename(entry.context.application))
    assert "operf" not in applications and "[unknown]" not in applications


def test_attaching_to_a_running_process(any_kernel, spawn, start_operf, split):
    target = spawn(split, 60)
    operf = start_operf("--pid", target.pid, "-F", 4000)
    start = cpu_seconds(target.pid)
    wait_until(lambda: cpu_seconds(target.pid) > start + 1.3)
    target.kill()
    assert operf.wait() == 0
    assert_split()


def test_attaching_to_a_growing_pool_counts_each_thread_once(spawn, start_operf, tasks):
    pool = spawn(tasks, "pool", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert pool.stdout.readline() == "growing\n"
    # /proc lists threads by age. Their ids do not tell it, since ids wrap around.
    not_workers = set(map(int, os.listdir(f"/proc/{pool.pid}/task")[:2]))
    operf = start_operf("--pid", pool.pid, "-e", "cpu-clock:250000", "--separate-thread")
    pool.communicate("\n")
    assert operf.wait() == 0

    by_thread = session_reader.total_by(Path("oprofile_data"), lambda entry: entry.context.tid)
    workers = sorted(count for tid, count in by_thread.items() if tid not in not_workers)
    typical = workers[len(workers) // 2]
    assert len(workers) >= 100 and 36 <= typical <= 52
    assert sum(count > 1.7 * typical or count < 0.5 * typical for count in workers) <= 2
    ledger()


def test_several_events_at_once(tasks):
    run("operf", "-e", "cpu-clock:1000000,page-faults:10", tasks, "fault", 20000)
    assert sum(samples_by_symbol("event:page-faults").values()) == pytest.approx(2000, abs=30)
    assert samples_by_symbol("event:cpu-clock")["first"] > 120
    assert "cpu-clock:1000000|   page-faults:10|" in run("opreport").stdout


def test_in_frequency_mode_the_weights_add_up_to_the_events(tasks):
    run("operf", "-e", "page-faults", tasks, "fault", 100000)
    entries = list(session_reader.entries(Path("oprofile_data")))
    assert sum(entry.count for entry in entries) < 50000
    assert sum(entry.weight for entry in entries) == pytest.approx(100000, rel=0.5)


def test_threads_and_cpus_are_kept_apart_on_request(split):
    run("operf", "-t", "-c", "-F", 2000, split, 0.8, "threads")
    heading = run("opreport", "-l", "--merge=cpu").stdout
    [main] = session_reader.total_by(Path("oprofile_data"), lambda entry: entry.context.tgid)
    [worker] = set(map(int, re.findall(r"Processes with a thread ID of (\d+)", heading))) - {main}
    assert f"Processes with a thread ID of {main}\n" in heading
    assert "heavy" not in samples_by_symbol(f"tid:{main}", "--merge=cpu")
    assert "light" not in samples_by_symbol(f"tid:{worker}", "--merge=cpu")
    assert "Samples on CPU" in run("opreport", "--merge=tgid").stdout or os.cpu_count() == 1 \
        or len(session_reader.total_by(Path("oprofile_data"), lambda e: e.context.cpu)) == 1


@pytest.mark.parametrize("unwanted", ["whole-cpus", ""])
def test_lost_samples_are_counted_even_at_the_very_end(spawn, start_operf, split, unwanted,
                                                       monkeypatch):
    monkeypatch.setenv("OPSCOPE_DISABLE", unwanted)
    target = spawn(split, 60)

    # On one CPU it has only one ring to fill.
    os.sched_setaffinity(target.pid, [min(os.sched_getaffinity(0))])
    freeze(target)
    start = cpu_seconds(target.pid)
    operf = start_operf("--pid", target.pid, "-e", "cpu-clock", "-F", 4000)
    freeze(operf)
    target.send_signal(signal.SIGCONT)
    wait_until(lambda: cpu_seconds(target.pid) > start + 2.5)
    freeze(target)
    used = cpu_seconds(target.pid) - start
    target.kill()
    operf.send_signal(signal.SIGCONT)
    said = operf.communicate()[1]
    if "may not report all" in said:
        pytest.skip("this kernel cannot be asked for its losses")

    counts = ledger()
    assert counts["Samples lost by the kernel"] > 2000
    taken = counts["stored"] + counts["Samples lost by the kernel"]
    if "other programs' too" in said:
        assert not unwanted and taken > 0.9 * 4000 * used
    else:
        assert taken == pytest.approx(4000 * used, rel=0.1)
    assert re.search(r"samples \(\d+\.\d+%\) were lost", said)
    assert "were lost" in run("opreport").stderr


@needs_root
def test_lost_mappings_never_give_a_wrong_name(any_kernel, spawn, start_operf, build):
    """An exec goes unseen, and the new program has another function at the same address."""
    one = build("fixed-one", "split.c", "heavy.c", "-no-pie", "-DHEAVY=one")
    two = build("fixed-two", "split.c", "heavy.c", "-no-pie", "-DHEAVY=two")
    operf = start_operf("--system-wide", "-e", "cpu-clock", "-F", 200)
    cpu = min(os.sched_getaffinity(0))
    freeze(operf)
    target = spawn("taskset", "-c", cpu, "sh", "-c",
                   f"{one} 0.3; for i in $(seq 1500); do /bin/true; done; exec {two} 60")
    wait_until(lambda: os.readlink(f"/proc/{target.pid}/exe") == str(two))
    time.sleep(0.5)
    operf.send_signal(signal.SIGCONT)
    start = cpu_seconds(target.pid)
    wait_until(lambda: cpu_seconds(target.pid) > start + 1)
    operf.send_signal(signal.SIGINT)
    operf.wait()

    counts = samples_by_symbol(f"lib-image:{one},{two}")
    assert 20 < counts["one"] < 70
    assert counts["two"] > 80
    warnings = run("opreport").stderr
    if "may not report all that was lost" not in warnings:
        assert ledger()["Task records lost"] > 1000
        assert "records of processes and mappings were lost" in warnings


def test_a_rate_above_the_kernels_limit_is_lowered(split):
    said = run("operf", "-F", 2000000, split, 0.05).stderr
    assert "perf_event_max_sample_rate" in said
    assert "perf_event_max_sample_rate" in run("opreport", "--stats").stdout


@needs_root
def test_only_the_chosen_cgroup_is_sampled(any_kernel, cgroup, split, tasks):
    script = (f"sh -c 'echo $$ >{cgroup}/cgroup.procs; exec {split} 1.5' & "
              f"{tasks} outlive-leader; wait")
    run("operf", f"--cgroup=/{cgroup.name}", "--window=200ms", "sh", "-c", script)
    counts = samples_by_symbol()
    assert counts["heavy"] > 500 and "second" not in counts
    cgroups = session_reader.total_by(Path("oprofile_data"), lambda entry: entry.context.cgroup)
    assert cgroups[f"/{cgroup.name}"] > 500


@needs_root
def test_a_missing_cgroup_is_refused():
    assert "cgroup" in fails("operf", "--cgroup=/no/such/cgroup", "true", status=125)


@needs_root
def test_a_collector_in_a_time_namespace(split):
    shifted = ["unshare", "--time", "--monotonic=86400", "--fork"]
    if run(*shifted, "true", status=None).returncode:
        pytest.skip("there are no time namespaces")
    run(*shifted, "operf", split, 0.3)
    assert samples_by_symbol()["heavy"] > 100
    starts = {entry.window_start for entry in session_reader.entries(Path("oprofile_data"))}
    assert all(abs(start / 1e9 - time.time()) < 60 for start in starts)
