"""A reader written from doc/session-format.md alone, to hold the document to the code."""

import struct
import zlib
from collections import Counter, namedtuple

Context = namedtuple("Context", "application comm cgroup flags tgid tid cpu")
Image = namedtuple("Image", "kind id path")
Entry = namedtuple("Entry", "window window_start event context image offset callers count weight")

RUN, SEGMENTS, STRINGS, IMAGES, CONTEXTS, WINDOW = 2, 3, 4, 5, 6, 7


class Cursor:
    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def number(self):
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7f) << shift
            shift += 7
            if byte < 0x80:
                return value

    def numbers(self, count):
        return [self.number() for _ in range(count)]

    def signed(self):
        value = self.number()
        return (value >> 1) ^ -(value & 1)

    def bytes(self):
        size = self.number()
        self.at += size
        return self.data[self.at - size:self.at]

    def string(self):
        start, self.at = self.at, self.data.index(0, self.at) + 1
        return self.data[start:self.at - 1].decode(errors="surrogateescape")


def block_at(data, offset):
    """The type, the payload, and the offset of the next block."""
    mark, kind, flags, size, checksum = struct.unpack_from("<HBBII", data, offset)
    body = data[offset + 12:offset + 12 + size]
    assert mark == 0xb10c and checksum == zlib.crc32(data[offset:offset + 8] + body)
    if flags & 2:
        cursor = Cursor(body)
        length = cursor.number()
        body = zlib.decompress(body[cursor.at:], -15)
        assert len(body) == length
    return kind, Cursor(body), offset + 12 + size


def blocks(path):
    data = path.read_bytes()
    assert data[:10] == b"OPSCOPE\0\1\0"
    offset = 12
    while offset < len(data):
        kind, payload, offset = block_at(data, offset)
        yield kind, payload


def groups(payload):
    while payload:
        event, context, period, columns, count = payload.numbers(5)
        steps, counts = payload.numbers(count), payload.numbers(count)
        callers = [payload.signed() if columns & 1 else 0 for _ in range(count)]
        extras = [payload.signed() if columns & 2 else 0 for _ in range(count)]
        payload.numbers(count if columns & 4 else 0)
        offset = caller = 0
        for i in range(count):
            offset, caller = offset + steps[i], caller + callers[i]
            yield event, context, offset, caller, counts[i], counts[i] * period + extras[i]


def read_stacks(segment):
    """For each stack id, the offsets of its frames from the innermost outwards."""
    stacks = [()] * 16
    for _, payload in blocks(segment / "stacks") if (segment / "stacks").exists() else ():
        assert payload.number() == len(stacks)
        while payload:
            distance, _, offset = payload.numbers(3)
            stacks.append((offset, *stacks[-distance]))
    return stacks


def segment_entries(segment):
    strings, images, contexts, stacks = [], [], [], read_stacks(segment)
    for kind, payload in blocks(segment / "index"):
        if kind in (STRINGS, IMAGES, CONTEXTS):
            payload.number()
        while kind == STRINGS and payload:
            strings.append(payload.string())
        while kind == IMAGES and payload:
            record = Cursor(payload.bytes())
            image_kind, _ = record.numbers(2)
            images.append(Image(image_kind, record.bytes().hex(), record.string()))
        while kind == CONTEXTS and payload:
            record = Cursor(payload.bytes())
            names = [strings[number] for number in record.numbers(3)]
            contexts.append(Context(*names, record.number(), *(record.signed() for _ in range(3))))
        if kind == WINDOW:
            sequence, _, start, _ = payload.numbers(4)
            payload.numbers(payload.number())
            for _ in range(payload.number()):
                image, offset, _ = payload.numbers(3)
                _, part, _ = block_at((segment / f"{image}.samples").read_bytes(), offset)
                for event, context, leaf, caller, *amounts in groups(part):
                    yield Entry(sequence, start, event, contexts[context], images[image], leaf,
                                stacks[caller], *amounts)


def entries(directory, name="current"):
    session = directory / "samples" / name
    for kind, payload in blocks(session / "manifest"):
        while kind == SEGMENTS and payload:
            yield from segment_entries(session / f"{Cursor(payload.bytes()).number():08}")


def total_by(directory, key):
    totals = Counter()
    for entry in entries(directory):
        totals[key(entry)] += entry.count
    return totals
