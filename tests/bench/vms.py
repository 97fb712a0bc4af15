"""The frames of Java and JavaScript in real programs, beside JFR and node --cpu-prof."""

import json
import re
import shlex
import shutil
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import measure
import scripts
from scripts import SOURCES, script_stacks
from setting import Setting
from stacks import stat
from table import Table, megabytes, milliseconds

Stacks = Counter[tuple[str, ...]]

TYPESCRIPT = "/usr/share/nodejs/typescript/lib/tsc.js"
WARM_UP_SECONDS = 20


@dataclass
class Program:
    name: str
    runtime: str
    arguments: list[str]
    is_server: bool = False  # it then takes the seconds to run for

    def command(self, setting: Setting, *flags: str) -> list[str]:
        return [self.runtime, *flags, *self.arguments, *[str(setting.seconds)] * self.is_server]


def prepare_programs(setting: Setting) -> list[Program]:
    """javac compiles the JDK's XML library, and tsc checks itself."""
    classes, sources = setting.scratch / "classes", setting.scratch / "sources"
    subprocess.run(["javac", "-encoding", "UTF-8", "-d", classes, SOURCES / "Server.java",
                    SOURCES / "Shapes.java"], check=True)
    if not sources.exists():
        archive = Path(shutil.which("java") or "").resolve().parents[1] / "lib" / "src.zip"
        subprocess.run(["unzip", "-q", archive, "java.xml/*", "-d", sources], check=True)
    (sources / "files").write_text("\n".join(map(str, sources.glob("java.xml/*/**/*.java"))))
    programs = [
        Program("javac", "java", ["com.sun.tools.javac.Main", "-nowarn", "-proc:none",
                                  f"--patch-module=java.xml={sources}/java.xml", "-d",
                                  str(classes / "xml"), f"@{sources}/files"]),
        Program("Java server", "java", ["-cp", str(classes), "Server"], is_server=True),
        Program("tsc", "node",
                [TYPESCRIPT, "--allowJs", "--noEmit", "--target", "es2019", TYPESCRIPT]),
        Program("node server", "node", [str(SOURCES / "server.js")], is_server=True),
    ]
    return [program for program in programs if setting.wants(program.name)]


def record(setting: Setting, command: list[str], rate: int = 997) -> measure.Usage:
    return measure.record([setting.bin / "operf", "-g", "-F", str(rate), "-d", setting.session],
                          f"{shlex.join(command)} 2>&1")


def add_coverage(table: Table, setting: Setting, program: Program) -> None:
    usage = record(setting, program.command(setting))
    stacks = script_stacks(setting, "mixed")
    total = sum(stacks.values())
    named = 100 - 100 * sum(weight for stack, weight in stacks.items()
                            if stack[-1].startswith(("[anon", "[unknown"))) / total
    whole = 100 - 100 * sum(weight for stack, weight in stacks.items() if any(
        re.match(r"\[(unknown|missing|truncated)", frame) for frame in stack)) / total
    table.row("samples with a named leaf", program.name, f"{named:.2f}%", "", "",
              table.verdict(named >= 99, "99%"))
    table.row("samples with a whole stack", program.name, f"{whole:.2f}%", "", "",
              table.verdict(whole >= 98, "98%"))
    add_collector(table, setting, f"{program.name}, from its start", usage)


def add_collector(table: Table, setting: Setting, name: str, usage: measure.Usage) -> None:
    profiled = stat(setting, r"received: +(\d+)") / 997
    table.row("collector CPU at 997 Hz", name, milliseconds(usage.cpu), "",
              f"{usage.cpu / profiled:.1%} of {profiled:.1f} s",
              table.verdict(usage.cpu <= 0.02 * profiled, "2%"))
    table.row("its peak memory", name, megabytes(usage.memory), "", "",
              table.verdict(usage.memory <= 150 * 2**20, "150 MB"))


def jfr_stacks(path: Path) -> Stacks:
    text = subprocess.check_output(["jfr", "print", "--events", "jdk.ExecutionSample",
                                    "--stack-depth", "2048", path], text=True)
    return Counter(tuple(re.findall(r"^    (\S+)\(", event, re.MULTILINE))
                   for event in text.split("jdk.ExecutionSample")[1:])


def cpu_prof_stacks(path: Path) -> Stacks:
    nodes = json.loads(path.read_text())["nodes"]
    callers: dict[int, tuple[str, ...]] = {}
    stacks: Stacks = Counter()
    for node in nodes:
        frame = node["callFrame"]
        name = f"{frame['functionName'] or '(anonymous)'} ({frame['url'].rsplit('/', 1)[-1]})"
        stack = callers.get(node["id"], ()) + (name,) * bool(frame["url"])
        callers.update((child, stack) for child in node.get("children", []))
        stacks[stack] += node["hitCount"] if stack else 0
    return stacks


def is_seen_by_peer(stack: tuple[str, ...], runtime: str) -> bool:
    """JFR samples only Java code. V8 gives GC samples no stack."""
    if runtime == "node":
        return any(frame.endswith(")") and " (" in frame for frame in stack) and not any(
            "Heap::CollectGarbage" in frame for frame in stack)
    return bool(re.fullmatch(r"([\w$]+\.)*[A-Z][\w$]*\.[a-zA-Z_<][\w$>]*", stack[-1]))


