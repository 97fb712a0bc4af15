"""The HTML page, in headless Chromium."""

import csv
import json
import re
from pathlib import Path

import pytest

from scripts import PYTHON
from support import HOSTILE, needs, needs_root, needs_sampling, record_hostile_names, run

webdriver = pytest.importorskip("selenium.webdriver")
Keys, ActionChains = webdriver.Keys, webdriver.ActionChains
pytestmark = needs_sampling

ROW = 18


@pytest.fixture(scope="module")
def browser(public):
    needs("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    for argument in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu",
                     "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                     f"--user-data-dir={public}/chromium", "--window-size=1300,1400"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = webdriver.Chrome(options=options)
    driver.implicitly_wait(30)
    yield driver
    driver.quit()


class Page:
    def __init__(self, browser, *arguments):
        run("opreport", "-o", "page.html", *arguments)
        self.browser = browser
        self.url = Path("page.html").resolve().as_uri()
        self.open(self.url)

    def open(self, url):
        self.browser.get("about:blank")
        self.browser.get_log("performance")
        self.browser.get(url)
        self.find("#main:not([hidden])")

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_attribute("textContent")

    def cells(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map(row => [...row.cells].map(cell => cell.title || cell.textContent))", selector)

    def functions(self):
        return {row[-2]: row[:-2] for row in self.cells("#functions tbody tr")}

    def point(self, selector, across, down):
        """Actions that start at a share of an element's width, and so many pixels down."""
        target = self.find(selector)
        return ActionChains(self.browser, duration=0).move_to_element_with_offset(
            target, (across - 0.5) * target.size["width"], down - target.size["height"] / 2)

    def assert_quiet(self):
        events = [json.loads(entry["message"])["message"]
                  for entry in self.browser.get_log("performance")]
        requests = {event["params"]["request"]["url"].split("#")[0] for event in events
                    if event["method"] == "Network.requestWillBeSent"}
        assert requests - {"data:,"} == {self.url}
        assert self.browser.get_log("browser") == []


def inclusive(*arguments):
    """By function, the cells that the page should have."""
    text = run("opreport", "--format=csv", "--inclusive", *arguments).stdout
    return {row["symbol"]: [pytest.approx(float(row["percent"]), abs=0.006), int(row["samples"]),
                            pytest.approx(float(row["total_percent"]), abs=0.006),
                            int(row["total_samples"])] for row in csv.DictReader(text.splitlines())}


def numbers(cells):
    return [float(cell.strip("%").replace(",", "").replace("−", "-")) for cell in cells]


def test_the_page_gives_the_text_reports_numbers_and_zooms_and_searches(browser, split):
    run("operf", "-g", split, 1)
    page, expected = Page(browser), inclusive()
    for name in ("heavy", "light", "main"):
        assert numbers(page.functions()[name]) == expected[name]
    assert "split 1" in page.text("#title")

    page.find("#search").send_keys("/^(heavy|light)$/")
    assert f"({expected['heavy'][3] + expected['light'][3]:,} samples)" in page.text("#matched")
    assert set(page.functions()) == {"heavy", "light"}

    page.find("#inverted").click()
    page.point("#flame", 0.3, 1.5 * ROW).click().perform()
    assert page.text("#frame").startswith(f"heavy: {expected['heavy'][1]:,} samples")
    page.assert_quiet()

    page.open(browser.current_url)
    assert page.text("#frame").startswith("heavy: ") and page.find("#inverted").is_selected()
    assert set(page.functions()) == {"heavy", "light"}
    page.find("#flame").send_keys(Keys.ESCAPE, Keys.ARROW_DOWN, Keys.ARROW_RIGHT, Keys.ENTER)
    assert page.text("#frame").startswith("light: ") and page.text("#chosen") == "light"
    browser.back()
    assert page.text("#frame").startswith("all: ")


@needs_root
def test_each_thread_has_a_lane_and_can_be_chosen(browser, waits):
    run("operf", "--wall", "--window=100ms", waits, "holder", 0.6)
    page = Page(browser)
    assert page.find("#lanes").is_displayed() and "waiting" in page.text("#states")
    assert {"handle_request", "flush_log"} <= set(page.functions())
    page.point("#lanes", 0.5, 5).perform()
    assert re.search(r"running: .*runnable: .*waiting: ", page.text("#tooltip"))

    logger = next(option for option in browser.find_elements("css selector", "#thread option")
                  if option.text.startswith("logger"))
    logger.click()

    # A lane also has the thread's time from before it took its name.
    tid = re.search(r"\d+", logger.text)[0]
    assert "handle_request" not in page.functions()
    assert numbers(page.functions()["flush_log"]) == inclusive(f"tid:{tid}")["flush_log"]
    page.assert_quiet()


def test_a_function_opens_with_its_source_assembly_and_callers(browser, split):
    run("operf", "-g", split, 0.4)
    page, expected = Page(browser), inclusive()
    page.find("#functions td[title=light]").click()
    share, samples, line, text = page.cells("#panel .hottest")[0]
    assert (int(samples), line, text) == (expected["light"][1], "13", "SPIN_FUNCTION(light, 1)")

    page.find("[data-tab=assembly]").click()
    listing = page.cells("#panel tr")
    assert sum(int(row[1] or 0) for row in listing) == expected["light"][1]
    assert any(row[3].startswith("imul") for row in listing)
    page.find("[data-tab=calls]").click()
    assert page.cells("#callers .function")[0][1:3] == [str(expected["light"][3]), "main"]
    page.assert_quiet()

    page = Page(browser, "--no-source")
    page.find("[data-tab=source]").click()
    assert "--no-source" in page.text("#panel") and "SPIN" not in page.text("#panel")


def test_a_scripts_function_opens_with_its_source(browser, with_bpf, record_script):
    record_script(PYTHON, ["-g"], 0.3, "split")
    page, expected = Page(browser), inclusive("--frames=script")
    page.find("#functions td[title='light (shapes.py)']").click()
    samples, text = page.cells("#panel .hottest")[0][1::2]
    in_all_lines = sum(int(row[1] or 0) for row in page.cells("#panel tr"))
    assert text.endswith("the light line")
    assert int(samples) <= in_all_lines == expected["light (shapes.py)"][1]
    page.find("[data-tab=assembly]").click()
    assert "a script has no machine code" in page.text("#panel")
    page.assert_quiet()


def test_a_range_of_time_an_application_and_an_event_choose_the_samples(browser, split, build):
    other = build("split-renamed", "split.c", "heavy.c", "-DHEAVY=second")
    run("operf", "--window=100ms", "-e", "cpu-clock:1000000,task-clock:2000000", "sh", "-c",
        f"{split} 0.5; sleep 1.5; {other} 0.5")
    page = Page(browser)
    whole = page.functions()
    width = page.find("#timeline").size["width"]
    page.point("#timeline", 0.5, 20).click_and_hold().move_by_offset(0.49 * width, 0) \
        .release().perform()
    late = page.functions()
    assert "heavy" not in late and "time=" in browser.current_url
    page.find("#timeline").send_keys(Keys.SHIFT, Keys.END)
    assert page.functions()["second"][1] == whole["second"][1]

    page.find("#whole-time").click()
    for control, choice in (("#application", str(other)), ("#event", "task-clock")):
        page.find(control).find_element("xpath", f"option[. = '{choice}']").click()
    text = run("opreport", "-l", "-n", "event:task-clock", f"image:{other}").stdout
    assert "heavy" not in page.functions()
    assert page.functions()["second"][1] == re.search(r"(\d+) .* second\n", text)[1]
    page.assert_quiet()


def test_a_comparison_shows_what_changed(browser, split, build):
    run("operf", "-g", split, 0.4)
    run("operf", "-g", build("split-renamed", "split.c", "heavy.c", "-DHEAVY=second"), 0.4)
    page = Page(browser, "{", "session:previous", "}", "{", "}")
    changes = {name: numbers(cells)[1] for name, cells in page.functions().items()}
    assert -changes["heavy"] == inclusive("session:previous")["heavy"][0]
    assert changes["second"] == inclusive()["second"][0] and abs(changes["light"]) < 15
    assert "larger share" in page.text("#kinds")
    page.find("#old-widths").click()
    page.assert_quiet()


def test_hostile_names_stay_text(browser):
    record_hostile_names()
    page = Page(browser)
    assert HOSTILE.decode(errors="replace") in page.functions()
    assert "</script><img src=x>" in page.text("#panel")
    page.point("#flame", 0.5, 1.5 * ROW).perform()
    assert browser.execute_script("return document.querySelectorAll('img, main b').length") == 0
    page.assert_quiet()


def test_a_narrow_window_needs_no_sideways_scrolling(browser, build):
    run("operf", "-g", build("names", "names.cc"))
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                            {"width": 380, "height": 800, "deviceScaleFactor": 1, "mobile": False})
    page = Page(browser)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 380
    assert page.text("#chosen").startswith("geometry::blend<…>(…)")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
