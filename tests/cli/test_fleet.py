"""opfleet and opreport --fleet, against two shards of the real ClickHouse."""

import csv
import gzip
import io
import itertools
import json
import os
import re
import shutil
import signal
import ssl
import struct
import subprocess
import threading
import time
import urllib.request
import zlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import clickhouse
import manual
import session_reader
from scripts import PYTHON
from support import (TOP, fails, folded, freeze, has_samples, ledger, needs_root,
                     record_hostile_names, run, samples_by_symbol, simulate, unreadable,
                     wait_until)
from vms import JAVA
from wall_time import seconds_by

pytestmark = pytest.mark.skipif("OPSCOPE_FLEET_TESTS" not in os.environ,
                                reason="the fleet's tests run under ./dev test fleet")

databases = (f"fleet{number}" for number in itertools.count())

# Functions that share a name in one image. In a fleet they are one, so a stack through both of them
# counts once in its total.
namesakes = set()


@pytest.fixture(scope="module")
def shards(public):
    made = clickhouse.make_shards(public / "clickhouse")
    for shard in made:
        shard.start()
    yield made
    for shard in made:
        shard.stop()


@pytest.fixture(scope="module")
def replicas(public):
    with clickhouse.running_replicas(public / "replicas") as running:
        yield running


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


class Fleet:
    def __init__(self, shards):
        self.shards, self.database = shards, next(databases)
        self.urls = [f"{shard.url}?database={self.database}" for shard in shards]
        self.url, self.option = self.urls[0], f"--fleet={self.urls[-1]}"
        run("opfleet", "init", *self.urls, *["--cluster=test"] * (len(shards) > 1))

    def push(self, *arguments):
        return run("opfleet", "push", self.url, *arguments).stderr

    def ask(self, sql, shard=0):
        return self.shards[shard].ask(sql.replace("@", f"{self.database}."))

    def total(self, *specification):
        counts = ledger(self.option, *specification)
        assert counts["unreadable"] == 0
        return counts["reported"] + counts["idle"]


@pytest.fixture
def fleet(shards):
    return Fleet(shards)


def functions(*arguments):
    """Samples and weight by application, image and function; with --inclusive, the totals too."""
    result = run("opreport", "--format=csv", "-f", *arguments, status=None)
    assert result.returncode == 0 or "no samples" in result.stderr, result.stderr
    found, seen = Counter(), set()
    for row in csv.DictReader(io.StringIO(result.stdout)):
        names = [re.sub(r"(?<=^anon) \(.*|@[0-9a-f]{8}$", "", row.get(key, ""))
                 for key in ("application", "comm", "cgroup", "host", "image", "symbol")]
        for key, value in row.items():
            if re.fullmatch(r"(total_)?(samples|weight)", key):
                found[(*names, key)] += int(value)
        if tuple(names) in seen:
            namesakes.add(tuple(names))
        seen.add(tuple(names))
    return +found


def stacks(*arguments):
    found = Counter()
    for line in folded(*arguments):
        stack, weight = line.rsplit(" ", 1)
        found[re.sub(r"(?<=anon) \(tgid:[^)]*\)", "", stack)] += int(weight)
    return found


def summed(read, sessions, *arguments):
    return sum((read(f"--session-dir={session}", *arguments) for session in sessions), Counter())


@pytest.fixture(scope="module")
def three_hosts(public, prefix, shards, build, split, jit):
    """Each is recorded anew until both shards have one of them."""
    commands = {"web1": ["operf", "-g", split, 0.4],
                "web2": ["operf", "-g", build("inlined", "inlined.cc", "-O1")],
                "db1": ["operf", "-g", "sh", "-c", f"{split} 0.2; {jit} nothing; {jit} nothing; "
                        "dd if=/dev/zero of=/dev/null bs=1 count=300000"]}
    sessions = [public / host for host in commands]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{prefix / 'bin'}:{os.environ['PATH']}")
        patch.setenv("no_proxy", "*")
        while True:
            fleet = Fleet(shards)
            for session, (host, (tool, *command)) in zip(sessions, commands.items()):
                run("unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', host, tool,
                    f"--session-dir={session}", "--events=cpu-clock:1000000", *command)
                fleet.push(f"--session-dir={session}", f"--label=role={host[:-1]}",
                           "--label", f"release={host[-1]}")
            if all(int(fleet.ask("SELECT count() FROM @windows_shard", n)) for n in (0, 1)):
                return fleet, sessions


