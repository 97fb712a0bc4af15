"""Comparisons of time, and --fail-above."""

import csv
import gzip
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

import manual
import odb
from scripts import DEBIANS
from support import WORKLOADS, fails, go_environment, needs, needs_sampling, run, simulate

BOTH = ["{", "session:./old", "}", "{", "session:./new", "}"]
PYTHON = DEBIANS[0]

# Lost samples would read as less time. With small copies, a ring outlasts a hold-up of operf.
STACKS = ["-g", "--stack-size=4K"]


@pytest.fixture(scope="module")
def stages(build):
    return build("stages", "stages.c")


@pytest.fixture(scope="module")
def recordings(public, prefix, stages):
    """parse takes 0.2 s in each run. solve goes from 0.1 s to 0.3 s, in a build of another name."""
    directory = public / "compared"
    directory.mkdir()
    rebuilt = shutil.copy(stages, directory / "stages-2")
    for side, program, solving, rates in (("old", stages, 0.1, (2000, 3000)),
                                          ("new", rebuilt, 0.3, (4000, 2500, 1500))):
        for rate in rates:
            run(prefix / "bin/operf", *STACKS, "-e", "cpu-clock", "-F", rate, "-a", "-d",
                directory / side, program, 0.2, solving)
    return directory


@pytest.fixture
def compared(recordings):
    for side in ("old", "new"):
        Path(side).symlink_to(recordings / side)


def table(*arguments):
    """Each function's old time, new time and verdict, in the order of the report."""
    text = run("opreport", "--compare=time", "-n", *arguments).stdout
    return {fields[-1]: (float(fields[0]), float(fields[1]), fields[5])
            for fields in map(str.split, reversed(text.splitlines()))}


def about(seconds):
    return pytest.approx(seconds, rel=0.15)


def as_json(*arguments):
    return json.loads(run("opreport", "--compare=time", "--format=json", *arguments).stdout)


@needs_sampling
def test_times_are_means_over_runs_whatever_their_rates(compared):
    text = run("opreport", "--compare=time", *BOTH).stdout
    assert re.match(r"Old: 2 runs, .*stages 0.2 0.1\n +Its runs range from .*\nNew: 3 runs, ", text)
    assert re.search(r"verdict .*\n.* \[total\]\n.* solve\n", text)
    times = table(*BOTH)
    assert times["[total]"][:2] == (about(0.3), about(0.5))
    assert times["solve"] == (about(0.1), about(0.3), "slower")
    assert times["parse"] == (about(0.2), about(0.2), "noise")
    assert table(*BOTH[3:], *BOTH[:3])["solve"][2] == "faster"


@needs_sampling
def test_callers_and_totals_are_compared_too(compared):
    totals = table("--inclusive", *BOTH)
    assert totals["find_answer"] == (about(0.1), about(0.3), "slower")
    assert totals["read_input"] == (about(0.2), about(0.2), "noise")
    assert re.search(r"slower +\S+ +find_answer\n.* solve\n",
                     run("opreport", "--compare=time", "-c", *BOTH).stdout)

    functions = {row["symbol"]: row for row in as_json("-c", *BOTH)["functions"]}
    assert functions["solve"]["callers"][0]["time"]["change"] == pytest.approx(2e8, rel=0.25)
    result = as_json("--inclusive", *BOTH)
    assert result["comparison"]["per"] == "run"
    assert result["comparison"]["new"]["compared_runs"] == 3
    assert result["comparison"]["time"]["new"] == about(5e8)
    rows = {row["symbol"]: row for row in csv.DictReader(run(
        "opreport", "--compare=time", "--inclusive", "--format=csv", *BOTH).stdout.splitlines())}
    same = next(row for row in result["functions"] if row["symbol"] == "find_answer")
    assert float(rows["find_answer"]["change"]) == pytest.approx(same["total_time"]["change"])
    assert int(rows["find_answer"]["old_total_weight"]) == same["old_total_weight"][0]


@needs_sampling
def test_stack_exports_have_both_sides(compared, public):
    def counts(name, *options):
        lines = run("opreport", "--format=folded", *options, *BOTH).stdout.splitlines()
        pairs = [line.split()[-2:] for line in lines if f";{name}" in line]
        return [sum(int(pair[side]) for pair in pairs) for side in (0, 1)]

    old, new = counts("solve")
    assert new / old == pytest.approx(3, rel=0.2)
    assert counts("parse")[0] == about(counts("parse")[1])

    needs("go")
    run("opreport", "-o", "diff.pb.gz", *BOTH)
    assert b"pprof::base" in gzip.decompress(Path("diff.pb.gz").read_bytes())
    top = run("go", "tool", "pprof", "-top", "-unit=ms", "diff.pb.gz",
              env=go_environment(public)).stdout
    assert float(re.search(r"Total samples = ([\d.]+)ms", top)[1]) == about(300)
    assert float(re.search(r"([\d.]+)ms .* solve\n", top)[1]) == pytest.approx(200, rel=0.25)


