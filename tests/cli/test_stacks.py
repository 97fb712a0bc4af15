"""Whole call stacks without frame pointers."""

import os
import platform
import random
import re
import shutil
import signal
import time
import zlib
from pathlib import Path

import pytest

import session_reader
from chains import (CHAINS, DEEP_CHAINS, START, assert_chain, assert_deep_chain, assert_inlining,
                    assert_system_call, commonest_whole, folded, in_leaf)
from support import (AS_NOBODY, WORKLOADS, cpu_seconds, fails, freeze, has_samples, ledger, needs,
                     needs_ordinary_user, needs_root, needs_sampling, run, wait_until)

pytestmark = needs_sampling


@pytest.fixture(params=["gcc", "clang"])
def compiler(request):
    needs(request.param)
    return request.param


@pytest.fixture
def shapes(build, compiler):
    return build(f"shapes-{compiler}", "shapes.c", "-fomit-frame-pointer", "-ldl",
                 compiler=compiler)


@pytest.fixture(scope="session")
def plain_shapes(build):
    return build("shapes-gcc", "shapes.c", "-fomit-frame-pointer", "-ldl")


@pytest.mark.parametrize("shape", CHAINS)
def test_exact_chains_by_name_and_against_glibcs_backtrace(build, shapes, shape):
    library = build("libcall_back.so", "call_back.c", "-shared", "-fPIC")
    theirs = [int(word) for word in run("operf", "-g", shapes, shape, library).stdout.split()]
    assert_chain(shape)

    ours = session_reader.total_by(Path("oprofile_data"), lambda entry: entry.callers)
    assert list(max(ours, key=ours.get)) == theirs


@needs_root
def test_a_system_call_joins_the_kernels_chain_to_the_users(shapes):
    run("operf", "-g", shapes, "system-call")
    assert_system_call()


def whole_share(*arguments):
    text = run("opreport", "--stats", *arguments).stdout
    return float(re.search(r"([\d.]+)% of stacks reach their root", text)[1])


def test_through_the_vdso_stubs_prologues_and_epilogues(shapes):
    run("operf", "-g", "-F", 4000, "-e", "cpu-clock:0:0:0:1", shapes, "clock")
    in_clock = {stack: weight for stack, weight in folded("--no-inline").items()
                if re.search(r"clock_gettime(@plt)?(;|$)|\[vdso\]", stack)}
    good = sum(weight for stack, weight in in_clock.items()
               if re.match(rf"{START}read_clock;", stack))
    assert good > 200
    assert sum(in_clock.values()) - good <= ledger()["not walked, for overload"]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_through_plt_stubs_with_and_without_information(build, linker):
    needs(f"ld.{linker}")
    library = build("libheavy.so", "heavy.c", "-shared", "-fPIC")
    run("operf", "-g", "-F", 4000, build(f"calls-{linker}", "calls.c", library,
                                         f"-fuse-ld={linker}"), "stub")
    stubs = [stack for stack in folded("--no-inline") if stack.endswith("heavy@plt")
             and stack != "[truncated];heavy@plt"]
    assert any(re.fullmatch(rf"{START}heavy@plt", stack) for stack in stubs)
    assert all(stack.endswith(";main;heavy@plt") for stack in stubs)


def test_inlined_functions_are_frames(build, compiler):
    run("operf", "-g", build(f"inlined-{compiler}", "inlined.cc",
                             compiler={"gcc": "g++", "clang": "clang++"}[compiler]))
    assert_inlining()
    assert "demo::middle" in run("opreport", "--inclusive").stdout
    assert "demo::middle" not in run("opreport", "--inclusive", "--no-inline").stdout
    assert "demo::middle" not in run("opreport", "-c").stdout


def test_a_static_program_has_no_index_but_whole_stacks(build):
    run("operf", "-g", build("split-static", "split.c", "heavy.c", "-static"), 0.2)
    assert re.fullmatch(rf"{START}heavy", folded("--no-inline").most_common(1)[0][0])


@pytest.mark.parametrize("shape, frames", [("too-deep", "(recurse;)+"),
                                           ("large-frame", "large_frame;")])