@needs_root
@pytest.mark.parametrize("arguments", [
    [], ["--inclusive"], ["--inclusive", "--no-inline"], ["--by=comm"], ["--by=host"],
    ["--by=cgroup"], ["--merge=lib"], ["-x"], ["host:web?"], ["host:[!w]*"], ["comm:sp*,sh"],
    ["cgroup:/*"], ["image:split"], ["lib-image:vmlinux,*/s[o-q]lit"], ["image-exclude:inl*"],
    ["*/programs/*"], ["event:cpu-clock"], ["-D", "none"]], ids=" ".join)
def test_each_function_has_the_sum_of_the_local_reports(three_hosts, arguments):
    fleet, sessions = three_hosts
    expected = summed(functions, sessions, *arguments)
    found = functions(fleet.option, *arguments)
    for names, key in itertools.product(namesakes, ("total_samples", "total_weight")):
        assert found.pop((*names, key), 0) <= expected.pop((*names, key), 0)
    assert expected and found == expected


@needs_root
@pytest.mark.parametrize("arguments", [[], ["--no-inline"], ["-i", "heavy", "host:web1"]])
def test_each_stack_has_the_sum_of_the_local_reports(three_hosts, arguments):
    fleet, sessions = three_hosts
    expected = summed(stacks, sessions[:1] if "host:web1" in arguments else sessions, *arguments)
    assert stacks(fleet.option, *arguments) == expected


@needs_root
def test_the_ledger_is_the_sum_too(three_hosts):
    fleet, sessions = three_hosts
    assert +Counter(ledger(fleet.option)) == summed(lambda where: Counter(ledger(where)), sessions)


@needs_root
def test_wall_time_keeps_its_states_reasons_and_threads(fleet, waits):
    run("operf", "--wall", waits, "split", 0.5)
    fleet.push("--session-dir=oprofile_data")
    for arguments in (["state"], ["reason"], ["thread"], ["thread", "reason:lock,pipe"],
                      ["reason", "thread:help*", "state:waiting"]):
        assert seconds_by(*arguments, fleet.option) == pytest.approx(seconds_by(*arguments))

    # Folded counts are rounded in the order of their lines.
    theirs, ours = stacks(fleet.option, "state:waiting"), stacks("state:waiting")
    assert ours and all(abs(theirs[stack] - ours[stack]) <= 1 for stack in theirs + ours)
    assert run("opreport", fleet.option).stdout.startswith("Wall time")


@pytest.mark.parametrize("options", [[], ["-g"]], ids=["flat", "stacks"])
def test_script_frames(fleet, with_bpf, record_script, options):
    record_script(PYTHON, options, 0.1, "through_c", "split")
    fleet.push("--session-dir=oprofile_data")
    for frames in ("--frames=mixed", "--frames=script", "--frames=native"):
        assert not options or stacks(fleet.option, frames) == stacks(frames)
        assert samples_by_symbol(fleet.option, frames) == samples_by_symbol(frames)
    assert samples_by_symbol(fleet.option, "--frames=script")["heavy (shapes.py)"] > 20


def test_java_frames(fleet, record_vm):
    record_vm(JAVA, ["-g"], 0.3, "split")
    fleet.push("--session-dir=oprofile_data")
    for frames in ("--frames=mixed", "--frames=script", "--frames=native"):
        ours = [{name: count for name, count in samples_by_symbol(*source, frames).items()
                 if name.startswith("Shapes")} for source in ([fleet.option], [])]
        assert ours[0] == ours[1] and sum(ours[0].values()) > 50


