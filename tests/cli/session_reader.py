"""A reader written from doc/session-format.md alone, to hold the document to the code."""

import struct
import zlib
from collections import Counter, namedtuple
from itertools import accumulate

Run = namedtuple("Run", "number writer events features attributes")
Event = namedtuple("Event", "name config config1 config2 unit")
Listing = namedtuple("Listing", "number run samples resolution stack_table")
Context = namedtuple("Context", "application comm cgroup flags tgid tid cpu attributes")
Image = namedtuple("Image", "kind id path")
Window = namedtuple("Window", "sequence start parts links_offset")

# An offset in a script image is given as the frame's attributes. callers are offsets too.
Place = namedtuple("Place", "event context image offset callers")
Entry = namedtuple("Entry", ["window", "window_start", *Place._fields, "count", "weight"])
Link = namedtuple("Link", "kind source target count weight")

SESSION, RUN, SEGMENTS, OLD_STRINGS, OLD_IMAGES, OLD_CONTEXTS, WINDOW, NODES, ENTRIES = range(1, 10)
STRINGS, IMAGES, ATTRIBUTES, CONTEXTS, LEAVES, LINKS, TOTALS = range(13, 20)
OFFSET_IS_LEAF, FIRST_NODE = 15, 16
SCRIPT_IMAGE = 8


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

    def optional_number(self):
        return self.number() if self else 0

    def signed(self):
        value = self.number()
        return (value >> 1) ^ -(value & 1)

    def differences(self, count):
        return [value % 2**64 for value in accumulate(self.signed() for _ in range(count))]

    def bytes(self):
        size = self.number()
        self.at += size
        return self.data[self.at - size:self.at]

    def record(self):
        return Cursor(self.bytes())

    def string(self):
        start, self.at = self.at, self.data.index(0, self.at) + 1
        return self.data[start:self.at - 1].decode(errors="surrogateescape")

    def strings(self, count):
        return [self.string() for _ in range(count)]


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


def version(path):
    magic, number = struct.unpack_from("<8sH", path.read_bytes())
    assert magic == b"OPSCOPE\0"
    return number


def blocks(path):
    assert version(path) in (1, 2)
    data = path.read_bytes()
    offset = 12
    while offset < len(data):
        kind, payload, offset = block_at(data, offset)
        yield kind, payload


def attribute_set(record, sets):
    """Pairs of a key and a value. A value that is a set is given in the same way."""
    pairs = []
    while record:
        key, kind = divmod(record.number(), 4)
        pairs.append((key, [record.number, record.string, lambda: sets[record.number()]][kind]()))
    return tuple(pairs)


def read_event(record):
    name, _ = record.strings(2)
    _, config, *_ = record.numbers(6)
    record.string()
    record.number()
    if record:
        record.strings(2)
        record.number()
    return Event(name, config, *((*record.numbers(2), record.string()) if record else (0, 0, "")))


def read_run(payload):
    number, *_ = payload.numbers(9)
    writer, *_ = payload.strings(8)
    events = [read_event(payload.record()) for _ in range(payload.number())]
    for _ in range(payload.number()):
        payload.number()
        payload.string()
    if payload:
        payload.string()
    features = payload.strings(payload.optional_number())
    attributes = attribute_set(payload.record(), {}) if payload else ()
    return Run(number, writer, events, features, attributes)


def groups(payload):
    while payload:
        event, context, period, columns, count = payload.numbers(5)
        offsets, counts = list(accumulate(payload.numbers(count))), payload.numbers(count)
        callers = payload.differences(count) if columns & 1 else [0] * count
        extras = [payload.signed() if columns & 2 else 0 for _ in range(count)]
        payload.numbers(count if columns & 4 else 0)
        for offset, caller, samples, extra in zip(offsets, callers, counts, extras):
            yield event, context, offset, caller, samples, samples * period + extra


def definitions(kind, payload):
    """Gives each id of a block with its record."""
    next_id = payload.number() if kind < STRINGS else None
    while payload:
        if next_id is None:
            yield payload.number(), payload.record()
        else:
            yield next_id, payload if kind == OLD_STRINGS else payload.record()
            next_id += 1