@needs_sampling
def test_shares_stay_the_default_and_say_that_the_total_has_changed(stages):
    run("operf", *STACKS, "-F", 4000, "-d", "old", stages, 0.1, 0.1)
    run("operf", *STACKS, "-F", 4000, "-d", "new", stages, 0.2, 0.2)
    for view in ("-l", "-c", "--inclusive"):
        result = run("opreport", view, *BOTH)
        assert "diff %" in result.stdout
        assert float(re.search(r"the total has changed by (\S+)%", result.stderr)[1]) > 60
    assert "total has" not in run("opreport", *BOTH[:3], *BOTH[:3]).stderr
    stacks = run("opreport", "--format=folded", "--compare=share", *BOTH).stdout.splitlines()
    assert len({sum(int(line.split()[side]) for line in stacks) for side in (-2, -1)}) == 1

    run("operf", "-d", "old", stages, 0.05, 0)
    assert "only one side has call stacks" in fails("opreport", "--inclusive", *BOTH)


@needs_sampling
def test_the_limit_is_for_the_stacks_that_are_chosen(compared):
    def status(*options):
        return run("opreport", "--fail-above=30", *options, *BOTH, status=None).returncode

    assert status("--inclusive", "-i", "find_answer") == 3
    assert status("--inclusive", "-i", "read_input") == status("--inclusive", "-e", "solve") == 0


@needs_sampling
def test_a_verdict_is_refused_if_the_runs_are_not_alike(stages):
    run("operf", "-d", "old", stages, 0.1, 0)
    run("operf", "-d", "new", stages, status=2)
    run("operf", "-a", "-d", "new", stages, 0.05, 0)
    assert "failed on one side only" in fails("opreport", "--fail-above=10", *BOTH)
    run("operf", "--duration=200ms", "-d", "new", stages, 0.05, 0, 0.5)
    assert "needs --per=run or --per=time" in fails("opreport", "--fail-above=10", *BOTH)
    run("opreport", "--fail-above=10", "--per=run", *BOTH)


@needs_sampling
def test_the_length_of_a_process_has_its_silence_but_not_what_was_dropped(spawn, stages):
    def length(side):
        return as_json(*BOTH)["comparison"][side]["length_ms"]

    # It works only for a moment of its 1.5 s.
    target = spawn("sh", "-c", f"sleep 0.7; exec {stages} 0.1 0 600")
    run("operf", "-d", "old", "--pid", target.pid, "--duration=1.5s", "--window=400ms")
    target = spawn(stages, 600, 0)
    run("operf", "-d", "new", "--pid", target.pid, "--duration=3s", "--window=100ms", "--keep=1s")
    span = json.loads(run("opreport", "--format=json", "session:./new").stdout)
    assert length("old") >= 1490
    assert length("new") == pytest.approx(span["end_ms"] - span["start_ms"], abs=101)


@needs_sampling
def test_a_command_under_system_wide_sampling_is_a_run(stages):
    if run("operf", "-s", "-d", "old", stages, 0.1, 0, status=None).returncode:
        pytest.skip("the whole system cannot be sampled")
    run("operf", "-s", "-d", "new", stages, 0.3, 0)
    assert as_json(*BOTH)["comparison"]["per"] == "run"
    assert as_json("--per=time", *BOTH)["comparison"]["per"] == "time"
    run("operf", "-s", "-d", "new", "sh", "-c", f"({stages} 0.05 0 &); sleep 1")
    assert as_json(*BOTH)["comparison"]["per"] == "time"


@needs_sampling
def test_wall_time_shows_a_longer_wait(stages):
    run("operf", "--wall", "-d", "old", stages, 0.05, 0, 0.1)
    run("operf", "--wall", "-d", "new", stages, 0.05, 0, 0.4)
    old, new, verdict = table("reason:sleep", *BOTH)["sleep]"]
    assert new - old == pytest.approx(0.3, abs=0.1) and verdict == "slower"
    assert table("--inclusive", "state:waiting", *BOTH)["usleep"][2] == "slower"

    run("operf", "-g", "-d", "old", stages, 0.05, 0)
    assert "only one side has wall time" in fails("opreport", "--compare=time", *BOTH)
    assert "compares shares, and not times" in run("opreport", "--format=folded", *BOTH).stderr


