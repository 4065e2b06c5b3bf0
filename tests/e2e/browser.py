"""A headless Chromium that reaches nothing but files and loopback."""

import contextlib
import json
import os

import pytest

from processes import program

BROWSER_FLAGS = [
    "--headless=new",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

# The series of each chart that has something drawn on its canvas, by title.
DRAWN_CHARTS = """
const isDrawn = ({ctx, canvas}) =>
  ctx.getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
return Object.fromEntries(Object.values(Chart.instances).filter(isDrawn).map(({canvas, data}) =>
  [canvas.ariaLabel, data.datasets.map(({label}) => label.trim())]));
"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    text = property(lambda self: self.evaluate("document.body.innerText"))
    charts = property(lambda self: self.driver.execute_script(DRAWN_CHARTS))

    def set_theme(self, theme):
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def requested(self):
        log = self.driver.get_log("performance")
        events = [json.loads(entry["message"])["message"] for entry in log]
        requests = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        urls = {request["params"]["request"]["url"] for request in requests}
        return {url for url in urls if not url.startswith(("data:", "chrome:"))}

    def go_to(self, url, width=1200):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.set_theme("light")
        self.driver.get("about:blank")
        self.requested()
        self.driver.get_log("browser")
        self.driver.get(url)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def open(self, path, width=1200):
        """Opens a file, and checks that it works offline, fits the width and shows no errors."""
        self.go_to(path.as_uri(), width)
        assert self.driver.get_log("browser") == []
        assert self.requested() == {path.as_uri()}
        assert self.evaluate("document.documentElement.scrollWidth") <= width
        assert path.stat().st_size < 2_000_000
        assert "undefined" not in self.text
        assert "NaN" not in self.text


@contextlib.contextmanager
def open_browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in BROWSER_FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE", "performance": "ALL"})
    service = webdriver.chrome.service.Service(program("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield Page(driver)