class Segment:
    def __init__(self, path):
        self.path = path
        self.strings, self.images, self.sets, self.contexts = {}, {}, {0: ()}, {}
        self.windows, self.nodes, self.leaves = [], [None] * FIRST_NODE, []
        self.totals = []
        self.table = self.node_count = self.leaf_count = 0
        for kind, payload in blocks(path / "index"):
            if kind == RUN:
                self.run = read_run(payload)
            elif kind == WINDOW:
                self.read_window(payload)
            elif kind == TOTALS:
                self.totals = [payload.numbers(3) for _ in range(payload.number())]
            else:
                for number, record in definitions(kind, payload):
                    self.define(kind, number, record)
        if not self.table and (path / "stacks").exists():
            self.read_nodes(path / "stacks")
        if self.node_count:
            self.read_nodes(path.parent / f"nodes.{self.table:08}")
            del self.nodes[FIRST_NODE + self.node_count:]
        if self.leaf_count:
            self.read_leaves(path.parent / f"leaves.{self.table:08}")
            del self.leaves[self.leaf_count:]

    def define(self, kind, number, record):
        if kind in (STRINGS, OLD_STRINGS):
            self.strings[number] = record.string()
        elif kind in (IMAGES, OLD_IMAGES):
            image_kind, _ = record.numbers(2)
            self.images[number] = Image(image_kind, record.bytes().hex(), record.string())
        elif kind == ATTRIBUTES:
            self.sets[number] = attribute_set(record, self.sets)
        else:
            assert kind in (CONTEXTS, OLD_CONTEXTS)
            names = [self.strings[string] for string in record.numbers(3)]
            self.contexts[number] = Context(*names, record.number(),
                                            *(record.signed() for _ in range(3)),
                                            self.sets[record.optional_number()])

    def read_window(self, payload):
        sequence, _, start, _ = payload.numbers(4)
        payload.numbers(payload.number())
        parts = [payload.numbers(3) for _ in range(payload.number())]
        payload.number()
        payload.numbers(2 * payload.optional_number())
        self.table, self.node_count, self.leaf_count, links_offset = (
            payload.numbers(4) if payload else [0] * 4)
        self.windows.append(Window(sequence, start, parts, links_offset))

    def read_nodes(self, path):
        for _, payload in blocks(path):
            assert payload.number() == len(self.nodes)
            while payload:
                distance, image, offset = payload.numbers(3)
                self.nodes.append((len(self.nodes) - distance, image // 2, offset))

    def read_leaves(self, path):
        for _, payload in blocks(path):
            assert payload.number() == len(self.leaves)
            count = payload.number()
            columns = [list(accumulate(payload.signed() for _ in range(count))) for _ in range(3)]
            self.leaves.extend((context, offset % 2**64, caller)
                               for context, offset, caller in zip(*columns))

    def frame(self, image, offset):
        return self.sets[offset] if self.images[image].kind == SCRIPT_IMAGE else offset

    def place(self, event, context, image, offset, caller):
        callers = []
        while caller >= FIRST_NODE:
            caller, *frame = self.nodes[caller]
            callers.append(self.frame(*frame))
        return Place(event, self.contexts[context], self.images[image], self.frame(image, offset),
                     tuple(callers))

    def entries(self):
        for window in self.windows:
            for image, position, _ in window.parts:
                _, part, _ = block_at((self.path / f"{image}.samples").read_bytes(), position)
                for event, context, offset, caller, *amounts in groups(part):
                    if caller == OFFSET_IS_LEAF:
                        context, offset, caller = self.leaves[offset]
                    yield Entry(window.sequence, window.start,
                                *self.place(event, context, image, offset, caller), *amounts)

    def links(self):
        for window in self.windows:
            if window.links_offset:
                _, payload, _ = block_at((self.path / "links").read_bytes(), window.links_offset)
                count = payload.number()
                for row in zip(*[payload.differences(count) for _ in range(15)]):
                    yield Link(row[0], self.place(*row[1:6]), self.place(*row[7:12]), *row[13:])


def runs(directory, name="current"):
    return [read_run(payload) for kind, payload in blocks(directory / "samples" / name / "manifest")
            if kind == RUN]


def listings(directory, name="current"):
    """What the manifest says of each segment."""
    for kind, payload in blocks(directory / "samples" / name / "manifest"):
        while kind == SEGMENTS and payload:
            record = payload.record()
            number, run, *_, samples = record.numbers(7)
            yield Listing(number, run, samples, record.optional_number(), record.optional_number())


def segments(directory, name="current"):
    for listing in listings(directory, name):
        yield Segment(directory / "samples" / name / f"{listing.number:08}")


def entries(directory, name="current"):
    for segment in segments(directory, name):
        yield from segment.entries()


def total_by(directory, key):
    totals = Counter()
    for entry in entries(directory):
        totals[key(entry)] += entry.count
    return totals


def all_bytes(path):
    """A file as it is, and the inflated payloads of its blocks."""
    data = path.read_bytes()
    yield data
    if data.startswith(b"OPSCOPE"):
        yield from (payload.data for _, payload in blocks(path))
