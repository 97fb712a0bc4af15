"""Reads the exports for the Firefox Profiler and speedscope into one form, and checks them."""

import json
import re
from collections import Counter, namedtuple
from dataclasses import dataclass, field

from support import run

Frame = namedtuple("Frame", "name file line category is_inlined", defaults=(None, None))

# The start and a weight of time are in nanoseconds. The stack begins with its outermost frame.
Sample = namedtuple("Sample", "start stack weight")


@dataclass
class Track:
    name: str
    pid: int
    tid: int
    is_time: bool
    samples: list = field(default_factory=list)
    cpu: int = None

    @property
    def weight(self):
        return sum(sample.weight for sample in self.samples)


def export(name, *arguments):
    return json.loads(run("opreport", f"--format={name}", *arguments).stdout)


def nanoseconds(milliseconds):
    return round(milliseconds * 1e6)


def rows_of(table):
    """Firefox's tables have an array for each column."""
    columns = {key: value for key, value in table.items() if isinstance(value, list)}
    assert {len(column) for column in columns.values()} == {table["length"]}
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


def firefox_stacks(profile):
    shared = profile["shared"]
    strings, categories = shared["stringArray"], profile["meta"]["categories"]
    functions, sources = rows_of(shared["funcTable"]), rows_of(shared["sources"])
    resources, symbols = rows_of(shared["resourceTable"]), rows_of(shared["nativeSymbols"])
    assert categories[0]["color"] == "grey"
    assert all(-1 <= function["resource"] < len(resources) for function in functions)
    assert all(profile["libs"][row["lib"]]["name"] == strings[row["name"]] for row in resources)
    frames, stacks = [], []
    for frame in rows_of(shared["frameTable"]):
        function = functions[frame["func"]]
        source, is_inlined = function["source"], frame["inlineDepth"] > 0
        assert not is_inlined or frame["nativeSymbol"] < len(symbols)
        frames.append(Frame(strings[function["name"]],
                            None if source is None else strings[sources[source]["filename"]],
                            frame["line"], categories[frame["category"]]["name"], is_inlined))
    for stack in rows_of(shared["stackTable"]):
        callers = () if stack["prefix"] is None else stacks[stack["prefix"]]
        stacks.append((*callers, frames[stack["frame"]]))
    return stacks


def firefox_tracks(profile):
    stacks, tracks = firefox_stacks(profile), []
    assert len({thread["tid"] for thread in profile["threads"]}) == len(profile["threads"])
    for thread in profile["threads"]:
        table = thread["samples"]
        assert table["time"] == sorted(table["time"])
        assert 0 <= table["time"][0] and table["time"][-1] <= profile["meta"]["profilingEndTime"]
        track = Track(thread["name"], int(thread["pid"]) if thread["pid"].isdigit() else 0,
                      int(str(thread["tid"]).split("#")[0]), table["weightType"] == "tracing-ms")
        for row in rows_of(table):
            if row["weight"]:
                weight = nanoseconds(row["weight"]) if track.is_time else row["weight"]
                track.samples.append(Sample(nanoseconds(row["time"]), stacks[row["stack"]], weight))
        if "threadCPUDelta" in table:
            track.cpu = sum(table["threadCPUDelta"][1:])
        tracks.append(track)
    return tracks


def speedscope_tracks(file):
    frames = [Frame(frame["name"], frame.get("file"), frame.get("line"))
              for frame in file["shared"]["frames"]]
    tracks = []
    for profile in file["profiles"]:
        name, pid, tid = re.fullmatch(
            r"(.*?)(?:, pid (\d+)|, in .*)?(?:, tid (\d+))? \(order within .* is not real\)",
            profile["name"], re.DOTALL).groups()
        track = Track(name, int(pid or 0), int(tid or 0), profile["unit"] == "nanoseconds")
        now = profile["startValue"]
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            if stack:
                track.samples.append(Sample(now, tuple(frames[i] for i in stack), weight))
            now += weight
        assert now == profile["endValue"]
        tracks.append(track)
    return tracks


def read_tracks(name, *arguments):
    reader = {"firefox": firefox_tracks, "speedscope": speedscope_tracks}[name]
    return reader(export(name, *arguments))


def both_formats(*arguments):
    return [read_tracks(name, *arguments) for name in ("firefox", "speedscope")]


def samples_of(tracks):
    return [sample for track in tracks for sample in track.samples]


def weights_by(key, tracks):
    """Adds up the weights by what the function gives for each stack."""
    weights = Counter()
    for sample in samples_of(tracks):
        weights[key(sample.stack)] += sample.weight
    return weights


def names_of(stack):
    return tuple(frame.name for frame in stack)


def weight_through(function, tracks):
    return weights_by(lambda stack: function in names_of(stack), tracks)[True]


def reported_weight(*arguments):
    """opreport's total for the first event."""
    return export("json", *arguments)["columns"][0]["weight"]


def reported_totals(*arguments):
    """The inclusive weight of each function that has a name of its own."""
    functions = export("json", "--inclusive", *arguments)["functions"]
    names = Counter(function["symbol"] for function in functions)
    return {function["symbol"]: function["total_weight"][0] for function in functions
            if names[function["symbol"]] == 1 and function["symbol"] != "(no symbol)"}
