"""Loads the exports with the Firefox Profiler's own command line, and in speedscope's own page."""

import base64
import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import odb
from scripts import PYTHON
from support import HOSTILE, needs, needs_root, record_hostile_names, run, simulate, wait_until
from viewer_files import export, read_tracks, reported_totals, reported_weight, speedscope_tracks

VIEWERS = Path(os.environ.get("OPSCOPE_VIEWERS") or "/nonexistent")
PROFILER = VIEWERS / "@firefox-devtools/profiler-cli/dist/profiler-cli.js"
SPEEDSCOPE = VIEWERS / "speedscope/dist/release"

pytestmark = [
    pytest.mark.skipif(not VIEWERS.is_dir(), reason="the viewers come with ./dev test viewers"),
    needs_root]

# Makes speedscope save the profiles as it has understood them, and returns that file.
SAVE_IN_SPEEDSCOPE = """
    const done = arguments[0];
    HTMLAnchorElement.prototype.click = () => {};
    URL.createObjectURL = blob => { blob.text().then(done); return "about:blank"; };
    window.dispatchEvent(new KeyboardEvent("keydown", {key: "s", ctrlKey: true}));
"""


class Profiler:
    """The Firefox Profiler's command line, which asks a daemon that holds the profile."""

    def __init__(self, spawn):
        self.spawn = spawn

    def load(self, path):
        """Its own "load" gives the daemon only half a second to start, too little under load."""
        daemon = self.spawn("node", PROFILER, "--daemon", Path(path).resolve(), "--session", "test")

        # A command that comes before the daemon has written this file would remove its socket.
        state = Path(os.environ["PROFILER_CLI_SESSION_DIR"], "test.json")
        wait_until(lambda: state.exists() and state.read_text().rstrip().endswith("}"), 60)
        wait_until(lambda: daemon.poll() or self.run("status", status=None).returncode == 0, 60)

    def run(self, *words, **options):
        return run("node", PROFILER, *words, "--session", "test", **options)

    def ask(self, *words):
        return json.loads(self.run(*words, "--json").stdout)


@pytest.fixture
def profiler(here, monkeypatch, spawn):
    needs("node")
    monkeypatch.setenv("PROFILER_CLI_SESSION_DIR", str(here / "profiler"))
    return Profiler(spawn)


@pytest.fixture(scope="module")
def browser(public):
    webdriver = pytest.importorskip("selenium.webdriver")
    needs("chromium", "chromedriver")
    options = webdriver.ChromeOptions()

    # speedscope draws with WebGL, which SwiftShader provides without a GPU.
    for argument in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage",
                     "--use-angle=swiftshader", "--enable-unsafe-swiftshader",
                     "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                     f"--user-data-dir={public}/chromium-for-speedscope"):
        options.add_argument(argument)
    driver = webdriver.Chrome(options=options)
    driver.set_script_timeout(120)
    yield driver
    driver.quit()


def load_in_speedscope(browser):
    """Returns the inclusive weights of the functions in each profile, by the profile's name."""
    file = export("speedscope")
    pytest.importorskip("jsonschema").validate(
        file, json.loads((SPEEDSCOPE / "file-format-schema.json").read_text()))
    run("opreport", "-o", "out.speedscope")

    # This is how speedscope's own command hands a file to its page.
    script = Path("load.js").resolve()
    data = base64.b64encode(Path("out.speedscope").read_bytes()).decode()
    script.write_text(f"speedscope.loadFileFromBase64('out.speedscope', '{data}')")
    browser.get("about:blank")
    browser.get(f"{(SPEEDSCOPE / 'index.html').as_uri()}#localProfilePath={script}")
    wait_until(lambda: "is not real" in browser.find_element("tag name", "body").text)
    assert not browser.find_elements("tag name", "img")
    saved = json.loads(browser.execute_async_script(SAVE_IN_SPEEDSCOPE))
    assert [each["name"] for each in saved["profiles"]] == [
        each["name"] for each in file["profiles"]]
    return [inclusive_weights(profile, saved["shared"]["frames"]) for profile in saved["profiles"]]


def inclusive_weights(profile, frames):
    """speedscope saves the openings and closings of frames. The key None has the total."""
    weights, stack, before = Counter(), [], 0
    for event in profile["events"]:
        if stack and event["at"] > before:
            weights.update(dict.fromkeys([None, *stack], event["at"] - before))
        before = event["at"]
        if event["type"] == "O":
            stack.append(frames[event["frame"]]["name"])
        else:
            stack.pop()
    return weights


def load_in_firefox(profiler, *arguments):
    """Returns its list of threads, in the file's order."""
    run("opreport", "-o", "out.firefox", *arguments)
    profiler.load("out.firefox")
    return profiler.ask("thread", "list", "--sort=index", "--limit=1000")["threads"]