@needs_sampling
def test_script_functions_pair_across_directories(with_bpf):
    for side, seconds in (("old", 0.1), ("new", 0.4)):
        Path(side).mkdir()
        Path(side, "job.py").write_text(
            "import time\n"
            "def crunch():\n"
            f"    end = time.process_time() + {seconds}\n"
            "    while time.process_time() < end:\n"
            "        sum(range(9999))\n"
            "time.sleep(0.3)\n"
            "crunch()\n")
        run("operf", "-g", "-d", side, PYTHON.program, f"{side}/job.py")
    rows = [row for row in as_json("--frames=script", *BOTH)["functions"]
            if row["symbol"] == "crunch (job.py)"]
    assert len(rows) == 1 and rows[0]["time"]["change"] == pytest.approx(3e8, rel=0.3)
    assert not rows[0]["time"]["is_noise"]


def test_spans_of_a_daemon_are_scaled_to_one_length():
    """Both sides take 200 samples a second, in windows and for spans of different lengths."""
    simulate("--session-dir=old", "--span=10m", "--window=10s", "--samples=2000", "--whole-hours")
    simulate("--session-dir=new", "--span=1m", "--window=2s", "--samples=400", "--whole-hours")
    result = as_json(*BOTH)["comparison"]
    assert (result["per"], result["old"]["length_ms"], result["new"]["length_ms"]) == (
        "time", 600000, 60000)
    assert result["time"]["change_percent"] == pytest.approx(0, abs=0.001)
    assert "scaled to the length of the new, 60.0 s" in run("opreport", "--compare=time",
                                                            *BOTH).stdout
    assert as_json("--per=run", *BOTH)["comparison"]["time"]["change_percent"] == pytest.approx(-90)

    start = json.loads(run("opreport", "--format=json", "session:./old").stdout)["start_ms"] // 1000
    result = as_json("session:./old", "{", f"until:@{start + 480}", "}",
                     "{", f"since:@{start + 480}", "}")["comparison"]
    assert (result["old"]["length_ms"], result["new"]["length_ms"]) == (480000, 120000)
    assert result["time"]["is_noise"]


@needs_sampling
def test_the_manuals_job_for_ci():
    """Its workload runs for a fixed CPU time, so the machine's speed does not matter."""
    def commit(seconds):
        Path("Makefile").write_text(
            f"bench:\n\tgcc -O2 -pthread -o split {WORKLOADS}/split.c {WORKLOADS}/heavy.c\n"
            f"\techo 'exec $(CURDIR)/split {seconds}' | sed '1i#!/bin/sh' >bench; chmod +x bench\n")
        run("git", "add", "Makefile")
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m.")

    needs("git")
    job = "\n".join(manual.commands("ci")).replace("$(seq 40)", "$(seq 5)")
    Path("project").mkdir()
    os.chdir("project")
    run("git", "init")
    commit(0.1)
    run("git", "branch", "origin/main")
    commit(0.2)
    assert "slower by more than 10%: heavy" in fails("sh", "-c", job, status=3)


class MadeUp:
    """Runs with chosen counts. Each is a session in OProfile's format."""

    def __init__(self, program):
        self.program, self.addresses, self.count = program, odb.addresses(program), 0

    def record(self, counts):
        self.count += 1
        odb.write(self.program, [(self.addresses[name], count) for name, count in counts.items()],
                  session=f"run{self.count}")
        return f"run{self.count}"

    def judge(self, old, new, *options):
        return judge(map(self.record, old), map(self.record, new), *options)


def braced(sessions):
    return ["{", f"session:{','.join(sessions)}", "}"]


def judge(old, new, *options):
    return run("opreport", "--fail-above=10", *options, *braced(old), *braced(new), status=None)


@pytest.fixture
def made_up(stages):
    return MadeUp(stages)


