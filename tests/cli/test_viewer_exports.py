"""The structure and totals of --format=firefox and --format=speedscope."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import odb
from scripts import PYTHON
from support import (HOSTILE, TOP, fails, needs_root, needs_sampling, record_hostile_names, run,
                     simulate)
from viewer_files import (both_formats, export, names_of, read_tracks, reported_totals,
                          reported_weight, samples_of, weight_through, weights_by)

FORMATS = ("firefox", "speedscope")


def assert_nothing_is_lost(tracks, *arguments):
    assert sum(track.weight for track in tracks) == reported_weight(*arguments)


@needs_sampling
def test_each_thread_has_a_track_with_the_reports_weights(split):
    run("operf", "-g", "-t", split, 0.15, "threads")
    totals = reported_totals("--merge=all")
    for tracks in both_formats():
        assert len({track.tid for track in tracks}) == len(tracks) >= 2
        assert len({track.pid for track in tracks}) == 1
        assert tracks == sorted(tracks, key=lambda track: -track.weight)
        assert_nothing_is_lost(tracks, "--merge=all")
        for track in tracks:
            assert track.weight == reported_weight(f"tid:{track.tid}")
        assert {name: weight_through(name, tracks) for name in totals} == totals
    process, = read_tracks("firefox", "--merge=tid")
    assert (process.pid, process.tid) == (tracks[0].pid, 0)
    assert_nothing_is_lost([process], "--merge=all")
    included = read_tracks("firefox", "-i", "heavy")
    assert sum(track.weight for track in included) == totals["heavy"]
    excluded = read_tracks("speedscope", "-e", "heavy")
    assert not weight_through("heavy", excluded) and weight_through("light", excluded)


@needs_sampling
def test_inlined_frames_have_their_files_and_lines(build):
    program = build("inlined-for-viewers", "inlined.cc")
    source = (TOP / "tests/workloads/inlined.cc").read_text().splitlines()
    run("operf", "-g", program)
    firefox, speedscope = (weights_by(lambda stack: stack[-3:], tracks).most_common(1)[0][0]
                           for tracks in both_formats())
    for stack in firefox, speedscope:
        assert [frame.name.split("(")[0] for frame in stack] == [
            "demo::outer", "demo::middle", "demo::innermost"]
        assert all(frame.file.endswith("/inlined.cc") for frame in stack)
    assert [frame.is_inlined for frame in firefox] == [False, True, True]
    assert "middle(value)" in source[firefox[0].line - 1]
    assert "innermost(value)" in source[firefox[1].line - 1]
    for tracks in both_formats("--no-inline"):
        assert not weight_through(firefox[1].name, tracks)


@needs_root
def test_states_and_reasons_are_frames_and_categories(waits):
    run("operf", "--wall", waits, "split", 0.3)
    running, sleeping = reported_weight("state:running"), reported_weight("reason:sleep")
    firefox, speedscope = both_formats()
    for tracks in firefox, speedscope:
        assert {track.name for track in tracks} == {"waits", "helper"}
        assert_nothing_is_lost(tracks)
        assert weight_through("[waiting: sleep]", tracks) == sleeping
    categories = weights_by(lambda stack: stack[-1].category, firefox)
    assert categories["Waiting: sleep"] == sleeping
    assert sum(track.cpu for track in firefox) == running
    assert firefox[0].cpu >= firefox[1].cpu
    for tracks in both_formats("--by=state"):
        assert weights_by(lambda stack: stack[0].name, tracks)["running"] == running


@needs_root
def test_threads_beyond_the_busiest_share_a_track(waits, spawn):
    target = spawn(waits, "sleepers", 400, stdout=subprocess.PIPE)
    assert target.stdout.readline() == "ready\n"
    run("operf", "--wall", "--pid", target.pid, "--duration=200ms")
    for tracks in both_formats():
        assert 200 < len(tracks) <= 202 and all(track.tid for track in tracks[:200])
        pool, = (track for track in tracks[200:] if track.name.startswith("sleeper"))
        assert pool.name.endswith(" threads)") and (pool.pid, pool.tid) == (target.pid, 0)
        assert_nothing_is_lost(tracks)


def test_the_number_of_tracks_is_bounded_and_merge_joins_them():
    for pid in range(1, 321):
        odb.write("/missing", [(0, pid)], leaf=f"CPU_CYCLES.100000.0.{pid}.{pid}.all")
    tracks = read_tracks("firefox", "--merge=tid")
    assert [track.pid for track in tracks] == [*range(320, 20, -1), 0]
    assert tracks[-1].name.startswith("[others] (20 threads)")
    assert_nothing_is_lost(tracks, "--merge=all")
    everything, = read_tracks("speedscope", "--merge=tgid")
    assert_nothing_is_lost([everything], "--merge=all")


def test_a_threshold_drops_stacks(split):
    places = odb.addresses(split)
    odb.write(split, [(places["heavy"], 30), (places["light"], 10)])
    for tracks in both_formats("-t", 40):
        assert list(weights_by(names_of, tracks)) == [("heavy",)]


@needs_root
def test_frames_chooses_the_frames_of_scripts(with_bpf, record_script):
    record_script(PYTHON, ["-g"], 0.1, "through_c")
    for name in FORMATS:
        frames = {choice: {frame for sample in samples_of(read_tracks(name, f"--frames={choice}"))
                           for frame in sample.stack if frame.name.endswith(" (shapes.py)")}
                  for choice in ("mixed", "native")}
        assert frames["mixed"] and not frames["native"]
        assert {frame.file for frame in frames["mixed"]} == {str(PYTHON.shapes)}
        assert name != "firefox" or {frame.category for frame in frames["mixed"]} == {"Script"}


@needs_sampling
def test_each_event_has_tracks_in_its_own_unit(split):
    run("operf", "-g", "-e", "page-faults:1,task-clock:1000000", split, 0.05)
    for tracks in both_formats():
        assert {track.name: (track.is_time, track.weight) for track in tracks} == {
            "split [page-faults]": (False, reported_weight("event:page-faults")),
            "split [task-clock]": (True, reported_weight("event:task-clock"))}
    faults, = read_tracks("firefox", "event:page-faults")
    assert faults.name == "split [page-faults]" and faults.cpu is None


@needs_sampling
def test_samples_without_stacks_are_truncated_only_among_others(split):
    run("operf", split, 0.05)
    for tracks in both_formats():
        assert not weight_through("[truncated]", tracks)
        assert ("heavy",) in weights_by(names_of, tracks)
        assert_nothing_is_lost(tracks)
    run("operf", "-g", split, 0.05)
    for tracks in both_formats("session:current,previous"):
        assert ("[truncated]", "heavy") in weights_by(names_of, tracks)
        assert_nothing_is_lost(tracks, "session:current,previous")


def test_oprofiles_recordings_have_neither_threads_nor_time(split):
    odb.write(split, [(odb.addresses(split)["heavy"], 30)])
    for track, in both_formats():
        assert (track.name, track.pid, track.tid) == ("split [CPU_CYCLES]", 0, 0)
        assert weights_by(names_of, [track]) == {("heavy",): 30 * 100000}


def test_each_window_is_at_its_time_and_has_sorted_stacks():
    window = 10 * 10**9
    simulate("--span=1m", "--samples=50", "--services=1", "--window=10s")
    for track, in both_formats():
        weights = [sum(sample.weight for sample in track.samples if sample.start // window == index)
                   for index in range(6)]
        assert weights == [reported_weight() // 6] * 6
    track, = read_tracks("speedscope")
    first = [names_of(sample.stack) for sample in track.samples if sample.start < window]
    assert first == sorted(first)
    assert "order within 10" in export("firefox")["meta"]["product"]


@needs_sampling
def test_hostile_names_stay_text():
    record_hostile_names()
    for name in FORMATS:
        run("opreport", "-o", f"out.{name}")
        text = Path(f"out.{name}").read_text(encoding="utf-8")
        assert "<" not in text and "\x1b" not in text
        tracks = read_tracks(name)
        assert tracks[0].name.startswith("=\"<b>;@\n\x1b\ufffd")
        assert weight_through(HOSTILE.decode(errors="replace"), tracks)


def test_suffixes_and_refusals():
    simulate("--span=1m", "--samples=10")
    for name, member in (("x.firefox", "threads"), ("x.speedscope", "profiles"),
                         ("x.json", "ledger"), ("x.speedscope.json", "ledger")):
        run("opreport", "-o", name)
        assert member in json.loads(Path(name).read_text())
    for name in FORMATS:
        assert "takes no comparison" in fails("opreport", f"--format={name}", "{", "}", "{", "}")
        assert "no stack is left" in fails("opreport", "-o", f"x.{name}", "-t", 100)
        assert Path(f"x.{name}").stat().st_size


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_released_sessions_can_be_exported(version):
    shutil.copytree(TOP / "tests/sessions" / version, "oprofile_data")
    columns = export("json", "--merge=all")["columns"]
    for tracks in both_formats():
        assert sum(track.weight for track in tracks) == sum(each["weight"] for each in columns)
