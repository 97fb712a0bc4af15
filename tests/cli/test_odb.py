"""OProfile's own recordings, in the reports and through opimport."""

import os
import re
import shutil
from pathlib import Path

import pytest

import odb
from support import WORKLOADS, fails, ledger, rows, run, samples_by_symbol


@pytest.fixture
def program(here, split):
    return Path(shutil.copy2(split, here))


def record(program, **options):
    at = odb.addresses(program)
    odb.write(program, [(at["main"] + 5 << 32 | at["heavy"], 300),
                        (at["main"] + 9 << 32 | at["light"], 100)], callee=program, **options)
    return odb.write(program, [(at["heavy"], 200), (at["light"] + 1, 100), (at["heavy"], 100)],
                     **options)


@pytest.mark.parametrize("name", odb.MACHINES)
def test_every_version_word_size_and_byte_order(program, name):
    record(program, machine=odb.MACHINES[name])
    report = run("opreport", "-l", "--session-dir=oprofile_data")
    assert report.stderr == ""
    assert report.stdout.startswith("CPU: ARM Cortex-A7, speed 1200.5 MHz (estimated)\n"
                                    "Counted CPU_CYCLES events (Cycles of")
    assert report.stdout.endswith("300      75.0000  heavy\n100      25.0000  light\n")
    assert ledger()["stored"] == 400

    os.remove("oprofile_data/abi")
    if name.startswith("0x11"):
        assert 'needs the file "abi"' in fails("opreport")
    else:
        assert run("opreport", "-l").stdout == report.stdout


def test_arcs_make_a_call_graph_and_are_no_samples(program):
    record(program)
    graph = run("opreport", "-c", "-n").stdout
    assert "  300      100.000  main\n300      75.0000  heavy\n" in graph
    assert "0              0  main\n  300      75.0000  heavy\n  100      25.0000  light\n" in graph
    assert "only pairs of caller and callee" in fails("opreport", "--inclusive")


def test_counts_add_up_past_32_bits(program):
    heavy = odb.addresses(program)["heavy"]
    odb.write(program, [(heavy, 0xffffffff), (heavy, 2)])
    assert rows()[0].samples == 2**32 + 1


def test_a_changed_binary_is_a_warning_and_the_right_copy_is_preferred(program):
    record(program)
    os.mkdir("copies")
    shutil.copy2(program, "copies")
    run("gcc", "-O0", "-pthread", "-o", program, WORKLOADS / "heavy.c", WORKLOADS / "split.c")
    os.utime(program, (1, 1))
    assert "has been changed or copied since" in run("opreport", "-l").stderr
    right = run("opreport", "-l", "--image-path=copies")
    assert "warning" not in right.stderr and "300      75.0000  heavy" in right.stdout

    program.unlink()
    assert "--image-path" in run("opreport", "-l").stderr
    assert samples_by_symbol() == {"(no symbol)": 400}


def record_the_rest(program):
    """A vmlinux, a module, JIT code, nameless memory and a nameless kernel."""
    os.mkdir("modules")
    run("gcc", "-O2", "-g", "-c", "-o", "modules/my-driver.ko", WORKLOADS / "heavy.c")
    run("gcc", "-O2", "-g", "-static", "-nostdlib", "-Wl,-e,heavy", "-Wl,-Ttext=0x70000000",
        "-o", "vmlinux", WORKLOADS / "heavy.c")
    odb.write(Path("vmlinux").resolve(), [(2, 7)], program, is_kernel=1)
    odb.write("{kern}/my_driver", [(2, 5)], program, is_kernel=1)
    odb.write("{kern}/no-vmlinux", [(0xffffffff81000000, 4)], program, is_kernel=1)
    odb.write("{anon:[heap]}/9.0x1000.0x2000", [(8, 3)], program, anon_start=0x1000)
    jit = odb.write("{anon:anon}/9.0x6ffff000.0x70001000", [(0x1002, 2)], program,
                    anon_start=0x6ffff000)
    shutil.copy("vmlinux", jit.parents[1] / "9.jo")
    return {("vmlinux", "heavy", 7), ("my_driver", "heavy", 5), ("no-vmlinux", "(no symbol)", 4),
            ("[heap] (tgid:9 range:0x1000-0x2000)", "(no symbol)", 3), ("9.jo", "heavy", 2)}


