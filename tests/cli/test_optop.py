"""optop, on a pseudo-terminal and with --batch."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import fails, has_samples, needs_root, needs_sampling, run, simulate, wait_until

Screen = pytest.importorskip("screen", reason="pyte is not installed").Screen

pytestmark = needs_sampling

QUICKLY = "--interval=200ms"


@pytest.fixture(autouse=True)
def temporary(here, monkeypatch):
    (here / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(here / "tmp"))
    return here / "tmp"


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_walk_through_the_views_of_its_own_recording(spawn, split):
    target = spawn(split, 600)
    with Screen("optop", f"--pid={target.pid}", QUICKLY) as screen:
        screen.shows(r"Functions +live\n[\d,]{3,} samples .*\n.*function\n.* heavy\n.* light$")
        screen.press(" ")
        screen.shows("paused")
        screen.press("j")
        screen.wait_until(lambda: "light" in screen.selected)
        screen.press("enter")
        screen.shows(r"Callers and callees of light .*\n.*\n.*\nCalled from\n.* main\nIn itself")
        screen.press("enter")
        screen.shows(r"callees of main (.*\n)+Calls\n.* heavy\n.* light$")
        screen.press("/", "heavy", "enter", "j", "j", "j", "j")
        screen.wait_until(lambda: "heavy" in screen.selected and " light" not in screen.text)
        screen.press("s")
        screen.shows("Source of heavy")
        screen.wait_until(lambda: "SPIN_FUNCTION(HEAVY, 3)" in screen.selected)

        screen.press(*["backspace"] * 4)
        screen.wait_until(lambda: "Functions" in screen.text and "light" in screen.selected)
        screen.press("i")
        screen.shows(r"total % .*\n(.*\n)* +(99|100)\.\d +[01]\.\d .* main$")
        screen.press("t")
        screen.shows(rf"tid  thread .*\n.* {target.pid}  split ")
        screen.press("p", "enter")
        screen.shows(rf"Functions in split \({target.pid}\)")
        screen.press("w")
        screen.shows("this recording has no waits")
        screen.press("?")
        screen.shows("step through time")


def test_it_pauses_steps_back_and_goes_on(spawn, build):
    target = spawn("sh", "-c", f"read line; exec {build('stages', 'stages.c')} 0.6 600",
                   stdin=subprocess.PIPE)
    with Screen("optop", f"--pid={target.pid}", QUICKLY, "--span=400ms") as screen:
        screen.shows("waiting for the first samples|no samples")
        target.stdin.close()
        screen.wait_until(lambda: "solve" in screen.selected and "parse" not in screen.text)
        screen.press("<", "<", "<")
        screen.shows("paused")
        while "parse" not in screen.selected:
            before = screen.text
            assert "solve" not in screen.selected
            screen.press("right")
            screen.wait_until(lambda: screen.text != before)
            screen.read(0.2)
        earlier = screen.text
        screen.read(0.6)
        assert screen.text == earlier
        screen.press(" ")
        screen.wait_until(lambda: "solve" in screen.selected and "paused" not in screen.text)
        screen.press(*"++++++")
        screen.shows(" parse$")
        target.kill()
        screen.shows("not recording")


def test_waits(spawn, waits, with_bpf):
    target = spawn(waits, "holder", 600)
    with Screen("optop", "--wall", f"--pid={target.pid}", QUICKLY, "--view=waits") as screen:
        screen.shows(r"\[waiting: lock\] +handle_request")
        assert "[waiting: pipe]" not in screen.text
        screen.press("/", "handle_req", "enter", "enter")
        screen.shows(r"of handle_request, waiting (.*\n)+Calls\n.* pthread_mutex_lock")
        screen.press("t")
        screen.shows(r"CPU % runnable % waiting % (.*\n)+ +0\.0 +0\.0 +(99|10\d)\.\d +\d+  spare")


@pytest.mark.parametrize("ending", ["q", "\x03", signal.SIGTERM, signal.SIGHUP])
def test_it_resizes_and_leaves_nothing_behind(spawn, split, temporary, ending):
    target = spawn(split, 600)
    with Screen("optop", f"--pid={target.pid}", "--no-stacks", QUICKLY) as screen:
        screen.shows(" heavy$")
        [collector] = children_of(screen.process.pid)
        assert screen.modes() != screen.first_modes and screen.screen.cursor.hidden
        screen.resize(2, 5)
        screen.read(0.1)
        screen.resize(40, 150)
        screen.wait_until(lambda: "f functions" in screen.screen.display[39]
                          and screen.screen.display[0].endswith("live"))
        if isinstance(ending, str):
            screen.press(ending)
        else:
            screen.process.send_signal(ending)
        assert screen.finish() == 0
        assert screen.modes() == screen.first_modes and not screen.screen.cursor.hidden
    assert has_ended(collector) and not os.listdir(temporary) and target.poll() is None


def test_its_collector_ends_when_it_is_killed_or_its_reader_has_gone(spawn, split, temporary):
    target = spawn(split, 600)
    run("bash", "-c", f"set -o pipefail; optop -b --pid={target.pid} {QUICKLY} | head -1")
    assert not os.listdir(temporary)
    top = spawn("optop", "-b", f"--pid={target.pid}", QUICKLY, stdout=subprocess.PIPE)
    top.stdout.readline()
    [collector] = children_of(top.pid)
    top.kill()
    wait_until(lambda: has_ended(collector))


@needs_root
def test_it_follows_the_daemon(start_daemon, daemon_dir, spawn, split):
    run("objcopy", "--redefine-sym", "heavy=\x1b[2J日本", split, "odd")
    # Titles have whole seconds, so the screens of shorter windows could look alike.
    start_daemon("--callgraph=1", "--window=1s")
    spawn("./odd", 600)
    ours = [f"--session-dir={daemon_dir}", "comm:odd"]
    with Screen("optop", *ours) as screen:
        screen.shows(r"live\n.*\n.*\n.* \\x1b\[2J日 ?本")
        assert not children_of(screen.process.pid)
        screen.press("p", "enter")
        screen.shows(r"Functions in odd (.*\n)+.* light$")
    screens = run("optop", "--batch", "-n", 3, "--rows=1", *ours).stdout.split("\n\n")
    assert len(set(screens[:3])) == 3 and screens[3] == ""
    assert all(re.search(r"function\n.*\\x1b\[2J日本\Z", text) for text in screens[:3])


def test_batch_output_of_a_finished_recording_agrees_with_opreport():
    simulate("--session-dir=day", "--span=10m", "--samples=970", "--stacks=30", "--services=3",
             "--whole-hours")
    whole = run("optop", "-b", "--session-dir=day", "--rows=0").stdout.splitlines()
    assert whole[0].endswith("+ 10 min  Functions") and whole[1].startswith("58,200 samples")
    assert sum(float(line.split()[1]) for line in whole[3:-1]) == pytest.approx(100, abs=2)
    top = run("opreport", "-l", "-n", "--no-fold", "--merge=all",
              "--session-dir=day").stdout.split()
    assert float(whole[3].split()[0]) == pytest.approx(float(top[1]), abs=0.051)

    last = run("optop", "-b", "--session-dir=day", "--span=1m", "--view=threads").stdout
    assert "5,820 samples" in last and len(re.findall(r" service-\d ", last)) == 3
    name = whole[3].split(None, 3)[3]
    assert "In itself" in run("optop", "-b", "--session-dir=day", f"--function={name}").stdout


def test_batch_screens_do_not_overlap_and_go_on_while_nothing_runs(spawn, build):
    target = spawn("sh", "-c", f"read line; exec {build('stages', 'stages.c')} 0.5 0 600",
                   stdin=subprocess.PIPE)
    top = spawn("optop", "-b", "-e", "cpu-clock", f"--pid={target.pid}", QUICKLY,
                stdout=subprocess.PIPE)
    wait_until(lambda: any("started" in path.read_text()
                           for path in Path("tmp").glob("*/messages")))
    target.stdin.close()
    samples = 0
    for line in top.stdout:
        if samples and line == "no samples\n":
            break
        samples += sum(map(int, re.findall(r"^(\d+) samples? of", line)))
    assert next(top.stdout) == "nothing ran in this time\n"
    assert samples == pytest.approx(500, rel=0.2)
    top.terminate()
    assert top.wait() == 0


def test_a_first_window_of_a_few_milliseconds_is_no_screen(spawn, start_operf, split):
    start_operf("--window=1h", "--paused", f"--pid={spawn(split, 600).pid}")
    run("sh", "-c", "sleep 0.6; operf --resume; sleep 0.02; operf --mark=second")
    wait_until(has_samples)
    top = spawn("optop", "-b", "-n", 1, "--session-dir=oprofile_data", stdout=subprocess.PIPE)
    time.sleep(0.6)
    run("operf", "--mark=third")
    length, unit = re.search(r"\+ ([\d.]+) (m?s) ", top.stdout.readline()).groups()
    assert unit == "s" or float(length) >= 500


def test_what_it_refuses(temporary):
    assert "use --batch" in fails("optop")
    assert "need --batch" in fails("optop", "-n", 1)
    assert "--function=NAME" in fails("optop", "-b", "--view=source")
    assert "do not go with" in fails("optop", "-b", "--wall", "--session-dir=.")
    assert "there is no session" in fails("optop", "-b", "--session-dir=.")
    said = fails("optop", "-b", "-e", "no-such-event", f"--pid={os.getpid()}")
    assert "no-such-event" in said and "cannot record" in said and not os.listdir(temporary)