def test_what_fails_the_limit(made_up):
    def verdict(old, new, *options):
        result = made_up.judge([old], [new], *options)
        return result.returncode, re.findall(r"slower by more than 10%: ([^,]+)", result.stderr)

    usual = {"parse": 90000, "solve": 9000, "main": 1000}
    assert verdict(usual, usual) == (0, [])
    assert verdict(usual, {**usual, "parse": 98000}) == (0, [])
    assert verdict(usual, {**usual, "parse": 110000}) == (3, ["the total", "parse"])
    assert verdict(usual, {**usual, "solve": 12000}) == (3, ["solve"])
    assert verdict(usual, {**usual, "solve": 12000}, "-e", "solve") == (0, [])
    assert verdict(usual, {**usual, "main": 3000}) == (0, [])
    assert verdict(usual, {**usual, "main": 3000}, "-t", 2) == (3, ["main"])
    assert verdict(usual, {"parse": 90000, "read_input": 9000, "main": 1000}) == (0, [])
    assert verdict(usual, {**usual, "read_input": 7000}) == (0, [])
    assert verdict(usual, {**usual, "read_input": 17000}) == (3, ["the total"])
    assert made_up.judge([usual], [{"parse": 250000}], "--fail-above=200").returncode == 0
    assert made_up.judge([usual], [{"parse": 250000}, {"parse": 260000}]).returncode == 3

    few = made_up.judge([{"parse": 40}], [{"parse": 50}])
    assert few.returncode == 0 and "above 10%, but within noise" in few.stderr
    assert "would pass as noise" in few.stderr


def test_runs_that_disagree_widen_the_noise(made_up):
    def runs(*counts):
        return [{"parse": count} for count in counts]

    old = runs(100000, 101000, 99000)
    assert made_up.judge(old, runs(120000, 121000, 119000)).returncode == 3
    result = made_up.judge(old, runs(100000, 160000, 100000), "--format=json")
    assert result.returncode == 0

    # The pooled standard error is 20,008 samples, and Student's t for 99% and 4 degrees is 4.604.
    assert json.loads(result.stdout)["comparison"]["time"]["noise"] == pytest.approx(
        4.604 * 20008 * 100000, rel=0.001)


def test_runs_that_take_turns_are_compared_in_pairs(made_up):
    """The machine's speed changes twofold, but seldom within a pair."""
    usual = [100000, 100000, 200000, 200000, 200000, 100000, 100000, 200000]
    old = [made_up.record({"parse": count}) for count in usual]
    new = [made_up.record({"parse": count + 30000 + 4000 * (-1) ** number})
           for number, count in enumerate(usual)]

    def judge_after(order):
        for second, session in enumerate(order, 10**9):
            for path in Path("oprofile_data/samples", session).rglob("*"):
                os.utime(path, (second, second))
        return judge(old, new, "--format=json")

    assert judge_after(old + new).returncode == 0
    result = judge_after(session for pair in zip(old, new) for session in pair)
    assert result.returncode == 3

    # The differences' standard error is 1,512 samples, and t for 99% and 7 degrees is 3.499.
    assert json.loads(result.stdout)["comparison"]["time"]["noise"] == pytest.approx(
        3.499 * 1512 * 100000, rel=0.001)


def test_false_alarms_and_catches_over_a_hundred_comparisons(made_up):
    """Five runs on each side, of 1,000 samples and with a spread of 3%. The seed is fixed."""
    chance = random.Random(1)
    shares = {"parse": 500, "solve": 250, "main": 120, "read_input": 70, "find_answer": 60}

    def draw(slowdown):
        speed = slowdown * chance.gauss(1, 0.03)
        return {name: round(chance.gauss(mean * speed, (mean * speed) ** 0.5))
                for name, mean in shares.items()}

    def failures(slowdown):
        new = [made_up.record(draw(slowdown)) for _ in range(25)]
        return sum(judge(chance.sample(old, 5), chance.sample(new, 5)).returncode == 3
                   for _ in range(100))

    old = [made_up.record(draw(1)) for _ in range(25)]
    assert failures(1) <= 2 and failures(1.25) >= 98


def test_options_that_do_not_fit_are_refused(made_up):
    both = [*braced([made_up.record({"parse": 5})]), *braced([made_up.record({"parse": 5})])]
    for option in ("--compare=time", "--fail-above=10", "--per=run"):
        assert "need two profiles" in fails("opreport", option, "session:run1")
    assert "leave out --compare=share" in fails("opreport", "--compare=share", "--per=run", *both)
    assert "about shares" in fails("opreport", "--compare=time", "-a", *both)
    assert "do not say how long" in fails("opreport", "--per=time", *both)
    for session in ("run1", "run2"):
        odb.write(made_up.program, [(made_up.addresses["parse"], 5)], session=session,
                  leaf="CPU_CYCLES.200000.0.all.all.all", ctr_count=200000)
    assert "one event at two rates" in fails("opreport", "--compare=time", *both)
    assert "[total]" in run("opreport", "--compare=time", "count:200000", *both).stdout
