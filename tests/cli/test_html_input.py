"""How the HTML page answers a mouse, a finger, keys and its address. The data is fixed."""

import re
import shutil
from pathlib import Path

import pytest

from browsers import ROW, Keys, Page, running_browser, write_page
from support import TOP, ledger, needs_sampling, run, simulate

browser = pytest.fixture(scope="module", name="browser")(running_browser)

SOLVE = "shapes::Solver<int>::solve(unsigned int)"


@pytest.fixture(scope="module")
def pages(public, prefix):
    """A small profile with its source, a comparison, and one with hundreds of functions."""
    folder = public / "pages"
    folder.mkdir()
    run("tar", "--no-same-owner", "-xf", TOP / "tests/sessions/views/sessions.tar.xz", cwd=folder)
    simulate(f"--session-dir={folder}/large", "--span=10m", "--samples=100")
    for name, *arguments in (
            ("small", "archive:archive"),
            ("comparison", "{", "archive:archive", "session:previous", "}",
             "{", "archive:archive", "}"),
            ("large", "--session-dir=large", "--no-source")):
        run(prefix / "bin/opreport", "-o", f"{name}.html", *arguments, cwd=folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def small(browser, pages):
    return Page(browser, pages / "small.html")


@pytest.fixture
def large(browser, pages):
    return Page(browser, pages / "large.html")


def test_a_view_is_in_its_address_and_each_click_is_a_step_back(browser, pages, small):
    small.search("/solve|descend/")
    small.click("#inverted")
    small.stroke("#flame", (0.3, 1.5 * ROW))
    assert small.text("#frame").startswith("spin: ") and len(small.functions()) == 3
    small.assert_quiet()

    page = Page(browser, pages / "small.html", small.fragment())
    assert page.text("#frame").startswith("spin: ") and page.get("#inverted", "checked")
    assert len(page.functions()) == 3 and page.get("#bad-address", "hidden")
    page.focus("#flame")
    page.press(Keys.ESCAPE, Keys.ARROW_DOWN, Keys.ARROW_DOWN, Keys.ENTER)
    assert page.text("#frame").startswith(f"{SOLVE}: 43 samples") and page.text("#chosen") == SOLVE
    page.back()
    assert page.text("#frame").startswith("all: ")


def test_a_search_is_one_step_back(small):
    small.choose("touch_pages")
    before = small.fragment()
    small.search("solve")
    small.press(Keys.ENTER)
    small.search("descend")
    small.back()
    assert small.get("#search", "value") == "solve"
    small.back()
    assert small.fragment() == before and small.text("#chosen") == "touch_pages"
    assert small.get("#search", "value") == ""


@pytest.mark.parametrize("start, key", [
    ("#timeline", Keys.ARROW_RIGHT), ("#thread", Keys.ARROW_DOWN),
    ("[aria-selected=true]", Keys.ARROW_LEFT)], ids=["timeline", "list", "tabs"])
def test_a_series_of_arrow_keys_is_one_step_back(large, start, key):
    large.click("#inverted")
    large.focus(start)
    large.press(key)
    first = large.fragment()
    large.press(key, key)
    assert len({"#inverted=1", first, large.fragment()}) == 3
    large.back()
    assert large.fragment() == "#inverted=1"


def test_the_keyboard_has_few_stops_and_keeps_its_focus(large):
    large.focus("summary")
    stops = []
    while "panel" not in stops and "callers" not in stops and len(stops) < 20:
        large.press(Keys.TAB)
        stops.append(large.focused())
    assert stops == ["thread", "search", "timeline", "spots", "inverted", "flame", "functions",
                     "functions", "tabs", "callers"]

    # Choosing a caller replaces the list that has the focus.
    chosen = large.text("#chosen")
    large.press(Keys.ENTER)
    assert large.text("#chosen") != chosen and large.focused() in ("callers", "callees")

    # The last row brings more, so every function can be reached.
    large.focus("#functions tbody button")
    large.press(Keys.END, Keys.ARROW_DOWN, Keys.ENTER)
    assert large.text("#chosen") == large.cells("#functions tbody tr")[100][-2]

    large.focus("#functions th button")
    large.press(Keys.ARROW_RIGHT, Keys.ARROW_RIGHT, Keys.ENTER)
    assert "sort=total" in large.fragment() and large.focused() == "functions"
    large.focus("#functions tbody button")
    large.back()
    assert large.focused() == "functions"

    for canvas, keys, button in (("timeline", [Keys.END], "#whole-time"),
                                 ("flame", [Keys.ARROW_DOWN, Keys.ENTER], "#zoom-out")):
        large.focus(f"#{canvas}")
        large.press(*keys)
        large.focus(button)
        large.press(Keys.ENTER)
        assert large.get(button, "disabled") and large.focused() == canvas
    large.assert_quiet()


def test_only_a_click_or_a_sideways_drag_selects_time(large):
    whole = large.text("#selection")
    large.stroke("#timeline", (0.5, 60), (0.5, 40), (0.51, 20), (0.51, 2), pointer="touch")
    assert large.fragment() == "" and large.text("#selection") == whole
    large.stroke("#timeline", (0.11, 30), (0.2, 31), (0.3, 32), (0.49, 32), pointer="touch")
    assert large.fragment() == "#time=6.29"

    # A real context menu would stay open, and take the next clicks.
    large.evaluate("addEventListener('contextmenu', event => event.preventDefault())")
    large.stroke("#timeline", (0.7, 30), (0.8, 30), button=2)
    large.stroke("#timeline", (0.9, 30), button=None)
    assert large.fragment() == "#time=6.29"
    large.stroke("#timeline", (0.01, 30))
    large.press(Keys.END, holding=Keys.SHIFT)
    assert large.fragment() == "#time=0.59" and large.text("#selection").startswith(whole)


def test_sorting_and_searching_go_to_the_top_of_the_table(large):
    chosen = large.text("#chosen")
    for change in (lambda: large.click("#functions th.name button"), lambda: large.search("a")):
        assert large.text("#chosen") == chosen
        large.evaluate("arguments[0].scrollTop = 600", large.find("#function-view"))
        change()
        assert large.get("#function-view", "scrollTop") == 0


def test_a_listing_keeps_its_name_and_headings_in_view(small):
    small.choose("shapes::descend(int)")
    small.click("[data-tab=assembly]")
    small.evaluate("arguments[0].style.height = '120px'; arguments[0].scrollTop = 60",
                   small.find("#panel"))
    assert small.get("#panel", "scrollTop") == 60
    assert small.is_in_view("#panel .file strong", "#panel")


def test_the_application_among_the_callers_is_no_link(small):
    small.choose("_start")
    small.click("[data-tab=calls]")
    before = small.fragment()
    small.choose("/srv/example/example", within="#callers")
    assert small.fragment() == before and small.text("#chosen") == "_start"


@pytest.mark.parametrize("name", ["small", "comparison"])
def test_a_phone_shows_every_number(browser, pages, name):
    page = Page(browser, pages / f"{name}.html", width=420)
    for tab in ("source", "assembly", "calls"):
        page.evaluate("arguments[0].click()", page.find(f"[data-tab={tab}]"))
        assert page.evaluate("return document.documentElement.scrollWidth") <= 420
        assert page.evaluate("""
            const cells = document.querySelectorAll("td.number, .rows .name, .status");

            return [...cells].filter(cell => {
              const { width, right } = cell.getBoundingClientRect();
              const isCut = !cell.matches(".name") && cell.scrollWidth > cell.clientWidth;
              return cell.textContent && (width < 20 || right > 420 || isCut);
            }).map(cell => cell.outerHTML)""") == []


def test_a_file_that_is_cut_short_or_damaged_says_so(browser, pages):
    whole = (pages / "small.html").read_text()
    data = whole.index('<script id="data"')
    for text, cause in ((whole[:whole.index("<style>") + 100], "cut short"),
                        (whole[:data + 100], "cut short"), (whole[:-1000], "cut short"),
                        (re.sub(r"(?m)^H4sI.{40}", "H4sI", whole), "damaged")):
        Path("broken.html").write_text(text)
        page = Page(browser, Path("broken.html").resolve())
        assert page.text("#title") == "This page cannot be shown" and cause in page.text("#broken")
        assert page.is_in_view("#broken", "body")


def test_an_address_that_makes_no_sense_is_ignored_and_says_so(small):
    usual = small.text("#main")
    for part in ("fn=length", "fn=0", "fn=1.2", "fn=9999", "fn=-1", "time=length.length",
                 "time=2.1", "time=0.99", "time=1", "zoom=constructor", "sort=map", "tab=show",
                 "event=7", "app=1", "thread=pool:x", "__proto__=1", "constructor"):
        small.go_to(f"#{part}")
        assert small.text("#bad-address").endswith(f"ignored: {part}")
        assert small.text("#main") == usual and not small.get("#bad-address", "hidden")
    small.choose(SOLVE)
    small.search("/(/")
    assert small.get("#bad-address", "hidden")
    assert re.search("(?i)unterminated", small.text("#matched"))
    small.assert_quiet()


@needs_sampling
def test_a_mark_selects_its_time(browser, split):
    shutil.copy(split, "other")
    run("operf", "-g", "sh", "-c", f"operf --mark=one; {split} 0.2; operf --mark='<b>two'; "
        "./other 0.2")
    run("opreport", "-o", "page.html")
    page = Page(browser, Path("page.html").resolve())
    assert page.text("#marks li:last-child button") == "<b>two"
    page.click("#marks li:last-child button")
    assert page.text("#selection").count(f"{ledger('mark:*two')['reported']:,} samples") == 1
    page.assert_quiet()


@pytest.mark.parametrize("name, shown", [
    ("<alloc::vec::Vec<T, A> as core::ops::drop::Drop>::drop",
     "<alloc::vec::Vec<…> as core::ops::drop::Drop>::drop"),
    ("core::slice::<impl [T]>::sort_unstable_by::<u32>",
     "core::slice::<impl [T]>::sort_unstable_by::<…>"),
    ("test_parses_nested_documents (test_parser.py)", None),
    ("ActiveRecord::Relation#load_records (relation.rb)", None)])
def test_a_long_name_keeps_whose_function_it_is(small, name, shown):
    assert small.evaluate("return shortName(arguments[0])", name) == (shown or name)


@needs_sampling
def test_a_direction_override_in_a_name_is_spelled_out(browser, split):
    run("objcopy", "--redefine-sym", "heavy=a\u202eb", "--redefine-sym", r"light=a\u202ec", split,
        "overriding")
    run("operf", "./overriding", 0.1)
    assert {r"a\u202eb", r"a\u202ec"} <= set(Page(browser, write_page()).functions())
