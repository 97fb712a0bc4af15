"""What needs a kernel of our own: modules, sysctls, hotplug and systemd, under QEMU."""

import os
import re
import shutil
from pathlib import Path

import pytest

from chains import commonest_whole
from guests import WANTED, boot, needs_guests, sysroot
from support import rows, run, samples_by_symbol

pytestmark = needs_guests


@pytest.fixture(scope="module")
def guest(public, prefix, build, split):
    build("kernel_hash", "kernel_hash.c")
    build("overhear", "overhear.c", "-D_GNU_SOURCE")
    return boot(public, prefix, "kernel", "kernel.sh")


def session(guest, name):
    return f"--session-dir={guest / name}"


def test_an_older_kernel_leaks_no_flag_of_ours_to_another_profiler(guest):
    heard, flagged = map(int, (guest / "overheard.txt").read_text().split()[-2:])
    assert heard and not flagged


def test_modules_loaded_and_unloaded_during_the_run(guest):
    first, second = rows(session(guest, "modules"), "wp512")[0], \
        rows(session(guest, "modules"), "lib-image:rmd160.ko")[0]
    assert first.symbol == "wp512_process_buffer" and first.samples > 200
    assert second.symbol == "rmd160_transform" and second.samples > 200
    assert "[other kernel code]" not in run("opreport", "-t", 1, session(guest, "modules")).stdout


def test_the_session_reports_the_same_on_the_host(guest):
    kernel = ["-l", "-w", "lib-image:vmlinux,*.ko", session(guest, "modules")]
    assert run("opreport", *kernel).stdout == (guest / "modules.txt").read_text()


@pytest.mark.parametrize("packer", [None, "gzip", "xz", "zstd"])
def test_a_modules_file_gives_the_same_names_packed_or_not(guest, packer):
    expected = samples_by_symbol(session(guest, "modules"), "wp512")
    shutil.copytree(guest / "modules", "oprofile_data")
    shutil.rmtree("oprofile_data/images")
    assert set(samples_by_symbol("wp512")) == {"(no symbol)"}

    os.mkdir("found")
    shutil.copy(next(sysroot("amd64").glob("lib/modules/*/kernel/crypto/wp512.ko")), "found")
    if packer:
        run(packer, "found/wp512.ko")
        Path("found/wp512.ko").unlink(missing_ok=True)
    assert samples_by_symbol("wp512", "--image-path=found") == expected


def test_modules_are_found_under_lib_modules(guest):
    shutil.copytree(guest / "modules", "oprofile_data")
    shutil.rmtree("oprofile_data/images")
    assert rows("wp512", f"--root={sysroot('amd64')}")[0].symbol == "wp512_process_buffer"


def test_hidden_kernel_addresses_give_one_row_and_the_fix(guest):
    assert set(samples_by_symbol(session(guest, "hidden"), "lib-image:vmlinux")) == {
        "(kernel addresses hidden)"}
    assert "sysctl kernel.kptr_restrict=1" in run("opreport", session(guest, "hidden")).stderr
    assert rows(session(guest, "unhidden"), "lib-image:vmlinux")[0].symbol[0] != "("


def test_debians_paranoid_3_is_explained(guest):
    said = (guest / "paranoid.txt").read_text()
    assert "perf_event_paranoid is 3" in said and "perf_event_paranoid=2" in said


@pytest.mark.parametrize("paranoia, has_admin", [(2, 0), (3, 1)])
def test_sys_admin_is_kept_only_where_it_is_needed(guest, paranoia, has_admin):
    kept = int((guest / f"capabilities-{paranoia}.txt").read_text().split()[1], 16)
    assert kept >> 21 & 1 == has_admin and bin(kept).count("1") == 7 + has_admin


