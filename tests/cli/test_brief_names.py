"""-D brief reaches every view. tests/unit/demangle_test.c has the names of each language."""

import gzip
import html
import json
from pathlib import Path

import pytest

import transcripts
from support import TOP, run

SESSION = f"--session-dir={TOP / 'tests' / 'sessions' / 'v2'}"


def report(options, suffix):
    run("opreport", SESSION, "--merge=all", "-D", "brief", *options, "-o", f"report{suffix}")
    path = Path(f"report{suffix}")
    if suffix == ".pb.gz":
        return gzip.decompress(path.read_bytes()).decode(errors="replace")
    if suffix == ".json":
        return json.dumps(json.loads(path.read_text()))
    return html.unescape(transcripts.as_text(path))


@pytest.mark.parametrize("options, suffix", [
    (["-l"], ""), (["-d"], ""), (["-c"], ""), (["--inclusive"], ""), (["--format=folded"], ""),
    (["--format=callgrind"], ""), ([], ".csv"), ([], ".json"), ([], ".xml"), ([], ".pb.gz"),
    ([], ".html")])
def test_each_view_has_brief_names(options, suffix):
    text = report(options, suffix)
    assert "shapes::Solver<>::solve" in text
    assert "Solver<int>" not in text and "descend(int)" not in text
