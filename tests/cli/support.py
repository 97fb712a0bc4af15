"""Runs the tools and reads their reports."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
WORKLOADS = TOP / "tests" / "workloads"
BUILD = Path(os.environ.get("OPSCOPE_BUILD", TOP / "build" / "default")).resolve()
NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
PARANOIA = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
IS_ROOT = os.geteuid() == 0
SANITIZED = "-fsanitize" in (BUILD / "Makefile").read_text()
REFERENCE = Path(os.environ.get("OPROFILE_REFERENCE") or "/nonexistent")

needs_reference = pytest.mark.skipif(
    not REFERENCE.is_dir(), reason="OPROFILE_REFERENCE does not name a copy of OProfile's files")
needs_root = pytest.mark.skipif(not IS_ROOT, reason="it needs root")
needs_sampling = pytest.mark.skipif(not IS_ROOT and PARANOIA > 2,
                                    reason="perf_event_paranoid lets only root sample")
needs_ordinary_user = pytest.mark.skipif(
    not IS_ROOT or PARANOIA != 2, reason="it needs root, to change user, and perf_event_paranoid 2")


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def run(*command, status=0, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="surrogateescape", timeout=options.pop("timeout", 180),
                            **options)
    assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr, result.stderr
    assert status is None or result.returncode == status, result.stderr
    return result


def run_without_loss(*command):
    """Runs operf, and again if it lost samples. With stacks a ring holds only about 125 samples,
    and a busy host can hold operf up for longer than that."""
    for _ in range(3):
        result = run(*command)
        if not re.search("(was|were) lost", result.stderr):
            return result
    pytest.fail(f"three recordings in a row lost samples: {result.stderr}")


def go_environment(public):
    return {**os.environ, "GOCACHE": str(public / "go-cache"), "GO111MODULE": "off",
            "GOFLAGS": "", "GOTOOLCHAIN": "local", "CC": "gcc"}


def fails(*command, status=1, **options):
    """The error message of a command that must fail."""
    return run(*command, status=status, **options).stderr


def status():
    return run("opcontrol", "--status").stdout


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def fill_until(disk, condition):
    """Once is not enough: the collector deletes a file that did not fit, which makes room."""
    def fill_and_check():
        run("dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k", "oflag=append", "conv=notrunc",
            status=1)
        return condition()

    wait_until(fill_and_check)


def freeze(child):
    """Returns once all its threads have stopped, which is some time after the signal is sent."""
    child.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, child.pid, os.WSTOPPED)


@dataclass
class Row:
    samples: int
    percent: float
    image: str
    application: str
    symbol: str


def rows(*arguments):
    """The rows of opreport -l, for paths without spaces. Columns that are left out are ""."""
    lines = run("opreport", "-l", *arguments).stdout.splitlines()
    start = next(i for i, line in enumerate(lines) if line.startswith("samples "))
    has_image, has_application = "image name" in lines[start], "app name" in lines[start]
    result = []
    for line in lines[start + 1:]:
        line = line.replace("anon (tgid:", "anon(tgid:")
        fields = line.split(None, 2 + has_image + has_application)
        result.append(Row(int(fields[0]), float(fields[1]), fields[2] if has_image else "",
                          fields[-2] if has_application else "", fields[-1]))
    return result


def samples_by_symbol(*arguments):
    counts = Counter()
    for row in rows(*arguments):
        counts[row.symbol] += row.samples
    return counts


def ledger(*arguments):
    """The numbers of opreport --stats, having checked that they balance."""
    result = run("opreport", "--stats", *arguments)
    text = result.stdout
    counts = {label.strip(): int(number)
              for label, number in re.findall(r"^([A-Za-z, ]+):\s+(\d+)$", text, re.MULTILINE)}
    assert counts["unreadable"] or "samples cannot be read" not in result.stderr
    assert counts["Samples received"] == sum(
        counts[part] for part in ("stored", "filtered", "dropped", "not written"))
    assert counts["stored"] == sum(
        counts[part] for part in ("reported", "idle", "not selected", "unreadable"))
    return counts


def folded(*arguments):
    return sorted(run("opreport", "--format=folded", *arguments).stdout.splitlines())


def simulate(*options):
    """Records a made-up past. Gives what tests/tools/simulate prints, and its log."""
    result = run(BUILD / "tests/tools/simulate", "--stacks=300", "--services=4", *options,
                 shutil.which("bash"))
    return {**json.loads(result.stdout), "log": result.stderr}


def unit_settings(name):
    text = (TOP / "packaging" / f"{name}.service.in").read_text().replace("\\\n", " ")
    return dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE))


def has_samples(*arguments):
    return run("opreport", *arguments, status=None).returncode == 0


def assert_split(*arguments, heavy="heavy", light="light"):
    """With 4,000 samples or more, 3 points are over 4 standard deviations."""
    found = rows(*arguments)
    shares = {row.symbol: row.percent for row in found}
    assert sum(row.samples for row in found) > 4000
    # The rest is the kernel's work in the program's time, which grows with the machine's load.
    both = shares[heavy] + shares[light]
    assert both > 85, shares
    assert 100 * shares[heavy] / both == pytest.approx(75, abs=3), shares


def verdicts(text):
    """From libpfm-check: how many agree for each CPU, and all that do not."""
    lines = [line.split() for line in text.splitlines()]
    return (Counter(cpu for cpu, verdict, _ in lines if verdict == "agrees"),
            {" ".join(line) for line in lines if line[1] != "agrees"})


def cpu_seconds(pid):
    return time.clock_gettime((~pid << 3) | 2)


HOSTILE = b"=1;+</script><img src=x onerror=alert(1)>\"'\n\x1b[31m\xff"


def record_hostile_names():
    """A function, its program, its thread and its source file, all with markup in their names."""
    directory = Path(os.fsdecode(HOSTILE))
    directory.mkdir(parents=True)
    program = directory / os.fsdecode(b"=\"<b>;@\n\x1b\xff")
    (directory / "heavy.c").write_text(
        (WORKLOADS / "heavy.c").read_text().rstrip() + " /* </script><img src=x> */\n")
    run("gcc", "-O1", "-g", "-pthread", f"-I{WORKLOADS}", "-o", "plain", WORKLOADS / "split.c",
        directory.resolve() / "heavy.c")
    run("objcopy", "--redefine-sym", f"heavy={os.fsdecode(HOSTILE)}", "plain", program)
    run("operf", "-g", program.resolve(), 0.2)


@contextlib.contextmanager
def unreadable(pattern):
    """Meanwhile, reading these files of ./oprofile_data gives EIO."""
    paths = list(Path("oprofile_data").glob(pattern))
    assert paths
    for path in paths:
        path.rename(f"{path}.aside")
        # Nothing is mapped at the lowest addresses, so reading there fails.
        path.symlink_to("/proc/self/mem")
    yield
    for path in paths:
        Path(f"{path}.aside").replace(path)
