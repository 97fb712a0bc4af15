"""Every command that the manual shows runs, and every link leads somewhere."""

import re
import shutil
from pathlib import Path

import pytest

import odb
from support import TOP, WORKLOADS, needs_root, run, simulate

PAGES = [TOP / "README", *sorted((TOP / "doc").glob("*.md"))]
TOOL = r"(?:sudo )?((?:op(?:erf|report|annotate|archive|gprof|help|import|control)|ocount)\b.*)"

# What these need is not on every machine. The tests of their features run the like.
ELSEWHERE = (r"--fleet|src/main/java|instructions|--trigger-code-start=main|/usr/lib/debug|"
             r"--branches|syscalls:|-e probe:")


def commands_in(page):
    """Fenced blocks are left out: they need a setting of their own, which other tests make."""
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    shown = re.findall(rf"^    (?:\$ )?{TOOL}$", text, re.MULTILINE)
    if page.name == "migrating.md":
        shown += re.findall(rf"^\|.*\| `{TOOL}` \|$", text, re.MULTILINE)
    return [command for command in shown if not re.search(ELSEWHERE, command)]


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


@needs_root
@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)],
                         ids=lambda page: page.name)
def test_the_commands_run(page, here, daemon_dir, spawn, waits):
    if page.name == "tutorial.md" and "polling" in run("operf", "--wall", "true").stderr:
        pytest.skip("the tutorial's wakers need BPF")
    shutil.copy(waits, here)
    shutil.copy(WORKLOADS / "words.c", here)
    run("gcc", "-O2", "-g", "-o", "program", "words.c")
    if page.name == "always-on.md":
        simulate("--span=50h", "--window=1m", "--samples=1", "--no-merge")
    else:
        for _ in range(2):
            run("operf", "-g", "./program")
    if page.name == "sharing.md":
        shutil.move("oprofile_data", "ours")
        shutil.copy(odb.write(here / "program", [(0x1100, 5)], machine=odb.Machine(order=">"),
                              leaf="CPU_CYCLES.150000.0.all.all.all"), here)
        shutil.copy("oprofile_data/abi", here)
        Path("out/symbols").mkdir(parents=True)
        Path("old").mkdir()
        shutil.move("oprofile_data", "old")
        shutil.move("ours", "oprofile_data")
    stand_ins = {"CMD": "./program", "1234": str(spawn("sleep", 600).pid), "=10s": "=100ms",
                 "=2s": "=100ms",
                 "sleep 10": "./program", "1000:5": "50:2", "sudo ": "",
                 " && go tool pprof -top profile.pb.gz": ""}
    for command in commands_in(page):
        for shown, used in stand_ins.items():
            command = command.replace(shown, used)
        run("bash", "-c", command)
