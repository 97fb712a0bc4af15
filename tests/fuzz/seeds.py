"""Writes first inputs for a fuzz target: seeds.py TARGET DIRECTORY."""

import os
import re
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "tests" / "cli"))

import go_table  # noqa: E402
import odb  # noqa: E402
import perf_file  # noqa: E402
import session_reader  # noqa: E402
from scripts import DEBIANS, OTHERS, SOURCES  # noqa: E402
from support import BUILD, run, wait_until  # noqa: E402

PERF_MAP = b"1000 100 first\n0x1080 0x100 LazyCompile:*second a.js:1\r\n2000 1"


def piece(data):
    return struct.pack("<H", len(data)) + data


def sample_files():
    for segment in sorted(TOP.glob("tests/sessions/v[0-9]/samples/*/0*")):
        session = segment.parent
        symbols = min(session.glob("../../images/*"), key=lambda path: path.stat().st_size)

        # These are in the order of the table in sample_files.c.
        paths = [session / "manifest", segment / "index", segment / "stacks",
                 segment / "0.samples", symbols, None, segment / "1.samples",
                 segment / "links", session / "nodes.00000001", session / "leaves.00000001"]
        seed = b"".join(bytes([number, kind]) + piece(payload.data)
                        for number, path in enumerate(paths) if path and path.exists()
                        for kind, payload in session_reader.blocks(path))
        yield seed + bytes([5, 12]) + piece(b"\0\0\5" + PERF_MAP)


def odb_files():
    paths = ["{root}/bin/a/{dep}/{kern}/vmlinux/{cg}/{root}/lib/b/CYCLES.100.0.1.2.3",
             "{root}/bin/a/{dep}/{anon:anon}/12.0x1000.0x2000/CYCLES.100.0x1.all.all.all"]
    for number, machine in enumerate(odb.MACHINES.values()):
        yield (piece(paths[number % 2].encode()) + piece(machine.abi().encode())
               + machine.encode([(0x1000, 5), (1 << 40, 7)]))

    # An "abi" that puts the version elsewhere.
    yield (piece(b"") + piece(machine.abi().replace("version 4", "version 8").encode())
           + machine.encode([]))


def event_files():
    for masks in TOP.glob("events/**/unit_masks"):
        yield masks.read_bytes() + b"\f" + masks.with_name("events").read_bytes()
    yield b"include:a/b\n\finclude:a/b\nevent:0x1 counters:0,1 minimum:5 name:A : text\n"


def specifications():
    yield from (text.encode() for text in [
        "CPU_CLK_UNHALTED:100000:0:1:1,cycles:ukpp", "cpu/event=0x3c,umask=1,period=9/u,r1a2",
        "inst_retired:9000:any_p", "ivb::INST_RETIRED:ANY_P:c=1", "mem:0x1000/8:w",
        "comm:a*,b\\,c\ncgroup:/a\ncpu:0-3,5\ntgid:all\n/bin/sh\nlib-image:*.so\nlabel:a=b",
        "event:x\n{\nsince:2h\nuntil:1h30m ago\n}\n{\nsince:yesterday 2pm\n}",
        "since:2031-05-17T02:00:01.5+02:00\nuntil:@2000000000\nhost:web*\nsession:a,b"])


def ring_records():
    def record(kind, misc, body):
        trailer = b"" if kind == 9 else struct.pack("IIQQ", 7, 7, 100, 1)
        return piece(struct.pack("IHH", kind, misc, 0) + body + trailer)

    def mapping(start, path):
        return record(10, 2, struct.pack("IIQQQ32x", 7, 7, start, 0x2000, 0) + path + b"\0")

    stack = struct.pack("QQQ", 2, 2**64 - 512, 0x1100) + struct.pack("Q136xQ16xQ", 2, 16, 8)
    for flags, tail in ((0, b""), (0x4f, stack + bytes(8))):
        yield (bytes([flags]) + record(7, 0, struct.pack("4IQ", 7, 1, 7, 1, 0))
               + record(3, 1 << 13, struct.pack("II8s", 7, 7, b"sh")) + mapping(0x1000, b"/bin/sh")
               + mapping(0x2000, b"//anon") + mapping(0x8000, b"/tmp/jit-7.dump")
               + record(9, 2, struct.pack("QQIIQQ", 1, 0x1100, 7, 7, 200, 1) + tail)
               + record(7, 0, struct.pack("4IQ", 8, 7, 8, 7, 0))
               + record(4, 0, struct.pack("4IQ", 7, 1, 7, 1, 0)))


def jit_maps():
    def record(kind, time, body):
        return struct.pack("IIQ", kind, 16 + len(body), time) + body

    yield PERF_MAP
    cfi = bytes.fromhex("1400000000000000017a5200017810011b0c070890010000"
                        "140000001c000000d8ffffff0800000000440e10420e0800")
    lines = struct.pack("QQQII", 0x1000, 1, 0x1002, 3, 0) + b"a.js\0"
    yield (struct.pack("6IQQ", 0x4a695444, 1, 40, 62, 0, 7, 0, 0) + record(2, 9, lines)
           + record(4, 9, struct.pack("3Q", len(cfi), 0, 0) + cfi)
           + record(0, 10, struct.pack("II4Q", 7, 7, 0x1000, 0x1000, 8, 1) + b"f\0" + bytes(8))
           + record(0x4f51, 11, lines)
           + record(1, 20, struct.pack("II5Q", 7, 7, 0x2000, 0x1000, 0x2000, 8, 1))
           + record(0x4f50, 30, struct.pack("Q", 0x2000)))


