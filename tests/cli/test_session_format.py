"""What format 2 carries, how it treats data of a later version, and how it lives with format 1."""

import os
import re
import shutil
import struct
import zlib
from collections import Counter
from pathlib import Path

import pytest

import session_reader as reader
from chains import folded
from session_reader import Context, Event, Image, Place
from support import (BUILD, TOP, fails, ledger, needs_root, run, samples_by_symbol, simulate,
                     wait_until)

DATA = Path("oprofile_data")
CURRENT = DATA / "samples/current"
ARCHIVED = Path("archive/var/lib/oprofile")
HOUR_NS = 3600 * 10**9

# What tests/tools/every_field.c writes, with the keys and kinds of doc/session-format.md.
START = 1577837340 * 10**9
SHELL = ((6, 1), (7, START - 1), (9, "sh"))
PROCESS = ((6, 7), (7, START - 7), (8, SHELL), (9, "py"), (9, "app.py"))
MAIN = ((10, "python"), (11, "main"), (12, "app.py"), (13, 3))
GET = ((10, "python"), (11, "Queue.get"), (12, "app.py"), (13, 10))
PROGRAM, SCRIPTS = Image(1, "", "/bin/py"), Image(8, "", "[python]")


def thread(name, state, *others):
    return Context("/bin/py", "py", "/", 0, 0, 0, 0, ((1, name), (2, state), (5, PROCESS), *others))


LABELS = (4, "user=ann"), (4, "phase=2")
WAITER = Place(0, thread("waiter", 2, (3, "lock"), *LABELS, (1000, "later")),
               SCRIPTS, GET, (0x20, MAIN, 0x10))
HOLDER = Place(0, thread("holder", 0), PROGRAM, 0x30, (MAIN, 0x10))
TARGET = HOLDER._replace(offset=0x40, callers=())
ENTRIES = {WAITER: (6 * 3, 6 * 3000), HOLDER: (6 * 2, 6 * 2001)}
LINKS = {(1, HOLDER, TARGET): (7 * 5, 7), (2, TARGET, HOLDER): (7 * 4, 0),
         (3, HOLDER, WAITER): (7, 7 * 500), (99, TARGET, TARGET): (7 * 2, 7 * 3)}
FIRST_RUN = reader.Run(1, "every-field", [Event("traffic", 1, 2, 2**64 - 1, "bytes")], [],
                       ((1000, 5),))


def write_every_field(*features):
    run(BUILD / "tests/tools/every-field", DATA, *features)


def add_up(items):
    """Sums the counts and the weights of items that end in those two."""
    totals = {}
    for *key, count, weight in items:
        before = totals.get(tuple(key), (0, 0))
        totals[tuple(key)] = before[0] + count, before[1] + weight
    return totals


def entry_totals(segments):
    return add_up(entry[2:] for segment in segments for entry in segment.entries())


def assert_has_every_field(directory, name="current"):
    segments = [segment for segment in reader.segments(directory, name) if segment.run.number == 1]
    assert reader.runs(directory, name)[0] == FIRST_RUN
    assert all(segment.run == FIRST_RUN for segment in segments)
    assert entry_totals(segments) == ENTRIES
    assert add_up(link for segment in segments for link in segment.links()) == LINKS


def let_the_daemon_work(*options):
    """Appends a run of 30 windows. After each, the daemon's code merges or drops what is due."""
    return simulate("--span=5m", "--samples=1", *options)


