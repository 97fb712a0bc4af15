"""Names that stay true when files change, vanish, or are not the ones at their path."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import session_reader
from support import (AS_NOBODY, cpu_seconds, needs_ordinary_user, needs_root, needs_sampling, rows,
                     run, samples_by_symbol, wait_until)

pytestmark = needs_sampling


@pytest.fixture(params=["build-id", "no build-id", "Linux 4.1"])
def versions(request, build, monkeypatch):
    """Two builds of a program, with "one" and "two" at the same offset."""
    if request.param == "Linux 4.1":
        monkeypatch.setenv("OPSCOPE_DISABLE", "build-ids,cgroup-ids,lost-counts,kernel-functions")
    style = "none" if request.param == "no build-id" else "sha1"
    return [build(f"{name}-{style}", "split.c", "heavy.c", f"-DHEAVY={name}",
                  f"-Wl,--build-id={style}") for name in ("one", "two")]


def assert_only(name, *specification):
    counts = samples_by_symbol(*specification)
    assert counts[name] > 80 and not ({"one", "two"} - {name}) & set(counts)


def test_rebuilt_after_the_run(versions):
    shutil.copy(versions[0], "program")
    run("operf", "./program", 0.2)
    shutil.copy(versions[1], "program")
    assert_only("one")
    assert "heavy.c:" in run("opreport", "-l", "-g", "-i", "one").stdout


# A file that is overwritten in place before operf has read it is beyond saving.
OVERWRITE = "until ls oprofile_data/images/*.elf; do sleep 0.1; done; cp -p {} program"


@pytest.mark.parametrize("replace", [OVERWRITE, "cp {} new && mv new program"], ids=["cp", "mv"])
def test_two_builds_at_one_path_stay_apart(versions, replace):
    shutil.copy(versions[0], "program")
    run("operf", "sh", "-c", f"./program 0.2; {replace.format(versions[1])}; ./program 0.4")
    found = {row.symbol: row for row in rows()}
    assert 100 < found["one"].samples < 200 and 220 < found["two"].samples < 380
    assert found["one"].image != found["two"].image
    assert found["one"].image.startswith("program@")
    assert_only("two", f"lib-image:{found['two'].image}")


def test_deleted_while_it_runs(versions):
    shutil.copy(versions[0], "program")
    run("operf", "sh", "-c", "./program 0.3 & until [ /proc/$!/exe -ef program ] || ! kill -0 $!; "
        "do sleep 0.01; done; sleep 0.1; rm program; wait")
    assert_only("one")


def test_deleted_and_replaced_before_the_attach(versions, spawn):
    shutil.copy(versions[0], "program")
    target = spawn("./program", 60)
    wait_until(lambda: cpu_seconds(target.pid) > 0.01)
    os.remove("program")
    shutil.copy(versions[1], "program")
    run("operf", "--pid", target.pid, "--duration=500ms")
    assert_only("one")


@needs_ordinary_user
def test_an_ordinary_user_still_reaches_a_deleted_program(versions):
    script = f"cp {versions[0]} program; exec 3<program; rm program; exec /proc/self/fd/3 0.2"
    run(*AS_NOBODY, "operf", "sh", "-c", script)
    assert_only("one")


def test_a_program_in_a_memfd(versions):
    memory = os.memfd_create("inside")
    os.write(memory, versions[0].read_bytes())
    run("operf", f"/proc/self/fd/{memory}", 0.2, pass_fds=[memory])
    os.close(memory)
    assert_only("one", "*memfd:inside")


@needs_root
def test_a_container_has_another_program_at_the_hosts_path(here, versions):
    shutil.copy(versions[0], "program")
    script = f"""mount -t tmpfs none {here}; cp {versions[1]} {here}/program
                 exec {here}/program 0.3"""
    run("operf", "sh", "-c",
        f"unshare --mount --pid --fork sh -c '{script}'; {here}/program 0.3")
    counts = samples_by_symbol()
    assert 170 < counts["one"] < 280 and 170 < counts["two"] < 280
    assert "heavy.c:" in run("opreport", "-l", "-g", "-i", "two").stdout


@needs_root
def test_a_chroot_has_another_program_at_a_system_path(build):
    os.makedirs("jail/usr/bin")
    shutil.copy(build("one-static", "split.c", "heavy.c", "-DHEAVY=one", "-static"),
                "jail/usr/bin/env")
    run("operf", "chroot", "jail", "/usr/bin/env", 0.2)
    shutil.rmtree("jail")
    assert_only("one")
    assert "heavy.c:" in run("opreport", "-l", "-g", "-i", "one").stdout


@needs_root
def test_a_program_on_overlayfs(versions):
    for name in ("lower", "upper", "work", "merged"):
        os.mkdir(name)
    shutil.copy(versions[0], "lower/program")
    mount = "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged"
    if run("unshare", "--mount", "sh", "-c", mount, status=None).returncode:
        pytest.skip("overlayfs cannot be mounted here")
    run("operf", "unshare", "--mount", "sh", "-c", f"{mount}; merged/program 0.2")
    assert_only("one")


def test_a_file_swapped_before_it_could_be_read_gets_no_name_not_a_wrong_one(versions, start_operf):
    shutil.copy(versions[0], "program")
    script = f"read go; kill -STOP $PPID; ./program 0.2; cp -p {versions[1]} program; " \
        "kill -CONT $PPID"
    operf = start_operf("sh", "-c", script, stdin=subprocess.PIPE)
    operf.communicate("\n")
    assert rows()[0].symbol == "(no symbol)"
    assert "two" not in samples_by_symbol()
    assert "another file had taken its place" in run("opreport", "-l").stderr


def test_copies_go_when_no_session_needs_them_and_system_files_are_not_copied(build):
    def copies():
        return [path for path in Path("oprofile_data/images").glob("*.elf")
                if b"split.c" in path.read_bytes()]

    for name in ("a", "b", "c"):
        run("operf", build(f"split-{name}", "split.c", "heavy.c", f"-DHEAVY={name}"), 0.05)
    assert len(copies()) == 2
    run("operf", "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done")
    shell = Path("/bin/sh").read_bytes()
    assert all(path.read_bytes() != shell for path in Path("oprofile_data/images").glob("*.elf"))


def test_comm_selects_and_groups(tasks):
    run("operf", tasks, "rename", "io/worker")
    assert "second" not in samples_by_symbol("comm:tasks")
    assert "first" not in samples_by_symbol("comm:io/*")
    summary = run("opreport", "-n", "--by=comm").stdout.splitlines()
    assert {line.split()[-1] for line in summary if line[0] != "\t"} >= {"tasks", "io/worker"}
    assert "comm                     symbol name" in run("opreport", "-l", "--by=comm").stdout


@needs_root
def test_cgroup_selects_and_groups(cgroup, split, tasks):
    (cgroup / "inner").mkdir()
    try:
        run("operf", "sh", "-c", f"{tasks} outlive-leader; "
            f"echo $$ >{cgroup}/inner/cgroup.procs; exec {split} 0.3")
    finally:
        (cgroup / "inner").rmdir()
    inside = samples_by_symbol(f"cgroup:/{cgroup.name}")
    assert inside["heavy"] > 150 and "second" not in inside
    assert f" /{cgroup.name}/inner\n" in run("opreport", "--by=cgroup").stdout
    assert len(session_reader.total_by(Path("oprofile_data"), lambda e: e.context.cgroup)) == 2


@pytest.mark.parametrize("has_dwarf_first", [False, True])
def test_a_later_file_with_the_same_build_id_renames_nothing(split, has_dwarf_first):
    run("objcopy", *([] if has_dwarf_first else ["--strip-debug"]), split, "first")
    run("objcopy", "--redefine-sym", "heavy=renamed", split, "second")
    run("operf", "./first", 0.2)
    run("operf", "./second", 0.2)
    run("sh", "-c", "mv second first")
    earlier, later = samples_by_symbol("session:previous"), samples_by_symbol()
    assert earlier["heavy"] > 0 and "renamed" not in earlier
    assert later["renamed"] > 0 and "heavy" not in later
    assert "heavy.c" in run("opreport", "-l", "--debug-info").stdout


def test_a_later_file_adds_the_names_and_lines_that_were_missing(split):
    run("strip", "-o", "stripped", split)
    run("operf", "./stripped", 0.2)
    shutil.copy(split, "whole")
    run("operf", "./whole", 0.2)
    run("rm", "stripped", "whole")
    assert samples_by_symbol("session:previous")["heavy"] > 0
    assert "heavy.c" in run("opreport", "-l", "--debug-info", "session:previous").stdout


@pytest.mark.parametrize("is_attached", [False, True])
def test_a_program_may_be_named_deleted(split, spawn, is_attached):
    shutil.copy(split, "x (deleted)")
    if is_attached:
        run("operf", f"--pid={spawn('./x (deleted)', 3600).pid}", "--duration=300ms")
    else:
        run("operf", "./x (deleted)", 0.2)
    report = run("opreport").stdout
    assert " x (deleted)\n" in report and " x\n" not in report