def memory_of(*command):
    """That of a real runtime, in the middle of a wait. Java's main thread is its second."""
    with subprocess.Popen([*command, "60", "hang"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        threads = sorted(map(int, os.listdir(f"/proc/{process.pid}/task")))
        tid = threads[Path(command[0]).name == "java"]
        wait_until(lambda: Path(f"/proc/{tid}/syscall").read_text() != "running\n")
        time.sleep(0.3)
        stored = subprocess.run([BUILD / "tests/tools/script-memory", str(process.pid), str(tid)],
                                stdout=subprocess.PIPE)
        process.kill()
    if stored.returncode:
        print(f"fuzz: no seed from {command[0]}, whose memory could not be read", file=sys.stderr)
    return stored.stdout


def scripts():
    for runtime in (*DEBIANS, *OTHERS):
        if runtime.program.exists():
            yield memory_of(runtime.program, runtime.shapes)


def vms():
    run("javac", "-encoding", "UTF-8", "-d", ".", SOURCES / "Shapes.java")
    compiled = ["-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Shapes::*"]
    for flags in (["-Xint"], compiled):
        yield memory_of("java", *flags, "Shapes")
    for flags in ([], ["--always-sparkplug"], ["--always-turbofan"]):
        if not run("node", *flags, "-e", "", status=None).returncode:
            yield memory_of("node", *flags, SOURCES / "shapes.js")


def perf_data():
    made = perf_file.Recording()
    for address in (0x401000, 0x401010):
        made.sample(address, [(address - 8, address, True)])
    yield from (made.as_file(), made.as_pipe())
    with tempfile.TemporaryDirectory() as directory:
        for options in (["-g"], ["--call-graph=dwarf,64", "-z"], ["-e", "{cs,faults}:S"]):
            for output in ("perf.data", "-"):
                result = subprocess.run(["perf", "record", "-N", "-F", "2000", "-e", "cpu-clock",
                                         *options, "-o", output, "ls"], cwd=directory,
                                        capture_output=True)
                if not result.returncode:
                    yield result.stdout if output == "-" else Path(directory, output).read_bytes()


def symbol_names():
    examples = (TOP / "tests" / "unit" / "demangle_test.c").read_bytes()
    yield from re.findall(rb'\{ "([^"]+)"', examples)


def dwarf_packages():
    source = b"""void g(int); static void h(int n) { if (n > 9) g(n); g(1); }
                 void f(int n) { while (n--) h(n); }"""
    with tempfile.TemporaryDirectory() as directory:
        def run(*command, **options):
            return subprocess.run(command, cwd=directory, check=True, stdout=subprocess.PIPE,
                                  **options).stdout

        for version in (4, 5):
            run("clang", "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", "-c", "-o", "a.o", "-xc",
                "-", input=source)
            run("llvm-dwp", "a.dwo", "-o", "a.dwp")
            index = run("llvm-dwarfdump", "--debug-cu-index", "a.dwp")
            unit = struct.pack("<Q", int(re.search(rb"0x\w{16}", index)[0], 16))
            yield unit + Path(directory, "a.dwp").read_bytes()

            # Older versions of objcopy have no zstd, and leave the file as it is.
            subprocess.run(["objcopy", "--compress-debug-sections=zstd", "a.dwp"], cwd=directory)
            yield unit + Path(directory, "a.dwp").read_bytes()


def unwinder():
    source = b"""void g(char *); int f(int n) { char a[n]; g(a); return *a; }
                 void h(void) { char a[64] __attribute__((aligned(64))), b[f(1)]; g(a); g(b); }
                 asm(".text; .globl sizeless; sizeless: ret; nop; ret");"""
    sample = struct.pack("97Q", *[16] * 33, *[0x300 + 8 * i if i % 2 else 64 for i in range(64)])
    with tempfile.NamedTemporaryFile() as library:
        for flags in (["-O0"], ["-O2", "-s"], ["-O2", "-Wl,--no-eh-frame-hdr"]):
            subprocess.run(["gcc", *flags, "-shared", "-fPIC", "-nostdlib", "-o", library.name,
                            "-Wl,-z,noseparate-code,-z,norelro", "-xc", "-"], input=source,
                           check=True)
            yield piece(sample) + Path(library.name).read_bytes()
    for form in [(16, "amd64"), (18, "386"), (18, "s390x"), (20, "arm64"), (20, "amd64", True)]:
        yield piece(sample) + go_table.go_program(*form)


if __name__ == "__main__":
    target, directory = sys.argv[1:]
    for index, data in enumerate(globals()["odb_files" if target == "odb" else target]()):
        Path(directory, str(index)).write_bytes(data)
