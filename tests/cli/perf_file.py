"""Writes recordings as perf does, for what this machine's perf cannot record."""

import re
import struct
import subprocess

IP, TID, TIME, CALLCHAIN, PERIOD, BRANCH_STACK = 1, 2, 4, 32, 256, 2048
MMAP2, COMM, SAMPLE, ATTRIBUTE, FINISHED_ROUND = 10, 3, 9, 64, 68
IN_USER_CODE, IS_EXEC, HAS_BUILD_ID = 2, 1 << 13, 1 << 14
SAMPLE_ID_ALL, BUILD_IDS, ANY_BRANCH = 1 << 18, 1 << 34, 8
PID = 4242


def padded(text):
    data = str(text).encode() + b"\0"
    return data + bytes(-len(data) % 8)


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Recording:
    """Of cycles in one process, with branch records."""

    def __init__(self):
        self.time = 10**9
        self.records = []

    def attribute(self):
        fields = struct.pack("<IIQQQQQ", 0, 96, 0, 1000, IP | TID | TIME | PERIOD | BRANCH_STACK, 0,
                             SAMPLE_ID_ALL | BUILD_IDS)
        return fields.ljust(72, b"\0") + struct.pack("<Q", ANY_BRANCH).ljust(24, b"\0")

    def task_and_time(self):
        self.time += 1000
        return struct.pack("<IIQ", PID, PID, self.time)

    def run(self, program):
        """The program must not be position-independent."""
        headers = subprocess.check_output(["readelf", "-lnW", program], text=True)
        build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", headers)[1])
        code = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", headers)
        offset, address, size = (int(number, 16) for number in code.groups())
        name = struct.pack("<II", PID, PID) + padded(program.name[:15])
        self.records.append(record(COMM, name + self.task_and_time(), IS_EXEC))
        mapping = struct.pack("<IIQQQI20sII", PID, PID, address, size, offset, len(build_id),
                              build_id, 5, 2)
        self.records.append(record(MMAP2, mapping + padded(program) + self.task_and_time(),
                                   IN_USER_CODE | HAS_BUILD_ID))

    def sample(self, address, branches=()):
        """A branch is (from, to, whether it was mispredicted). The latest is last."""
        body = struct.pack("<Q", address) + self.task_and_time()
        body += struct.pack("<QQ", 1000, len(branches))
        for source, target, was_missed in reversed(branches):
            body += struct.pack("<QQQ", source, target, 1 if was_missed else 2)
        self.records.append(record(SAMPLE, body, IN_USER_CODE))

    def as_pipe(self):
        return b"".join([b"PERFILE2", struct.pack("<Q", 16),
                         record(ATTRIBUTE, self.attribute() + struct.pack("<Q", 1)),
                         *self.records, record(FINISHED_ROUND, b"")])

    def as_file(self):
        attribute = self.attribute() + bytes(16)
        data = b"".join(self.records)
        sections = struct.pack("<8Q", 104, len(attribute), 104, len(attribute),
                               104 + len(attribute), len(data), 0, 0)
        return b"PERFILE2" + sections + bytes(32) + attribute + data
