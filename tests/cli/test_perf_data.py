"""opimport with perf's recordings: those of real PMUs, and those that perf makes here."""

import csv
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import perf_file
import session_reader
from support import (WORKLOADS, fails, folded, ledger, needs, needs_root, needs_sampling, rows, run,
                     samples_by_symbol)

REFERENCE = Path(os.environ.get("PERF_DATA_REFERENCE") or "/nonexistent")
needs_recordings = pytest.mark.skipif(
    not REFERENCE.is_dir(), reason="PERF_DATA_REFERENCE does not name the recordings of real PMUs")

# These samples were taken in the kernel. perf 6.1 calls them unknown, because the first recording
# has no mapping for the kernel, and the second has none at that address.
IN_THE_KERNEL = {"piped.header_features_aligned-6.12.data": ("vmlinux", 2),
                 "lost_samples-4.4.data": ("[other kernel code]", 1)}


def expected_counts(name):
    counts = Counter()
    with open(REFERENCE / "expected.tsv") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            image = re.sub(r"^\[(?!vdso|unknown)(.*)\]$", r"\1.ko",
                           row["image"].replace("[kernel.kallsyms]", "vmlinux"))
            if row["file"] == name:
                counts[re.sub(r":[upk]+\b", "", row["event"]), image] += int(row["samples"])
    image, count = IN_THE_KERNEL.get(name, ("", 0))
    return counts + Counter({("cycles", image): count}) - Counter({("cycles", "[unknown]"): count})


@needs_recordings
@pytest.mark.parametrize("name", sorted(path.name for path in REFERENCE.glob("*.data")) or [""])
def test_recordings_of_real_pmus_give_perfs_counts(name):
    run("opimport", REFERENCE / name)
    events = session_reader.runs(Path("oprofile_data"))[0].events
    counts = session_reader.total_by(
        Path("oprofile_data"),
        lambda entry: (events[entry.event].name, os.path.basename(entry.image.path)))
    assert counts == expected_counts(name)
    assert ledger()["stored"] == counts.total()


@needs_recordings
def test_what_real_recordings_have_besides_samples():
    assert "intel_pt// is left out" in run("opimport", REFERENCE / "intel_pt-4.14.data").stderr
    assert "intel_pt// is left out" in run("opreport", "--stats").stdout
    run("opimport", REFERENCE / "lost_samples-4.4.data")
    assert ledger()["Samples lost by the kernel"] == 2
    run("opimport", REFERENCE / "throttle-3.8.data")
    assert ledger()["Throttled, in ms"] + ledger()["Throttled while idle, in ms"] > 0
    run("opimport", REFERENCE / "callgraph_and_branch-3.8.data")
    assert max(line.count(";") for line in folded()) > 20
    assert re.search(r"have [\d,]+ taken branches", run("opreport", "--branches").stdout)
    for name in ("page.html", "profile.pb.gz", "profile.json"):
        run("opreport", "-o", name)


@pytest.fixture
def record():
    needs("perf")

    def with_perf(*arguments):
        result = run("perf", "record", "-o", "perf.data", "-e", "cpu-clock", "-F", 2000, *arguments,
                     status=None)
        if result.returncode:
            pytest.skip(f"perf cannot record that here: {result.stderr.strip()[:200]}")

    return with_perf


def perfs_functions(program):
    text = run("perf", "script", "-i", "perf.data", "-G", "-F", "ip,sym,dso").stdout
    return Counter(re.findall(rf"\w+ (\w+) \({re.escape(str(program))}\)", text))


@needs_sampling
@pytest.mark.parametrize("options", [[], ["-g"], ["--call-graph=dwarf", "-z"], ["--buildid-mmap"],
                                     pytest.param(["-a"], marks=needs_root)], ids=str)
def test_the_functions_are_those_of_perf(record, split, options):
    record(*options, split, 0.2)
    run("opimport", "perf.data")
    expected = perfs_functions(split)
    assert expected["heavy"] > expected["light"] > 0
    ours = samples_by_symbol(f"lib-image:{split}")
    assert (ours["heavy"], ours["light"]) == (expected["heavy"], expected["light"])


