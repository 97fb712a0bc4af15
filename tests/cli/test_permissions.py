"""Ordinary users, sudo, limits, and who may read a session."""

import errno
import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from support import (AS_NOBODY, NOBODY, SANITIZED, assert_split, fails, needs_ordinary_user,
                     needs_root, needs_sampling, rows, run, samples_by_symbol)


@needs_ordinary_user
def test_an_ordinary_user_gets_a_user_only_profile_and_is_told(split):
    said = run(*AS_NOBODY, "operf", "-F", 4000, split, 1.3).stderr
    assert "only user code is sampled" in said and "perf_event_paranoid=1" in said
    report = run(*AS_NOBODY, "opreport")
    assert "user code only" in report.stdout and "only user code is sampled" in report.stderr
    assert_split()


@needs_ordinary_user
def test_root_of_a_user_namespace_is_not_told_to_be_root():
    inside = [*AS_NOBODY, "unshare", "--map-root-user"]
    if run(*inside, "true", status=None).returncode:
        pytest.skip("a user cannot make a user namespace here")
    assert "run as root outside this user namespace" in run(*inside, "operf", "true").stderr


@needs_ordinary_user
def test_time_in_the_kernel_is_named_as_what_is_missing():
    said = run(*AS_NOBODY, "operf", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M",
               "count=200").stderr
    assert "the rest was spent in the kernel" in said


@needs_ordinary_user
@pytest.mark.parametrize("command, status, fix", [
    (["operf", "--system-wide"], 125, "kernel.perf_event_paranoid=0"),
    (["operf", "-e", "cpu-clock:0:0:1:0", "true"], 125, "kernel.perf_event_paranoid=1"),
    (["operf", f"--pid={os.getpid()}"], 125, "another user's"),
    (["operf", "-d", "/proc/nowhere", "true"], 125, "another --session-dir"),
    (["opcontrol", "--init"], 1, "kernel.perf_event_paranoid=0"),
    (["opcontrol", "--start", "--session-dir=data"], 1, "kernel.perf_event_paranoid=0"),
])
def test_each_refusal_names_the_smallest_fix(command, status, fix):
    assert fix in fails(*AS_NOBODY, *command, status=status)


@pytest.mark.parametrize("code, cause", [(errno.EPERM, "seccomp"),
                                         (errno.ENOSYS, "CONFIG_PERF_EVENTS")])
def test_a_sandbox_that_denies_even_root(build, code, cause):
    said = fails(build("deny", "deny.c"), code, "operf", "touch", "ran", status=125)
    assert os.strerror(code) in said and cause in said
    assert not os.path.exists("ran")


@needs_ordinary_user
def test_rings_shrink_to_the_locked_memory_that_is_left(split):
    limited = [*AS_NOBODY, "prlimit", "--memlock=0"]
    said = run(*limited, "operf", "-F", 10000, split, 0.2).stderr
    assert "perf_event_mlock_kb" in said
    assert samples_by_symbol()["heavy"] > 500


@needs_sampling
def test_the_descriptor_limit_is_raised_or_named(spawn, tasks, monkeypatch):
    monkeypatch.setenv("OPSCOPE_DISABLE", "whole-cpus")
    pool = spawn(tasks, "pool", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    pool.stdout.readline()
    attach = ["operf", "--pid", pool.pid, "--duration=100ms"]
    run("prlimit", "--nofile=64:", *attach)
    said = fails("prlimit", "--nofile=64:64", *attach, status=125)
    assert "threads on" in said and "open files" in said and "ulimit -n" in said


def modes(directory):
    return {stat.S_IMODE(path.stat().st_mode) for path in Path(directory).rglob("*")}


@needs_root
def test_a_session_is_private_and_says_so(split):
    run("operf", split, 0.1, umask=0)
    assert modes("oprofile_data") == {0o600, 0o700}
    said = fails(*AS_NOBODY, "opreport")
    assert "permission denied" in said and "no samples" not in said


@needs_root
def test_group_lets_its_members_read_until_it_is_taken_away(split):
    run("operf", split, 0.1)
    run("operf", f"--group={NOBODY}", split, 0.1, umask=0o077)
    assert modes("oprofile_data") == {0o640, 0o750}
    assert "heavy" in run(*AS_NOBODY, "opreport", "-l").stdout
    run("operf", split, 0.1)
    assert modes("oprofile_data") == {0o600, 0o700}


@needs_root
def test_under_sudo_the_session_goes_to_the_caller(split):
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), "SUDO_USER": "nobody"}
    assert "runuser -u nobody" in run("operf", split, 0.1, env=sudo).stderr
    run("operf", split, 0.1, env=sudo)
    paths = [Path("oprofile_data"), *Path("oprofile_data").rglob("*")]
    assert {path.stat().st_uid for path in paths} == {NOBODY}
    assert "heavy" in run(*AS_NOBODY, "opreport", "-l").stdout


@needs_sampling
@pytest.mark.parametrize("name", ["lock", "samples", "images"])
def test_a_planted_symlink_is_not_followed(name):
    os.makedirs("oprofile_data")
    os.mkdir("elsewhere")
    Path("elsewhere/file").write_text("precious")
    os.symlink("../elsewhere/file" if name == "lock" else "../elsewhere", f"oprofile_data/{name}")
    assert "symbolic links are not followed" in fails("operf", "true", status=125)
    assert os.listdir("elsewhere") == ["file"] and Path("elsewhere/file").read_text() == "precious"


@needs_ordinary_user
def test_a_setuid_command_is_named_as_the_cause(here, split):
    if os.statvfs(here).f_flag & os.ST_NOSUID:
        pytest.skip("the test directory is mounted nosuid")
    program = shutil.copy(split, here / "setuid")
    os.chown(program, NOBODY - 1, NOBODY - 1)
    os.chmod(program, 0o4755)
    assert "setuid" in run(*AS_NOBODY, "operf", program, 0.2).stderr.split("cover only")[1]


@needs_root
def test_the_group_may_dump_but_not_control(daemon_dir, split):
    run("opcontrol", "--start", f"--group={NOBODY}")
    run(split, 0.2)
    where = f"--session-dir={daemon_dir}"
    member = [*AS_NOBODY, "env", "HOME=/nonexistent"]
    run(*member, "opcontrol", where, "--dump")
    assert "heavy" in run(*member, "opreport", "-l", split).stdout
    for action in ("--stop", "--reset", "--save=mine", "--shutdown"):
        assert "permission denied" in fails(*member, "opcontrol", where, action)
    stranger = ["setpriv", f"--reuid={NOBODY - 1}", f"--regid={NOBODY - 1}", "--clear-groups",
                "env", "HOME=/nonexistent"]
    assert "Permission denied" in fails(*stranger, "opcontrol", where, "--dump")


@needs_ordinary_user
@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer cannot stop a process with added capabilities")
def test_cap_perfmon_is_enough_because_the_call_is_tried(split):
    capable = [*AS_NOBODY, "--inh-caps=+perfmon", "--ambient-caps=+perfmon"]
    if run(*capable, "true", status=None).returncode:
        pytest.skip("there is no CAP_PERFMON")
    run(*capable, "operf", "--system-wide", split, 0.3)
    assert rows(f"image:{split}")[0].symbol == "heavy"