@needs_root
def test_idle_time_is_in_the_ledger(fleet):
    run("operf", "--system-wide", "--events=cpu-clock:1000000", "sleep", "0.3")
    fleet.push()
    assert +Counter(ledger(fleet.option)) == +Counter(ledger())


@needs_root
def test_the_text_views_are_those_of_the_host(three_hosts):
    fleet, sessions = three_hosts
    for view in ([], ["-l"], ["-c"], ["--inclusive"]):
        ours = run("opreport", "-n", *view, fleet.option, "label:role=web", "label:release=1")
        local = run("opreport", "-n", *view, f"--session-dir={sessions[0]}")
        assert sorted(ours.stdout.splitlines()) == sorted(local.stdout.splitlines())
    assert "Fleet: 3 hosts\nSpan: " in run("opreport", fleet.option).stdout


@needs_root
def test_comparisons_and_every_format(three_hosts):
    fleet, _ = three_hosts
    sides = ["{", "label:release=2", "}", "{", "label:release=1", "}"]
    assert re.search(r"\+\+\+ .*heavy\n", run("opreport", fleet.option, *sides).stdout)
    run("opreport", fleet.option, "-o", "diff.html", *sides)
    for name in ("json", "xml", "callgrind", "pprof", "html"):
        said = run("opreport", fleet.option, f"--format={name}", "-o", name).stderr
        assert ("need the binaries" in said) == (name in ("callgrind", "pprof", "html"))
    assert json.loads(Path("json").read_text())["runs"][0]["host"] == "3 hosts"
    run("xmllint", "--noout", "xml")
    assert "heavy" in run("callgrind_annotate", "callgrind").stdout
    assert b"heavy" in gzip.decompress(Path("pprof").read_bytes())
    assert "<canvas" in Path("html").read_text()


@needs_root
def test_the_manuals_sql_gives_the_same_numbers(three_hosts):
    fleet, _ = three_hosts
    sql = re.search(r"^    SELECT.*?LIMIT 10$", (TOP / "doc/formats.md").read_text(),
                    re.DOTALL | re.MULTILINE)[0]
    heavy = sum(count for key, count in functions(fleet.option).items()
                if key[-2:] == ("heavy", "samples"))
    table = fleet.ask(sql.replace("opscope.", "@").replace("LIMIT 10", ""))
    assert sum(map(int, re.findall(r"^heavy\t(\d+)$", table, re.MULTILINE))) == heavy > 0


@needs_root
def test_the_manuals_commands(shards, spawn, split):
    alone, shared = next(databases), next(databases)
    url = f"{shards[0].url}?database={alone}"
    stand_ins = {"http://db:8123": f"'{url}'", "=profiles": "=test",
                 **{f"http://db{number}:8123": f"'{shard.url}?database={shared}'"
                    for number, shard in enumerate(shards, 1)}}
    shutil.copy(split, "nginx")
    run("operf", "-d", "older", "./nginx", 0.1)
    run("operf", "./nginx", 0.1)
    for command in manual.commands("fleet"):
        if "label:release=4.1" in command:
            run("opfleet", "push", url, "--session-dir=older", "--label=release=4.1")
        manual.run_as_shown(command, stand_ins, spawn, lambda: has_samples(f"--fleet={url}"))


@pytest.mark.parametrize("command, cause", [
    (["opreport", "-d"], "need the binaries"), (["opreport", "-l", "-g"], "need the binaries"),
    (["opannotate", "-s"], "needs the binaries"), (["opreport", "cpu:1"], "neither CPUs"),
    (["opreport", "image-exclude:a@0123abcd"], "builds apart"),
    (["opreport", "session:x"], "has no sessions"), (["opreport"], "has no samples")])
def test_what_a_fleet_cannot_show_is_said(fleet, command, cause):
    assert cause in fails(*command, fleet.option)


