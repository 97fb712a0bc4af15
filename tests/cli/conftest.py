"""Every test uses an installed copy of the tools, from a directory and a home of its own."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import vms
from support import BUILD, SANITIZED, TOP, WORKLOADS, needs, run, status, wait_until

# But for those that use the daemon, the tests in these files see only their own programs, and need
# no CPU to themselves. "./dev test" runs two of them at a time.
SIDE_BY_SIDE = """branches brief_names compare configure drop_in elf_names exports foreign_elf
    go_names html html_input jit lasting_names lines odb opannotate oparchive operf opgprof ophelp
    opreport packed_dwarf perf_data read_faults released_formats report_choices script_runtimes
    scripts session_format sizeless stacks summary toolchain_stacks triggers true_stacks
    unnamed_code viewer_exports vm_runtimes vms""".split()


def pytest_configure(config):
    config.addinivalue_line("markers", "side_by_side: may run while another test does")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if (item.path.stem.removeprefix("test_") in SIDE_BY_SIDE
                and "daemon_dir" not in item.fixturenames):
            item.add_marker("side_by_side")


@pytest.fixture(scope="session")
def public():
    """A directory that other users can reach, unlike pytest's own."""
    path = Path(tempfile.mkdtemp(prefix="opscope-test-")).resolve()
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def prefix(public):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    run("flock", BUILD, "make", "-s", "-C", BUILD, "install", f"prefix={public / 'prefix'}",
        env=environment, umask=0o022)
    return public / "prefix"


