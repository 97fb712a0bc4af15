"""The formats that other programs read, checked with those programs."""

import csv
import io
import json
import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import (HOSTILE, REFERENCE, fails, needs, needs_reference, needs_root, needs_sampling,
                     record_hostile_names, rows, run)
from terminal import on_terminal
from wall_time import seconds_by

pytestmark = needs_sampling


@pytest.fixture
def inclusive(build):
    """Records C++ with recursion and inlining. Gives each function's own and total samples."""
    run("operf", "-g", "-F", 4000, build("containers", "containers.cc"))
    own, total = Counter(), Counter()
    for line in run("opreport", "--inclusive", "-n").stdout.splitlines():
        samples, _, all_samples, _, _, name = line.split(None, 5)
        own[name] += int(samples)
        total[name] += int(all_samples)
    return own, total


@pytest.fixture(scope="session")
def pprof(public):
    needs("go")
    environment = {**os.environ, "HOME": str(public), "PPROF_TMPDIR": str(public)}
    return lambda *words: run("go", "tool", "pprof", *words, env=environment).stdout


def assert_top_agrees(theirs, ours):
    """Functions that share a name, as two clones or images may, are one in other tools."""
    names = Counter(row["symbol"] for row in report_csv("--inclusive"))
    top = [name for name, _ in ours.most_common(40) if names[name] == 1 and name != "(no symbol)"]
    assert len(top) > 20
    assert {name: theirs[name] for name in top} == {name: ours[name] for name in top}


def report_csv(*arguments):
    return list(csv.DictReader(io.StringIO(run("opreport", "--format=csv", *arguments).stdout)))


def test_pprof_gives_the_totals_of_the_inclusive_report(inclusive, pprof, build):
    run("opreport", "-o", "p.pb.gz")
    top = pprof("-top", "-sample_index=samples", "-nodefraction=0", "p.pb.gz")
    own, total = Counter(), Counter()
    for flat, cumulative, name in re.findall(r"^ +(\d+) +\S+ +\S+ +(\d+) +\S+ +(.*)", top, re.M):
        name = re.sub(r" \((partial-)?inline\)$", "", name)
        own[name], total[name] = int(flat), int(cumulative)
    assert f"of {sum(inclusive[0].values())} total" in top and "File: containers" in top
    assert_top_agrees(own, inclusive[0])
    assert_top_agrees(total, inclusive[1])

    raw = pprof("-raw", "p.pb.gz")
    assert re.search(r"Build ID: (\w+)", run("readelf", "-n", build("containers")).stdout)[1] in raw
    assert re.search(r"samples/count (cpu-clock/nanoseconds|cycles/count)\[dflt\]", raw)
    assert re.search(r"containers.cc:\d+", raw) and "application:[" in raw


def test_callgrind_annotate_gives_the_totals_of_the_inclusive_report(inclusive):
    needs("callgrind_annotate")
    run("opreport", "--format=callgrind", "-o", "out")
    event = re.search(r"^events: \S+ (\S+)", Path("out").read_text(), re.MULTILINE)[1]
    for expected, is_inclusive in zip(inclusive, ("no", "yes")):
        result = run("callgrind_annotate", f"--inclusive={is_inclusive}", "--threshold=100",
                     "--auto=no", f"--show={event}", "--show-percs=no", "out")
        found = Counter()
        for count, name in re.findall(r"^ *([\d,]+) +[^:\n]+:(.*?)(?: \[[^[]*\])?$",
                                      result.stdout, re.MULTILINE):
            found[name] += int(count.replace(",", ""))
        assert f"{sum(inclusive[0].values()):,}  PROGRAM TOTALS" in result.stdout
        assert not result.stderr
        assert_top_agrees(found, expected)


def test_json_and_csv_give_the_rows_of_the_text_report(inclusive):
    expected = [(row.symbol, row.samples) for row in rows("-t", "1")]
    assert [(row["symbol"], int(row["samples"])) for row in report_csv("-t", "1")] == expected
    profile = json.loads(run("opreport", "--format=json", "-t", "1", "-d", "-g").stdout)
    assert [(row["symbol"], row["samples"][0]) for row in profile["functions"]] == expected
    assert (profile["format"], profile["version"]) == ("opscope-profile", 1)

    samples = sum(inclusive[0].values())
    assert profile["columns"][0]["samples"] == profile["ledger"]["stored"] == samples
    assert sum(image["samples"][0] for image in profile["images"]) == samples
    assert sum(int(row["samples"]) for row in report_csv("-d")) == samples
    for function in profile["functions"]:
        assert sum(place["samples"][0] for place in function["addresses"]) == function["samples"][0]
    assert report_csv("--inclusive", "-i", "main")[0]["total_samples"] == str(inclusive[1]["main"])
    main, = json.loads(run("opreport", "--format=json", "-c", "-i", "main").stdout)["functions"]
    assert main["callers"][0]["samples"] == [inclusive[1]["main"]] and main["callees"]


