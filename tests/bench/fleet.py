"""A simulated hour of many hosts, pushed to two shards of ClickHouse on this machine."""

import os
import shutil
import struct
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import measure
import simulation
from setting import Setting
from table import Table, megabytes

sys.path.append(str(Path(__file__).resolve().parent.parent / "cli"))

import clickhouse  # noqa: E402

HOSTS = 1000
FEW_HOSTS = 100
RECORDINGS = 20
STACKS = 20_000
SAMPLES = 194  # in 10 s: a fifth of a busy CPU at 97 Hz


def rewrite_blocks(path: Path, old: bytes, new: bytes) -> None:
    """Replaces bytes in the payloads of a session's file."""
    data = path.read_bytes()
    result, offset = bytearray(data[:12]), 12
    while offset < len(data):
        mark, kind, flags, size = struct.unpack_from("<HBBI", data, offset)
        body = data[offset + 12:offset + 12 + size]
        offset += 12 + size
        if flags & 2:
            body = zlib.decompress(body[next(i for i, byte in enumerate(body) if byte < 128) + 1:],
                                   -15)
        head = struct.pack("<HBBI", mark, kind, flags & ~2, len(body))
        body = body.replace(old, new)
        result += head + struct.pack("<I", zlib.crc32(head + body)) + body
    path.write_bytes(result)


def push_as(setting: Setting, url: str, recording: Path, host: int) -> float:
    """Gives a recording another identity, pushes it, and returns opfleet's CPU time."""
    copy = setting.scratch / f"host{host}"
    session = copy / "samples" / "current"
    shutil.copytree(recording / "samples", copy / "samples")
    (copy / "images").symlink_to(recording / "images")
    rewrite_blocks(session / "manifest", (session / "manifest").read_bytes()[24:40], os.urandom(16))
    for path in (session / "manifest", *session.glob("*/index")):
        rewrite_blocks(path, b"host-0000", b"host-%04d" % host)
    usage = measure.run([setting.bin / "opfleet", "push", url, f"--session-dir={copy}",
                         f"--label=release={host % 2}"])
    shutil.rmtree(copy)
    return usage.cpu


def push_all(setting: Setting, url: str, recordings: list[Path], hosts: range) -> float:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
        return sum(pool.map(lambda host: push_as(setting, url, recordings[host % RECORDINGS], host),
                            hosts))


def report(setting: Setting, url: str, view: str) -> tuple[float, int]:
    """The time that it takes, and opreport's own memory."""
    start = time.monotonic()
    usage = measure.run([str(setting.bin / "opreport"), f"--fleet={url}", view])
    return time.monotonic() - start, usage.memory


def settle(shards: list[clickhouse.Server]) -> None:
    while any(shard.ask("SELECT count() FROM system.merges") != "0" for shard in shards):
        time.sleep(1)


def stored_bytes(shards: list[clickhouse.Server], *tables: str) -> int:
    return sum(int(shard.ask("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND "
                             f"table = '{table}_shard'")) for shard in shards for table in tables)


def measure_fleet(setting: Setting, shards: list[clickhouse.Server], recordings: list[Path]) -> int:
    table = Table(f"A fleet: an hour of {HOSTS:,} hosts, each with {SAMPLES / 10} samples a second "
                  f"out of {STACKS:,} stacks", beside=f"{FEW_HOSTS} hosts")
    url, views = shards[0].url, ["-l", "--inclusive"]
    subprocess.run([str(setting.bin / "opfleet"), "init", *(shard.url for shard in shards),
                    "--cluster=test"], check=True, stderr=subprocess.DEVNULL)
    push_all(setting, url, recordings, range(FEW_HOSTS))
    settle(shards)
    few = [report(setting, url, view) for view in views]

    def server_cpu() -> float:
        return sum(measure.cpu_now(shard.process.pid) for shard in shards)

    start, before = time.monotonic(), server_cpu()
    client = push_all(setting, url, recordings, range(FEW_HOSTS, HOSTS))
    elapsed, pushed = time.monotonic() - start, HOSTS - FEW_HOSTS
    settle(shards)
    rows = int(shards[0].ask("SELECT count() FROM opscope.samples")) / HOSTS
    table.row("rows for a host-hour", "", f"{rows:,.0f}")
    table.row("ingest, with pushers and servers on one machine", "",
              f"{pushed * rows / elapsed:,.0f} rows/s")
    table.row("servers' CPU for a host-hour", "", f"{(server_cpu() - before) / pushed:.3f} s")
    table.row("opfleet's CPU for a host-hour", "", f"{client / pushed:.3f} s")
    table.row("stored for a host-day", "",
              megabytes(24 * stored_bytes(shards, "samples", "windows") / HOSTS))
    table.row("stacks and functions, for all", "",
              megabytes(stored_bytes(shards, "stacks", "functions")))
    for view, (few_time, few_memory) in zip(views, few):
        seconds, memory = report(setting, url, view)
        table.row(f"`opreport {view}`, elapsed", "", f"{seconds:.1f} s", f"{few_time:.1f} s")
        table.compare(f"`opreport {view}`, its memory", "", [memory], [few_memory], megabytes, 1.1)
    return table.missed


def run(setting: Setting) -> int:
    recordings = [setting.scratch / f"recording{seed}" for seed in range(RECORDINGS)]
    for seed, recording in enumerate(recordings):
        simulation.record(setting, recording, "--span=1h", f"--samples={SAMPLES}", "--no-merge",
                          f"--stacks={STACKS}", f"--seed={seed}", "--host=host-0000")
    os.environ["no_proxy"] = "*"
    shards = clickhouse.make_shards(setting.scratch)
    try:
        for shard in shards:
            shard.start()
        return measure_fleet(setting, shards, recordings)
    finally:
        for shard in shards:
            shard.stop()
