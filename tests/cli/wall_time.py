"""Reads the reports of wall time."""

import json
from collections import Counter

from support import run

REASONS = ("lock", "network", "pipe", "poll", "sleep", "child", "stopped", "other")


def seconds_by(grouping, *arguments):
    """The seconds of each group, such as each thread or each reason."""
    report = json.loads(run("opreport", "--format=json", f"--by={grouping}", *arguments).stdout)
    seconds = Counter()
    for row in report["images"]:
        seconds[row[grouping]] += row["weight"][0] / 1e9
    return seconds


def seconds_under(function, *arguments):
    report = json.loads(run("opreport", "--format=json", "--inclusive", *arguments).stdout)
    return sum(row["total_weight"][0] / 1e9 for row in report["functions"]
               if row["symbol"] == function)


def stack_shares(*arguments):
    """Each folded stack, and its share of them all in per cent."""
    lines = run("opreport", "--format=folded", "--no-inline", *arguments).stdout.splitlines()
    counts = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
    return {stack: 100 * count / sum(counts.values()) for stack, count in counts.items()}


def share_under(function, shares):
    return sum(share for stack, share in shares.items() if f";{function};" in f"{stack};")


def is_whole(stack):
    return "[truncated]" not in stack and "[unknown stack]" not in stack


def whole_share(shares):
    return sum(share for stack, share in shares.items() if is_whole(stack))


def measured(output):
    """What the workload "waits" says of itself."""
    return {name: float(seconds) for name, seconds in map(str.split, output.splitlines())}


def assert_reasons(*arguments, reasons=REASONS):
    """The threads of "waits reasons" are named after what they wait for."""
    for reason in reasons:
        seconds = seconds_by("reason", "state:waiting", f"thread:{reason}", *arguments)
        assert seconds[reason] > 0.8 * seconds.total(), (reason, seconds)


def assert_deadlock(*arguments):
    for thread, function in (("left", "take_first_then_second"),
                             ("right", "take_second_then_first")):
        shares = stack_shares(f"thread:{thread}", *arguments)
        stack = max(shares, key=shares.get)
        assert shares[stack] > 99, shares
        assert f";run_thread;{function};" in stack and is_whole(stack)
        assert stack.endswith(";[waiting: lock]")


def assert_lock_holder(*arguments):
    """In "waits holder", the logger's flush_log keeps handle_request waiting."""
    text = run("opreport", "--wakers", "reason:lock", *arguments).stdout
    wait, waker = text.split("[waiting: lock]\n")[1].split("% woken by ")[:2]
    assert "handle_request" in wait
    assert waker.startswith("logger\n") and "flush_log" in waker
