"""What must hold for each version of Java and node. ./dev test runtimes tries more than two."""

import re
import signal
import subprocess
import time

import pytest

from chains import folded
from scripts import SOURCES, false_calls, script_stacks, weight_under
from support import freeze, needs, needs_sampling, run, samples_by_symbol
from vms import CHAINS, OTHERS, SYSTEMS, assert_chains, short_stacks

pytestmark = [needs_sampling, pytest.mark.usefixtures("vm_programs")]

MACHINES = OTHERS or SYSTEMS
QUIET = "-XX:CompileCommand=quiet"

# Each is how to get interpreted code, code that is compiled at once, and calls that stay calls.
TIERS = {"java": {"interpreted": ["-Xint"], "quick": ["-XX:TieredStopAtLevel=1", "-XX:-Inline"],
                  "calls": ["-XX:-Inline", QUIET, "-XX:CompileCommand=exclude,Shapes::b"]},
         "node": {"interpreted": ["--jitless"],
                  "quick": ["--always-sparkplug", "--max-lazy", "--no-opt"],
                  "calls": ["--no-turbo-inlining"]}}


def for_each(language=None):
    return pytest.mark.parametrize("machine", [machine for machine in MACHINES
                                               if language in (None, machine.language)], ids=str)


def flags_for(machine, tier):
    """The middle tier of node 24 inlines, but does not say what."""
    hides_inlining = machine.language == "node" and machine.version == 24
    return [*TIERS[machine.language].get(tier, []), *["--no-maglev-inlining"] * hides_inlining]


@for_each()
def test_exact_chains(machine, record_vm):
    shapes = CHAINS[machine.language]
    record_vm(machine, ["-g"], 0.2, *shapes, flags=flags_for(machine, "default"))
    assert_chains(machine.language, shapes)

    between = {"java": r"Shapes\.inC;Java_Shapes_inC;call_back;.*;call_stub;"
                       r"Shapes\.fromC;Shapes\.leaf",
               "node": r"through_c \(shapes.js\);.*;call_back;napi_call_function;.*;"
                       r"fromC \(shapes.js\);leaf \(shapes.js\)"}[machine.language]
    mixed, native = folded("--no-inline"), folded("--frames=native")
    assert any(re.search(rf"^(_start|clone3?|_*clone3?);.*;{between}$", stack) for stack in mixed)
    assert sum(mixed.values()) == sum(native.values()) == sum(folded("--frames=script").values())


@for_each("java")
@pytest.mark.parametrize("collector", ["G1", "Z", "Parallel"])
def test_exact_chains_under_each_collector(machine, record_vm, collector):
    shapes = ["lambda", "through_c", "recursion"]
    record_vm(machine, ["-g", "-F", 1500], 0.2, *shapes, "storm", flags=[f"-XX:+Use{collector}GC"])
    assert_chains("java", shapes)
    assert weight_under("storm", short_stacks()) > 20 and not false_calls(short_stacks())


@for_each()
@pytest.mark.parametrize("tier", ["default", "interpreted"])
def test_a_split_between_short_functions_and_their_lines(machine, record_vm, tier):
    """By default both are inlined. The tolerance is 3 points, or 4.5 standard deviations.

    Until the compiler has got to both functions, the true split is another."""
    record_vm(machine, ["-g", "--stack-size=8K", "-F", 7993], 0.9, "split",
              flags=flags_for(machine, tier), warm_up=["split"] * (tier == "default"))
    stacks = short_stacks()
    source = run("opannotate", "-s", "--search-dirs", SOURCES).stdout
    by_line = [int(re.search(rf"^ *(\d+) .*the {name} line", source, re.MULTILINE)[1])
               for name in ("heavy", "light")]
    for heavy, light in ([weight_under(name, stacks) for name in ("heavy", "light")], by_line):
        assert heavy + light > 1000
        assert 100 * heavy / (heavy + light) == pytest.approx(
            75, abs=max(3, 4.5 * 100 * (0.75 * 0.25 / (heavy + light)) ** 0.5))


