"""What the HTML page says: its numbers, its code and its comparisons."""

import csv
import re
from datetime import datetime, timedelta

import pytest

import odb
from browsers import ROW, Page, numbers, running_browser, write_page
from scripts import PYTHON
from support import (HOSTILE, TOP, folded, needs_root, needs_sampling, record_hostile_names, rows,
                     run, simulate)

browser = pytest.fixture(scope="module", name="browser")(running_browser)

SIDES = ("{", "session:previous", "}", "{", "session:current", "}")
SOLVE = "shapes::Solver<int>::solve(unsigned int)"
CHECKSUM = "checksum(unsigned int)"


@pytest.fixture
def stored():
    """The sessions that tests/sessions/views/README describes. Their numbers are fixed."""
    run("tar", "--no-same-owner", "-xf", TOP / "tests/sessions/views/sessions.tar.xz")


def inclusive(*arguments):
    """By function, the cells that the page should have if inlined functions count apart."""
    text = run("opreport", "--format=csv", "--inclusive", *arguments).stdout
    return {row["symbol"]: [pytest.approx(float(row["percent"]), abs=0.006), int(row["samples"]),
                            pytest.approx(float(row["total_percent"]), abs=0.006),
                            int(row["total_samples"])] for row in csv.DictReader(text.splitlines())}


def hue(page, across, row):
    red, _, blue, alpha = page.colour_at("#flame", across, row * ROW + 1)
    assert alpha == 255
    return "grey" if abs(red - blue) < 15 else "red" if red > blue else "blue"


@needs_sampling
def test_a_hot_loop_is_named_at_once_and_the_numbers_are_the_text_reports(browser, split):
    run("operf", "-g", split, 0.6)
    page, expected = Page(browser, write_page()), inclusive()
    _, _, name, where, line = page.spots()[0]
    assert (name, where) == ("heavy", "in its own code") and "SPIN_FUNCTION(HEAVY" in line
    assert page.text("#chosen") == "heavy" and "split 0.6" in page.text("#title")
    for name in ("heavy", "light"):
        assert numbers(page.functions()[name]) == expected[name]

    page.choose("light")
    share, samples, total, line, text = page.cells("#panel .hottest")[0]
    assert numbers([share, samples, total]) == expected["light"][:3]
    assert (line, text) == ("13", "SPIN_FUNCTION(light, 1)")
    page.click("[data-tab=assembly]")
    listing = page.cells("#panel tbody tr")
    assert sum(int(row[1] or 0) for row in listing) == expected["light"][1]
    assert any(row[3].startswith(("imul", "mul", "madd")) for row in listing)
    page.click("[data-tab=calls]")
    from_main = sum(int(line.split()[-1]) for line in folded() if ";main;light" in line)
    assert page.cells("#callers .function")[0][1:3] == [str(from_main), "main"]
    page.assert_quiet()

    page = Page(browser, write_page("--no-source"))
    page.click("[data-tab=source]")
    assert "--no-source" in page.text("#panel") and "SPIN" not in page.text("#main")


@needs_root
def test_a_lock_is_named_at_once_and_each_thread_can_be_chosen(browser, waits):
    run("operf", "--wall", "--window=100ms", waits, "holder", 0.6)
    page = Page(browser, write_page(), "#apart=1")
    spots = {(name, where): line for _, _, name, where, line in page.spots()}
    assert "pthread_mutex_lock(&first)" in spots["handle_request", "waiting: lock"]
    assert any(where == "waiting: sleep" for _, where in spots)
    page.choose("handle_request", within="#spots")
    assert "pthread_mutex_lock(&first)" in page.cells("#panel .hottest")[0][-1]
    assert page.is_in_view("#panel .hottest .place", "#panel")

    page.stroke("#lanes", (0.5, 5), button=None)
    assert re.search(r"running: .*runnable: .*waiting: ", page.text("#tooltip"))

    # A lane also has the thread's time from before it took its name.
    tid = re.search(r"\d+", page.select("#thread", "logger"))[0]
    assert "handle_request" not in page.functions()
    assert numbers(page.functions()["flush_log"]) == inclusive(f"tid:{tid}")["flush_log"]
    page.assert_quiet()


@needs_sampling
def test_a_slow_python_function_is_named_at_once_with_its_line(browser, with_bpf, record_script):
    record_script(PYTHON, ["-g"], 0.3, "split")
    page, expected = Page(browser, write_page()), inclusive("--frames=script")
    _, _, name, _, line = page.spots()[0]
    assert name == "heavy (shapes.py)" and line.endswith("the heavy line")

    page.choose("light (shapes.py)")
    totals = numbers(row[2] for row in page.cells("#panel tbody tr") if row[2])
    assert page.cells("#panel .hottest")[0][-1].endswith("the light line")
    assert sum(totals) == pytest.approx(expected["light (shapes.py)"][2].expected, abs=0.05)
    page.click("[data-tab=assembly]")
    assert re.search("a script has no machine code|no samples of its own", page.text("#panel"))
    page.assert_quiet()