def test_a_stack_beyond_the_copy_is_marked_and_not_given_a_new_root(plain_shapes, shape, frames):
    run("operf", "-g", "--stack-size=32K", plain_shapes, shape)
    assert all(re.fullmatch(rf"\[truncated\];({frames})?leaf", stack) for stack in in_leaf())
    assert ledger()["too deep"] > 100
    assert f" {plain_shapes}" in run("opreport", "--stats").stdout.split("Where the others stop")[1]


def test_frame_pointers_lead_on_from_the_end_of_the_copy(build):
    program = build("shapes-fp", "shapes.c", "-fno-omit-frame-pointer", "-ldl")
    run("operf", "-g", "--stack-size=8K", program, "large-frames")
    assert re.search(r";main;through_large_frames;(large_frames;){40}leaf$",
                     folded("--no-inline").most_common(1)[0][0])


@needs_root
@pytest.mark.parametrize("shape", DEEP_CHAINS)
def test_a_program_that_needs_more_of_its_stack_gets_it(plain_shapes, shape):
    said = run("operf", "-g", "sh", "-c", f"for _ in 1 2 3; do {plain_shapes} {shape}; done").stderr
    if "no more can be read" in said:
        pytest.skip(said)
    assert_deep_chain(shape)


@needs_root
def test_the_daemon_reads_more_of_a_stack_too(daemon_dir, plain_shapes):
    run("opcontrol", "--start", "--callgraph=1")
    for _ in range(4):
        run(plain_shapes, "untouched")
    run("opcontrol", "--shutdown")
    said = run("opreport", "--stats").stdout
    if re.search(r"no more can be read \((this build|cannot)", said):
        pytest.skip(said)
    assert_deep_chain("untouched", f"image:{plain_shapes}")


@needs_ordinary_user
def test_an_ordinary_user_is_told_how_to_get_deep_stacks(plain_shapes):
    said = run(*AS_NOBODY, "operf", "-g", plain_shapes, "large-frames").stderr
    assert said.count("--stack-size=63K") == 1 and ledger()["too deep"] > 50
    said = run(*AS_NOBODY, "operf", "-g", "--stack-size=63K", plain_shapes, "large-frames").stderr
    assert "--stack-size" not in said
    assert_deep_chain("large-frames")


def test_stack_size_is_obeyed(plain_shapes):
    run("operf", "-g", "--stack-size=1K", plain_shapes, "recursion")
    assert all(stack.startswith("[truncated];") for stack in in_leaf())
    assert "from 1K to 63K" in fails("operf", "-g", "--stack-size=1M", "true", status=125)
    run("operf", "-g", "--stack-size=64K", plain_shapes, "recursion")
    assert_chain("recursion")


def test_the_kernels_walk_by_frame_pointers(build):
    program = build("shapes-fp", "shapes.c", "-fno-omit-frame-pointer", "-ldl")
    run("operf", "-g", "--unwind=fp", program, "recursion")
    assert all(re.search(r";main;through_recursion;(recurse;){40}leaf$", stack)
               for stack in in_leaf())


def test_recursion_counts_once_in_totals_and_each_time_in_arcs(plain_shapes):
    run("operf", "-g", plain_shapes, "recursion")
    table = [line.split()
             for line in run("opreport", "-n", "--inclusive", "--no-inline").stdout.splitlines()]
    total = {fields[-1]: fields for fields in table}
    assert [name for name in total if name in ("main", "through_recursion", "recurse")] == [
        "main", "through_recursion", "recurse"]
    through = sum(weight for stack, weight in folded().items() if ";recurse;" in stack)
    assert int(total["recurse"][2]) == through and float(total["recurse"][3]) <= 100
    assert sum(int(fields[0]) for fields in table) == ledger()["reported"]
    assert sum(folded().values()) == ledger()["reported"]
    arcs = run("opreport", "-c", "-i", "recurse").stdout
    assert max(map(int, re.findall(r"^  (\d+) .* recurse$", arcs, re.MULTILINE))) > 38 * through


