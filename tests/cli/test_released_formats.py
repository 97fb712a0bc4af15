"""A session of each format version still opens, whole. Never record these again."""

from chains import folded
from support import TOP, ledger, samples_by_symbol


def test_version_1():
    """Two runs of the split workload, with threads apart: one with stacks, and one without."""
    session = f"--session-dir={TOP / 'tests' / 'sessions' / 'v1'}"
    start = "_start;__libc_start_main;__libc_start_call_main;main"
    assert ledger(session)["reported"] == 702 and ledger(session)["Windows"] == 5
    assert samples_by_symbol(session, "--merge=tgid") == {"heavy": 527, "light": 175}
    assert folded(session, "--no-inline") == {
        f"{start};heavy": 378, f"{start};light": 124,
        "[truncated];heavy": 149, "[truncated];light": 51}