@needs_sampling
def test_a_cxx_function_is_found_as_displayed_and_opens_in_its_own_file(browser, build):
    run("operf", "-g", build("accounts", "accounts.cc"))
    page, reported = Page(browser, write_page()), rows()[0]
    shown = "accounts::balance<…>(…)"
    assert page.text("#chosen") == shown
    for search in (shown, "balance<...>(...)", "Balance<>", "/balance<…>/", reported.symbol):
        page.search(search)
        assert list(page.functions()) == [reported.symbol], search
    for hidden in ("Currency", "/Currency/"):
        page.search(hidden)
        assert reported.symbol not in page.functions()
    page.search("std::accumulate")
    assert len(page.functions()) == 1

    page.search("balance")
    page.choose(reported.symbol)
    share, samples = page.functions()[reported.symbol][:2]
    assert numbers([share, samples]) == [pytest.approx(reported.percent, abs=0.006),
                                         reported.samples]
    name, headings = page.cells("#panel table:first-of-type thead tr")
    assert name[0].endswith("/accounts.cc")
    assert headings == ["Self", "Samples", "Total", "Line", "Source"]
    lines = page.cells("#panel table:first-of-type tbody tr")
    assert sum(numbers(row[0] for row in lines if row[0])) == pytest.approx(
        reported.percent, abs=0.05)
    assert page.cells("#panel .hottest")[0][-1].endswith("the hot line")
    assert "stl_numeric.h" in page.text("#panel")

    # The next function does not inherit the scroll position, and a caller has its lines too.
    page.evaluate("arguments[0].scrollTo(200, 200)", page.find("#panel"))
    page.search("/^main$/")
    assert page.cells("#panel .hottest")[0][-1].endswith("the calling line")
    assert page.get("#panel", "scrollLeft") == 0
    assert page.is_in_view("#panel .file strong", "#panel")
    assert page.is_in_view("#panel .hottest .place", "#panel")
    page.assert_quiet()


def test_self_is_that_of_the_text_report_and_inlining_is_explained(browser, stored):
    session = "--session-dir=stacks"
    page = Page(browser, write_page(session))
    for row in rows(session):
        assert numbers(page.functions()[row.symbol][:2]) == [
            pytest.approx(row.percent, abs=0.006), row.samples]
    assert page.functions()["spin"][0] == "inlined"
    page.choose(SOLVE)
    assert page.text("#chosen-inlining") == ("Its code has 22.28%: 0.00% in its own lines, and "
                                             "22.28% in functions inlined into it.")
    page.choose("spin")
    assert "is part of its callers' code" in page.text("#chosen-inlining")

    page.click("#apart")
    assert {name: numbers(cells) for name, cells in page.functions().items()} == inclusive(session)


def test_a_comparison_has_old_new_and_the_change_of_each_function(browser, split):
    at = odb.addresses(split)
    odb.write(split, [(at["heavy"], 4041), (at["light"], 1000)], session="previous")
    odb.write(split, [(at["heavy"], 434), (at["light"], 990), (at["main"], 50)])
    page = Page(browser, write_page(*SIDES))
    assert {name: cells[:3] for name, cells in page.functions().items()} == {
        "heavy": ["404M", "43.4M", "−361M (−89%)"],
        "light": ["100M", "99M", "≈ −1M (−1.0%)"],
        "main": ["0", "5M", "+5M (new)"]}
    assert page.text("#overall") == "Total: 504M → 147M CPU_CYCLES, −357M (−71%)"
    assert [row[-2] for row in page.cells("#functions tbody tr")] == ["heavy", "main", "light"]
    assert [spot[3] for spot in page.spots()] == ["heavy", "main"]

    # The share of light has trebled, but it is no slower.
    assert [hue(page, across, 3) for across in (0.1, 0.6, 0.985)] == ["blue", "grey", "red"]
    page.assert_quiet()

    # The function that improved is above the threshold only on the old side.
    page = Page(browser, write_page("-t", 40, *SIDES))
    assert set(page.functions()) == {"heavy", "light"} and hue(page, 0.1, 3) == "blue"

    page = Page(browser, write_page("--compare=share", *SIDES))
    assert page.functions()["heavy"][:3] == ["80.16%", "29.44%", "−50.72 points (−63%)"]
    assert "Only shares" in page.text("#scaling") and "larger share" in page.text("#kinds")