@pytest.mark.parametrize("view", ["-c", "--inclusive", "--format=folded"])
def test_a_flat_session_says_how_to_record_stacks(split, view):
    run("operf", split, 0.05)
    assert "operf -g" in fails("opreport", view)


def test_names_cannot_break_a_folded_line(tasks):
    run("operf", "-g", tasks, "rename", "a;b\nc 9")
    lines = run("opreport", "--format=folded", "-i", "second").stdout.splitlines()
    assert lines and all(re.fullmatch(r"a:b\\x0ac 9;.*second.* \d+", line) for line in lines)


@needs_ordinary_user
def test_an_ordinary_user_gets_stacks_within_the_default_limits(plain_shapes):
    run(*AS_NOBODY, "prlimit", "--memlock=65536", "operf", "-g", plain_shapes, "qsort")
    assert_chain("qsort")


@needs_root
def test_the_daemon_records_whole_stacks_for_any_depth(daemon_dir, plain_shapes):
    run("opcontrol", "--start", "--callgraph=2")
    run(plain_shapes, "recursion")
    run("opcontrol", "--shutdown")
    assert_chain("recursion", f"image:{plain_shapes}")


def test_overload_gives_up_stacks_before_samples_and_counts_both(spawn, start_operf, split,
                                                                 monkeypatch):
    # Otherwise the samples of other programs could fill the ring first.
    monkeypatch.setenv("OPSCOPE_DISABLE", "whole-cpus")
    target = spawn(split, 60)

    # On one CPU it has only one ring to fill.
    os.sched_setaffinity(target.pid, [min(os.sched_getaffinity(0))])
    operf = start_operf("-g", "--pid", target.pid, "-F", 4000, "--window=100ms")

    # A table that is read late costs stacks too, so the overload begins once all are there.
    wait_until(lambda: has_samples() and ledger()["whole"])
    freeze(target)
    time.sleep(0.3)
    freeze(operf)
    before = ledger()
    start = cpu_seconds(target.pid)
    target.send_signal(signal.SIGCONT)

    # The kernel copies no further than the end of user space. So without address randomization
    # a sample takes only a few KB, and the ring holds a thousand or more.
    wait_until(lambda: cpu_seconds(target.pid) > start + 1)
    target.kill()
    operf.send_signal(signal.SIGCONT)
    said = operf.communicate()[1]
    counts = {name: count - before.get(name, 0) for name, count in ledger().items()}
    assert counts["not walked, for overload"] > 0 and counts["whole"] > 50
    assert counts["Samples lost by the kernel"] > 500 or "may not report all" in said
    assert counts["Task records lost"] == 0
    assert folded()["[truncated];heavy"] > 0


def test_no_byte_of_a_stack_reaches_the_disk(plain_shapes):
    run("operf", "-g", plain_shapes, "secret")
    assert any("with_secret" in stack for stack in in_leaf())
    files = [path for path in Path("oprofile_data").rglob("*") if path.is_file()]
    assert len(files) > 5
    assert not any(b"secret-marker" in data for path in files
                   for data in session_reader.all_bytes(path))


def test_noise_on_the_stack_harms_nothing(plain_shapes):
    run("operf", "-g", plain_shapes, "noise")
    assert ledger()["stored"] > 20 and any("with_noise" in stack for stack in folded())


def test_damaged_call_frame_information_harms_nothing(split):
    data = split.read_bytes()
    sections = re.findall(r"\.eh_frame\S*\s+\S+\s+\w+ (\w+) (\w+)",
                          run("readelf", "-SW", split).stdout)
    generator = random.Random(zlib.crc32(b"cfi"))
    for number in range(40):
        damaged = bytearray(data)
        for offset, size in sections:
            for _ in range(number % 8):
                damaged[int(offset, 16) + generator.randrange(int(size, 16))] = \
                    generator.randrange(256)
        # Each needs an id of its own, or the first one's table would serve them all.
        Path(f"damaged{number}").write_bytes(damaged)
        run("objcopy", "--remove-section=.note.gnu.build-id", f"damaged{number}")
        Path(f"damaged{number}").chmod(0o755)
    run("operf", "-g", "sh", "-c", "for program in ./damaged*; do $program 0.03; done")
    assert ledger()["stored"] > 500 and folded()