def inclusive_shares(stacks: Stacks) -> dict[str, float]:
    totals: Counter[str] = Counter()
    for stack, weight in stacks.items():
        for name in set(stack):
            totals[name] += weight
    return {name: 100 * weight / sum(stacks.values()) for name, weight in totals.most_common()}


def record_beside_jfr(setting: Setting, program: Program) -> Stacks:
    """Both attach for the same seconds, since JFR cannot see the start of its own JVM."""
    output = setting.scratch / "peer.jfr"
    command = [program.runtime, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints",
               "-XX:FlightRecorderOptions:stackdepth=2048", *program.arguments,
               *[scripts.FOREVER] * program.is_server]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as java:
        def ask(*words: str) -> None:
            subprocess.run(["jcmd", str(java.pid), *words], check=True, stdout=subprocess.DEVNULL)

        try:
            time.sleep(WARM_UP_SECONDS if program.is_server else 1)
            ask("JFR.start", "settings=none", "+jdk.ExecutionSample#enabled=true",
                "+jdk.ExecutionSample#period=2ms", f"duration={setting.seconds}s",
                f"filename={output}")
            scripts.record(setting, 997, f"--pid={java.pid}", f"--duration={setting.seconds}s")
            time.sleep(2)
        finally:
            java.kill()
    return jfr_stacks(output)


def record_beside_cpu_prof(setting: Setting, program: Program) -> Stacks:
    output = setting.scratch / "peer.json"
    record(setting, program.command(setting, "--cpu-prof", f"--cpu-prof-dir={output.parent}",
                                    f"--cpu-prof-name={output.name}"))
    return cpu_prof_stacks(output)


def add_agreement(table: Table, setting: Setting, program: Program) -> None:
    """Both profile the same run."""
    record_both = record_beside_jfr if program.runtime == "java" else record_beside_cpu_prof
    theirs = inclusive_shares(record_both(setting, program))
    ours = inclusive_shares(Counter({stack: weight for stack, weight
                                     in script_stacks(setting, "mixed").items()
                                     if is_seen_by_peer(stack, program.runtime)}))
    names = [name for name in theirs if "$$Lambda" not in name and "LambdaForm" not in name]
    for count, limit in ((10, 3), (100, None)):
        name = max(names[:count], key=lambda each: abs(theirs[each] - ours.get(each, 0)))
        gap = abs(theirs[name] - ours.get(name, 0))
        table.row(f"of the {count} largest inclusive shares, the farthest apart",
                  f"{program.name}: `{'.'.join(name.split('.')[-2:])}`",
                  f"{ours.get(name, 0):.1f}%", f"{theirs[name]:.1f}%", "",
                  table.verdict(gap <= limit, "within 3 points") if limit else "")


def add_shapes(table: Table, setting: Setting, runtime: str) -> None:
    shapes = (["-cp", str(setting.scratch / "classes"), "Shapes"] if runtime == "java" else
              [str(SOURCES / "shapes.js")])
    interpreted, not_inlined = (("-Xint", "-XX:-Inline") if runtime == "java" else
                                ("--jitless", "--no-turbo-inlining"))
    ways: dict[str, list[str]] = {"inlined": [], "not inlined": [not_inlined],
                                  "interpreted": [interpreted]}
    for how, flags in ways.items():
        record(setting, [runtime, *flags, *shapes, str(setting.seconds / 2), "split"])
        stacks = script_stacks(setting, "script")
        heavy, light = (sum(weight for stack, weight in stacks.items() if name in stack[-1])
                        for name in ("heavy", "light"))
        share = 100 * heavy / (heavy + light)
        table.row("a 75:25 split", f"{runtime}, {how}", f"{share:.1f}%", "", "",
                  table.verdict(abs(share - 75) <= 3, "72% to 78%"))
    record(setting, [runtime, not_inlined, *shapes, str(setting.seconds / 2), "storm"], 4999)
    count = scripts.count_false_calls(Counter({
        tuple(frame.replace("Shapes.", "") for frame in stack): weight
        for stack, weight in script_stacks(setting, "script").items()}))
    table.row("samples with a call that it never makes", f"{runtime}, a storm of calls", str(count),
              "", "", table.verdict(count == 0, "0"))


def run(setting: Setting) -> int:
    table = Table("Java and JavaScript", beside="JFR or --cpu-prof")
    for program in prepare_programs(setting):
        add_coverage(table, setting, program)
        add_agreement(table, setting, program)
    for runtime in filter(setting.wants, ("java", "node")):
        add_shapes(table, setting, runtime)
    return table.missed


def run_cost(setting: Setting) -> int:
    """Of servers whose code has been compiled."""
    table = Table("The cost of Java and JavaScript frames", beside="")
    output = setting.scratch / "rounds"
    for program in prepare_programs(setting):
        if not program.is_server:
            continue
        server = scripts.Program(program.name, [program.runtime, *program.arguments], None)
        with scripts.running(server, output) as pid:
            time.sleep(WARM_UP_SECONDS)
            usage = scripts.record(setting, 997, f"--pid={pid}",
                                   f"--duration={3 * setting.seconds}s")
            add_collector(table, setting, program.name, usage)
            for rate, limit in ((97, 1), (997, 3)):
                lost = scripts.slowdown_under_daemon(setting, output, rate)
                table.row(f"slowdown at {rate} Hz", program.name, "%.1f%% ± %.1f" % lost, "", "",
                          table.verdict(lost[0] <= limit, f"{limit}%"))
    return table.missed
