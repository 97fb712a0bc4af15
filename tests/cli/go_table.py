"""Makes a tiny ELF file with a Go function table, for any format, word size and byte order.

It has two functions. main.outer has main.inner inlined into its bytes 8 to 16.
"""

import struct

MAGIC = {16: 0xfffffffa, 18: 0xfffffff0, 20: 0xfffffff1}
MACHINES = {"386": (3, 4, "<", 1), "amd64": (62, 8, "<", 1), "arm": (40, 4, "<", 4),
            "arm64": (183, 8, "<", 4), "s390x": (22, 8, ">", 2)}

# Addresses are the same as offsets in the file.
TEXT, OUTER, LEAF, TEXT_END, INLINE_TREE = 0x100, 0x100, 0x120, 0x140, 0x140
TABLE, MODULE, RELOCATIONS, END = 0x180, 0x400, 0x600, 0x700

NAMES = b"\0main.outer\0main.inner\0main.leaf\xc2\xb7f\0"
FILES = b"/a/outer.go\0/a/inner.go\0"


class Writer:
    def __init__(self, version, machine):
        self.version = version
        self.machine, self.word_size, self.order, self.unit = MACHINES[machine]
        self.values = bytearray(1)

    def pack(self, layout, *numbers):
        """In the layout, W is a word, and R is a word in Go 1.16 and 32 bits after it."""
        layout = layout.replace("R", "W" if self.version == 16 else "I")
        return struct.pack(self.order + layout.replace("W", "Q" if self.word_size == 8 else "I"),
                           *numbers)

    def reference(self, address):
        return address if self.version == 16 else address - TEXT

    def add_values(self, *runs):
        """Takes pairs of a value and a length. All changes and lengths must fit in one byte."""
        offset, before = len(self.values), -1
        for value, length in runs:
            change, before = value - before, value
            self.values += bytes([2 * change if change >= 0 else -2 * change - 1,
                                  length // self.unit])
        self.values.append(0)
        return offset

    def record(self, entry, name, size, files, lines, calls=None):
        record = self.pack("R8I", self.reference(entry), NAMES.index(name), 0, 0,
                           self.add_values((0, size)), self.add_values(*files),
                           self.add_values(*lines), 3 if calls else 0, 0)
        record += bytes(4 if self.version == 20 else 0) + bytes([0, 0, 0, 4 if calls else 0])
        if calls:
            record += self.pack("3I", 0, 0, self.add_values(*calls))
        record += bytes(-len(record) % len(self.pack("R", 0)))
        if calls:
            record += self.pack("4R", 0, 0, 0, self.reference(INLINE_TREE))
        return record

    def functions(self):
        outer = self.record(OUTER, b"main.outer", 24, files=[(0, 8), (1, 8), (0, 8)],
                            lines=[(10, 4), (11, 4), (30, 8), (12, 8)],
                            calls=[(-1, 8), (0, 8), (-1, 8)])
        leaf = self.record(LEAF, b"main.leaf", 32, files=[(0, 32)], lines=[(20, 32)])
        first = len(self.pack("6R", *[0] * 6))
        return self.pack("6R", self.reference(OUTER), first, self.reference(LEAF),
                         first + len(outer), self.reference(TEXT_END), 0) + outer + leaf

    def table(self, functions):
        parts = [NAMES, self.pack("2I", 0, FILES.index(b"/a/inner")), FILES, self.values, functions]
        counts = [2, 2] if self.version == 16 else [2, 2, 0]
        header_size = 8 + (len(counts) + len(parts)) * self.word_size
        offsets, body = [], b""
        for part in parts:
            offsets.append(header_size + len(body))
            body += part + bytes(-len(part) % 8)
        return (self.pack("IHBB", MAGIC[self.version], 0, self.unit, self.word_size)
                + b"".join(self.pack("W", word) for word in counts + offsets) + body)

    def inlined_call(self, call_site):
        name = NAMES.index(b"main.inner")
        if self.version == 20:
            return self.pack("4I", 0, name, call_site, 0)
        return self.pack("5I", 0, 0, 0, name, call_site)

    def module_pointers(self):
        """By their position in moduledata, in words."""
        types = 37 if self.version == 20 else 35
        return {0: TABLE, 20: OUTER, 21: TEXT_END, 22: TEXT, types: TEXT_END,
                types + 1: TEXT_END, types + 3: TEXT}

    def segment(self, kind, start, end):
        size = end - start
        if self.word_size == 8:
            return self.pack("2I6W", kind, 7, start, start, start, size, size, 4)
        return self.pack("8I", kind, start, start, start, size, size, 7, 4)

    def headers(self, segments):
        identity = b"\x7fELF" + bytes([self.word_size // 4, 1 if self.order == "<" else 2, 1])
        size = 64 if self.word_size == 8 else 52
        return (self.pack("16s2HI3WI6H", identity, 3, self.machine, 1, 0, size, 0, 0, size,
                          len(segments[0]), len(segments), 0, 0, 0) + b"".join(segments))


def go_program(version, machine, relocated=False, call_site=4):
    """If relocated, moduledata's pointers are zero in the file, as lld leaves them on amd64."""
    writer = Writer(version, machine)
    functions = writer.functions()
    pointers = writer.module_pointers()
    words = {14: len(functions), 17: 3, 18: 3, **({} if relocated else pointers)}
    note = writer.pack("3I4s4s", 4, 4, 4, b"Go", b"id")
    dynamic, relocations = b"", b""
    if relocated:
        relocations = b"".join(writer.pack("3W", MODULE + 8 * position, 8, value)
                               for position, value in pointers.items())
        dynamic = writer.pack("4W", 7, RELOCATIONS + 32, 8, len(relocations))
    pieces = {
        0: writer.headers([writer.segment(1, 0, END),
                           writer.segment(4, END - len(note), END),
                           writer.segment(2, RELOCATIONS, RELOCATIONS + len(dynamic))]),
        INLINE_TREE: writer.inlined_call(call_site),
        TABLE: writer.table(functions),
        MODULE: b"".join(writer.pack("W", words.get(position, 0)) for position in range(41)),
        RELOCATIONS: dynamic + relocations,
        END - len(note): note,
    }
    image = bytearray(END)
    for offset, piece in pieces.items():
        image[offset:offset + len(piece)] = piece
    return bytes(image)
