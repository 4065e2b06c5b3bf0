"""How long each screen of the web app takes to open, with 100,000 stored runs and with 100."""

import importlib
import time
from datetime import UTC, datetime, timedelta
from typing import Any

import app_store
import harness
from harness import Figures

MANY_RUNS, FEW_RUNS = 100_000, 100
TARGET_S = 1.0
PATIENCE_S = 60

RUN_ROWS = ".run-table tbody tr"

# It notes the first frame in which the screen has what the selector finds, and waits for nothing.
WATCH = """
const watch = () => {
  const isShown = document.querySelector(`main :is(%s)`);
  if (isShown && !document.querySelector('[aria-busy=true]')) window.shownMs = performance.now();
  else requestAnimationFrame(watch);
};
requestAnimationFrame(watch);
"""


def screens(runs: int) -> dict[str, tuple[str, str]]:
    """Each one's address, and a selector of something that it has only with its data."""
    middle = datetime.now(UTC) - timedelta(microseconds=app_store.PERIOD_US * runs // 2)
    return {
        "overview": ("#/", "a[href^='#/runs/']"),
        "runs": ("#/runs", RUN_ROWS),
        "runs_deep_page": ("#/runs?before=50", RUN_ROWS),
        "runs_no_match": ("#/runs?search=no+such+run", ".empty-state"),
        "runs_rare_status": ("#/runs?status=down", RUN_ROWS),
        "runs_rare_state": ("#/runs?status=incomplete", ".empty-state"),
        "runs_label": ("#/runs?label=build%3D1.0", RUN_ROWS),
        "runs_dates": (f"#/runs?from={middle:%F}&to={middle:%F}", RUN_ROWS),
        "runs_hour": (f"#/runs?name=chat&hour={middle.hour}&timezone=Atlantic/Reykjavik", RUN_ROWS),
        "run": ("#/runs/2", "canvas"),
        "sweep": ("#/runs/20", "canvas"),
        "comparison": ("#/compare?runs=1,41", "canvas"),
        "new_run": ("#/new", "textarea"),
        "run_again": ("#/new?run=41", "textarea"),
        "new_schedule": ("#/new?as=schedule", "textarea"),
        "schedules": ("#/schedules", "tbody tr"),
        "schedule": ("#/schedules/chat", "a[href^='#/runs/']"),
        "edit_schedule": ("#/schedules/chat/edit", "textarea"),
        "history": ("#/history", "canvas"),
        "history_year": ("#/history?name=providers&from=365d", "canvas"),
        "agents": ("#/agents", "tbody tr"),
    }


def seconds_to_show(page: Any, url: str, selector: str) -> float:
    """From the navigation, by the browser's clock. It loads the whole app, as a link does."""
    script = {"source": WATCH % selector}
    watch = page.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", script)
    page.go_to(url)
    deadline = time.monotonic() + PATIENCE_S
    while not (shown_ms := page.evaluate("window.shownMs")) and time.monotonic() < deadline:
        time.sleep(0.2)
    page.driver.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", watch)
    if not shown_ms or "Cannot show" in page.text:
        raise SystemExit(f"{url} did not show its data, but:\n{page.text}")
    return float(shown_ms) / 1000


def open_each(page: Any, urls: dict[int, str]) -> Figures:
    """The two stores take turns, so that whatever else slows the machine slows both."""
    figures: Figures = {}
    seconds_to_show(page, urls[FEW_RUNS], "a[href]")  # a browser's first page is slow
    for name in screens(FEW_RUNS):
        seconds = {}
        for runs, url in urls.items():
            address, selector = screens(runs)[name]
            seconds[runs] = seconds_to_show(page, f"{url}/{address}", selector)
        figures[f"{name}_s"] = seconds[MANY_RUNS]
        figures[f"{name}_ratio"] = seconds[MANY_RUNS] / seconds[FEW_RUNS]
    times = [value for name, value in figures.items() if name.endswith("_s")]
    return {**figures, "slowest_s": max(times), "over_target": sum(s > TARGET_S for s in times)}


def opening_times() -> Figures:
    # The tests' browser, which no other benchmark needs.
    open_browser = importlib.import_module("browser").open_browser
    with harness.scratch() as few_folder, harness.scratch() as many_folder:
        few, many = app_store.make(few_folder, FEW_RUNS), app_store.make(many_folder, MANY_RUNS)
        with (
            harness.serving(few) as (few_url, _),
            harness.serving(many) as (many_url, _),
            open_browser() as page,
        ):
            return open_each(page, {FEW_RUNS: few_url, MANY_RUNS: many_url})