def test_one_server_needs_no_cluster(shards):
    fleet = Fleet(shards[:1])
    fed = simulate("--span=20m", "--samples=7")
    assert "sent 840 samples in 120 windows" in fleet.push()
    assert "sent 0 samples" in fleet.push()
    assert folded(fleet.option) == folded()
    times = f"since:@{fed['start'] + 95}", f"until:@{fed['start'] + 700}"
    assert folded(fleet.option, *times) == folded(*times)
    run("opfleet", "init", fleet.url)
    assert "already has tables for one server" in fails("opfleet", "init", fleet.url,
                                                        "--cluster=test")
    assert fleet.total() == 840


class Relay(ThreadingHTTPServer):
    """Passes requests on to a shard. on_request may end them before or after that."""

    def __init__(self, fleet, on_request=lambda sql, forward: forward(), tls=None, status=200):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(handler):
                body = handler.rfile.read(int(handler.headers["Content-Length"]))
                reply = self.answer(handler.path, body, dict(handler.headers))
                if reply is not None:
                    handler.send_response(status)
                    handler.end_headers()
                    handler.wfile.write(reply)

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.shard, self.on_request = fleet.shards[0], on_request
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = (f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
                    f"?database={fleet.database}")
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def answer(self, path, body, headers):
        request = urllib.request.Request(self.shard.url + path, body, headers)
        return self.on_request(gzip.decompress(body),
                               lambda: urllib.request.urlopen(request).read())

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class ServerThatLosesItsQueue(Relay):
    """A current ClickHouse with async_insert=1 and wait_for_async_insert=0 in the user's profile.

    It acknowledges an insert at once, and then crashes, unless the request asks it to wait."""

    def answer(self, path, body, headers):
        sql = gzip.decompress(body)
        if b"system.settings" in sql:
            return b"\x01\x15wait_for_async_insert"
        if sql.startswith(b"INSERT") and "&wait_for_async_insert=1" not in path:
            return b""
        return super().answer(path.replace("&wait_for_async_insert=1", ""), body, headers)


@pytest.mark.parametrize("table", ["functions", "stacks", "samples", "windows"])
@pytest.mark.parametrize("arrives", ["never", "at once", "after the next push"])
def test_kill_9_in_mid_push_changes_no_total(fleet, spawn, table, arrives):
    fed = simulate("--span=25m", "--samples=5")
    held = []

    def kill_at_the_insert(sql, forward):
        if f".{table} FORMAT".encode() not in sql[:80]:
            return forward()
        if arrives == "at once":
            forward()
        held.append(forward)
        pusher.kill()

    with Relay(fleet, kill_at_the_insert) as relay:
        pusher = spawn("opfleet", "push", relay.url)
        assert pusher.wait() == -9
    fleet.push()
    if arrives == "after the next push":
        held[0]()
    assert fleet.total() == fed["samples"] and folded(fleet.option) == folded()


def test_two_pushers_at_once_count_once(fleet, spawn):
    fed = simulate("--span=1h", "--samples=5")
    assert [pusher.wait() for pusher in
            [spawn("opfleet", "push", url) for url in fleet.urls]] == [0, 0]
    assert int(fleet.ask("SELECT sum(samples) FROM @samples")) >= fleet.total() == fed["samples"]


def test_windows_that_merge_between_pushes_count_once(fleet):
    """The server gets the first 15 s of a minute, and later that whole minute and its hour."""
    start = simulate("--span=15s", "--window=5s", "--ago=60h", "--whole-hours", "--samples=9")
    fleet.push()
    shutil.copytree("oprofile_data", "before")
    ago = time.time() - start["start"] - 3 * 3600
    simulate("--span=5m", "--window=5m", f"--ago={ago}s", "--samples=1")
    simulate("--span=5m", "--window=1m", "--samples=1")
    assert ledger("until:59h")["Windows"] == 1
    fleet.push()
    assert fleet.total() == 27 + 1 + 5 and folded(fleet.option) == folded()
    fleet.push("--session-dir=before")
    assert fleet.total() == 33


