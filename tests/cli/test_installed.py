"""What is installed beside the tools: man pages, completion, units, and the Debian package."""

import os
import re

import pytest

from support import TOP, needs, needs_root, run

TOOLS = [line.split()[0] for line in (TOP / "doc/man/tools").read_text().splitlines()]


def render(page):
    needs("groff", "help2man", "lowdown")
    result = run("groff", "-t", "-k", "-man", "-Tascii", "-P-cbou", "-rHY=0", "-rLL=200n", page)
    return result.stdout


def test_every_tool_has_its_line_in_the_table(prefix):
    assert sorted(os.listdir(prefix / "bin")) == sorted(TOOLS)


@pytest.mark.parametrize("tool", TOOLS)
def test_help_fits_ends_with_examples_and_is_all_in_the_man_page(prefix, tool):
    text = run(tool, "--help").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"\nExamples:\n(  .*\n)+$", text)

    page = render(prefix / f"share/man/man1/{tool}.1")
    assert re.search(rf"NAME\n +{tool} - \w+", page)
    assert set(re.findall(r"--[\w-]+", page)) == set(re.findall(r"--[\w-]+", text))
    assert all(" ".join(example.split()) in " ".join(page.split())
               for example in text.split("Examples:\n")[1].splitlines())


@pytest.mark.parametrize("name, word", [("daemonrc", "MAX_SIZE"), ("event-files", "unit_masks"),
                                        ("session-format", "manifest")])
def test_each_file_format_has_a_man_page(prefix, name, word):
    page = render(prefix / f"share/man/man5/opscope-{name}.5")
    assert f"opscope-{name} - " in page and word in page


@pytest.mark.parametrize("line, offered", [
    ("opreport --incl", ["--include-symbols=", "--inclusive"]),
    ("opreport -l --by=c", ["comm", "cgroup"]),
    ("opreport sin", ["since:"]),
    ("opcontrol --max", ["--max-size="]),
    ("operf --events=page-f", ["page-faults"]),
])
def test_completion(prefix, line, offered):
    tool = line.split()[0]
    script = f""". {prefix}/share/bash-completion/completions/{tool}
                 COMP_LINE='{line}' COMP_POINT={len(line)} _opscope {tool}
                 echo "${{COMPREPLY[@]}}" """
    assert sorted(run("bash", "-c", script).stdout.split()) == sorted(offered)


def test_systemd_accepts_the_units(prefix):
    needs("systemd-analyze")
    units = list(prefix.glob("lib/systemd/system/*.service"))
    said = run("systemd-analyze", "verify", "--man=no", *units).stderr
    assert units and not any(unit.name in said for unit in units)


@needs_root
@pytest.mark.skipif("OPSCOPE_DEB" not in os.environ, reason="it runs under ./dev test deb")
def test_package_does_the_main_job_away_from_the_checkout(split):
    """dpkg's changes go to overlays that only this test sees."""
    os.mkdir("layers")
    overlays = """set -e; mount -t tmpfs none layers
        for top in usr etc var; do
            mkdir layers/$top layers/$top-work
            mount -t overlay -o lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top-work x /$top
        done"""
    if run("unshare", "--mount", "sh", "-c", overlays, status=None).returncode:
        pytest.skip("overlayfs cannot be mounted here")
    report = run("unshare", "--mount", "sh", "-c", f"""{overlays}
        PATH=/usr/sbin:/usr/bin:/sbin:/bin
        dpkg --install {os.environ['OPSCOPE_DEB']} >&2
        mount -t tmpfs none {TOP}
        test -f /lib/systemd/system/oprofiled.service
        test ! -e /etc/systemd/system/multi-user.target.wants/oprofiled.service
        opcontrol --start --callgraph=8; {split} 0.5; opcontrol --shutdown
        opreport -l {split}; opannotate -a -i heavy {split}
        dpkg --purge opscope >&2; test ! -e /usr/bin/opreport""").stdout
    assert re.search(r"symbol name\n.* heavy\n.* light\n", report) and "heavy total:" in report