def test_real_programs_reach_their_roots():
    run("operf", "-g", "sqlite3", "", f".read {WORKLOADS / 'queries.sql'}")
    assert whole_share() > 90


def test_node_is_walked_through_its_jit_code():
    needs("node")
    result = run("operf", "-g", "node", "--perf-basic-prof", "--no-turbo-inlining",
                 "--interpreted-frames-native-stack", WORKLOADS / "busy.js", 1)
    Path(f"/tmp/perf-{result.stdout.split()[0]}.map").unlink()
    stack = folded("--no-inline", "--frames=native").most_common(1)[0][0]
    assert re.search(r"node::Start.*([^;]*descend[^;]*;){6}[^;]*scramble", stack), stack
    assert not stack.startswith("[truncated]") and "[missing frames]" not in stack


def test_java_is_walked_through_its_jit_code():
    needs("javac")
    shutil.copy(WORKLOADS / "Busy.java", ".")
    run("javac", "Busy.java")
    result = run("operf", "-g", "--runtimes=none", "java", "-XX:+PreserveFramePointer",
                 "-XX:-Inline", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                 "Busy", 2)
    Path(f"/tmp/perf-{result.stdout.split()[0]}.map").unlink()
    stack = folded("--no-inline", "--frames=native").most_common(1)[0][0]
    assert not stack.startswith("[truncated]") and stack.endswith("Busy.scramble(int)")
    assert "JavaCalls::call_helper" in stack


def test_the_frames_of_v8s_interpreter_have_no_gaps():
    needs("node")
    run("operf", "-g", "node", "--jitless", WORKLOADS / "busy.js", 0.5)
    stacks = folded("--no-inline", "--frames=native")
    interpreted = [stack for stack in stacks if "Builtins_InterpreterEntryTrampoline;" * 3 in stack]
    if not any("Builtins_" in stack for stack in stacks):
        pytest.skip("this node has no symbols for its builtins")
    assert sum(stacks[stack] for stack in interpreted) > 100


def test_a_frame_that_frame_pointers_may_have_skipped_is_marked(build):
    run("operf", "-g", "--unwind=fp", build("misleading", "misleading.c"), "two-ways")
    assert all(re.search(r";main;two_ways;\[missing frames\];leaf$", stack) for stack in in_leaf())


def test_a_frame_that_frame_pointers_have_skipped_is_put_back(build):
    run("operf", "-g", "--unwind=fp", build("misleading", "misleading.c"), "one-way")
    assert all(stack.endswith(";main;one_way;leaf") for stack in in_leaf())


@needs_root
def test_pages_of_a_deep_stack_go_to_their_own_sample(build):
    run("operf", "-g", "-F", 20000, build("misleading", "misleading.c"), "alternate")
    stacks = folded("--no-inline")
    if not any(";main;alternate;by_first;" in stack for stack in stacks):
        pytest.skip("no more of the stack can be read here")
    assert not any(re.search("by_first;deep;second|by_second;deep;first", stack)
                   for stack in stacks)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86-64 code")
def test_no_root_is_seen_after_a_fork_by_clone3(build):
    program = build("misleading-bare", "misleading.c", "-g0", "-fno-asynchronous-unwind-tables")
    run("operf", "-g", program, "clone3")
    assert re.fullmatch(rf"{START}after_clone3;leaf", commonest_whole("--no-inline")[0])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86-64 code")
def test_a_retpoline_is_not_taken_for_a_root(build):
    needs("clang")
    program = build("misleading-retpoline", "misleading.c", "-mretpoline-external-thunk",
                    compiler="clang")
    run("operf", "-g", "-F", 10000, program, "pointer")
    in_thunk = [stack for stack in folded("--no-inline") if "indirect_thunk_r11" in stack]
    assert in_thunk and all(re.match(rf"{START}|\[truncated\]", stack) for stack in in_thunk)