def test_a_merged_window_replaces_the_part_that_was_sent(fleet):
    fed = simulate("--span=1h", "--ago=60h", "--whole-hours", "--samples=3", "--no-merge")
    inserts = []

    def stop_after_two(sql, forward):
        inserts.extend(re.findall(rb"^INSERT INTO \S+\.windows", sql))
        return forward() if len(inserts) <= 2 else None

    with Relay(fleet, stop_after_two) as relay:
        assert "nothing will count twice" in fails("opfleet", "push", relay.url)
    assert fleet.total() == 360
    simulate("--span=1m", "--samples=1")
    assert ledger("until:50h")["Windows"] == 1
    fleet.push()
    assert fleet.total() == fed["samples"] + 6 and folded(fleet.option) == folded()
    assert fleet.total(f"since:@{fed['start'] + 60}") == 6


def test_a_shard_that_is_down_is_an_error_and_a_follower_waits_for_it(fleet, spawn):
    simulate("--span=10m", "--ago=20m", "--samples=2")
    fleet.push()
    fleet.shards[1].stop()
    try:
        result = run("opreport", f"--fleet={fleet.url}", status=1)
        assert "a shard is down" in result.stderr and result.stdout == ""
        simulate("--span=10m", "--samples=2")
        follower = spawn("opfleet", "push", fleet.url, "--follow", "--interval=100ms",
                         "--session-dir=oprofile_data", stderr=subprocess.PIPE)
        assert "trying again within 1.0 s" in follower.stderr.readline()
        assert "trying again within 2.0 s" in follower.stderr.readline()
    finally:
        fleet.shards[1].start()
    wait_until(lambda: fleet.total() == 240, 90)
    assert folded(fleet.option) == folded()


@needs_root
def test_following_a_daemon_through_a_save(fleet, daemon_dir, spawn, split):
    run("opcontrol", "--start", "--window=200ms", f"--image={split}")
    spawn("opfleet", "push", fleet.url, "--follow", "--interval=500ms")
    run(split, 0.3)
    wait_until(lambda: run("opreport", fleet.option, status=None).returncode == 0)
    run(split, 0.1)
    run("opcontrol", "--save=first")
    run(split, 0.1)
    run("opcontrol", "--shutdown")
    wait_until(lambda: fleet.total() == ledger("session:first,current")["stored"])
    assert functions(fleet.option) == functions("session:first,current")


def test_what_was_dropped_before_it_was_sent_is_a_gap(fleet):
    simulate("--span=10m", "--ago=5h", "--samples=1")
    assert "gap" not in fleet.push()
    simulate("--span=4h", "--window=1m", "--samples=1", "--keep=1h")
    assert re.search(r"a gap: 1\d\d windows", fleet.push())
    assert "simulated: a gap" in run("opreport", fleet.option).stderr
    assert "gap" not in run("opreport", fleet.option, "since:30m").stderr + fleet.push()
    assert fleet.total() == 60 + ledger()["stored"]


def test_a_lost_last_segment_is_a_gap_too(fleet):
    simulate("--span=20m", "--ago=3h", "--whole-hours", "--samples=1", "--no-merge")
    shutil.rmtree("oprofile_data/samples/current/00000002")
    assert "a gap: 60 windows" in fleet.push()
    assert "a gap" in run("opreport", fleet.option).stderr


def test_an_io_error_keeps_a_window_from_going_without_names(fleet, split):
    run("operf", "-g", split, 0.1)
    with unreadable("images/*.symbols"):
        assert "Input/output error; check the disk" in fails("opfleet", "push", fleet.url)
    fleet.push()
    assert stacks(fleet.option) == stacks()


def test_a_run_that_was_sent_and_then_dropped_is_no_gap(fleet):
    simulate("--span=10m", "--ago=5h", "--samples=1")
    fleet.push()
    simulate("--span=10m", "--samples=1", "--keep=1h")
    assert ledger()["stored"] == 60 and "gap" not in fleet.push() and fleet.total() == 120


