"""opfleet push --pyroscope, against a stand-in for its /ingest endpoint."""

import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

import manual
from support import (fails, go_environment, ledger, needs, needs_root, needs_sampling, run,
                     simulate, unreadable, wait_until)


class Ingest(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        address = urlsplit(self.path)
        if status == 200 and address.path == "/ingest" and "Content-Encoding" not in self.headers:
            query = {key: value for key, [value] in parse_qs(address.query).items()}
            self.server.taken.append((query, self.headers, body))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"" if status == 200 else b"profile is too old")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Ingest) as made:
        made.taken, made.statuses = [], []
        made.url = f"http://127.0.0.1:{made.server_port}"
        threading.Thread(target=made.serve_forever, args=[0.01]).start()
        yield made
        made.shutdown()


@pytest.fixture
def read_pprof(public):
    """What pprof itself makes of all the profiles together."""
    needs("go")

    def read(server, *options):
        paths = [Path(f"{number}.pb.gz") for number in range(len(server.taken))]
        for path, (_, _, body) in zip(paths, server.taken):
            path.write_bytes(body)
        return run("go", "tool", "pprof", "-symbolize=none", *options, *paths,
                   env=go_environment(public)).stdout

    return read


def total_samples(read_pprof, server):
    return int(re.search(r"of (\d+) total", read_pprof(server, "-top", "-sample_index=samples"))[1])


@needs_sampling
def test_each_window_goes_as_pprof_with_its_labels(server, read_pprof, split, monkeypatch):
    run("operf", "-g", "--window=200ms", split, 0.5)
    monkeypatch.setenv("OPSCOPE_FLEET_USER", "tenant")
    run("opfleet", "push", server.url, "--pyroscope=my.shop", "--label=release=4 & 5")
    assert len(server.taken) == ledger()["Windows"]
    query, headers, _ = server.taken[0]
    assert re.fullmatch(r"my\.shop{release=4 & 5,host=[\w.-]+}", query["name"])
    assert query["format"] == "pprof" and int(query["from"]) < int(query["until"])
    assert headers["Authorization"] == "Basic dGVuYW50Og=="
    assert total_samples(read_pprof, server) == ledger()["reported"]
    assert "PeriodType: cpu nanoseconds" in read_pprof(server, "-raw")
    assert re.search(r" heavy\n +main\n", read_pprof(server, "-traces"))


def test_a_large_window_goes_in_parts_and_a_retry_repeats_none(server, read_pprof, spawn):
    simulate("--stacks=30000", "--span=10s")
    server.statuses = [200, 503]
    follower = spawn("opfleet", "push", server.url, "--pyroscope=shop", "--follow", "since:1000d",
                     stderr=subprocess.PIPE)
    assert any("sending again" in line for line in follower.stderr)
    assert len(server.taken) > ledger()["Windows"]
    assert total_samples(read_pprof, server) == ledger()["reported"]


@needs_root
def test_a_follower_sends_only_what_is_new(server, start_daemon, daemon_dir, spawn):
    start_daemon("--window=100ms")
    run("opcontrol", "--dump")
    wait_until(lambda: ledger()["Windows"] > 20)
    began = int(run("date", "+%s").stdout)
    spawn("opfleet", "push", server.url, "--pyroscope=shop", "--follow", "--interval=100ms")
    spawn("sh", "-c", "while :; do :; done")
    wait_until(lambda: len(server.taken) > 5)
    assert all(int(query["from"]) >= began for query, _, _ in server.taken)
    assert len({body for _, _, body in server.taken[:6]}) == 6


@needs_sampling
def test_an_io_error_keeps_a_window_from_going_without_names(server, spawn, split):
    run("operf", "-g", split, 0.1)
    with unreadable("images/*.symbols"):
        said = fails("opfleet", "push", server.url, "--pyroscope=shop")
        follower = spawn("opfleet", "push", server.url, "--pyroscope=shop", "--follow",
                         "--session-dir=oprofile_data", "since:1h", stderr=subprocess.PIPE)
        assert any("trying again" in line for line in follower.stderr)
        assert "Input/output error; check the disk" in said and not server.taken
    wait_until(lambda: server.taken)


@needs_sampling
def test_refusals_are_told(server, split):
    run("operf", "--window=100ms", split, 0.3)
    push = ["opfleet", "push", server.url, "--pyroscope=shop"]
    server.statuses = [422]
    said = fails(*push)
    assert "profile is too old" in said and "1 windows were refused" in said and server.taken
    server.statuses = [200, 500]
    assert "were sent, so go on with since:" in fails(*push)
    server.statuses = [401]
    assert "refuses these credentials" in fails(*push)
    assert "a value has none of" in fails(*push, "--label=a=b,c")
    assert "name of a service" in fails(*push, "--pyroscope=a{b}")
    assert "secret" not in fails("opfleet", "push", "http://me:secret@127.0.0.1:1", "--pyroscope=a")


@needs_sampling
def test_the_manuals_commands(server, spawn, start_operf, split):
    start_operf("--window=100ms", split, 60)
    stand_ins = {"http://pyroscope:4040": server.url, "--follow": "--follow --interval=100ms"}
    for command in manual.commands("pyroscope"):
        manual.run_as_shown(command, stand_ins, spawn, lambda: server.taken)
    assert server.taken[0][0]["name"].startswith("shop{release=4.2,")