def test_a_comparison_of_times_describes_both_sides_in_every_view(browser, stored):
    page = Page(browser, write_page("--session-dir=stacks", *SIDES))
    assert page.text("#old-side").endswith("./example plain")
    assert page.text("#new-side").endswith("./example changed")
    fall = ["108 ms", "43 ms", "−65 ms (−60%)"]
    assert page.functions()[SOLVE][:3] == fall
    assert page.functions()[CHECKSUM][2].startswith("≈ ")

    page.search("solver<int>")
    assert page.text("#matched") == "Matched: 108 ms → 43 ms, −65 ms (−60%)"
    page.click("[data-tab=calls]")
    assert page.cells("#callers .function")[0][:3] == fall
    page.click("#old-widths")
    page.assert_quiet()

    # A callee that is gone is still listed.
    page = Page(browser, write_page("--session-dir=stacks", *SIDES[3:], *SIDES[:3]), "#tab=calls")
    page.choose("run_plain")
    assert ["14 ms", "0 s", "−14 ms (gone)", "touch_pages"] in [
        row[:4] for row in page.cells("#callees .function")]


def test_a_range_of_time_cuts_both_sides(browser, stored):
    page = Page(browser, write_page("--session-dir=stacks", *SIDES[3:], *SIDES[3:]))
    for fragment in ("#time=0.0", "#time=1.2", "#time=3.3"):
        page.go_to(fragment)
        changes = {cell for cells in page.functions().values() for cell in cells[2::3]}
        assert changes - {""} == {"no change"} and not page.spots()

    # The two runs differ in length, and yet their parts add up.
    page, old_times = Page(browser, write_page("--session-dir=stacks", *SIDES)), []
    for fragment in ("#time=0.0", "#time=1.3", "#time=0.3"):
        page.go_to(fragment)
        old_times.append(float(re.search(r"([\d.]+) ms →", page.text("#overall"))[1]))
    *parts, whole = old_times
    assert sum(parts) == pytest.approx(whole, abs=1) and min(parts) > whole / 5


def test_each_of_several_events_has_its_own_numbers_and_unit(browser, stored):
    session = "--session-dir=threads"
    page = Page(browser, write_page(session), "#apart=1")
    for event, unit in (("page-faults", " events)"), ("cpu-clock", " ms)")):
        page.select("#event", event)
        assert {name: numbers(cells) for name, cells in page.functions().items()} == inclusive(
            session, f"event:{event}", "--merge=all")
        assert page.text("#selection").endswith(unit)
    page.assert_quiet()

    page = Page(browser, write_page(session, "{", "}", "{", "}"), "#event=1")
    assert "more events" in page.text("#kinds")
    assert page.text("#overall").endswith(" page-faults, no change")


def test_a_recording_of_many_hours_is_cut_by_clock_time_and_by_application(browser):
    simulate("--span=30h", "--window=30m", "--samples=50", "--no-merge", "--whole-hours")
    page = Page(browser, write_page("--no-source", "--by=comm"))
    assert "for 30 h" in page.text("#facts") and page.text("#selection").startswith("3,000 samples")

    page.stroke("#timeline", (0.21, 20), (0.4, 20), (0.59, 20))
    page.select("#application", "service-1")
    since, until = (datetime.fromisoformat(text) for text in
                    re.search(r", (\S+ \S+) to (\S+ \S+)$", page.text("#selection")).groups())
    assert timedelta(hours=11) < until - since < timedelta(hours=14)
    reported = rows(f"since:{since.isoformat()}", f"until:{until.isoformat()}", "comm:service-1",
                    "--no-fold")
    assert page.text("#selection").startswith(f"{sum(row.samples for row in reported):,} samples")
    assert numbers(page.functions()[reported[0].symbol])[1] == reported[0].samples
    page.assert_quiet()

    # The old side is longer, and is scaled down.
    page = Page(browser, write_page("--no-source", "{", "}", "{", f"since:{since.isoformat()}",
                                    f"until:{until.isoformat()}", "}"))
    assert "scaled" in page.text("#scaling") and page.get("#overall", "className") == "noise"


@needs_sampling
def test_hostile_names_stay_text(browser):
    record_hostile_names()
    for sides in ((), ("{", "}", "{", "}")):
        page = Page(browser, write_page(*sides), "#<img src=x>=<b>")
        page.search("<img src=x")
        assert HOSTILE.decode(errors="replace") in page.functions()
        assert "</script><img src=x>" in page.text("#panel")
        page.stroke("#flame", (0.5, 1.5 * ROW), button=None)
        assert page.evaluate("return document.querySelector('img, header b, main b')") is None
        page.assert_quiet()
