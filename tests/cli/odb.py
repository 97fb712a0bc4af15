"""Writes sample files as OProfile does, on any kind of machine."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

from support import run

FIELDS = ("version cpu_type ctr_event ctr_um ctr_count is_kernel cpu_speed mtime cg_to_is_kernel "
          "anon_start cg_to_anon_start").split()


@dataclass
class Machine:
    version: int = 0x13
    order: str = "<"
    size: int = 72
    offsets: tuple = (4, 8, 12, 16, 20, 24, 32, 40, 48, 56, 64)
    formats: str = "IIIIIIdQIQQ"
    cpu_type: int = 65

    def abi(self):
        lines = [f"sizeof_struct_opd_header {self.size}", f"little_endian {int(self.order == '<')}"]
        lines += [f"offsetof_header_{name} {at}" for name, at in zip(FIELDS, self.offsets)]
        return "\n".join(lines) + "\n"

    def encode(self, counts, **values):
        values = {"version": self.version, "cpu_type": self.cpu_type, "ctr_event": 0xff,
                  "ctr_count": 100000, "cpu_speed": 1200.5, **values}
        header = bytearray(b"DAE\n".ljust(self.size, b"\0"))
        for name, at, kind in zip(FIELDS, self.offsets, self.formats):
            struct.pack_into(self.order + kind, header, at, values.get(name, 0))
        capacity, buckets, nodes = 128, [0] * 128, bytes(16)
        for index, (key, count) in enumerate(counts, 1):
            folded = (key ^ key >> 32) & 0xffffffff
            bucket = (folded ^ folded >> 8) % capacity
            nodes += struct.pack(self.order + "QII", key, count, buckets[bucket])
            buckets[bucket] = index
        return (header + struct.pack(self.order + "II24x", capacity, len(counts) + 1)
                + nodes.ljust(16 * capacity, b"\0") + struct.pack(f"{self.order}128I", *buckets))


MACHINES = {
    "0x13": Machine(),
    "0x13 big-endian": Machine(order=">"),
    "0x13 i386": Machine(size=64, offsets=(4, 8, 12, 16, 20, 24, 28, 36, 44, 48, 56)),
    "0x12": Machine(0x12, size=88, offsets=(4, 8, 12, 16, 20, 24, 32, 40, 48, 64, 72), cpu_type=77),
    "0x11 32-bit big-endian": Machine(0x11, ">", 80, (4, 8, 12, 16, 20, 24, 32, 40, 44, 56, 64),
                                      "IIIIIIdIIQQ", 77),
}


def place(image):
    return image if str(image).startswith("{") else f"{{root}}{image}"


def write(image, counts, application=None, callee=None, leaf="CPU_CYCLES.100000.0.all.all.all",
          machine=Machine(), session="current", **values):
    """Adds a file to ./oprofile_data, and returns its path."""
    path = Path("oprofile_data/samples", session, place(application or image), "{dep}",
                place(image))
    if callee:
        path = path / "{cg}" / place(callee)
    path.mkdir(parents=True, exist_ok=True)
    if isinstance(image, Path):
        values.setdefault("mtime", int(image.stat().st_mtime))
    (path / leaf).write_bytes(machine.encode(counts, **values))
    Path("oprofile_data/abi").write_text(machine.abi())
    return path / leaf


def addresses(program):
    """For a position-independent program, these are file offsets too."""
    return {name: int(address, 16) for address, name in
            re.findall(r"^(\w+) [tT] (\S+)$", run("nm", program).stdout, re.MULTILINE)}