def firefox_weights(profiler, thread):
    """The same as inclusive_weights. The viewer ignores weights if it has to merge threads."""
    found = profiler.ask("thread", "functions", "--limit=100000", "--thread",
                         thread["threadHandle"])
    scale = 1e6 if found["weightType"] == "tracing-ms" else 1
    weights = {row["name"]: scale * row["totalSamples"] for row in found["functions"]}
    return {**weights, None: scale * sum(row["selfSamples"] for row in found["functions"])}


def assert_weights(found, *arguments, has_stacks=True):
    expected = reported_totals(*arguments) if has_stacks else {}
    expected[None] = reported_weight(*arguments)
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-9)


def assert_both_load_all(profiler, browser, has_stacks=True):
    """Returns the weights that the Firefox Profiler has."""
    merged, = load_in_firefox(profiler, "--merge=tgid")
    weights = firefox_weights(profiler, merged)
    assert_weights(weights, has_stacks=has_stacks)
    assert_weights(sum(load_in_speedscope(browser), Counter()), has_stacks=has_stacks)
    return weights


def test_wall_time_by_thread_state_and_time(profiler, browser, waits):
    run("operf", "--wall", "--window=200ms", waits, "split", 0.7)
    threads = load_in_firefox(profiler)
    assert {thread["name"] for thread in threads} == {"waits", "helper"}
    for thread, in_speedscope in zip(threads, load_in_speedscope(browser), strict=True):
        tid = f"tid:{thread['tid']}"
        assert_weights(firefox_weights(profiler, thread), tid)
        assert_weights(in_speedscope, tid)
        assert 1e6 * thread["cpuMs"] == pytest.approx(reported_weight(tid, "state:running"))

    main, = (thread for thread in threads if thread["name"] == "waits")
    summary = profiler.ask("thread", "samples", "--thread", main["threadHandle"])
    categories = {row["name"]: row["samples"] for row in summary["categoryBreakdown"]["categories"]}
    assert 1e6 * categories["Waiting: sleep"] == pytest.approx(
        reported_weight(f"tid:{main['tid']}", "reason:sleep"))

    meta, report = profiler.ask("profile", "meta"), export("json")
    assert meta["startTime"] == pytest.approx(report["start_ms"], abs=2)
    assert meta["durationMs"] == pytest.approx(report["end_ms"] - report["start_ms"], abs=2)
    assert meta["extra"][0]["entries"][0]["label"] == "Order"


def test_inlined_frames_and_lines(profiler, browser, build):
    run("operf", "-g", build("inlined-for-viewers", "inlined.cc"))
    assert_both_load_all(profiler, browser)
    tree = profiler.run("thread", "samples-top-down").stdout
    assert any("demo::innermost" in line and "(inl)" in line for line in tree.splitlines())


def test_scripts(profiler, browser, with_bpf, record_script):
    record_script(PYTHON, ["-g"], 0.1, "through_c")
    assert_both_load_all(profiler, browser)


def test_several_events(profiler, browser, split):
    run("operf", "-g", "-e", "page-faults:1,task-clock:1000000", split, 0.1)
    for thread, in_speedscope in zip(load_in_firefox(profiler), load_in_speedscope(browser),
                                     strict=True):
        event = f"event:{thread['name'].removeprefix('split [').removesuffix(']')}"
        assert_weights(firefox_weights(profiler, thread), event)
        assert_weights(in_speedscope, event)


def test_cycles_without_stacks_threads_or_time(profiler, browser, split):
    odb.write(split, [(odb.addresses(split)["heavy"], 30)])
    assert_both_load_all(profiler, browser, has_stacks=False)


def test_a_thousand_threads(profiler, browser, waits, spawn):
    target = spawn(waits, "sleepers", 1000, stdout=subprocess.PIPE)
    assert target.stdout.readline() == "ready\n"
    run("operf", "--wall", "--pid", target.pid, "--duration=200ms")
    threads, tracks = load_in_firefox(profiler), read_tracks("firefox")
    assert [thread["name"] for thread in threads] == [track.name for track in tracks]
    assert firefox_weights(profiler, threads[-1])[None] == pytest.approx(tracks[-1].weight)
    assert_weights(sum(load_in_speedscope(browser), Counter()))


def test_many_hours(profiler, browser):
    simulate("--span=12h", "--samples=10", "--window=5m")
    assert_both_load_all(profiler, browser)


def test_a_large_recording_gets_longer_steps_and_keeps_its_weight():
    """This needs no viewer, but is too slow for the ordinary tests."""
    simulate("--span=4h", "--window=2m", "--no-merge", "--samples=3000", "--stacks=20000")
    file = export("speedscope")
    assert "within 120.0 s" in export("firefox")["meta"]["product"]
    assert "within 120.0 s" not in file["profiles"][0]["name"]
    assert sum(len(stack) for each in file["profiles"] for stack in each["samples"]) <= 4_000_000
    assert sum(track.weight for track in speedscope_tracks(file)) == reported_weight()


def test_hostile_names(profiler, browser):
    record_hostile_names()
    assert HOSTILE.decode(errors="replace") in assert_both_load_all(profiler, browser)
