"""A lack of descriptors or an I/O error is named as such, and never shrinks a result."""

import re
import resource
import shutil
from pathlib import Path

import pytest

from support import SANITIZED, fails, needs_sampling, run, unreadable

pytestmark = needs_sampling

WRONG_CAUSES = re.compile(r"damaged|not found|no longer|another build|no names|no session")


@pytest.fixture
def recorded(split):
    run("operf", "-g", "--window=50ms", split, 0.15)


def written():
    """What is in ./out: a file's bytes, or the names in a tree."""
    out = Path("out")
    return out.read_bytes() if out.is_file() else sorted(out.rglob("*"))


def remove_output():
    shutil.rmtree("out", ignore_errors=True)
    Path("out").unlink(missing_ok=True)


@pytest.mark.skipif(SANITIZED, reason="the sanitizers need descriptors of their own")
@pytest.mark.parametrize("command", [
    "opreport -l -g", "opreport --stats", "opreport --sessions", "opreport --format=html -o out",
    "opreport -X -d", "opannotate -s -a", "opgprof -o out", "oparchive --with-sources -o out"])
def test_with_few_descriptors_a_result_is_whole_or_refused(recorded, command):
    whole = run(*command.split())
    expected = whole.stdout, written()
    statuses = set()
    for limit in range(4, 25):
        remove_output()
        result = run(*command.split(), status=None, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_NOFILE, (limit, limit)))
        statuses.add(result.returncode)
        for line in set(result.stderr.splitlines()) - set(whole.stderr.splitlines()):
            assert not WRONG_CAUSES.search(line), limit
        if result.returncode == 0:
            assert (result.stdout, written()) == expected, limit
        else:
            assert "ulimit -n" in result.stderr, limit
            assert not Path("out").is_file()
            assert not Path("out/var/lib/oprofile/samples/current").exists()
    assert statuses == {0, 1}


@pytest.mark.parametrize("pattern", ["samples/current/*/index", "samples/current/nodes.*",
                                     "samples/current/*/*.samples", "images/*.symbols"])
def test_an_io_error_is_not_damage(recorded, pattern):
    with unreadable(pattern):
        messages = [fails("opreport", "-c"), fails("oparchive", "-o", "out")]
    for message in messages:
        assert "Input/output error; check the disk" in message
        assert not WRONG_CAUSES.search(message)
    assert not Path("out/var/lib/oprofile/samples/current").exists()