def test_setting_the_clock_loses_and_mislabels_nothing(guest):
    start = int((guest / "stepped.txt").read_text())

    def heavy(*specification):
        return samples_by_symbol(session(guest, "stepped"), *specification)["heavy"]

    for name, since, until in (("before", 0, 600), ("ahead", 30 * 86400, 31 * 86400),
                               ("back", 600, 86400)):
        in_range = heavy(f"since:@{start + since}", f"until:@{start + until}")
        assert in_range == heavy(f"comm:{name}") > 0


@pytest.mark.parametrize("name", ["came-online", "came-back"])
def test_a_cpu_is_sampled_after_hotplug(guest, name):
    assert samples_by_symbol(session(guest, "hotplug"), f"session:{name}", "cpu:1")["heavy"] > 200


def test_the_units_work_under_systemd(public, prefix, split):
    guest = boot(public, prefix, "service", "service.sh")
    assert "Daemon running" in (guest / "status.txt").read_text()
    assert "Operation not permitted" not in (guest / "oprofiled.txt").read_text()
    stack, weight = commonest_whole(session(guest, "data"), "comm:deleted")
    assert stack.endswith(";heavy") and weight > 50
    assert rows(session(guest, "data"), "lib-image:vmlinux")[0].symbol[0] != "("

    # The service's own mount namespace does not make the system's files look like a container's.
    libc = next(sysroot("amd64").glob("lib/*/libc.so.6")).read_bytes()
    copies = [path.read_bytes() for path in (guest / "data/images").glob("*.elf")]
    assert split.read_bytes() in copies and libc not in copies

    # There is no server, but it has read the session and loaded libcurl.
    assert re.search(r"127\.0\.0\.1:8123: .*connect.*trying again",
                     (guest / "opfleet.txt").read_text())


@pytest.mark.skipif(WANTED != "debug", reason="it downloads 860 MB; see ./dev test guest-debug")
def test_lines_in_vmlinux_and_a_module(public, prefix, build):
    release = next(sysroot("amd64").glob("lib/modules/*")).name
    debug = public / "debug"
    debug.mkdir()
    run("apt-get", "download", f"linux-image-{release}-dbg", timeout=1500)
    run("bash", "-c", f"dpkg-deb --fsys-tarfile *.deb | tar -x -C {debug} --occurrence "
        f"./usr/lib/debug/boot/vmlinux-{release} "
        f"./usr/lib/debug/lib/modules/{release}/kernel/crypto/wp512.ko", timeout=600)
    vmlinux = debug / f"usr/lib/debug/boot/vmlinux-{release}"

    # Another kernel, as far as anyone can tell: the same file under another build-id.
    identity = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", vmlinux).stdout)[1])
    (debug / "vmlinux-other").write_bytes(vmlinux.read_bytes().replace(identity, identity[::-1]))
    build("kernel_hash", "kernel_hash.c")
    guest = boot(public, prefix, "vmlinux", "vmlinux.sh")

    modules = f"--image-path={debug}/usr/lib/debug/lib/modules/{release}/kernel"
    report = run("opreport", "-l", "-g", "-w", session(guest, "right"), modules).stdout
    assert re.search(r"wp512\.c:\d+ +wp512\.ko .*wp512_process_buffer", report)
    found = re.findall(r"^(ffff\w+) .* (\S+\.[chS]):\d+ +vmlinux +(\S+)$", report, re.MULTILINE)
    linked = run("nm", vmlinux).stdout
    assert len(found) > 10
    for address, _, name in found:
        assert re.search(rf"^{address} \w {re.escape(name)}$", linked, re.MULTILINE)

    wrong = run("opreport", "-l", "-g", session(guest, "wrong"))
    assert "does not match the kernel" in wrong.stderr and "wp512_process_buffer" in wrong.stdout
    assert rows(session(guest, "wrong"), "vmlinux")[0].symbol in linked
    assert re.search(r"\.c:\d+ +vmlinux", run("opreport", "-l", "-g", session(guest, "wrong"),
                                              f"--root={debug}").stdout)
