"""The HTML page in a headless browser: Chromium, or Firefox if OPSCOPE_BROWSER says so."""

import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support import needs, run

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys

IS_FIREFOX = os.environ.get("OPSCOPE_BROWSER") == "firefox"
ROW = 18

# The page's own policy forbids any request, so a violation of it is an attempt at one.
WATCH = """window.faults = [];
    addEventListener("error", event => faults.push(event.message));
    addEventListener("securitypolicyviolation", event => faults.push(event.blockedURI));"""


def start_chromium(folder):
    needs("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    for argument in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu",
                     "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                     "--disable-smooth-scrolling", f"--user-data-dir={folder}"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options=options)


def start_firefox(folder):
    from firefox import Firefox

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not installed")
    return Firefox(program, folder)


def start_browser(folder):
    browser = (start_firefox if IS_FIREFOX else start_chromium)(folder)
    browser.set_window_rect(width=1300, height=1000)
    browser.implicitly_wait(30)
    return browser


def write_page(*arguments, path="page.html"):
    run("opreport", "-o", path, *arguments)
    return Path(path).resolve()


def numbers(cells):
    return [float(cell.strip("%").replace(",", "")) for cell in cells]


def frame_for(path, width):
    """Windows cannot be as narrow as a phone, but frames can."""
    Path("frame.html").write_text(
        f'<iframe src="{path.as_uri()}" style="width: {width}px; height: 800px; border: 0">')
    return Path("frame.html").resolve()


class Page:
    loads = itertools.count()

    def __init__(self, browser, path, fragment="", width=None):
        self.browser = browser

        # The query makes it load again, even if only the fragment differs from the last one.
        self.url = f"{(frame_for(path, width) if width else path).as_uri()}?{next(self.loads)}"
        if not IS_FIREFOX:
            browser.get_log("performance")
            browser.get_log("browser")
        elif fragment:
            # Marionette does not wait for a load if the path stays and there is a fragment.
            browser.get("about:blank")
        browser.get(self.url + fragment)
        if width:
            browser.switch_to.frame(self.find("iframe"))
        self.find("#main:not([hidden]), #broken:not([hidden])")
        self.evaluate(WATCH)

    def evaluate(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def get(self, selector, name):
        return self.evaluate("return document.querySelector(arguments[0])[arguments[1]]",
                             selector, name)

    def text(self, selector):
        return self.get(selector, "textContent")

    def fragment(self):
        return self.evaluate("return location.hash")

    def cells(self, selector):
        """A name is given whole, as its tooltip has it."""
        return self.evaluate("return [...document.querySelectorAll(arguments[0])].map(row =>"
                             " [...row.cells].map(cell => cell.title || cell.textContent))",
                             selector)

    def functions(self):
        return {row[-2]: row[:-2] for row in self.cells("#functions tbody tr")}

    def spots(self):
        return self.cells("#spots tbody tr")

    def click(self, selector):
        self.evaluate("const target = document.querySelector(arguments[0]);"
                      "target.scrollIntoView({block: 'center'}); return target", selector).click()

    def choose(self, name, within="#functions"):
        self.click(f"{within} td[title={json.dumps(name, ensure_ascii=False)}]")

    def select(self, selector, start):
        """Chooses the option that starts so, and returns its text."""
        option = self.evaluate("return [...document.querySelector(arguments[0]).options]"
                               ".find(option => option.text.startsWith(arguments[1]))",
                               selector, start)
        option.click()
        return self.evaluate("return arguments[0].text", option)

    def search(self, text):
        """All but the last two characters are pasted, which is faster than typing."""
        self.evaluate("const box = document.getElementById('search');"
                      "box.focus(); box.value = arguments[0]", text[:-2])
        self.press(*text[-2:])

    def press(self, *keys, holding=None):
        """The keys go to whatever has the focus."""
        strokes = [(kind, key) for key in keys for kind in ("keyDown", "keyUp")]
        if holding:
            strokes = [("keyDown", holding), *strokes, ("keyUp", holding)]
        self.browser.execute("actions", {"actions": [{"type": "key", "id": "keys", "actions": [
            {"type": kind, "value": key} for kind, key in strokes]}]})

    def focus(self, selector):
        self.evaluate("document.querySelector(arguments[0]).focus()", selector)

    def focused(self):
        """The id of what has the focus, or that of the nearest thing around it."""
        return self.evaluate("return document.activeElement.closest('[id]')?.id")

    def stroke(self, selector, *points, button=0, pointer="mouse"):
        """A point is a share of the width, and pixels down. With no button it only hovers."""
        box = self.evaluate("arguments[0].scrollIntoView({block: 'center'});"
                            "return arguments[0].getBoundingClientRect().toJSON()",
                            self.find(selector))
        first, *rest = ({"type": "pointerMove", "duration": 0, "y": int(box["y"] + down),
                         "x": int(box["x"] + across * box["width"])} for across, down in points)
        actions = [first] if button is None else [
            first, {"type": "pointerDown", "button": button}, *rest,
            {"type": "pointerUp", "button": button}]
        self.browser.execute("actions", {"actions": [
            {"type": "pointer", "id": pointer, "parameters": {"pointerType": pointer},
             "actions": actions}]})

    def colour_at(self, selector, across, down):
        return self.evaluate(
            "const [canvas, across, down] = arguments;"
            "const copy = document.createElement('canvas').getContext('2d');"
            "copy.drawImage(canvas, -Math.round(across * canvas.width), -down);"
            "return [...copy.getImageData(0, 0, 1, 1).data]", self.find(selector), across, down)

    def navigate(self, script, *arguments):
        """Returns once the page has handled it, since its own listener comes first."""
        self.browser.execute_async_script(
            "const done = [...arguments].pop();"
            "addEventListener('hashchange', () => done(), {once: true});" + script, *arguments)

    def back(self):
        self.navigate("history.back()")

    def go_to(self, fragment):
        self.navigate("location.hash = arguments[0]", fragment)

    def is_in_view(self, selector, within):
        """Whether it is displayed, and not scrolled or cut out of the other's box."""
        return self.evaluate(
            "const [inner, outer] = [...arguments].map(one => one.getBoundingClientRect());"
            "return inner.width > 0 && inner.left >= outer.left - 1 && inner.top >= outer.top - 1"
            " && inner.right <= outer.right + 1 && inner.bottom <= outer.bottom + 1",
            self.find(selector), self.find(within))

    def assert_quiet(self):
        """It has made no request, and has had no error."""
        assert self.evaluate("return window.faults") == []
        if IS_FIREFOX:
            return
        events = [json.loads(entry["message"])["message"]
                  for entry in self.browser.get_log("performance")]
        requests = {event["params"]["request"]["url"].split("#")[0] for event in events
                    if event["method"] == "Network.requestWillBeSent"}
        assert requests - {"data:,"} == {self.url}
        assert self.browser.get_log("browser") == []


def running_browser(public):
    """A fixture for one module. A browser that outlived it would disturb other tests."""
    browser = start_browser(Path(tempfile.mkdtemp(dir=public)) / "browser")
    yield browser
    browser.quit()