def files_of(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def assert_no_spare_stack_table():
    on_disk = {int(path.suffix[1:]) for path in CURRENT.glob("*s.0*")}
    assert on_disk <= {listing.stack_table for listing in reader.listings(DATA)}


def test_every_field_is_written_as_documented():
    write_every_field()
    assert_has_every_field(DATA)
    assert [listing.stack_table for listing in reader.listings(DATA)] == [1, 1]
    assert (CURRENT / "leaves.00000001").exists()
    assert ledger()["reported"] == 30


def test_the_stored_session_has_every_field():
    shutil.copytree(TOP / "tests/sessions/v2", DATA)
    run("oparchive", "-o", "archive", "session:every-field")
    assert_has_every_field(ARCHIVED, "every-field")


def test_every_field_survives_merging():
    write_every_field()
    let_the_daemon_work()
    assert [each.resolution for each in reader.listings(DATA) if each.run == 1] == [HOUR_NS]
    assert_has_every_field(DATA)
    assert_no_spare_stack_table()


def test_every_field_survives_oparchive():
    write_every_field()
    run("oparchive", "-o", "archive")
    assert_has_every_field(ARCHIVED)


def test_an_archive_keeps_the_links_that_lead_to_what_it_selects():
    write_every_field()
    run("oparchive", "-o", "archive", "image:/bin/py")
    segments = list(reader.segments(ARCHIVED))
    assert entry_totals(segments) == {HOLDER: ENTRIES[HOLDER]}
    assert {link.kind for segment in segments for link in segment.links()} == {1, 2, 99}


@pytest.mark.parametrize("has_manifest", [True, False])
def test_an_unknown_feature_is_refused_by_name(has_manifest):
    write_every_field("telepathy")
    assert reader.runs(DATA)[0].features == ["telepathy"]
    if not has_manifest:
        (CURRENT / "manifest").unlink()
    before = files_of(CURRENT)
    for command in (["opreport"], ["oparchive", "-o", "archive"],
                    [BUILD / "tests/tools/every-field", DATA]):
        assert 'needs a later opscope (feature "telepathy"); upgrade' in fails(*command)
    assert files_of(CURRENT) == before


def frame_block(kind, body, is_required=True):
    head = struct.pack("<HBBI", 0xb10c, kind, is_required, len(body))
    return head + struct.pack("<I", zlib.crc32(head + body)) + body


def change_last_block(path, kind, change):
    """The blocks before it keep their places."""
    data, start, offset = path.read_bytes(), None, 12
    while offset < len(data):
        found, _, end = reader.block_at(data, offset)
        start, offset = offset if found == kind else start, end
    _, payload, end = reader.block_at(data, start)
    path.write_bytes(data[:start] + change(payload.data) + data[end:])


def with_a_field(kind):
    return kind, lambda body: frame_block(kind, body + b"\7")


def after_a_block(kind):
    return kind, lambda body: frame_block(200, b"new", is_required=False) + frame_block(kind, body)


def with_a_field_in_a_record(kind):
    def change(body):
        payload = reader.Cursor(body)
        head = body[:1] if kind != reader.SEGMENTS else b""
        payload.at = len(head)
        record = payload.bytes() + b"\7"
        return frame_block(kind, head + bytes([len(record)]) + record + body[payload.at:])

    return kind, change


def with_a_column(body):
    """The block must have one group."""
    group = reader.Cursor(body)
    group.numbers(3)
    columns = bytes([body[group.at] | 8])
    return frame_block(reader.ENTRIES, body[:group.at] + columns + body[group.at + 1:] + b"\2ab")


@pytest.mark.parametrize("name, kind, change", [
    ("00000002/index", *after_a_block(reader.WINDOW)),
    ("00000002/index", *with_a_field(reader.WINDOW)),
    ("00000002/index", *with_a_field(reader.RUN)),
    ("00000002/index", *with_a_field_in_a_record(reader.CONTEXTS)),
    ("00000002/index", *with_a_field_in_a_record(reader.IMAGES)),
    ("00000002/0.samples", reader.ENTRIES, with_a_column),
    ("00000002/links", *with_a_field(reader.LINKS)),
    ("nodes.00000001", *after_a_block(reader.NODES)),
    ("leaves.00000001", *after_a_block(reader.LEAVES)),
], ids=["block", "window", "run", "context", "image", "column", "links", "nodes", "leaves"])
def test_optional_data_in_a_segment_is_skipped_but_never_dropped(name, kind, change):
    write_every_field()
    expected = run("opreport", "--format=folded")
    change_last_block(CURRENT / name, kind, change)
    changed = (CURRENT / name).read_bytes()
    found = run("opreport", "--format=folded")
    assert (found.stdout, found.stderr) == (expected.stdout, expected.stderr)

    assert "data from a later opscope" in fails("oparchive", "-o", "archive")
    assert not (ARCHIVED / "samples/current").exists()
    assert re.search("are not merged: .*data from a later opscope", let_the_daemon_work()["log"])
    assert (CURRENT / name).read_bytes() == changed
    assert ledger("event:traffic")["reported"] == 30


@pytest.mark.parametrize("kind, change", [
    after_a_block(reader.SEGMENTS), with_a_field(reader.SESSION), with_a_field(reader.RUN),
    with_a_field_in_a_record(reader.SEGMENTS),
    (reader.SESSION, lambda body: frame_block(reader.SESSION, body[:-1] + b"\2")),
], ids=["block", "session", "run", "segment", "flag"])
def test_optional_data_in_the_manifest_is_skipped_but_never_dropped(kind, change):
    write_every_field()
    change_last_block(CURRENT / "manifest", kind, change)
    before = files_of(CURRENT)
    assert ledger()["reported"] == 30 and "damaged" not in run("opreport").stderr
    assert "data from a later opscope" in fails("oparchive", "-o", "archive")
    assert "data from a later opscope" in fails(BUILD / "tests/tools/every-field", DATA)
    assert files_of(CURRENT) == before


@pytest.mark.parametrize("name", ["nodes.00000001", "leaves.00000001"])
def test_a_lost_stack_table_is_damage_that_keeps_the_counts(name):
    write_every_field()
    (CURRENT / name).unlink()
    assert "is damaged" in run("opreport", "--format=folded").stderr
    assert sum(folded().values()) == 30
    assert "are not merged" in let_the_daemon_work()["log"]


def test_a_rebuilt_manifest_keeps_the_stack_table_of_a_dropped_segment():
    simulate("--whole-hours", "--span=40m", "--samples=20")
    shutil.rmtree(CURRENT / "00000001")
    (CURRENT / "manifest").unlink()
    expected = folded()
    assert sum(expected.values()) == 30 * 6 * 20
    write_every_field()
    assert {listing.stack_table for listing in reader.listings(DATA) if listing.run == 1} == {1}
    assert folded("event:cpu-clock") == expected


def test_a_segment_that_is_set_aside_takes_its_stack_table_along():
    write_every_field()
    write_every_field()
    nodes = (CURRENT / "nodes.00000001").read_bytes()
    for name in ("00000001/index", "00000002/index", "00000003/index", "manifest"):
        (CURRENT / name).write_bytes(b"")
    write_every_field()
    assert (CURRENT / "00000001.damaged/nodes.00000001").read_bytes() == nodes
    assert (CURRENT / "nodes.00000003").exists(), "segment 4 still uses it"
    assert_no_spare_stack_table()


@pytest.mark.parametrize("bound", ["--keep=3h", "--max-size=1M"])
def test_stack_tables_go_with_the_last_segments_that_use_them(bound):
    fed = simulate("--span=14h", "--window=5m", "--samples=300", "--stacks=600", "--no-merge",
                   "--whole-hours", bound)
    listings = list(reader.listings(DATA))
    assert 1 < listings[0].stack_table < listings[-1].stack_table
    assert len({listing.stack_table for listing in listings}) < len(listings)
    assert_no_spare_stack_table()
    assert sum(folded().values()) == sum(listing.samples for listing in listings)
    assert "damaged" not in run("opreport", "--format=folded").stderr
    assert fed["peak_size"] <= 2**20 or "--keep" in bound


@needs_root
def test_a_disk_that_fills_again_and_again_leaves_the_stack_tables_whole(small_disk):
    """Writing fails until --keep drops old segments, and then goes on with a new table."""
    if os.sysconf("SC_PAGE_SIZE") != 4096:
        pytest.skip("the size of the disk is chosen for pages of 4 KB")
    run("mount", "-o", "remount,size=400k", small_disk)
    fed = run(BUILD / "tests/tools/simulate", "--span=16h", "--window=5m", "--samples=300",
              "--stacks=600", "--whole-hours", "--no-merge", "--keep=6h", shutil.which("bash"),
              status=None)
    assert "samples are being written again" in fed.stderr
    assert ledger()["not written"] > 0 and ledger()["unreadable"] == 0
    assert sum(folded().values()) == ledger()["stored"] > 0
    assert "damaged" not in run("opreport", "--format=folded").stderr
    assert_no_spare_stack_table()


@needs_root
@pytest.mark.parametrize("action", ["--reset", "--save=old"])
def test_a_new_session_starts_a_stack_table_of_its_own(start_daemon, split, action):
    def has_callers(session):
        report = run("opreport", "--format=folded", "--no-inline", session, status=None)
        return ";main;heavy " in report.stdout

    def record_callers():
        run(split, 0.1)
        run("opcontrol", "--dump")
        return has_callers("session:current")

    # A starved daemon may lose a short run's stacks, which is not what is tested here.
    start_daemon("--window=50ms", "--callgraph=1", f"--image={split}")
    wait_until(record_callers)
    run("opcontrol", action)
    wait_until(record_callers)
    run("opcontrol", "--shutdown")
    for session in ["session:current"] + ["session:old"] * (action != "--reset"):
        assert has_callers(session)
        assert "damaged" not in run("opreport", "--format=folded", session).stderr


def use_released_session(name):
    run("tar", "--no-same-owner", "-xf", TOP / "tests/sessions/views/sessions.tar.xz", f"./{name}")
    Path(name).rename(DATA)
    assert reader.version(CURRENT / "manifest") == 1
    return reader.runs(DATA)[-1].number


def totals_up_to(last_run):
    return entry_totals(each for each in reader.segments(DATA) if each.run.number <= last_run)


def segment_versions():
    return Counter(map(reader.version, CURRENT.glob("0*/index")))


def named_samples(has_stacks):
    return (folded if has_stacks else samples_by_symbol)("event:cpu-clock", "host:example")


RELEASED = ["flat", "stacks", "threads", "jit", "merged"]


@pytest.mark.parametrize("name", RELEASED)
def test_appending_to_version_1_leaves_its_segments_alone(name):
    last_run = use_released_session(name)
    totals, stored = totals_up_to(last_run), ledger()["stored"]
    files = files_of(CURRENT)
    del files[CURRENT / "manifest"]
    added = let_the_daemon_work("--no-merge")["samples"]
    assert files.items() <= files_of(CURRENT).items()
    assert segment_versions().keys() == {1, 2}
    assert totals_up_to(last_run) == totals
    assert ledger()["stored"] == stored + added and ledger()["unreadable"] == 0


@pytest.mark.parametrize("name", RELEASED)
def test_merging_version_1_keeps_every_sample_and_name(name):
    last_run = use_released_session(name)
    totals, named = totals_up_to(last_run), named_samples(has_stacks=name != "flat")
    already_merged = sum(listing.resolution == HOUR_NS for listing in reader.listings(DATA))

    # However new the recording is, it is due for its last merge after 50 hours.
    simulate("--from-now", "--span=50h", "--window=30m", "--samples=1")
    old = [listing for listing in reader.listings(DATA) if listing.run <= last_run]
    assert {listing.resolution for listing in old} == {HOUR_NS}
    assert segment_versions()[1] == already_merged
    assert totals_up_to(last_run) == totals
    assert named_samples(has_stacks=name != "flat") == named
    assert_no_spare_stack_table()


def test_expiring_version_1_accounts_for_every_sample():
    use_released_session("merged")
    stored = ledger()["stored"]
    added = let_the_daemon_work("--keep=1h")["samples"]
    dropped = re.search(r"--max-size: ([\d,]+) samples", run("opreport", "--stats").stdout)[1]
    assert int(dropped.replace(",", "")) == stored and ledger()["stored"] == added
    assert segment_versions().keys() == {2}


@needs_root
def test_the_daemon_takes_over_a_session_of_version_1(start_daemon, daemon_dir, split):
    shutil.rmtree(daemon_dir, ignore_errors=True)
    last_run = use_released_session("merged")
    totals = totals_up_to(last_run)
    daemon = start_daemon("--window=50ms", "--callgraph=1", f"--image={split}")

    def has_merged():
        run(split, 0.05)
        return all(listing.resolution == HOUR_NS or listing.run > last_run
                   for listing in reader.listings(DATA))

    wait_until(has_merged)
    run(split, 0.1)
    run("opcontrol", "--shutdown")
    daemon.wait()
    assert totals_up_to(last_run) == totals
    assert samples_by_symbol(split)["heavy"] > 0 and ledger()["unreadable"] == 0


def test_totals_are_used_for_whole_segments_and_change_no_report():
    start = simulate("--span=11m", "--whole-hours", "--no-merge", "--stacks=30000",
                     "--samples=20000")["start"]
    directory = min(path for path in CURRENT.iterdir() if path.is_dir() and path.name.isdigit())
    segment = reader.Segment(directory)
    (image, position, samples), = segment.totals
    assert samples == sum(part[2] for window in segment.windows for part in window.parts)

    def reports():
        return [sorted(run("opreport", *arguments).stdout.splitlines()) for arguments in
                (["-l"], ["--format=folded"], ["-l", f"since:@{start + 60}"])]

    def spoil(content, at):
        return content[:at + 20] + bytes([content[at + 20] ^ 1]) + content[at + 21:]

    path = directory / f"{image}.samples"
    whole, from_totals = path.read_bytes(), reports()
    path.write_bytes(spoil(whole, position))
    assert reports() == from_totals

    # With the total intact, a report of the whole segment does not miss one window's entries.
    path.write_bytes(spoil(whole, segment.windows[-1].parts[0][1]))
    assert [new == old for new, old in zip(reports(), from_totals)] == [True, True, False]