@needs_root
def test_pprof_has_cpu_and_wall_time(waits, pprof):
    run("operf", "--wall", waits, "split", 0.5)
    run("opreport", "-o", "p.pb.gz")
    states = seconds_by("state")
    for index, seconds in (("wall", states.total()), ("cpu", states["running"])):
        top = pprof("-top", "-unit=ms", f"-sample_index={index}", "p.pb.gz")
        assert float(re.search(r"of ([\d.]+)ms total", top)[1]) == pytest.approx(1000 * seconds,
                                                                                 abs=0.1)
    raw = pprof("-raw", "p.pb.gz")
    assert "state:[waiting]" in raw and "reason:[sleep]" in raw


def test_filters_and_threads_reach_the_exports(split, pprof):
    run("operf", "-g", "-t", "-c", split, 0.3, "threads")
    samples = {row.symbol: row.samples for row in rows("--merge=all")}
    run("opreport", "-o", "p.pb.gz")
    assert len(set(re.findall(r"tid:\[(\d+)", pprof("-raw", "p.pb.gz")))) == 2
    run("opreport", "-o", "p.pb.gz", "-i", "heavy")
    assert " light\n" not in pprof("-top", "p.pb.gz")
    summary = re.search(r"^summary: \d+ (\d+)$",
                        run("opreport", "--format=callgrind", "-e", "heavy").stdout, re.MULTILINE)
    assert samples["light"] <= int(summary[1]) <= sum(samples.values()) - samples["heavy"]


@needs_reference
@pytest.mark.parametrize("recording", [[], ["-t", "-c"], ["-c", "-e", "cpu-clock,task-clock"]])
def test_xml_is_valid_and_holds_every_sample(split, recording):
    run("operf", "-g", *recording, "sh", "-c", f"{split} 0.1 threads; {split} 0.1")
    samples = sum(int(row["samples"]) for row in report_csv("--merge=all"))
    for view in ([], ["-d", "-g"], ["-c"], ["-t", "20"]):
        run("opreport", "-X", "-o", "p.xml", *view)
        run("xmllint", "--noout", "--schema", REFERENCE / "opreport.xsd", "p.xml")
        tree = ElementTree.parse("p.xml")
        own = [*tree.findall("binary/symbol/count"), *tree.findall("binary/module/symbol/count"),
               *tree.findall("process/thread/module/symbol/count")]
        assert "-t" in view or sum(int(count.text) for count in own) == samples


def test_hostile_names_stay_text_in_every_format(pprof):
    record_hostile_names()
    for grouping in ("--by=application", "--by=comm"):
        def report(name, *more):
            text = run("opreport", f"--format={name}", grouping, *more).stdout
            assert not re.search("[\x00-\x08\x0b-\x1f\udc80-\udcff]", text), name
            return text

        plain = HOSTILE.decode(errors="replace")
        assert plain in [row["symbol"] for row in json.loads(report("json"))["functions"]]
        xml = ElementTree.fromstring(report("xml", "-d", "-g"))
        assert any("</script>" in symbol.get("name") for symbol in xml.iter("symboldata"))
        for delimiter in ",;":
            for row in csv.reader(io.StringIO(report("csv", "-g")), delimiter=delimiter):
                assert not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in row)
        assert all(re.fullmatch(r".+ \d+", line) for line in report("folded").splitlines())
        assert all(re.match(r"$|#|\w+[:=]|0x", line) for line in report("callgrind").splitlines())
        assert report("html").count("</script>") == 2
        report("text", "-c")
        run("opreport", "-o", "p.pb.gz", grouping)
        shown = pprof("-raw", "p.pb.gz")
        assert "</script>" in shown and "\x1b" not in shown
    assert "\x1b" not in run("opannotate", "-a").stdout


def test_binary_output_is_refused_on_a_terminal_and_bad_options_by_name(split):
    run("operf", split, 0.1)
    status, said = on_terminal("opreport", "--format=pprof")
    assert status == 1 and "-o profile.pb.gz" in said
    assert "callgrind" in fails("opreport", "--format=svg")
    assert "takes no --callgraph" in fails("opreport", "--format=csv", "-c")
    assert "takes no --accumulated" in fails("opreport", "-X", "-a")
    assert "nested rows" in fails("opreport", "-l", "-%")
    run("opreport", "-o", "kept.html", "--format=text")
    assert Path("kept.html").read_text().startswith("CPU:")


@pytest.mark.parametrize("action", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_ends_a_report_quietly(split, action):
    run("operf", split, 0.1)
    reader, writer = os.pipe()
    os.close(reader)
    for tool in (["opreport", "-l"], ["opannotate", "-a", "-i", "heavy"]):
        result = subprocess.run([*tool, "--session-dir=oprofile_data"], stdout=writer,
                                stderr=subprocess.PIPE, text=True,
                                preexec_fn=lambda: signal.signal(signal.SIGPIPE, action))
        assert "pipe" not in result.stderr and result.returncode in (0, -signal.SIGPIPE)
    os.close(writer)


def test_a_slow_report_shows_progress_and_wipes_it(split, spawn):
    run("operf", split, 0.1)
    os.mkfifo("slow")
    spawn("sh", "-c", "sleep 2.5; cat slow >/dev/null")
    status, shown = on_terminal("opreport", "-o", "slow")
    assert status == 0 and "opreport: 1 s: " in shown and shown.endswith("\r\033[K")
