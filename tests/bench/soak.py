"""The daemon with everything on, for an hour: upgraded in place, killed, and out of disk space."""

import errno
import re
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from typing import Iterator, Optional

import always_on
import loads
import measure
import workloads
from servers import output
from setting import Setting
from table import Show, Table, megabytes

RELEASE = "15e20f6"
TOP = workloads.SOURCES.parents[1]

# The run has 60 steps, each of a minute unless --seconds says otherwise.
STEPS, KEPT_STEPS = 60, 15
UPGRADE_AT, KILL_AT, FILL_AT, EMPTY_AT = 3, 7, 12, 14

# Each container runs a program that no other has, and a script, from a file system of its own.
CONTAINER = ("mount -t tmpfs none /mnt && cp /usr/bin/sha256sum /mnt/job && echo $RANDOM >>/mnt/job"
             " && head -c 30M /dev/zero | /mnt/job && /usr/bin/python3 -c 'sum(range(3000000))'")


def build_release(setting: Setting) -> Path:
    home = setting.scratch / "release"
    home.mkdir()
    subprocess.run(f"git -C {TOP} archive {RELEASE} | tar x && autoreconf -i && ./configure && "
                   f"make -j{loads.CPUS} oprofiled", shell=True, cwd=home, check=True,
                   capture_output=True)
    return home


def run_container() -> None:
    output(["unshare", "--pid", "--fork", "--mount-proc", "--net", "bash", "-c", CONTAINER])


def run_fork_storm() -> None:
    output(["bash", "-c", f"for _ in {{1..10}}; do {workloads.FORKS.step}; done"])


@contextmanager
def services(setting: Setting) -> Iterator[None]:
    """They take turns at being busy, as a machine's services do."""
    go_server, is_over = setting.scratch / "go-server", threading.Event()
    output(["go", "build", "-o", go_server, loads.SCRIPTS / "server.go"])

    def keep_going() -> None:
        while not is_over.is_set():
            for turn in turns:
                turn()
                run_container()
                is_over.wait(1)
            run_fork_storm()

    with ExitStack() as stack:
        starts = [*(start(setting) for start in loads.ALL.values()),
                  loads.web_server(setting, [go_server], 2000),
                  loads.web_server(setting, ["node", loads.SCRIPTS / "server.js", "serve"], 500)]
        turns = [stack.enter_context(start) for start in starts]
        thread = threading.Thread(target=keep_going)
        thread.start()
        try:
            yield
            if not thread.is_alive():
                raise RuntimeError("a service has failed")
        finally:
            is_over.set()
            thread.join()


@contextmanager
def small_disk(path: Path) -> Iterator[Path]:
    path.mkdir()
    output(["mount", "-t", "tmpfs", "-o", "size=2G", "none", path])
    try:
        yield path
    finally:
        output(["umount", "--lazy", path])


def fill(path: Path) -> None:
    with path.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


@dataclass
class Soak:
    setting: Setting
    session: Path
    daemon: Optional["subprocess.Popen[bytes]"] = None

    # What each step's dump has committed: the range of time, and its ledger.
    committed: dict[tuple[int, int], dict[str, int]] = field(default_factory=dict)
    rereads: list[bool] = field(default_factory=list)  # whether each gave the same ledger
    began_at: int = field(default_factory=lambda: int(time.time()))
    readings: dict[str, list[int]] = field(default_factory=dict)

    @property
    def step_seconds(self) -> int:
        return 6 * self.setting.seconds

    def start(self, directory: Path, *options: str) -> None:
        self.daemon = subprocess.Popen(
            [directory / "oprofiled", "--foreground", f"--session-dir={self.session}",
             *always_on.unit_options(), f"--keep={KEPT_STEPS * self.step_seconds}s", *options])

    def start_with_everything(self) -> None:
        self.start(self.setting.bin, "--wall", "--arguments", "--frequency=997")

    def stop(self, kills: bool = False) -> None:
        assert self.daemon and self.daemon.poll() is None, "the daemon has ended by itself"
        if kills:
            self.daemon.kill()
        else:
            self.daemon.terminate()
        self.daemon.wait()

    def ledger(self, span: tuple[int, int]) -> dict[str, int]:
        text = output([self.setting.bin / "opreport", f"--session-dir={self.session}", "--stats",
                       f"since:@{span[0]}", f"until:@{span[1]}"])
        return {label.strip(): int(number) for label, number in
                re.findall(r"^([A-Za-z, ]+):\s+(\d+)", text, re.MULTILINE)}

    def commit(self) -> None:
        """Each span is read again at each step, for as long as --keep is sure to keep it."""
        span = max([self.began_at, *(end for _, end in self.committed)]), int(time.time())
        dump = subprocess.run([self.setting.bin / "opcontrol", f"--session-dir={self.session}",
                               "--dump"], capture_output=True)
        for earlier, ledger in self.committed.items():
            if span[1] - earlier[0] < (KEPT_STEPS - 2) * self.step_seconds:
                self.rereads.append(self.ledger(earlier) == ledger)
        if dump.returncode == 0:
            self.committed[span] = self.ledger(span)

    def watch(self) -> None:
        assert self.daemon
        with measure.watching(self.daemon.pid) as readings:
            time.sleep(self.step_seconds)
        now = {"memory": max(readings.memory) + measure.kernel_memory(self.daemon.pid),
               "descriptors": round(mean(readings.descriptors)),
               "disk": measure.disk_bytes(self.session)}
        for name, value in now.items():
            self.readings.setdefault(name, []).append(value)
        print(f"step {len(self.readings['disk'])}: {now}", flush=True)


def go_through_steps(soak: Soak, release: Path, filler: Path) -> None:
    soak.start(release)
    for step in range(STEPS):
        if step in (UPGRADE_AT, KILL_AT):
            soak.stop(kills=step == KILL_AT)
            soak.start_with_everything()
        elif step == FILL_AT:
            fill(filler)
        elif step == EMPTY_AT:
            filler.unlink()
        soak.watch()

        # A killed daemon is to have an open window, so its last step has no dump.
        if step + 1 != KILL_AT:
            soak.commit()


def is_balanced(ledger: dict[str, int]) -> bool:
    return (ledger["Samples received"] == sum(ledger[part] for part in
                                              ("stored", "filtered", "dropped", "not written"))
            and ledger["stored"] == ledger["reported"] + ledger["idle"])


def run(setting: Setting) -> int:
    release = build_release(setting)
    with small_disk(setting.scratch / "disk") as disk, services(setting):
        soak = Soak(setting, disk / "session")
        try:
            go_through_steps(soak, release, disk / "filler")
        finally:
            soak.stop()

    table = Table(f"{STEPS * soak.step_seconds // 60} minutes with everything on",
                  beside="The third before")
    third = STEPS // 3
    shown: dict[str, Show] = {"memory": megabytes, "descriptors": str, "disk": megabytes}
    for name, show in shown.items():
        values = soak.readings[name]
        table.compare(f"peak {name} in the last third", "", [max(values[-third:])],
                      [max(values[-2 * third:-third])], show, 1.25)
    ledgers = soak.committed.values()
    for name, checks in (("ledgers that do not balance", list(map(is_balanced, ledgers))),
                         ("committed spans that later read otherwise", soak.rereads)):
        table.row(name, "", f"{checks.count(False)} of {len(checks)}", "", "",
                  table.verdict(all(checks), "none"))
    for label in ("Samples received", "not written", "dropped", "Samples lost by the kernel",
                  "Task records lost"):
        table.row(label.lower(), "", f"{sum(ledger[label] for ledger in ledgers):,}")
    return table.missed
