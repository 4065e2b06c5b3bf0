"""Uses the web app as a person does: by what its controls are called."""

import json
import os
from pathlib import Path

import pytest

from processes import wait_until

PHONE_WIDTH = 390
DESKTOP_WIDTH = 1280
MARKUP = "<img src=x onerror=document.body.remove()>"

# The visible controls of a kind, by name. While dialogs are open, only the last one's count.
CONTROLS = """
const nameOf = (control) =>
  (control.ariaLabel ?? control.labels?.[0]?.innerText ?? control.innerText).trim();
const scope = [...document.querySelectorAll('dialog[open]')].at(-1) ?? document;
return [...scope.querySelectorAll(arguments[0])]
  .filter((control) => control.checkVisibility())
  .map((control) => [nameOf(control), control]);
"""

SERIOUS_FAULTS = """
const done = arguments[0];
axe.run({resultTypes: ['violations']}).then(({violations}) => done(JSON.stringify(violations
  .filter(({impact}) => impact === 'serious' || impact === 'critical')
  .flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)))));
"""

# Elements that hide some of their width, unless they are meant to.
CUT_OFF = """
return [...document.querySelectorAll('body *:not(input, select, textarea, .visually-hidden)')]
  .filter((element) => getComputedStyle(element).overflowX !== 'visible')
  .filter((element) => element.scrollWidth > element.clientWidth + 1)
  .map((element) => element.outerHTML.slice(0, 200));
"""

PRESSABLE = "a[href], button, summary, input[type=checkbox], input[type=radio]"
FIELDS = "input, select, textarea"


def axe_source():
    path = os.environ.get("TTFLEET_AXE")
    return Path(path).read_text() if path else None


class App:
    """The app of one `serve`, in the browser. Each method waits for what it needs."""

    def __init__(self, page, serve):
        self.page = page
        self.serve = serve
        self.driver = page.driver
        self.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})

    text = property(lambda self: self.page.text)
    address = property(lambda self: self.page.evaluate("location.hash"))
    focused = property(lambda self: self.driver.switch_to.active_element)

    def open(self, address="#/", width=DESKTOP_WIDTH, token=None):
        """Loads it anew. It signs in if asked to, with `token` or else the full one."""
        self.page.go_to(f"{self.serve.url}/{address}", width)
        wait_until(lambda: self.has("nav") or self.has("input[type=password]"))
        if not self.has("nav"):
            self.field("Token").send_keys(f"{token or self.serve.token}\n")
            wait_until(lambda: self.has("nav"))
        return self

    def reload(self):
        self.driver.refresh()
        wait_until(lambda: self.has("nav"))

    def has(self, selector):
        return self.driver.execute_script("return !!document.querySelector(arguments[0])", selector)

    def sees(self, *texts, seconds=30):
        self._wait_for_text(lambda text: all(each in text for each in texts), texts, seconds)

    def no_longer_sees(self, *texts, seconds=30):
        self._wait_for_text(lambda text: not any(each in text for each in texts), texts, seconds)

    def _wait_for_text(self, is_right, texts, seconds):
        try:
            wait_until(lambda: is_right(self.text), seconds)
        except AssertionError:
            raise AssertionError(f"waited for {texts}, and the page has:\n{self.text}") from None

    def control_names(self, selector=PRESSABLE):
        return [name for name, _ in self.driver.execute_script(CONTROLS, selector)]

    def control(self, name, selector=PRESSABLE):
        """The first of that name."""

        def find():
            controls = self.driver.execute_script(CONTROLS, selector)
            return next((control for called, control in controls if called == name), None)

        try:
            return wait_until(find)
        except AssertionError:
            raise AssertionError(f"no '{name}' among {self.control_names(selector)}") from None

    def field(self, label):
        return self.control(label, FIELDS)

    def press(self, name):
        self.control(name).click()

    def fill(self, label, text):
        keys = pytest.importorskip("selenium.webdriver").Keys
        self.field(label).send_keys(keys.CONTROL, "a", keys.NULL, keys.DELETE, text)

    def choose(self, label, text):
        support = pytest.importorskip("selenium.webdriver.support.select")
        support.Select(self.field(label)).select_by_visible_text(text)

    def type_keys(self, *keys):
        """Sends them to whatever has the focus. A name such as "ENTER" stands for that key."""
        webdriver = pytest.importorskip("selenium.webdriver")
        keys = [getattr(webdriver.Keys, key, key) for key in keys]
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, name, most_presses=200):
        """Reaches a control by the Tab key alone."""
        control = self.control(name, f"{PRESSABLE}, {FIELDS}, [tabindex]")
        for _ in range(most_presses):
            if self.focused == control:
                return
            self.type_keys("TAB")
        raise AssertionError(f"the Tab key does not reach '{name}'")

    def press_by_keyboard(self, name):
        self.tab_to(name)
        self.type_keys("SPACE" if self.focused.tag_name == "input" else "ENTER")

    def serious_faults(self):
        if not self.page.evaluate("'axe' in window"):
            self.driver.execute_script(axe_source())
        return json.loads(self.driver.execute_async_script(SERIOUS_FAULTS))

    def check_screen(self):
        """What every screen must pass as it stands: dark on a phone, and light on a desktop.

        Without TTFLEET_AXE it leaves out axe-core; test_app_shell.py then reports a skip."""
        wait_until(lambda: not self.has("[aria-busy=true]"))
        for theme, width in (("dark", PHONE_WIDTH), ("light", DESKTOP_WIDTH)):
            self.page.set_theme(theme)
            self.page.set_width(width)
            self._check_fits(width)
            faults = self.serious_faults() if axe_source() else []
            assert not faults, f"at {width} px: {faults}"
        for word in ("undefined", "NaN", "[object", "cannot be drawn"):
            assert word not in self.text
        assert self.page.evaluate("document.images.length") == 0
        assert [
            line for line in self.driver.get_log("browser") if line["source"] != "network"
        ] == []
        assert [url for url in self.page.requested() if not url.startswith(self.serve.url)] == []

    def _check_fits(self, width):
        """Charts take a moment to follow the width."""

        def faults():
            is_too_wide = self.page.evaluate("document.documentElement.scrollWidth") > width
            return ["the page is too wide"] * is_too_wide + self.driver.execute_script(CUT_OFF)

        try:
            wait_until(lambda: not faults(), 10)
        except AssertionError:
            raise AssertionError(f"at {width} px: {faults()}") from None
