"""A headless Chromium that reaches nothing but files and loopback."""

import base64
import contextlib
import json
import os
import subprocess
from pathlib import Path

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

CHART_NAMED = """
const chart = Object.values(Chart.instances).find(({canvas}) => canvas.ariaLabel === arguments[0]);
"""

# A chart's series by their labels. JSON turns an unknown value into null.
CHART_SERIES = """
return JSON.stringify(Object.fromEntries(chart.data.datasets.map(({label, borderColor, data}) =>
  [label, {color: borderColor, x: data.map(({x}) => x), y: data.map(({y}) => y)}])));
"""

# Draws a chart again, and notes each text that goes on its canvas.
CHART_TEXTS = """
const texts = [];
chart.ctx.fillText = (text) => texts.push(text);
chart.draw();
delete chart.ctx.fillText;
return texts;
"""

# The rows of a card's first table, by their first cell, with each other cell under its heading.
TABLE_ROWS = """
const rows = [...arguments[0].querySelector('table').tBodies[0].rows];
return rows.map(({cells: [name, ...cells]}) => [name.innerText.replace(/\\s+/g, ' '),
  Object.fromEntries(cells.map((cell) => [cell.dataset.title, cell.textContent]))]);
"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    text = property(lambda self: self.evaluate("document.body.innerText"))
    charts = property(lambda self: self.driver.execute_script(DRAWN_CHARTS))

    def series(self, title):
        return json.loads(self.driver.execute_script(CHART_NAMED + CHART_SERIES, title))

    def texts_on_chart(self, title):
        return self.driver.execute_script(CHART_NAMED + CHART_TEXTS, title)

    def legend(self, title):
        legend = self.find(f'figure:has(canvas[aria-label="{title}"]) .legend')
        return legend.text.splitlines()

    def card(self, title):
        return self.find(f'section[aria-label="{title}"]')

    def table(self, title):
        return dict(self.driver.execute_script(TABLE_ROWS, self.card(title)))

    def printed_text(self):
        """What is on A4 paper, line by line."""
        paper = {"paperWidth": 8.27, "paperHeight": 11.69}
        pdf = base64.b64decode(self.driver.execute_cdp_cmd("Page.printToPDF", paper)["data"])
        command = [program("pdftotext"), "-layout", "-", "-"]
        return subprocess.run(command, input=pdf, capture_output=True, check=True).stdout.decode()

    def set_theme(self, theme):
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def requested(self):
        log = self.driver.get_log("performance")
        events = [json.loads(entry["message"])["message"] for entry in log]
        requests = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        urls = {request["params"]["request"]["url"] for request in requests}
        return {url for url in urls if not url.startswith(("data:", "chrome:"))}

    def set_width(self, width):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def save_picture(self, path):
        """Of the whole page, as a PNG."""
        size = self.driver.execute_cdp_cmd("Page.getLayoutMetrics", {})["cssContentSize"]
        whole = {"clip": {**size, "scale": 1}, "captureBeyondViewport": True}
        picture = self.driver.execute_cdp_cmd("Page.captureScreenshot", whole)["data"]
        Path(path).write_bytes(base64.b64decode(picture))

    def go_to(self, url, width=1200):
        self.set_width(width)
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