@needs_root
def test_kernel_functions_and_chains_are_those_of_perf(record):
    record("--call-graph=dwarf", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=10000")
    run("opimport", "perf.data")
    hottest, count = perfs_functions("[kernel.kallsyms]").most_common(1)[0]
    assert samples_by_symbol("lib-image:vmlinux")[hottest] == count
    assert any("__libc_start_main" in line and "vfs_read" in line for line in folded())


@needs_sampling
def test_a_pipe_with_copies_of_stacks_is_unwound(record, split):
    record("true")
    run("sh", "-c", f"perf record -q -e cpu-clock --call-graph=dwarf -o - {split} 0.2 | opimport -")
    in_heavy = [line for line in folded() if re.search(r";heavy \d+$", line)]
    assert in_heavy and all(line.startswith("split;_start;") and ";main;heavy" in line
                            for line in in_heavy)


@needs_sampling
def test_a_group_gives_a_column_for_each_event(record, split):
    record("-e", "{task-clock,page-faults}", split, 0.1)
    run("opimport", "perf.data")
    printed = Counter(run("perf", "script", "-i", "perf.data", "-F", "event").stdout.split())
    for event in ("cpu-clock", "task-clock"):
        expected = sum(count for name, count in printed.items() if name.startswith(event))
        assert ledger(f"event:{event}")["reported"] == expected > 0


@needs_sampling
def test_a_rebuilt_binary_is_never_used_but_perfs_cache_is(record, split):
    shutil.copy(split, "program")
    record("./program", 0.1)
    run("gcc", "-O0", "-pthread", "-Dheavy=other", "-Dlight=another", "-o", "program",
        WORKLOADS / "split.c", WORKLOADS / "heavy.c", "-Wl,--build-id")
    run("opimport", "-o", "cached", "perf.data")
    assert rows("--session-dir=cached")[0].symbol == "heavy"

    shutil.rmtree(".debug")
    run("opimport", "perf.data")
    report = run("opreport", "-l", "lib-image:program")
    assert "other" not in report.stdout and "heavy" not in report.stdout
    assert "this build of it was not found" in report.stderr

    Path("copies").mkdir()
    shutil.copy(split, "copies/program")
    run("opimport", "-o", "given", "--image-path=copies", "perf.data")
    assert rows("--session-dir=given")[0].symbol == "heavy"


@pytest.fixture
def recording(build):
    program = build("split-fixed", "split.c", "heavy.c", "-fno-pie", "-no-pie")
    made = perf_file.Recording()
    made.run(program)
    heavy = int(re.search(r"(\w+) T heavy", run("nm", program).stdout)[1], 16)
    for _ in range(1000):
        made.sample(heavy)
    return made


@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_a_cut_recording_gives_what_is_there_and_says_so(recording, form):
    data = getattr(recording, form)()
    size = len(recording.records[-1])
    end = data.rindex(recording.records[-1]) + size
    Path("perf.data").write_bytes(data[:end - 300 * size - 5])
    assert "all that came after is missing" in run("opimport", "perf.data").stderr
    report = run("opreport", "-l")
    assert "all that came after is missing" in report.stderr
    assert samples_by_symbol() == {"heavy": 699}


def test_a_damaged_record_is_counted_and_the_rest_is_kept(recording):
    recording.records[500] = perf_file.record(perf_file.SAMPLE, bytes(8))
    Path("perf.data").write_bytes(recording.as_file())
    assert "1 record of perf's is damaged" in run("opimport", "perf.data").stderr
    assert samples_by_symbol() == {"heavy": 999}


def test_a_bad_input_leaves_the_last_session_alone(recording):
    Path("perf.data").write_bytes(recording.as_file())
    run("opimport", "perf.data")
    Path("short.data").write_bytes(recording.as_file()[:50])
    assert "ends within its header" in fails("opimport", "short.data")
    assert "not a recording of perf" in fails("opimport", "-", input="something else entirely")
    with subprocess.Popen(["cat", "perf.data"], stdout=subprocess.PIPE) as cat:
        assert "give its path" in fails("opimport", "-", stdin=cat.stdout)
    assert samples_by_symbol() == {"heavy": 1000}
    run("opimport", "perf.data")
    assert samples_by_symbol("session:previous") == {"heavy": 1000}


@pytest.mark.parametrize("command", [["opreport", "perf.data"], ["opannotate", "-s", "perf.data"],
                                     ["opreport", "--session-dir=perf.data"],
                                     ["oparchive", "-o", "out", "perf.data"]], ids=str)
def test_the_other_tools_say_how_to_import(recording, command):
    Path("perf.data").write_bytes(recording.as_file())
    assert 'run "opimport perf.data"' in fails(*command)