def test_clones_count_apart_and_a_rebuilt_manifest_or_an_archive_adds_nothing(fleet):
    simulate("--span=1m", "--ago=5m", "--samples=1")
    shutil.copytree("oprofile_data", "clone")
    for where in ("--session-dir=oprofile_data", "--session-dir=clone"):
        simulate("--span=1m", "--samples=10", where)
        fleet.push(where)
    assert fleet.total() == 6 + 2 * 60

    Path("oprofile_data/samples/current/manifest").write_bytes(b"")
    assert "sent 0 samples" in fleet.push()
    run("oparchive", "-o", "archive", "--session-dir=clone")
    assert "is from an archive" in fails("opfleet", "push", fleet.url,
                                         "--session-dir=archive/var/lib/oprofile")


def test_a_follower_sends_what_was_saved_meanwhile_and_not_what_was_before(fleet, spawn):
    def save(name):
        os.rename("oprofile_data/samples/current", f"oprofile_data/samples/{name}")

    simulate("--span=10s", "--samples=1000")
    save("unsent")
    simulate("--span=10s", "--samples=1")
    fleet.push()
    simulate("--span=10s", "--samples=2")
    save("half-sent")
    simulate("--span=10s", "--samples=4")
    follower = spawn("opfleet", "push", fleet.url, "--follow", "--interval=100ms")
    wait_until(lambda: fleet.total() == 7)
    freeze(follower)
    for samples in (8, 16):
        save(f"before-{samples}")
        simulate("--span=10s", f"--samples={samples}")
    follower.send_signal(signal.SIGCONT)
    wait_until(lambda: fleet.total() == 31)


def test_prune_drops_old_data_and_it_is_not_sent_again(fleet):
    for host in range(4):
        simulate("--span=96h", "--window=1h", "--samples=1", "--no-merge", f"--session-dir={host}")
        fleet.push(f"--session-dir={host}")
    kept = fleet.total("since:30h")
    run("opfleet", "prune", *fleet.urls, "--keep=30h")
    assert 4 * 28 <= fleet.total() <= kept
    assert int(fleet.ask("SELECT count() FROM @samples")) <= 4 * (30 + 24)
    assert "has been pruned" in run("opreport", fleet.option, "since:3d").stderr
    run("opfleet", "prune", *fleet.urls, "--keep=1ms")
    assert fleet.push("--session-dir=0") == "opfleet: sent 0 samples in 0 windows\n"


def catch_up(fleet):
    for number in range(2):
        for table in ("functions", "stacks", "samples", "windows", "horizon"):
            fleet.ask(f"SYSTEM SYNC REPLICA @{table}_shard", number)


def test_replicas_count_each_sample_once_and_stand_in_for_each_other(replicas):
    fleet = Fleet(replicas)
    simulate("--span=10m", "--ago=20m", "--samples=2")
    fleet.push()
    catch_up(fleet)
    assert fleet.total() == ledger(f"--fleet={fleet.url}")["reported"] == 120

    replicas[1].stop()
    try:
        simulate("--span=10m", "--samples=2")
        fleet.push()
        assert folded(f"--fleet={fleet.url}") == folded()
    finally:
        replicas[1].start()
    catch_up(fleet)
    assert folded(fleet.option) == folded()
    run("opfleet", "prune", *fleet.urls, "--keep=1ms")
    catch_up(fleet)
    assert "no samples" in fails("opreport", fleet.option)


def test_a_replica_that_lags_gives_no_partial_answer_and_no_double_count(replicas):
    fleet = Fleet(replicas)
    simulate("--span=10m", "--samples=2")
    fleet.ask("SYSTEM STOP FETCHES @samples_shard", 1)
    fleet.push()
    fleet.ask("SYSTEM SYNC REPLICA @windows_shard", 1)
    assert "120 samples are missing" in fails("opreport", fleet.option)

    fleet.ask("SYSTEM STOP FETCHES @windows_shard", 1)
    simulate("--span=10m", "--samples=2", "--session-dir=other")
    for url in fleet.urls:
        assert "sent 120 samples" in run("opfleet", "push", url, "--session-dir=other").stderr
    for table in ("samples", "windows"):
        fleet.ask(f"SYSTEM START FETCHES @{table}_shard", 1)
    catch_up(fleet)
    assert fleet.total() == 240