def found(*arguments):
    return {(image, symbol, int(count)) for count, image, symbol in re.findall(
        r"^(\d+) +\S+ +(.*?) +(heavy|\(no symbol\))$",
        run("opreport", "-l", "-n", *arguments).stdout, re.MULTILINE)}


def test_the_kernel_modules_and_anonymous_code(program):
    expected = record_the_rest(program)
    assert "give the directory of the modules" in run("opreport").stderr
    assert found("--image-path=modules") == expected


def test_losses_and_damage_are_told(program):
    record(program)
    cut_short = odb.write(program, [(1, 1)], leaf="CPU_CYCLES.100000.0.all.all.1")
    cut_short.write_bytes(b"DAE\n\x13\0\0\0")
    odb.write(program, [(1, 1)], leaf="CPU_CYCLES.100000.0.all.all.2", version=0x10)
    Path("oprofile_data/samples/current/stats/throttled").mkdir(parents=True)
    Path("oprofile_data/samples/current/stats/throttled/CPU_CYCLES").touch()
    Path("oprofile_data/samples/current/stats/lost_records_lost_by_perf").write_text("100")
    said = run("opreport").stderr
    assert "all.all.1 is left out: it is cut short" in said and "version 0x10" in said
    assert "100 samples (20.00%) were lost" in said and "throttled CPU_CYCLES" in said


def test_timer_mode(program):
    record(program, leaf="TIMER.0.0.all.all.all", ctr_count=0, cpu_type=4)
    assert "Profiling through timer interrupt\n          TIMER:0|\n" in run("opreport").stdout


@pytest.mark.parametrize("name", ["0x13 big-endian", "0x13 i386"])
def test_opimport_rewrites_a_file_in_the_native_layout(program, name):
    foreign = record(program, machine=odb.MACHINES[name])
    native = record(program, session="native")
    Path("abi").write_text(odb.MACHINES[name].abi())
    run("opimport", "-a", "abi", "-o", "converted", foreign)
    assert Path("converted").read_bytes() == native.read_bytes()

    assert "already" in fails("opimport", "-o", "again", "converted") and not Path("again").exists()
    run("opimport", "-f", "-V", "-o", "converted", "converted")
    assert Path("converted").read_bytes() == native.read_bytes()
    assert "not one of OProfile's sample files" in fails("opimport", "-o", "x", "abi")
    Path("abi").write_text("sizeof_struct_opd_header 72\n")
    assert "does not say where version is" in fails("opimport", "-a", "abi", "-o", "x", foreign)


def test_opimport_converts_a_session_so_that_it_outlives_its_binaries(program):
    record(program)
    record_the_rest(program)
    before = run("opreport", "-c", "-g", "-p", "modules").stdout
    run("opimport", "-o", "converted", "-p", "modules", "oprofile_data")
    assert "--force replaces it" in fails("opimport", "-o", "converted", "oprofile_data")
    assert "OProfile's own files" in fails("opimport", "-fo", "oprofile_data", "oprofile_data")
    assert "holds no session of OProfile's" in fails("opimport", "-o", "x", "converted")
    run("rm", "-r", "oprofile_data", "modules", "vmlinux", program)
    assert run("opreport", "-c", "-g", "--session-dir=converted").stdout == before
    assert ledger("--session-dir=converted")["stored"] == 421


def test_oparchive_keeps_oprofiles_format(program):
    kept = record(program)
    expected = record_the_rest(program) | {("split", "heavy", 300)}
    run("oparchive", "-o", "all", "-p", "modules")
    run("oparchive", "-o", "own", "-x")
    assert Path("own/var/lib/oprofile", *kept.parts[1:]).read_bytes() == kept.read_bytes()
    run("rm", "-r", "oprofile_data", "modules", "vmlinux", program)
    assert found("archive:all") == expected
    assert samples_by_symbol("archive:own") == {"heavy": 300, "light": 100}
    assert "changed" not in run("opreport", "archive:all").stderr