@for_each()
@pytest.mark.parametrize("tier", ["default", "interpreted", "quick", "calls"])
def test_a_storm_of_calls_gives_no_call_that_cannot_happen(machine, record_vm, tier):
    record_vm(machine, ["-g", "-F", 3000], 0.4, "storm", flags=flags_for(machine, tier))
    stacks = short_stacks()
    assert weight_under("storm" if tier == "default" else "calls", stacks) > 100
    assert not false_calls(stacks)


def hold_up(operf):
    freeze(operf)
    time.sleep(0.12)
    operf.send_signal(signal.SIGCONT)
    time.sleep(0.05)


@for_each()
@pytest.mark.parametrize("meanwhile", [None, hold_up], ids=["prompt", "late"])
def test_code_that_is_freed_and_replaced_keeps_its_own_names(machine, record_vm, meanwhile):
    """Java's code cache is so small that it is flushed all the time. The first shape lets operf
    learn how many classes had been unloaded before."""
    flags = {"java": ["-XX:ReservedCodeCacheSize=3m", "-XX:-Inline", "-Xbatch"],
             "node": ["--expose-gc", "--no-turbo-inlining"]}[machine.language]
    record_vm(machine, ["-g", "-F", 2000], 1, "method", "churn", flags=flags, meanwhile=meanwhile)
    named = set()
    for stack in script_stacks():
        numbers = set(map(int, re.findall(r"(?:Made|\bf|\bg)(\d{6})", stack)))
        assert len(numbers) <= 1, stack
        if caller := re.search(r"remainder(\d)", stack):
            assert all(number % 3 == int(caller[1]) for number in numbers), stack
        named |= numbers
    assert meanwhile or len(named) >= 3


@for_each()
def test_a_vm_that_was_blocked_before_the_recording(machine, spawn, with_bpf, supported):
    supported(machine)
    target = spawn(machine.program, machine.shapes, 60, "hang", stdout=subprocess.PIPE)
    target.stdout.readline()
    time.sleep(0.2)
    run("operf", "--wall", "--pid", target.pid, "--duration=200ms")
    end = {"java": r"(java\.lang\.Thread\.\w+;)+\[waiting: sleep\]", "node": r"\[waiting: lock\]"}
    assert any(re.fullmatch(f"main;hang;nap;{end[machine.language]}", stack)
               for stack in short_stacks("thread:*")), short_stacks("thread:*")


@for_each()
def test_stubs_have_their_names_and_their_callers(machine, record_vm):
    shape, names = {"java": ("stubs", ["jbyte_disjoint_arraycopy", "updateBytesCRC32"]),
                    "node": ("regexp", ["RegExp"])}[machine.language]
    if machine.language == "java":
        needs("nm")
        library = next(machine.program.resolve().parents[1].rglob("server/libjvm.so"))
        if "StubCodeDesc" not in run("nm", library).stdout:
            pytest.skip("this JVM is stripped, so its stubs have only the names of their groups")
    record_vm(machine, ["-g"], 0.4, shape)
    listed, stacks = samples_by_symbol(), folded()
    for plain_name in names:
        # With AVX-512, the JVM has other stubs, whose names have a suffix.
        name = max(plain_name, f"{plain_name}_avx3", key=lambda name: listed[name])
        assert listed[name] > 5
        assert any(re.search(f"{shape}.*repeat.*;{name}$", stack) for stack in stacks)
        assert not weight_under(name, short_stacks())


@for_each("java")
def test_virtual_threads(machine, record_vm):
    if machine.version < 21:
        pytest.skip("Java 17 has none; ./dev test runtimes has later versions")
    record_vm(machine, ["-g"], 0.2, "virtual")
    stacks = [stack for stack in folded() if stack.endswith("Shapes.leaf")]
    assert all(re.search(r"ForkJoinWorkerThread\.run;.*Continuation\.run;", stack)
               for stack in stacks)
    assert any(re.search(r"Continuation\.enter;.*;Shapes\$Worker\.run;Shapes\.leaf$", stack)
               for stack in stacks)
    assert any(re.search(r"Continuation\.run;(\[unknown java frames\];\[missing frames\];|"
                         r".*Continuation\.enter;.*)(Shapes\.yielding;)+Shapes\.leaf$", stack)
               for stack in stacks)