def test_samples_that_a_server_has_lost_are_not_passed_over(shards):
    fleet = Fleet(shards[:1])
    simulate("--span=1m", "--samples=1")
    fleet.push()
    fleet.ask("TRUNCATE TABLE @stacks")
    assert "stacks are missing" in fails("opreport", "--inclusive", fleet.option)
    fleet.ask("TRUNCATE TABLE @samples")
    assert "6 samples are missing" in fails("opreport", fleet.option)
    assert "6 samples are missing" in fails("opreport", fleet.option, "comm:service*")


def test_names_and_labels_stay_data(fleet):
    label = "a'); DROP TABLE samples; --=\\@%s\n\udcff"
    record_hostile_names()
    fleet.push(f"--label={label}")
    assert functions(fleet.option, f"label:{label}", "image:=\"*\x1b?") == functions()
    assert "write ? for" in fails("opreport", fleet.option, "image:*\udcff")
    assert folded(fleet.option, "--no-inline", "-i", "light") != []
    assert "has no samples" in fails("opreport", fleet.option, "host:x' OR 1 OR '")


def test_credentials_come_from_the_environment_or_a_file_and_are_never_shown(fleet):
    simulate("--span=1m", "--samples=1")
    fleet.push()
    reader = {**os.environ, "OPSCOPE_FLEET_USER": "reader"}
    right = {**reader, "OPSCOPE_FLEET_PASSWORD": clickhouse.PASSWORD}
    assert "s3cr3t" not in run("opreport", "-V", "all", fleet.option, env=right).stderr
    said = fails("opreport", fleet.option, env={**reader, "OPSCOPE_FLEET_PASSWORD": "s3cr3t"})
    assert "refuses these credentials" in said and "s3cr3t" not in said

    Path("secret").write_text(f'\ufeffopscope_fleet_user = reader\r\n\r\n'
                              f'OPSCOPE_FLEET_PASSWORD="{clickhouse.PASSWORD}"\r\n')
    from_file = {**os.environ, "OPSCOPE_FLEET_CREDENTIALS": "secret"}
    run("opreport", fleet.option, env=from_file)
    assert "readonly" in fails("opfleet", "prune", fleet.url, "--keep=1d", env=from_file)
    for url in (fleet.url.replace("//", "//reader:s3cr3t@"), f"{fleet.url}&password=s3cr3t"):
        said = fails("opfleet", "push", url)
        assert "OPSCOPE_FLEET_PASSWORD" in said and "s3cr3t" not in said


@pytest.mark.parametrize("status", [403, 500])
def test_a_missing_grant_is_named_and_not_taken_for_a_bad_password(fleet, status):
    """ClickHouse gave this error the status 500 at first, and gives it 403 now."""
    refusal = (b"Code: 497. DB::Exception: pusher: Not enough privileges. To execute this query, "
               b"it's necessary to have the grant INSERT ON opscope.samples. (ACCESS_DENIED)")
    simulate("--span=1m", "--samples=1")
    with Relay(fleet, lambda sql, forward: refusal, status=status) as relay:
        said = fails("opfleet", "push", relay.url)
    assert "grant INSERT ON opscope.samples" in said and "the user lacks a grant" in said
    assert "refuses these credentials" not in said


@pytest.mark.parametrize("refusal, cause", [
    (b"Code: 516. DB::Exception: pusher: Authentication failed", "refuses these credentials"),
    (b"Code: 452. DB::Exception: Setting wait_for_async_insert should not be changed",
     "remove the constraint"),
    (b"<html>Forbidden</html>", "a proxy in between")])
def test_other_refusals_name_their_own_cause(fleet, refusal, cause):
    with Relay(fleet, lambda sql, forward: refusal, status=403) as relay:
        assert cause in fails("opreport", f"--fleet={relay.url}")