@pytest.fixture(autouse=True)
def here(public, prefix, monkeypatch):
    path = Path(tempfile.mkdtemp(dir=public))
    path.chmod(0o777)
    monkeypatch.chdir(path)
    monkeypatch.setenv("HOME", str(path))
    monkeypatch.setenv("PATH", f"{prefix / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("LC_ALL", "C")
    for name in ("SUDO_UID", "SUDO_GID", "OPROFILE_EVENTS_DIR", "DEBUGINFOD_URLS"):
        monkeypatch.delenv(name, raising=False)
    yield path
    os.chdir(public)
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def build(public):
    """build(NAME, SOURCES AND FLAGS...) compiles a workload, once."""
    directory = public / "programs"
    directory.mkdir()
    directory.chmod(0o755)
    recipes = {}

    def compile_once(name, *arguments, compiler=None):
        target = directory / name
        words = [WORKLOADS / word if str(word).endswith((".c", ".cc", ".S")) else word
                 for word in arguments]
        is_cxx = any(str(word).endswith(".cc") for word in words)
        command = [compiler or ("g++" if is_cxx else "gcc"), "-O2", "-g", "-pthread", *words]
        assert not words or recipes.setdefault(name, command) == command, f"{name} is taken"
        if not target.exists():
            run(*command, "-o", target, umask=0o022)
        return target

    return compile_once


@pytest.fixture
def preloading(build, here):
    """preloading(SOURCE) is an environment in which that library is loaded into the collector."""
    if "INTERP" not in run("readelf", "-l", shutil.which("operf")).stdout:
        pytest.skip("nothing can be preloaded into a static collector")

    def environment(source):
        library = build(f"{Path(source).stem}.so", source, "-D_GNU_SOURCE", "-shared", "-fPIC",
                        "-ldl")
        sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        return {**os.environ, "LD_PRELOAD": str(library), "ASAN_OPTIONS": sanitizer}

    return environment


@pytest.fixture(scope="session")
def split(build):
    return build("split", "split.c", "heavy.c")


@pytest.fixture(scope="session")
def tasks(build):
    return build("tasks", "tasks.c", "-ldl")


@pytest.fixture(scope="session")
def waits(build):
    return build("waits", "waits.c")


@pytest.fixture(scope="session")
def build_with_agent(build, prefix):
    """Builds as a user would, unless the installed library needs a sanitizer's runtime."""
    if SANITIZED:
        agent = TOP / "libop" / "agent"
        flags = [agent / "opagent.c", "-D_GNU_SOURCE", f"-I{agent}", f"-I{TOP}"]
    else:
        asked = run("pkg-config", "--cflags", "--libs", prefix / "lib/pkgconfig/opagent.pc")
        flags = [*asked.stdout.split(), f"-Wl,-rpath,{prefix}/lib"]
    return lambda name, source: build(name, source, *flags)


@pytest.fixture(scope="session")
def jit(build_with_agent):
    return build_with_agent("jit", "jit.c")


@pytest.fixture
def spawn():
    """Starts a process in a group of its own, which is ended with the test."""
    started = []

    def start(*command, **options):
        started.append(subprocess.Popen([str(word) for word in command], text=True,
                                        start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        try:
            os.killpg(process.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        with process:
            pass


@pytest.fixture
def start_operf(spawn):
    """Starts operf and returns once it is sampling."""
    def start(*arguments, **options):
        process = spawn("operf", *arguments, stderr=subprocess.PIPE, **options)
        seen = ""
        while "Profiler started" not in seen:
            line = process.stderr.readline()
            assert line, seen
            seen += line
        return process

    return start


@pytest.fixture(scope="session")
def with_bpf(public, prefix):
    tried = run(prefix / "bin/operf", "--wall", "-d", public / "trial", "true", status=None)
    if tried.returncode or "found by polling" in tried.stderr:
        pytest.skip(tried.stderr.splitlines()[0])


@pytest.fixture
def record_script(spawn, start_operf):
    """Records shapes of tests/workloads/scripts, which begin only once operf has attached."""
    def record(runtime, options, seconds=0, *shapes, flags=(), program=None, script=None,
               warm_up=(), meanwhile=None):
        needs(runtime.program)
        target = spawn(program or runtime.program, *flags, script or runtime.shapes, seconds,
                       *warm_up, "pause", *shapes, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert target.stdout.readline() == "ready\n"
        operf = start_operf(*options, "--pid", target.pid)
        target.stdin.close()
        while meanwhile and target.poll() is None:
            meanwhile(operf)
        assert target.wait() == 0
        said = operf.communicate()[1]
        assert operf.returncode == 0 and "Sanitizer" not in said, said
        return target

    return record


@pytest.fixture(scope="session")
def vm_folder(public):
    if os.uname().machine != "x86_64":
        pytest.skip("the frames of Java and JavaScript are read only on x86-64")
    needs("javac")
    folder = public / "vms"
    run("javac", "--release", "17", "-encoding", "UTF-8", "-d", folder,
        WORKLOADS / "scripts" / "Shapes.java", umask=0o022)
    for name, source in (("calls_c.so", "java_calls_c.c"), ("calls_c.node", "node_calls_c.c")):
        run("gcc", "-O2", "-shared", "-fPIC", "-o", folder / name, WORKLOADS / source)
    return folder


@pytest.fixture
def vm_programs(vm_folder, monkeypatch):
    monkeypatch.setenv("CLASSPATH", str(vm_folder))
    monkeypatch.setenv("SHAPES_FOLDER", str(vm_folder))


@pytest.fixture
def supported():
    def check(machine):
        needs(machine.program)
        if machine.version not in vms.SUPPORTED[machine.language]:
            pytest.skip(f"{machine.language} {machine.version} is not supported")

    return check


@pytest.fixture
def record_vm(record_script, supported, vm_programs):
    def record(machine, *arguments, **options):
        supported(machine)
        return record_script(machine, *arguments, **options)

    return record


@pytest.fixture
def daemon_dir(here):
    """Points opcontrol at ./oprofile_data, and ends the daemon with the test."""
    path = here / "oprofile_data"
    run("opcontrol", f"--session-dir={path}")
    yield path
    run("opcontrol", "--shutdown", f"--session-dir={path}", status=None)


@pytest.fixture
def start_daemon(daemon_dir, spawn):
    def start(*options, before=()):
        with open("log", "a") as log:
            daemon = spawn(*before, "oprofiled", "--foreground", f"--session-dir={daemon_dir}",
                           *options, stderr=log)
        wait_until(lambda: f"Daemon running: pid {daemon.pid}" in status())
        return daemon

    return start


@pytest.fixture
def small_disk(daemon_dir):
    daemon_dir.mkdir(exist_ok=True)
    if run("mount", "-t", "tmpfs", "-o", "size=2M,mode=700", "none", daemon_dir,
           status=None).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    yield daemon_dir
    run("umount", "--lazy", daemon_dir)


@pytest.fixture
def cgroup():
    mounts = re.findall(r"^\S+ (\S+) cgroup2 rw", Path("/proc/mounts").read_text(), re.MULTILINE)
    if not mounts or "perf_event" in Path("/proc/self/cgroup").read_text():
        pytest.skip("the perf_event controller is not on a writable cgroup2 hierarchy")
    path = Path(mounts[0]) / f"opscope-test-{os.getpid()}"
    path.mkdir()
    yield path
    wait_until(lambda: not (path / "cgroup.procs").read_text())
    path.rmdir()
