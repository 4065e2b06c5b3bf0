"""The History screen: the trend, its notes, and the heat map with its links to runs."""

import signal
import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import quote

import pytest

import synthetic_history
from processes import free_port, wait_until
from serve_process import Serve, probe_for, spec_for
from synthetic_history import HOUR_US
from test_app_shell import READER, serve_with_tokens
from test_embeddings import embed
from test_history import START_US, column_of, local_time, pooled
from web_app import DESKTOP_WIDTH, MARKUP, PHONE_WIDTH, App

TREND = "TTFT p95 (ms)"
ODD_NAME = "a/b #1? 50% & " + "x" * 40

CELL_LINKS = """
return [...document.querySelectorAll('.heat a')]
  .map((link) => [link.title.split(': ')[0], link.getAttribute('href')]);
"""

LISTED_RUNS = """
return [...document.querySelectorAll('main a[href^="#/runs/"]')]
  .map((link) => parseInt(link.hash.split('/')[2]));
"""

# The cells and labels whose text leaves their own box, or whose box lies on another.
OVERPRINTED = """
const boxes = [...document.querySelectorAll('.heat tbody :is(th, td)')]
  .map((element) => ({element, box: element.getBoundingClientRect()}));
const overlap = (one, other) => one.left < other.right && other.left < one.right
  && one.top < other.bottom && other.top < one.bottom;
return boxes.filter(({element, box}) => element.scrollWidth > element.clientWidth + 1
    || element.scrollHeight > element.clientHeight + 1
    || boxes.some((other) => other.element !== element && overlap(box, other.box)))
  .map(({element}) => element.outerHTML);
"""

CELL_SIZES = """
return [...document.querySelectorAll('.heat td')].map((cell) => cell.getBoundingClientRect())
  .map(({width, height}) => `${width.toFixed(0)} by ${height.toFixed(0)}`);
"""

# The lowest contrast of a cell's text, as WCAG defines it, over every shade and kind of cell.
LEAST_CONTRAST = """
const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
const luminance = (color) => {
  canvas.fillStyle = color;
  canvas.fillRect(0, 0, 1, 1);
  const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
    .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
};
const map = document.querySelector('.heat-map');
const cell = map.querySelector('td:has(small)');
const contrasts = [];
for (const scale of ['heat-map', 'heat-map of-errors']) {
  for (const kind of ['', 'hot', 'empty', 'failing']) {
    for (let heat = 0; heat <= 100; heat++) {
      map.className = scale;
      cell.className = kind;
      cell.style.setProperty('--heat', heat / 100);
      const ratio = luminance(getComputedStyle(cell.querySelector('small')).color)
        / luminance(getComputedStyle(cell).backgroundColor);
      contrasts.push(Math.max(ratio, 1 / ratio));
    }
  }
}
return Math.min(...contrasts);
"""


def execute(rig, statement, *values):
    with closing(sqlite3.connect(rig.store)) as store, store:
        return store.execute(statement, values).fetchall()


def fill(rig, server, starts_us, count, name="probe"):
    rig.run("--requests", 1, spec=spec_for(server))
    return synthetic_history.fill(rig.store, name, starts_us, count)


def fail(rig, region, start_us, due_before_us=HOUR_US):
    run = "(SELECT id FROM runs WHERE started_at_us = ?)"
    where = f"region = ? AND run = {run} AND due_us < ?"
    execute(
        rig, f"UPDATE records SET status = 'http' WHERE {where}", region, start_us, due_before_us
    )
    execute(rig, f"UPDATE runs SET status = NULL WHERE id = {run}", start_us)


def touch(page, element):
    page.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    box = page.driver.execute_script("return arguments[0].getBoundingClientRect()", element)
    point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    for kind, points in (("touchStart", [point]), ("touchEnd", [])):
        event = {"type": kind, "touchPoints": points}
        page.driver.execute_cdp_cmd("Input.dispatchTouchEvent", event)


