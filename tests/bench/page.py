"""The HTML page of a profile with over 100,000 distinct stacks, in headless Chromium."""

import subprocess
from statistics import median

import measure
import workloads
from setting import Setting
from table import Table, megabytes, milliseconds

STACKS = 100_000

# Each gives the milliseconds until the frame after the one that shows the result.
AFTER_PAINT = "requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));"
OPEN = f"""const [done] = arguments, start = 0;
    (function wait() {{
      if (document.getElementById("main").hidden) setTimeout(wait, 5); else {{ {AFTER_PAINT} }}
    }})();"""
ZOOM = f"""const [done] = arguments, start = performance.now();
    for (const key of ["ArrowDown", "Enter"])
      document.getElementById("flame").dispatchEvent(new KeyboardEvent("keydown", {{ key }}));
    {AFTER_PAINT}"""


def record(setting: Setting) -> int:
    """Returns the number of distinct stacks."""
    program = setting.scratch / "maze"
    subprocess.run(["gcc", "-O2", "-g", "-o", program, workloads.SOURCES / "maze.c"], check=True)
    stacks = 0
    while stacks < STACKS:
        measure.run([setting.bin / "operf", "-g", "-F", "4000", "--session-dir", setting.session,
                     *(["--append"] if stacks else []), program, "9"])
        stacks = subprocess.check_output([setting.bin / "opreport", "--format=folded",
                                          "--session-dir", setting.session]).count(b"\n")
    return stacks


def run(setting: Setting) -> int:
    from selenium import webdriver

    workload = f"{record(setting):,} stacks"
    path = setting.scratch / "page.html"
    writing = measure.run([setting.bin / "opreport", "-o", path, "--session-dir", setting.session])
    options = webdriver.ChromeOptions()
    for argument in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu",
                     "--window-size=1400,1200", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(argument)  # type: ignore[no-untyped-call]
    opening, zooming = [], []
    with webdriver.Chrome(options=options) as browser:
        for _ in range(setting.rounds):
            browser.get("about:blank")
            browser.get(path.as_uri())
            opening.append(browser.execute_async_script(OPEN) / 1000)
            zooming.append(max(browser.execute_async_script(ZOOM) for _ in range(12)) / 1000)

    table = Table("The HTML page", beside="")
    table.row("writing it: CPU", workload, milliseconds(writing.cpu))
    table.row("its size", workload, megabytes(path.stat().st_size))
    for name, times, limit in (("opening it", opening, 2), ("slowest of 12 zooms", zooming, 0.1)):
        table.row(name, workload, milliseconds(median(times)), "", "",
                  table.verdict(median(times) <= limit, milliseconds(limit)))
    return table.missed
