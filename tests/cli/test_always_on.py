"""Looking back in time, and staying within bounds."""

import re
import shutil
import time
from pathlib import Path

import pytest

import session_reader
from support import (fails, folded, has_samples, ledger, needs_root, needs_sampling, rows,
                     run, samples_by_symbol, simulate)

DATA = Path("oprofile_data")
MINUTE, HOUR = 60, 3600


def total(*specification):
    return sum(row.samples for row in rows(*specification))


def disk_usage():
    return int(run("du", "-s", "--block-size=1", DATA).stdout.split()[0])


def test_since_and_until_choose_windows_by_their_start(monkeypatch):
    monkeypatch.setenv("TZ", "<+0530>-5:30")
    start = simulate("--span=50m", "--samples=10")["start"]

    def local(offset, form="%Y-%m-%d %H:%M:%S"):
        return time.strftime(form, time.gmtime(start + offset + 330 * MINUTE))

    assert total() == 3000
    assert total(f"since:@{start + 600}") == 2400
    assert total(f"since:{local(595)}", f"until:{local(900, '%H:%M:%S')}") == 300
    assert 590 - 10 * 3 <= total("since:10m") <= 600
    heading = run("opreport", f"since:@{start + 595}", f"until:@{start + 895}").stdout
    assert f"Span: {local(600)} to {local(900)}" in heading

    run("oparchive", "-o", "archive", f"since:@{start + 600}", f"until:@{start + 1200}")
    assert total("archive:archive") == 600
    both = run("opreport", "-l", "{", f"until:@{start + 600}", "}", "{", "since:10m", "}").stdout
    assert f"Old span: {local(0)} to {local(600)}" in both


def test_an_empty_range_says_what_there_is():
    simulate("--span=10m", "--ago=3h", "--samples=1")
    assert re.search(r"\d\d:\d\d:\d\d to ", fails("opreport", "since:1h"))
    assert "neither a time ago" in fails("opreport", "since:teatime")
    assert "is not after since:" in fails("opreport", "since:1h", "until:2h")


def test_only_the_windows_asked_for_are_read():
    simulate("--span=50m", "--samples=10")
    shutil.rmtree(DATA / "samples/current/00000001")
    assert "damaged" in run("opreport").stderr
    assert "damaged" not in run("opreport", "since:20m").stderr


def test_old_windows_merge_and_every_stack_keeps_its_count():
    common = ["--span=52h", "--window=30s", "--samples=3"]
    simulate(*common)
    simulate(*common, "--no-merge", "--session-dir=unmerged")
    assert folded() == folded("--session-dir=unmerged")

    starts = sorted({entry.window_start // 10**9 for entry in session_reader.entries(DATA)})
    for start, following in zip(starts[1:], starts[2:]):
        age = starts[-1] - start
        if age > 49.1 * HOUR:
            assert (start % HOUR, following - start) == (0, HOUR)
        elif 2.1 * HOUR < age < 48 * HOUR:
            assert (start % MINUTE, following - start) == (0, MINUTE)
        elif age < HOUR:
            assert following - start == 30


def test_a_week_stays_under_its_size_and_accounts_for_what_went():
    fed = simulate("--span=7d", "--window=5m", "--samples=150", "--stacks=5000", "--max-size=2M")
    assert 2**20 < disk_usage() <= fed["peak_size"] <= 2 * 2**20
    assert "for --max-size" in fed["log"]
    dropped = re.search(r"--max-size: ([\d,]+) samples", run("opreport", "--stats").stdout)
    assert total() + int(dropped[1].replace(",", "")) == fed["samples"]
    assert total(f"since:@{fed['start'] + 167 * HOUR}") == 150 * 12


def test_keep_drops_only_what_is_older():
    fed = simulate("--span=10h", "--window=1m", "--samples=1", "--keep=4h")
    assert 240 <= total() <= 240 + 240 // 8 + 1
    assert re.search(r"dropped the \d+ samples from .* for --keep", fed["log"])
    assert "dropped" in run("opreport", "since:6h").stderr


def test_a_segment_that_ends_during_a_merge_is_not_dropped_early():
    simulate("--whole-hours", "--span=599m", "--window=1m", "--samples=1", "--keep=4h")
    assert 240 <= total() <= 240 + 240 // 8 + 1


@needs_sampling
def test_images_go_with_the_last_samples_that_used_them(build):
    one, two = (build(f"split-{name}", "split.c", "heavy.c", f"-DHEAVY={name}") for name in "ab")
    run("operf", "--keep=1s", "--window=100ms", "sh", "-c", f"{one} 0.3; {two} 4")
    assert "a" not in samples_by_symbol() and "b" in samples_by_symbol()
    kept = [path.read_bytes() for path in DATA.glob("images/*.elf")]
    assert two.read_bytes() in kept and one.read_bytes() not in kept


@pytest.mark.parametrize("option, cause", [("--keep=1ms", "at least 1s"),
                                           ("--max-size=1000", "with a unit"),
                                           ("--keep=ages", "is not a time")])
def test_bad_bounds_are_refused(option, cause):
    assert cause in fails("opcontrol", option)


def test_bounds_are_saved_and_shown():
    run("opcontrol", "--keep=7d", "--max-size=1G")
    assert {"KEEP=7d", "MAX_SIZE=1G"} <= set(Path(".oprofile/daemonrc").read_text().split())
    assert "1G" in run("opcontrol", "--status").stdout


@needs_root
def test_a_restarted_daemon_goes_on_with_other_events(daemon_dir, split, tasks):
    run("opcontrol", "--start", "--event=cpu-clock")
    run(split, 0.3)
    run("opcontrol", "--shutdown")
    before = samples_by_symbol(split)["heavy"]
    between = f"@{time.time()}"
    run("opcontrol", "--start", "--event=page-faults:1")
    run(split, 0.01)
    run("opcontrol", "--shutdown")
    assert samples_by_symbol(split, "event:cpu-clock")["heavy"] == before > 100
    assert "page-faults" not in run("opreport", f"until:{between}").stdout
    assert "cpu-clock" not in run("opreport", f"since:{between}").stdout
    assert has_samples(f"since:{between}", split) and ledger()["unreadable"] == 0


@pytest.mark.parametrize("damage", [b"", b"\xff" * 40], ids=["emptied", "overwritten"])
def test_a_damaged_manifest_costs_no_samples(damage):
    simulate("--span=30m", "--samples=5")
    expected = folded()
    with open(DATA / "samples/current/manifest", "r+b" if damage else "wb") as manifest:
        manifest.seek(100 if damage else 0)
        manifest.write(damage)
    assert folded() == expected and "damaged" in run("opreport").stderr
    simulate("--span=10s", "--samples=5")
    assert total() == 905


def test_a_damaged_segment_is_left_out_of_merges():
    simulate("--span=1h", "--ago=5h", "--samples=5", "--no-merge")
    victim = DATA / "samples/current/00000003/0.samples"
    content = bytearray(victim.read_bytes())
    content[len(content) // 2] ^= 0xff
    victim.write_bytes(content)
    assert ledger()["unreadable"] == 5
    assert "are not merged" in simulate("--span=10m", "--samples=1")["log"]
    assert ledger()["unreadable"] == 5 and total() == 1800 - 5 + 60
    assert len(list(DATA.glob("samples/current/0*"))) < 8
