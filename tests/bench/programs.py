"""Debian's own programs, chosen for how differently their code is made, and work for each."""

import subprocess
from pathlib import Path
from shlex import quote
from typing import Callable

from workloads import Workload, source

# It makes its input in the directory that it is given, and returns the step of a workload.
Preparer = Callable[[Path], str]

FILM = "-f lavfi -i testsrc2=size=1280x720:rate=25"

PAGE = """<!DOCTYPE html><body><script>
for (let round = 0; round < 150; round++) {
  document.body.innerHTML = Array.from({ length: 300 }, (_, row) =>
    `<p style="width: ${round + row}px">row <b>${row}</b> of round <i>${round}</i></p>`).join("");
  document.body.offsetHeight;
}
</script>"""


def shell(script: str, directory: Path) -> None:
    subprocess.run(["bash", "-ec", script], cwd=directory, check=True, stdout=subprocess.DEVNULL)


def hugo(directory: Path) -> str:
    """Debian strips it."""
    for name in ("content", "layouts/_default"):
        (directory / name).mkdir(parents=True)
    (directory / "config.toml").write_text('title = "Pages"\n')
    (directory / "layouts/_default/single.html").write_text("{{ .Title }} {{ .Content }}")
    text = "Some *words*, and a [link](other).\n\n```c\nint main(void) { return 0; }\n```\n\n" * 20
    for number in range(300):
        (directory / f"content/{number}.md").write_text(f"---\ntitle: Page {number}\n---\n{text}")
    return "hugo --quiet --renderToMemory"


def go_compiler(directory: Path) -> str:
    """Debian's own build of it is stripped too, so this one is built from Debian's source."""
    shell("GOCACHE=$PWD/cache go build -o compile cmd/compile", directory)
    return ("./compile -p parse -o /dev/null "
            "$(go env GOROOT)/src/text/template/parse/{lex,node,parse}.go")


def openssl(algorithm: str) -> Preparer:
    return lambda _: f"openssl speed -seconds 1 -bytes 16384 -evp {algorithm} 2>/dev/null"


def x264(directory: Path) -> str:
    shell(f"ffmpeg -v error {FILM} -frames 50 film.y4m", directory)
    return "x264 --quiet --no-progress -o /dev/null film.y4m"


def cjpeg(directory: Path) -> str:
    shell("ffmpeg -v error -f lavfi -i testsrc2=size=6000x4000 -frames 1 picture.ppm", directory)
    return "cjpeg -outfile /dev/null picture.ppm"


def ffmpeg(_: Path) -> str:
    return f"ffmpeg -nostdin -v error {FILM} -frames 200 -vf scale=960:540 -c:v mpeg4 -f null -"


def chromium(directory: Path) -> str:
    (directory / "page.html").write_text(PAGE)
    return ("chromium --headless=new --no-sandbox --disable-gpu --user-data-dir=profile "
            "--host-resolver-rules='MAP * ~NOTFOUND' --dump-dom page.html 2>/dev/null")


def busybox(_: Path) -> str:
    return ("busybox seq 300000 | busybox awk '{ print $1 * $1 % 9973 }' | busybox sort | "
            "busybox gzip >/dev/null")


def sqlite_for_i386(directory: Path) -> str:
    """It is only unpacked, and apt keeps its lists for i386 apart from the system's."""
    apt = ("apt-get -qq -oAPT::Architecture=i386 -oAPT::Architectures=i386 -oDir::Cache=$PWD "
           "-oDir::State::Lists=$PWD/lists -oDir::State::status=/dev/null "
           "-oAPT::Sandbox::User=$(id -un)")
    shell(f"""mkdir -p {{lists,archives}}/partial
              {apt} update
              {apt} install --download-only --no-install-recommends sqlite3
              for package in archives/*.deb; do dpkg-deb -x "$package" .; done""", directory)
    return ("lib/i386-linux-gnu/ld-linux.so.2 "
            "--library-path lib/i386-linux-gnu:usr/lib/i386-linux-gnu "
            f"usr/bin/sqlite3 <{source('queries.sql')}")


def chromium_and_clang(directory: Path) -> str:
    """Together they have more than 40 MB of unwind tables."""
    return (f"{chromium(directory)} & while kill -0 $! 2>/dev/null; do "
            f"clang++ -O2 -S -o /dev/null {source('containers.cc')}; done")


ALL: dict[str, Preparer] = {
    "hugo": hugo, "Go compiler": go_compiler, "AES-GCM": openssl("aes-256-gcm"),
    "SHA-512": openssl("sha512"), "x264": x264, "cjpeg": cjpeg, "ffmpeg": ffmpeg,
    "chromium": chromium, "chromium and clang": chromium_and_clang, "busybox": busybox,
    "sqlite3, i386": sqlite_for_i386,
}


def prepare(name: str, directory: Path) -> Workload:
    directory.mkdir()
    return Workload(name, f"cd {quote(str(directory))}; {ALL[name](directory)}")
