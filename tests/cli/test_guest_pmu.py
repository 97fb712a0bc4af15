"""Events on real PMU drivers: a Cortex-A53 and a 32-bit Cortex-A7, under QEMU."""

import json
import re
from pathlib import Path

import pytest

from guests import TRIPLETS, boot, cross_prefix, needs_guests
from support import WORKLOADS, assert_split, rows, run, verdicts

pytestmark = needs_guests

CPUS = {"arm64": ("aarch64", "ARM Cortex-A53", 7), "armhf": ("armv7l", "ARM Cortex-A7", 4)}


class Guest:
    def __init__(self, public, architecture):
        self.machine, self.cpu, self.counters = CPUS[architecture]
        self.program = public / f"split-{self.machine}"
        run(f"{TRIPLETS[architecture]}-gcc", "-O2", "-g", "-pthread", "-o", self.program,
            WORKLOADS / "split.c", WORKLOADS / "heavy.c")
        self.directory = boot(public, cross_prefix(public, architecture), f"pmu-{architecture}",
                              "pmu.sh", architecture, GUEST_ICOUNT="2",
                              GUEST_CPUS="2" if architecture == "arm64" else "1")

    def text(self, name):
        return (self.directory / name).read_text()

    def session(self, name):
        return f"--session-dir={self.directory / name}"


@pytest.fixture(scope="module", params=CPUS)
def guest(public, request):
    return Guest(public, request.param)


def test_the_cpu_is_detected_and_its_events_are_marked(guest):
    assert guest.text("cpu.txt") == f"{guest.cpu}\n"
    marks = re.findall(r"^(\S+): \(counter: .*\) \[(.*)\]$", guest.text("events.txt"), re.MULTILINE)
    assert len({name.lower().replace("-", "_") for name, _ in marks}) == len(marks) > 80
    assert {("CPU_CYCLES", "available"), ("cycles", "available"),
            ("ref-cycles", "unavailable")} <= set(marks)
    if guest.machine == "aarch64":
        assert ("L1D_CACHE_REFILL", "unavailable") in marks
    assert re.search(r"^CPU_CYCLES: .* \[not permitted\]$", guest.text("forbidden.txt"),
                     re.MULTILINE)


def test_the_arm_event_files_agree_with_libpfm(guest):
    agreed, others = verdicts(guest.text("libpfm.txt"))
    assert len(agreed) == (2 if guest.machine == "aarch64" else 5) and min(agreed.values()) >= 6

    # On ARMv7, 0xff is the dedicated cycle counter, and 0x11 cycles on any other.
    assert all(line.endswith(" CPU_CYCLES") and "armv7" in line
               for line in others if " differs " in line)
    assert all(line.startswith("arm/armv8-ca53") or line.endswith(" CRYPTO_SPEC")
               for line in others if " unknown " in line)


def test_quick_gives_the_split_from_pmu_overflows(guest):
    assert_split(guest.session("quick"), guest.program)
    assert f"CPU: {guest.cpu}\nCounted CPU_CYCLES events" in guest.text("quick.txt")
    assert "in place of" not in guest.text("quick.txt")


def test_the_session_reports_the_same_on_the_host(guest):
    report = run("opreport", "-l", "-w", guest.session("quick"), guest.program).stdout
    assert report == guest.text("quick.txt")


def test_more_events_than_counters_are_sampled_in_turn_and_scaled(guest):
    assert guest.text("shared.txt").count("more events than counters") == 12
    report = run("opreport", guest.session("shared")).stdout
    shares = [float(share) for share in re.findall(r"on a counter ([\d.]+)% of the time", report)]
    assert len(shares) == 12 and sum(shares) == pytest.approx(100 * guest.counters, rel=0.05)

    # A cycle is a nanosecond here, and the program ran for a second.
    stats = run("opreport", "--stats", guest.session("shared")).stdout
    scaled = [int(count.replace(",", "")) for count in re.findall(r"scaled up, ([\d,]+)", stats)]
    assert scaled == pytest.approx([1e9] * 12, rel=0.1)
    assert rows(guest.session("shared"), "count:1000012")[0].symbol == "heavy"


def test_more_events_than_counters_are_counted_in_turn_and_scaled(guest):
    *cycles, clock = json.loads(guest.text("shared.json"))["counts"]
    assert len(cycles) == 12
    for event in cycles:
        assert event["count"] == pytest.approx(clock["count"], rel=0.1)
        assert event["percent_counted"] == pytest.approx(100 * guest.counters / 12, abs=8)


def test_instructions_a_cycle(guest):
    """The emulator was told that an instruction takes 4 ns."""
    assert "0.25 instructions per cycle" in guest.text("ipc.txt")


def test_asking_for_precision_does_not_stop_sampling(guest):
    assert rows(guest.session("precise"))[0].symbol == "heavy"


def test_the_advised_count_avoids_throttling(guest):
    assert "the kernel allows 1000 samples a second" in guest.text("throttled.txt")
    assert "held sampling back" in guest.text("throttled.txt")
    assert "recorded" in guest.text("advised.txt") and "throttled" not in guest.text("advised.txt")


def test_an_archive_is_annotated_on_the_host_without_its_binaries(guest):
    archive = f"archive:{guest.directory / 'archive'}"
    assert not Path("/tmp/gone").exists()
    assert run("opreport", "-l", "-n", archive).stdout == guest.text("archived.txt")
    if guest.machine == "aarch64":
        assert "libc.so.6" in run("opreport", "-c", archive).stdout

    listing = run("opannotate", "-a", "-i", "heavy", archive).stdout
    counts = re.findall(r"^ +(\d+) +[\d.]+ +: +\w+:\t", listing, re.MULTILINE)
    assert sum(map(int, counts)) == rows(archive)[0].samples > 100
    assert re.search(r":\t(madd|mul|umull|umlal)\t", listing)
    assert "/* heavy total:" in run("opannotate", "-s", "-i", "heavy", archive).stdout
