"""Every command that the manual shows runs, and every link leads somewhere."""

import os
import re
import shutil
from pathlib import Path

import pytest

import manual
import odb
from manual import EXAMPLES, PAGES, TOOL
from support import TOP, WORKLOADS, go_environment, needs, needs_root, run, simulate, status
from vms import JAVA


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_readme_and_the_package_list_every_page():
    for page in PAGES[1:]:
        assert f"doc/{page.name}" in PAGES[0].read_text()
        assert f"doc/{page.name}" in (TOP / "Makefile.am").read_text()


def test_no_line_of_code_that_calls_a_tool_escapes():
    """This reads the pages more crudely than manual.py, so as to see what that overlooks."""
    for page in PAGES:
        found = [command for example in manual.examples_in(page) for command in example.commands]
        for line in page.read_text().splitlines():
            is_code = re.match(rf" {{4}}|\t|(\$ |sudo ){TOOL}|{TOOL} -", line)
            call = re.search(rf"(?<![\w`/.-]){TOOL}( .*|$)", line.split(" # ")[0].rstrip())
            is_output = re.match(r" +(Next +| {8}.*# )", line) and page.name == "tutorial.md"
            if is_code and call and not is_output and "systemctl" not in line:
                assert any(command.endswith(call[0]) for command in found), f"{page.name}: {line}"


def test_each_command_in_running_text_is_part_of_one_that_runs():
    """performance.md is left out, since it names what the benchmarks run."""
    def words(command):
        return {word.split("=")[0] for word in command.split()}

    that_run = [words(command) for example in EXAMPLES for command in example.commands]
    assert not [(page.name, mention) for page in PAGES if page.name != "performance.md"
                for mention in re.findall(rf"`(?:sudo )?({TOOL} [^`]*)`", page.read_text())
                if not any(words(mention) <= each for each in that_run)]


@pytest.mark.parametrize("kind, file", manual.RUN_ELSEWHERE.items())
def test_another_file_runs_the_examples_that_this_one_leaves(kind, file):
    assert f'manual.commands("{kind}")' in (TOP / "tests/cli" / file).read_text()


def skip_unless_it_works(reason, *command):
    if run(*command, status=None).returncode:
        pytest.skip(reason)


@pytest.fixture(scope="module")
def sources(public):
    """The tutorial's program with a fifth of its work, to save time."""
    folder = public / "manual"
    folder.mkdir()
    text = (WORKLOADS / "words.c").read_text()
    assert "LINES = 30000" in text
    for name in ("words.c", "program.c"):
        (folder / name).write_text(text.replace("LINES = 30000", "LINES = 6000"))
    for name in ("waits.c", "spin.h"):
        shutil.copy(WORKLOADS / name, folder)
    run("gcc", "-O2", "-g", "-o", "program", "words.c", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def recorded(sources, prefix):
    """Two runs, for the pages that begin with a report."""
    for _ in range(2):
        run(prefix / "bin/operf", "-g", "-F", 4000, "./program", cwd=sources)
    return sources


def meet_the_needs_of(kind, request, monkeypatch, stand_ins):
    """Skips the test if the machine lacks what this kind of example needs."""
    if kind == "pmu":
        skip_unless_it_works("this machine has no PMU", "ocount", "-e", "instructions", "true")
    elif kind == "branches":
        skip_unless_it_works("this machine records no branches", "operf", "-b", "true")
    elif kind == "tracefs":
        skip_unless_it_works("this kernel has no tracefs with system calls and uprobes",
                             "unshare", "-m", "sh", "-c",
                             "mount -t tracefs nodev /sys/kernel/tracing; cd /sys/kernel/tracing &&"
                             "test -e uprobe_events -a -d events/syscalls")
    elif kind == "bpf":
        request.getfixturevalue("with_bpf")
    elif kind == "java":
        request.getfixturevalue("supported")(JAVA)
        Path("src/main/java").mkdir(parents=True)
    elif kind == "go":
        needs("go")
        for name, value in go_environment(request.getfixturevalue("public")).items():
            monkeypatch.setenv(name, value)
    elif kind == "bolt":
        stand_ins["llvm-bolt "] = "llvm-bolt " if shutil.which("llvm-bolt") else "llvm-bolt-16 "
        needs(stand_ins["llvm-bolt "].strip())
    elif kind == "perf":
        needs("perf")
        skip_unless_it_works("perf does not run on this kernel", "perf", "--version")
        # Unless it is told otherwise, perf writes to its standard output if that is a pipe.
        stand_ins["record --call-graph"] = "record -o perf.data --call-graph"
    elif kind == "clang":
        needs("clang")
    elif kind == "optop":
        needs("optop")
        stand_ins["1234"] = request.getfixturevalue("spawn")(
            request.getfixturevalue("split"), 600).pid


def write_a_recording_of_oprofile(here):
    os.rename("oprofile_data", "ours")
    shutil.copy(odb.write(here / "program", [(0x1100, 5)], machine=odb.Machine(order=">"),
                          leaf="CPU_CYCLES.150000.0.all.all.all"), here)
    shutil.copy("oprofile_data/abi", here)
    Path("out/symbols").mkdir(parents=True)
    os.renames("oprofile_data", "old/oprofile_data")
    os.rename("ours", "oprofile_data")


CASES = list(dict.fromkeys((example.page, example.kind) for example in EXAMPLES
                           if example.kind not in manual.RUN_ELSEWHERE))


@needs_root
@pytest.mark.parametrize("page, kind", CASES)
def test_the_commands_run(page, kind, here, recorded, daemon_dir, spawn, waits, request,
                          monkeypatch):
    """The examples of one kind on a page run in order, in one directory."""
    stand_ins = {"CMD": "./program", "1234": spawn("sleep", 600).pid, "=10s": "=100ms",
                 "=2s": "=100ms", "sleep 10": "./program", "1000:5": "50:2",
                 "/var/lib/oprofile": daemon_dir, "-m timeit": "-m timeit -n 1000 -r 3",
                 "--batch -n 3": "--batch -n 3 --interval=100ms",
                 "--foreground": f"--foreground --session-dir={daemon_dir}",
                 "opcontrol --dump": "./program; opcontrol --dump"}
    meet_the_needs_of(kind, request, monkeypatch, stand_ins)
    shutil.copytree(recorded, here, dirs_exist_ok=True)

    if (page, kind) == ("always-on.md", "plain"):
        shutil.rmtree(daemon_dir)
        simulate("--span=50h", "--window=1m", "--samples=1", "--no-merge")
    elif (page, kind) == ("migrating.md", "plain"):
        write_a_recording_of_oprofile(here)
    elif (page, kind) == ("sharing.md", "plain"):
        run("operf", "-g", "-F", 4000, "./program")  # opgprof finds the program by its path.
    elif kind == "bpf":
        run("operf", "--wall", waits, "holder", 0.2)

    for command in manual.commands(kind, page):
        manual.run_as_shown(command, stand_ins, spawn, lambda: "Daemon running" in status())