def line_of(page, title, label):
    """Its known values, by the Unix time when their hour or day begins."""
    line = wait_until(lambda: title in page.charts and page.series(title).get(label))
    half = (line["x"][1] - line["x"][0]) / 2
    return {x - half: y for x, y in zip(line["x"], line["y"], strict=True) if y is not None}


def wanted_line(requests, region, axis, later_s=0):
    return {
        datetime.fromisoformat(column).replace(tzinfo=UTC).timestamp() + later_s: value
        for (place, column), (value, *_) in pooled(requests, axis, "UTC", 95).items()
        if place == region
    }


def test_the_trend_has_last_week_and_shows_gaps_and_failures(rig, server, page):
    day_us, week_s = 24 * HOUR_US, 7 * 24 * 3600
    earlier = [START_US + hour * HOUR_US for hour in range(6)]
    current = [START_US + 7 * day_us + hour * HOUR_US for hour in (0, 1, 3, 4, 5)]
    requests = fill(rig, server, earlier + current, 12)
    fail(rig, "ohio", current[2])
    fail(rig, "ohio", current[3], due_before_us=HOUR_US // 4)
    before = [request for request in requests if request.at_us < current[0]]
    app = App(page, Serve(rig)).open("#/history?name=probe&from=2026-04-01&to=2026-04-01")

    assert line_of(page, TREND, "madrid") == wanted_line(
        requests[len(before) :], "madrid", "date_hour"
    )
    assert line_of(page, TREND, "madrid, a week earlier") == wanted_line(
        before, "madrid", "date_hour", week_s
    )
    assert page.series(TREND)["madrid"]["y"][2] is None, "the hour with no run is a gap"
    down, failing = (start // HOUR_US * 3600 for start in current[2:4])
    assert down not in line_of(page, TREND, "ohio")
    errors = line_of(page, "Errors (%)", "ohio")
    assert (errors[down], errors[failing]) == (100, 50)
    assert "all of a region's requests failed" in page.legend(TREND)
    app.sees("5% or more failed, or a run was down", "○ too few requests")
    failed_in = {"ohio", *(request.region for request in requests if request.failed)}
    assert set(page.legend("Errors (%)")) == failed_in
    assert page.table("Trend")["ohio"]["Errors"] == "30%"
    assert page.table("Trend")["ohio"]["Trouble"] == "1 down"
    app.check_screen()

    app.press("A week earlier")
    wait_until(lambda: "madrid, a week earlier" not in page.series(TREND))
    app.press("Dates…")
    page.evaluate("document.querySelector('[name=from]').value = '2026-03-20'")
    app.press("Show")
    app.reload()
    assert line_of(page, TREND, "madrid") == wanted_line(requests, "madrid", "day")
    assert "madrid, a week earlier" not in page.series(TREND)
    app.open("#/history?name=probe&from=2025-01-01&to=2026-04-01")
    wait_until(lambda: TREND in page.charts)
    assert any(text.endswith(", 2025") for text in page.texts_on_chart(TREND))


def test_crowded_targets_get_a_chart_each_on_one_scale(rig, server, page):
    fill(rig, server, [START_US, START_US + HOUR_US], 2)
    execute(rig, "UPDATE records SET target = 'slow', ttft_us = 1800000 WHERE region = 'ohio'")
    App(page, Serve(rig)).open("#/history?name=probe")
    titles = [f"{target}: {TREND}" for target in ("default", "slow")]
    wait_until(lambda: sorted(page.charts) == titles)
    assert page.charts[titles[1]] == ["slow · ohio"]
    assert page.texts_on_chart(titles[0]) == page.texts_on_chart(titles[1])


def test_no_old_figure_stays_under_a_new_metric(rig, server, page):
    fill(rig, server, [START_US], 4)
    serve = Serve(rig)
    app = App(page, serve).open("#/history?name=probe")
    wait_until(lambda: TREND in page.charts and app.has(".heat"))
    top = page.card("Heat map").location["y"]
    serve.process.popen.send_signal(signal.SIGSTOP)
    try:
        app.choose("Metric", "Errors")
        wait_until(lambda: not app.has("canvas, table"))
        assert page.card("Heat map").location["y"] == top
    finally:
        serve.process.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: list(page.charts) == ["Errors (%)"])

    app.open("#/history?name=probe&metric=tft")
    app.sees("Cannot show the trend", "tft")
    app.check_screen()
    app.choose("Metric", "TTFT")
    app.choose("Time zone", "Asia/Tokyo")
    app.sees("shown in Asia/Tokyo")


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "local"])
def test_a_cell_leads_to_exactly_its_runs(rig, server, page, zone):
    """In Kolkata each run spans two hours, and in Madrid the clocks go forward."""
    starts = [START_US + step * 9 * HOUR_US for step in range(24)]
    requests = fill(rig, server, starts, 3)
    numbers = dict(execute(rig, "SELECT started_at_us / ?, id FROM runs", HOUR_US))
    first_us = starts[2] + HOUR_US // 4
    first = datetime.fromtimestamp(first_us / 1e6, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    serve = Serve(rig)
    app = App(page, serve)
    for axis in ("hour", "weekday", "day", "week"):
        wanted = defaultdict(set)
        for request in (request for request in requests if request.at_us >= first_us):
            for column in (column_of(local_time(request, zone), axis), "all"):
                wanted[f"{request.region}, {column}"].add(numbers[request.at_us // HOUR_US])
        app.open(f"#/history?name=probe&by={axis}&timezone={zone}&from={first}&to=2026-04-03")
        links = dict(wait_until(lambda: page.driver.execute_script(CELL_LINKS)))
        assert links.keys() == wanted.keys()
        for address, place in {address: place for place, address in links.items()}.items():
            assert {run["id"] for run in serve.get(address[2:])["runs"]} == wanted[place], place

        place = next(place for place in links if place.startswith("mumbai"))
        page.find(f'.heat a[title^="{place}"]').click()
        assert set(wait_until(lambda: page.driver.execute_script(LISTED_RUNS))) == wanted[place]


def test_the_heat_map_works_by_keyboard_on_a_phone_and_in_both_themes(rig, server, page):
    starts = [START_US + hour * HOUR_US for hour in range(24)]
    fill(rig, server, starts, 2)
    fail(rig, "ohio", starts[5])
    execute(rig, "UPDATE records SET ttft_us = 9999000 WHERE region = 'sydney'")
    execute(rig, "UPDATE records SET region = ? WHERE region = 'sydney'", "sydney-" + "x" * 40)
    app = App(page, Serve(rig)).open("#/history?name=probe")
    app.sees("1 down")

    def focused_cell():
        return page.find(".heat-reading").text.split(": ")[0]

    app.tab_to("Time zone")
    app.type_keys("TAB")
    assert focused_cell() == "madrid, 00:00"
    app.type_keys(
        "ARROW_RIGHT", "ARROW_RIGHT", "ARROW_DOWN", "ARROW_DOWN", "ARROW_LEFT", "ARROW_UP"
    )
    assert focused_cell() == "mumbai, 01:00"
    app.type_keys("END")
    assert focused_cell() == "mumbai, all"
    app.type_keys("TAB")
    assert not app.has(".heat :focus"), "one Tab leaves the map"

    app.check_screen()
    for width in (DESKTOP_WIDTH, PHONE_WIDTH):
        page.set_width(width)
        assert page.driver.execute_script(OVERPRINTED) == []
        assert len(set(page.driver.execute_script(CELL_SIZES))) == 1
    for theme in ("light", "dark"):
        page.set_theme(theme)
        assert page.driver.execute_script(LEAST_CONTRAST) >= 4.5, theme

    down = page.find('.heat a[title^="ohio, 05:00"]:has(.was-down)')
    touch(page, down)
    app.sees("ohio, 05:00: no figure; 2 failed or unsent; 1 down.")
    assert app.address == "#/history?name=probe"
    touch(page, down)
    wait_until(lambda: app.address.startswith("#/runs?"))


def test_notes_are_added_marked_and_removed_but_not_by_the_reader(rig, server, page):
    fill(rig, server, [time.time_ns() // 1000 - hours * HOUR_US for hours in (30, 3, 2)], 2)
    serve = serve_with_tokens(rig)
    app = App(page, serve).open("#/history?name=probe")
    app.press_by_keyboard("Add a note")
    app.type_keys(MARKUP, "TAB", "teatime", "ENTER")
    app.sees("Could not add the note", "'teatime' is not a date")
    app.check_screen()
    app.fill("When (UTC)", "50h\n")
    app.sees(f"UTC {MARKUP}")
    assert "1" in page.texts_on_chart(TREND)

    serve.stop()
    app.sees("No answer")
    serve.start("--token-file", rig.folder / "token", "--read-token-file", rig.folder / "r")
    app.no_longer_sees("No answer")
    app.press("Add a note")
    app.fill("What happened", "rolled back\n")
    app.sees("UTC rolled back")
    wait_until(lambda: "2" in page.texts_on_chart(TREND))
    app.press_by_keyboard(f"Remove the note: {MARKUP}")
    app.press_by_keyboard("Remove the note")
    app.no_longer_sees(MARKUP)
    assert [note["text"] for note in serve.get("notes")["notes"]] == ["rolled back"]

    app = App(page, serve).open("#/history?name=probe", token=READER)
    app.sees("UTC rolled back")
    assert [name for name in app.control_names() if "note" in name] == []


def test_it_opens_on_data_and_never_on_an_error(rig, server, other_server, page):
    serve = Serve(rig)
    load = {"requests": 1}
    sweep = spec_for(server, name="sweep", load=load)
    serve.ended(serve.detach(sweep, "--sweep", "prompt-tokens=20,30"))
    nowhere = {"url": f"http://127.0.0.1:{free_port()}/v1"}
    serve.ended(serve.detach(spec_for(server, name="unreachable", target=nowhere)))
    app = App(page, serve).open("#/history")
    app.sees("No history yet")
    app.check_screen()

    other_server.behaviour = embed
    embedder = {"url": f"{other_server.url}/embeddings", "model": "m"}
    serve.ended(serve.detach({"name": ODD_NAME, "target": embedder, "load": load}))
    wait_until(lambda: "E2E p95 (ms)" in page.charts)
    assert app.field("Metric").get_attribute("value") == "e2e"
    app.choose("Metric", "TTFT")
    app.sees("No TTFT p95 in this time", "their time is `e2e`")

    serve.add(probe_for(server))
    app.open("#/history?name=probe")
    app.sees("probe has no history")
    serve.run_schedule("probe")
    wait_until(lambda: TREND in page.charts)
    serve.ended(serve.detach(spec_for(server, name=MARKUP, load=load)))
    app.open("#/history")
    wait_until(lambda: TREND in page.charts)
    assert app.address == "#/history?name=probe"

    app.open(f"#/history?name={quote(ODD_NAME)}&to=2020-01-01")
    app.sees("No runs in this time")
    app.check_screen()
    app.press("Show its latest week")
    wait_until(lambda: "E2E p95 (ms)" in page.charts)
    app.open("#/history?name=sweep")
    app.sees("sweep has no history")
    app.press_by_keyboard("Name: sweep")
    app.sees(MARKUP)
    assert app.control_names("a") == ["probe", MARKUP, ODD_NAME]
    app.check_screen()


def test_a_name_is_found_among_thousands_and_opens_on_its_last_week(rig, server, page):
    fill(rig, server, [START_US + step * HOUR_US for step in range(2000)], 1)
    execute(rig, "UPDATE runs SET name = 'build-' || id")
    app = App(page, Serve(rig)).open("#/history")
    app.press_by_keyboard("Name: build-1")
    app.sees("These are the first 50.")
    app.type_keys("LD-1234")
    wait_until(lambda: app.control_names("a") == ["build-1234"])
    app.press_by_keyboard("build-1234")
    app.sees("1 run, from 2026-05-15")
    assert app.address == "#/history?name=build-1234"
