"""What kernels and PMU drivers do differently. tests/workloads/fake_pmu.c plays the drivers."""

import json
import os
import re
from pathlib import Path

import pytest

from support import ledger, needs, needs_root, needs_sampling, rows, run

pytestmark = needs_sampling

DEVICES = "/sys/bus/event_source/devices"


class FakePmu:
    def __init__(self, environment):
        self.preloading = [f"{name}={environment[name]}" for name in ("LD_PRELOAD", "ASAN_OPTIONS")]
        self.mounts = []

    def replace_directory(self, path, files):
        """The commands see these files there, in a mount namespace of their own."""
        needs("unshare")
        if run("unshare", "--mount", "true", status=None).returncode:
            pytest.skip("a mount namespace cannot be made")
        fake = Path(f"fake{len(self.mounts)}")
        for name, text in files.items():
            (fake / name).parent.mkdir(parents=True, exist_ok=True)
            (fake / name).write_text(f"{text}\n")
        self.mounts.append(f"mount --bind {fake} {path}")

    def run(self, driver, *command):
        script = " && ".join([*self.mounts, 'exec "$@"'])
        namespace = ["unshare", "--mount", "sh", "-c", script, "sh"] if self.mounts else []
        return run(*namespace, "env", *self.preloading, f"FAKE_PMU={driver}",
                   f"FAKE_PMU_LOG={Path.cwd() / 'opened'}", *command)

    def opened(self, having):
        events = [json.loads(line) for line in Path("opened").read_text().splitlines()]
        return [event for event in events if event[having]]


@pytest.fixture
def pmu(preloading):
    return FakePmu(preloading("fake_pmu.c"))


@pytest.fixture
def hybrid(pmu):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("two kinds of core need two CPUs")
    pmu.replace_directory(DEVICES, {"cpu_core/type": 4, "cpu_core/cpus": cpus[0],
                                    "cpu_atom/type": 10, "cpu_atom/cpus": cpus[1]})
    return cpus[1]


def test_a_profiler_beside_ours_gets_no_build_ids_that_it_did_not_ask_for(build):
    overhear = build("overhear", "overhear.c", "-D_GNU_SOURCE")
    heard, flagged = map(int, run(overhear, "operf", "true").stdout.split()[-2:])
    assert heard and not flagged


def test_build_ids_are_not_asked_for_where_their_flag_leaks(pmu, split):
    pmu.run("leaky", "operf", split, 0.2)
    assert {event["build_id"] for event in pmu.opened("mmap")} == {0}
    assert rows()[0].symbol == "heavy"


def test_a_pmu_that_insists_on_exclude_guest_is_sampled(pmu, split):
    said = pmu.run("apple", "operf", "-e", "cycles", split, 0.2).stderr
    assert "no counter" not in said
    assert {event["exclude_guest"] for event in pmu.opened("hardware")} == {1}
    assert rows()[0].symbol == "heavy"


def test_a_pmu_that_insists_on_exclude_guest_is_counted_and_listed(pmu):
    assert "instructions" in pmu.run("apple", "ocount", "-e", "instructions", "true").stdout
    listing = pmu.run("apple", "ophelp", "--search=branch-misses").stdout
    assert re.search(r"^branch-misses: .*\[available\]$", listing, re.MULTILINE)


def test_guests_are_sampled_where_the_pmu_allows_it(pmu):
    if any(path.read_text() == "Y\n"
           for path in Path("/sys/module").glob("kvm_*/parameters/enable_mediated_pmu")):
        pytest.skip("KVM mediates the PMU here")
    pmu.run("plain", "operf", "-e", "cycles", "true")
    assert {event["exclude_guest"] for event in pmu.opened("hardware")} == {0}


@needs_root
@pytest.mark.parametrize("tool", ["operf", "ocount"])
def test_guests_are_left_out_where_kvm_mediates_the_pmu(pmu, tool):
    pmu.replace_directory("/sys/module", {"kvm/refcnt": 1,
                                          "kvm_amd/parameters/enable_mediated_pmu": "Y"})
    assert "inside virtual machines" in pmu.run("plain", tool, "-e", "cycles", "true").stderr
    assert {event["exclude_guest"] for event in pmu.opened("hardware")} == {1}


@needs_root
def test_ibs_keeps_its_precision_for_user_code(pmu, split):
    said = pmu.run("ibs", "operf", "-e", "cycles:upp", split, 0.2).stderr
    assert "filtered out afterwards" in said and "precision" not in said
    assert {event["precise"] for event in pmu.opened("hardware")} == {2}
    assert rows()[0].symbol == "heavy"


def test_precise_samples_have_whole_stacks(pmu, split):
    pmu.run("plain", "operf", "-g", "-e", "cycles:upp", split, 0.3)
    assert {event["user_chain"] for event in pmu.opened("hardware")} == {1}
    stacks = [line.rsplit(" ", 1)[0].split(";")
              for line in run("opreport", "--format=folded", "--no-inline").stdout.splitlines()]
    assert any(stack[-1] == "heavy" and "[truncated]" not in stack for stack in stacks)
    assert all(stack.count("heavy") <= 1 for stack in stacks)


@needs_root
@pytest.mark.parametrize("driver", ["hybrid-enoent", "hybrid-einval"])
def test_an_event_that_one_kind_of_core_refuses_is_used_on_the_other(pmu, hybrid, split, driver):
    event = "L1-icache-loads"
    said = pmu.run(driver, "operf", "-e", event, "taskset", "-c", hybrid, split, 0.2).stderr
    assert f"{event} is sampled only on cpu_atom" in said
    assert ledger()["stored"]
    assert "only some kinds of core" in pmu.run(driver, "ocount", "-e", event, "true").stderr
    listing = pmu.run(driver, "ophelp", f"--search={event}").stdout
    assert re.search(rf"^{event}: .*\[available\]$", listing, re.MULTILINE)


@needs_root
@pytest.mark.parametrize("arguments", [["btf"], []], ids=["with BTF", "without"])
def test_a_bpf_subprogram_loaded_already_has_the_kernels_name(spawn, start_operf, build, arguments):
    target = spawn(build("subprogram", "subprogram.c"), *arguments, stdin=-1, stdout=-1)
    address = target.stdout.readline().strip()
    listed = re.search(rf"^{address} t (\S+)\t\[bpf\]$", Path("/proc/kallsyms").read_text(),
                       re.MULTILINE)
    if not address or not listed:
        pytest.skip("BPF subprograms cannot be loaded, or kallsyms does not list them")
    operf = start_operf("--pid", target.pid)
    target.communicate("\n")
    operf.wait()
    assert rows()[0].symbol == listed[1]