def test_a_push_waits_for_asynchronous_inserts(shards):
    fleet = Fleet(shards[:1])
    simulate("--span=1m", "--samples=5")
    with ServerThatLosesItsQueue(fleet) as server:
        assert "sent 30 samples" in run("opfleet", "push", server.url).stderr
    assert fleet.total() == 30


def test_a_limit_in_the_users_profile_is_an_error_and_not_a_partial_answer(shards):
    fleet = Fleet(shards[:1])
    simulate("--span=1m", "--samples=5")
    fleet.push()
    limited = {**os.environ, "OPSCOPE_FLEET_USER": "limited"}
    assert "Limit for rows to GROUP BY" in fails("opreport", "-l", fleet.option, env=limited)


def test_https_checks_the_certificate(fleet):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
        "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key",
        "-out", "certificate")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("certificate", "key")
    simulate("--span=1m", "--samples=1")
    trusting = {**os.environ, "OPSCOPE_FLEET_CA_FILE": "certificate"}
    with Relay(fleet, tls=tls) as relay:
        assert "OPSCOPE_FLEET_CA_FILE" in fails("opfleet", "push", relay.url)
        assert "name" in fails("opfleet", "push", relay.url.replace("127.0.0.1", "localhost"),
                               env=trusting)
        run("opfleet", "push", relay.url, env=trusting)
    assert fleet.total() == 6


def test_a_server_that_hangs_or_babbles(fleet):
    with Relay(fleet, lambda sql, forward: time.sleep(2)) as relay:
        assert "OPSCOPE_FLEET_TIMEOUT" in fails(
            "opreport", f"--fleet={relay.url}", env={**os.environ, "OPSCOPE_FLEET_TIMEOUT": "0.2"})
    with Relay(fleet, lambda sql, forward: b"<html>Welcome</html>") as relay:
        assert "makes no sense" in fails("opreport", f"--fleet={relay.url}")


@pytest.mark.parametrize("arguments, cause", [
    ([], "give an action"), (["pull", "URL"], "is not one of"), (["prune", "URL"], "how much"),
    (["init", "URL", "--follow"], "only for opfleet push"), (["push", "db:8123"], "write the URL"),
    (["push", "URL", "--label=x"], "KEY=VALUE"), (["init", "URL", "--cluster=none"], "no cluster"),
    (["init", "URL", "--cluster=a'b"], "can have letters"), (["push", "URL"], "run opfleet init")])
def test_a_bad_call_names_its_cause(shards, arguments, cause):
    simulate("--span=10s", "--samples=1")
    assert cause in fails("opfleet", *[shards[0].url if word == "URL" else word
                                       for word in arguments])


def give_the_run_more_events(path, count):
    """Rewrites an index, with copies of its run's only event."""
    data = path.read_bytes()
    rewritten = data[:12]
    for kind, payload in session_reader.blocks(path):
        body = payload.data
        if kind == session_reader.RUN:
            payload.numbers(9)
            for _ in range(8):
                payload.string()
            list_at = payload.at
            assert payload.number() == 1
            payload.bytes()
            event = body[list_at + 1:payload.at]
            body = body[:list_at] + bytes([count]) + event * count + body[payload.at:]
        head = struct.pack("<HBBI", 0xb10c, kind, 1, len(body))
        rewritten += head + struct.pack("<I", zlib.crc32(head + body)) + body
    path.write_bytes(rewritten)


@pytest.mark.parametrize("count", [24, 25, 127])
def test_a_stored_run_with_more_than_24_events_is_damaged(fleet, count):
    simulate("--span=10s", "--samples=5")
    for path in Path("oprofile_data/samples/current").glob("*/index"):
        give_the_run_more_events(path, count)
    result = run("opfleet", "push", fleet.url, status=None)
    assert result.returncode >= 0, "it crashed"
    assert ("damaged" in result.stderr) == (count > 24), result.stderr

    # The manifest's copy of the run stands in for the damaged one.
    assert fleet.total() == 5
