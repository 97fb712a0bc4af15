"""The frames of Java and JavaScript in each way of recording, and in each view."""

import json
import re
import shutil
from pathlib import Path

import pytest

from chains import folded
from scripts import SOURCES, script_stacks, weight_under
from support import (AS_NOBODY, HOSTILE, needs, needs_ordinary_user, needs_root, needs_sampling,
                     run, samples_by_symbol, wait_until)
from vms import JAVA, NODE, SYSTEMS, assert_chains, short_stacks

pytestmark = [needs_sampling, pytest.mark.usefixtures("vm_programs")]
for_both = pytest.mark.parametrize("machine", SYSTEMS, ids=str)


@for_both
def test_a_flat_recording_lists_compiled_functions_by_name(machine, record_vm):
    record_vm(machine, [], 0.5, "recursion")
    leaf = {"java": "Shapes.leaf", "node": "leaf (shapes.js)"}[machine.language]
    assert "no names for" not in run("opreport", "-l").stderr
    for frames in ("native", "mixed", "script"):
        listed = samples_by_symbol(f"--frames={frames}")
        assert max(listed, key=listed.get) == leaf


@needs_root
@for_both
def test_the_daemon_with_a_vm_in_a_container(machine, start_daemon, spawn, supported):
    supported(machine)
    needs("unshare")
    start_daemon("--callgraph=1", "--window=100ms", "--separate-lib=1", "--separate-thread=1")
    outer = spawn("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", machine.program,
                  machine.shapes, 60, "unicode")
    children = Path(f"/proc/{outer.pid}/task/{outer.pid}/children")
    wait_until(children.read_text)
    ours = [f"tgid:{children.read_text().strip()}", "--merge=tid"]
    wait_until(lambda: re.search(r"main\b.*unicode.*leaf",
                                 run("opreport", "--format=folded", *ours, status=None).stdout))
    assert_chains(machine.language, ["unicode"], *ours)


@needs_ordinary_user
@for_both
def test_an_ordinary_user_gets_them_all(machine, supported):
    supported(machine)
    shutil.copy(SOURCES / "shapes.js", ".")
    said = run(*AS_NOBODY, "operf", "-g", machine.program, Path(machine.shapes).name, 0.5,
               "unicode").stderr
    assert "unknown" not in said
    assert_chains(machine.language, ["unicode"])


def test_every_view_and_an_archive(record_vm):
    record_vm(JAVA, ["-g"], 0.3, "split")
    for view in (["-c"], ["--inclusive"], ["-l", "-g"], ["-d"], ["--format=callgrind"],
                 ["--format=json"], ["--format=csv", "--inclusive"], ["-X"]):
        assert "Shapes.heavy" in run("opreport", *view, "--frames=script").stdout, view
    assert "[anon" not in "".join(stack for stack in folded("--frames=native") if "split" in stack
                                  and "[truncated]" not in stack)
    source = run("opannotate", "-s", "--search-dirs", SOURCES).stdout
    assert re.search(r"static long heavy.*\n.*/\* Shapes.heavy total:", source)
    assert "[JIT code" not in source and "[java]" not in run("opannotate", "-a").stdout
    run("opreport", "-o", "page.html")
    run("oparchive", "-o", "archive")
    for frames in ("mixed", "script", "native"):
        assert folded(f"--frames={frames}", "archive:archive") == folded(f"--frames={frames}")


def test_with_a_description_of_each_instruction_the_smallest_inlined_methods_show(record_vm):
    """bba takes a lock, which is a third of the work. Without the flags, its callers get that."""
    record_vm(JAVA, ["-g", "-F", 3000], 0.5, "storm", warm_up=["storm"],
              flags=["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"])
    stacks = short_stacks()
    assert weight_under("calls;b;bb;bba", stacks) > 0.1 * weight_under("storm", stacks) > 0


def test_a_stack_that_is_too_deep_is_marked(record_vm):
    record_vm(JAVA, ["-g"], 0.5, "abyss")
    stacks = [stack for stack in script_stacks() if stack.endswith("recurse;Shapes.leaf")]
    assert stacks and all(stack.startswith("[unknown java frames];Shapes.recurse;")
                          for stack in stacks)
    assert not any("[anon" in stack for stack in folded() if stack.endswith("recurse;Shapes.leaf"))


def test_more_frames_than_a_walk_takes_still_give_the_inner_ones(record_vm, with_bpf):
    """C2's frames are small, so 5,000 of them fit into what BPF reads of a stack."""
    record_vm(JAVA, ["-g"], 0.5, "abyss",
              flags=["-XX:-TieredCompilation", "-Xcomp", "-XX:CompileCommand=quiet",
                     "-XX:CompileOnly=Shapes::recurse,Shapes::leaf",
                     "-XX:CompileCommand=dontinline,*::recurse"])
    stacks = {stack: weight for stack, weight in script_stacks().items()
              if stack.endswith("Shapes.leaf")}
    shallow = sum(weight for stack, weight in stacks.items() if stack.count("recurse") < 100)
    assert shallow < sum(stacks.values()) / 10


def test_with_frame_pointers_only_the_rest_is_marked(record_vm):
    record_vm(JAVA, ["-g", "--unwind=fp"], 0.3, "recursion", flags=["-XX:+PreserveFramePointer"])
    assert script_stacks().most_common(1)[0][0] == "[unknown java frames];Shapes.leaf"


def test_an_es_module_with_odd_names_and_line_ends(supported):
    supported(NODE)
    name = json.dumps(HOSTILE.decode(errors="ignore"))
    Path("a b.mjs").write_bytes(f"// é€\r\n\r\nconst all = {{ {name}() {{\r\n"
                                "  for (const start = process.cpuUsage();"
                                " process.cpuUsage(start).user < 5e5;)\r\n"
                                "    for (let i = 0; i < 999999; i++); // here\r\n"
                                f"}} }};\r\nall[{name}]();\r\n".encode())
    run("operf", "-g", "node", "a b.mjs")
    text = run("opreport", "--inclusive").stdout
    assert r"\x1b[31m (a b.mjs)" in text and "\x1b" not in text
    counts = re.findall(r"^ *(\d+) .* :(.*)", run("opannotate", "-s", "--frames=script").stdout,
                        re.MULTILINE)
    assert "// here" in max((int(count), line) for count, line in counts
                            if "[no script]" not in line)[1]


def test_an_unknown_version_of_v8_gets_one_notice_and_native_frames(build):
    program = build("node-future", "future_node.c", "-rdynamic")
    said = run("operf", "-g", "sh", "-c", f"{program}; {program}").stderr
    assert said.count("node-future is V8 99.1, whose script frames cannot be read") == 1
    assert folded() == folded("--frames=native")


def test_an_unknown_version_of_hotspot_gets_one_notice_and_native_frames(build):
    program = build("jvm-future", "future_jvm.c", "-rdynamic")
    said = run("operf", "-g", program).stderr
    assert said.count("jvm-future is HotSpot 99, whose script frames cannot be read") == 1
    assert sum(weight for stack, weight in folded().items() if "[unknown" in stack) < 5
