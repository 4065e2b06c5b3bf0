"""The web app's overview: what is wrong, where and since when, and never green without the data."""

import itertools
import threading

import pytest

from processes import frozen, wait_until
from serve_process import Serve, probe_for, spec_for
from web_app import MARKUP, App

READER = "reader"
BOTH_REGIONS = {"concurrency": 2, "requests": 2}
ENDLESS = {"rate": 1, "duration": "10m"}

# Each cell's tone and words, by its region.
CELLS = """Object.fromEntries([...document.querySelectorAll('.matrix-cell')].map((cell) =>
  [cell.querySelector('.matrix-region').innerText,
   [cell.classList[1], cell.innerText.replace(/\\s+/g, ' ')]]))"""

KEEP_POINTING = """window.pointing = setInterval(() => document.querySelector('.matrix-cell')
  .dispatchEvent(new PointerEvent('pointermove', {bubbles: true})), 50)"""

# As when a tab that was hidden for an hour is shown again.
RETURN_AFTER_AN_HOUR = """
const now = Date.now;
Date.now = () => now() + 3600_000;
document.dispatchEvent(new Event('visibilitychange'));
setTimeout(() => arguments[0](document.body.innerText), 100);
"""


def fail(handler, _):
    handler.reply(503, {"error": {"message": MARKUP}})
    return True


def banner(app):
    return app.page.evaluate("document.querySelector('.verdict')?.innerText ?? ''")


def is_green(app):
    return app.has(".verdict.good") or app.has(".matrix-cell.good")


def cells_with(app, **tones):
    """Waits until each region's cell has that tone, and gives their words."""
    wait_until(lambda: {name: cell[0] for name, cell in app.page.evaluate(CELLS).items()} == tones)
    return {name: cell[1] for name, cell in app.page.evaluate(CELLS).items()}


def point_at(app, element):
    webdriver = pytest.importorskip("selenium.webdriver")
    webdriver.ActionChains(app.driver, duration=0).move_to_element(element).perform()


def add_by_api(serve, spec):
    status, text = serve.request("POST", "schedules", {"spec": spec})
    assert status == 201, text


def test_a_new_server_is_a_welcome_and_the_steps_stay_until_the_last(rig, server, page):
    serve = Serve(rig, regions=["eu"])
    serve.agents["eu"].kill()
    serve.problems("no_agent", "no_schedule")
    app = App(page, serve).open()
    app.sees("No agent: region eu, for ", "Getting started")

    serve.ttfleet("agents", "rm", "eu")
    app.sees("Welcome to ttfleet", "Connect an agent")
    assert not app.has(".verdict")
    app.check_screen()

    rig.agent("eu")
    serve.ended(serve.detach(spec_for(server, name="first", load=BOTH_REGIONS)))
    app.reload()
    app.sees("Not all is known: no schedule.", "#1 first", "Getting started")
    serve.add(probe_for(server))
    app.sees("no result yet")
    assert "Getting started" not in app.text


def test_an_outage_and_a_lost_region_are_told_and_outlast_a_restart(rig, server, page):
    tokens = ["--read-token-file", rig.write("reader", READER)]
    serve = Serve(rig, *tokens, regions=["eu", "us"], token="full")
    serve.add(probe_for(server, load=BOTH_REGIONS, alerts={"after": 2}))
    serve.run_schedule("probe")
    app = App(page, serve).open(token=READER)
    app.sees("All is well: 1 schedule, and 2 agents in 2 regions.")
    assert "ms TTFT p50" in cells_with(app, eu="good", us="good")["us"]
    app.check_screen()

    serve.agents["us"].kill()
    assert "no agent was ok, " in cells_with(app, eu="good", us="past")["us"]
    assert "No agent: region us, for " in banner(app)
    wait_until(lambda: "✗ lost" in page.card("Agents").text)

    server.behaviour = fail
    serve.run_schedule("probe")
    app.sees("probe: m from eu", "alert pending", MARKUP, "Since 20")
    serve.run_schedule("probe")
    app.sees("2 alerts firing")
    assert "▼ down" in cells_with(app, eu="bad", us="past")["eu"]
    app.check_screen()

    app.press_by_keyboard("Only firing alerts")
    app.no_longer_sees("region us")
    serve.stop()
    wait_until(lambda: "serve cannot be reached" in banner(app))
    serve.start(*tokens)
    app.sees("2 alerts firing")
    assert app.focused == app.control("Only firing alerts")
    app.reload()
    app.sees("alert firing")
    assert "region us" not in app.text
    app.press_by_keyboard("Run 3")
    assert app.address == "#/runs/3"


def test_nothing_stays_green_while_serve_hangs_or_a_schedule_pauses_or_skips(rig, server, page):
    serve = Serve(rig)
    serve.add(probe_for(server))
    serve.run_schedule("probe")
    app = App(page, serve).open()
    cells_with(app, local="good")
    with frozen(serve.process.popen.pid):
        assert "All is well" not in app.driver.execute_async_script(RETURN_AFTER_AN_HOUR)
        wait_until(lambda: "serve did not answer" in banner(app))
        assert not is_green(app)
        assert "All is well" not in app.text
    cells_with(app, local="good")

    serve.ttfleet("schedule", "pause", "probe")
    assert "paused was ok" in cells_with(app, local="past")["local"]
    assert not is_green(app)

    serve.add(probe_for(server, load=ENDLESS, schedule={"every": "1s"}), "--replace")
    serve.ttfleet("schedule", "resume", "probe")
    app.sees("Skipping: probe, for ", "the run before it was still going")
    assert "skipping was ok" in cells_with(app, local="past")["local"]


def test_a_cell_shows_what_went_wrong_and_stays_under_a_moving_pointer(rig, server, page):
    serve = Serve(rig)
    probe = probe_for(server, load={"concurrency": 1, "requests": 4})
    serve.add(probe)
    serve.run_schedule("probe")
    app = App(page, serve).open()
    cells_with(app, local="good")
    page.evaluate(KEEP_POINTING)
    turns = itertools.count()
    server.behaviour = lambda handler, body: next(turns) % 2 == 1 and fail(handler, body)
    place = page.find(".matrix-cell").location
    serve.run_schedule("probe")
    assert "2/4 failed" in cells_with(app, local="bad")["local"]
    assert "Errors: m from local." in banner(app)
    assert page.find(".matrix-cell").location == place
    page.evaluate("clearInterval(window.pointing)")
    app.sees("2 of 4 requests failed")

    serve.add({**probe, "slo": "errors < 10%"}, "--replace")
    serve.run_schedule("probe")
    app.sees("SLO missed: m from local, for ", "50% errors")


def test_stop_stays_under_the_pointer_asks_first_and_says_why_it_failed(rig, server, page):
    serve = Serve(rig, regions=["eu", "us"], token="full")
    released = threading.Event()
    server.behaviour = lambda *_: not released.wait(90)
    short = serve.detach(spec_for(server, name="short", regions=["eu"], load=BOTH_REGIONS))
    long = serve.detach(spec_for(server, name="long", regions=["us"], load=ENDLESS))
    app = App(page, serve).open()
    stop = app.control(f"Stop run {long}")
    place = stop.rect
    point_at(app, stop)
    released.set()
    serve.ended(short)
    waiting = serve.detach(spec_for(server, name="next", regions=["us"], load=ENDLESS))
    app.control(f"Stop run {waiting}")
    wait_until(lambda: "short" in page.card("Latest runs").text)
    assert f"Stop run {short}" not in app.control_names()
    assert stop.rect == place

    stop.click()
    app.sees(f"Stop run {long}, long?")
    assert serve.run(long)["state"] == "running"
    app.press(f"Stop run {long}")
    serve.ended(long)
    app.check_screen()

    app.press_by_keyboard(f"Stop run {waiting}")
    app.sees(f"Stop run {waiting}, next?")
    serve.request("POST", f"runs/{waiting}/stop")
    serve.ended(waiting)
    app.press_by_keyboard(f"Stop run {waiting}")
    app.sees(f"Could not stop run {waiting}: run {waiting} has already ended")


def test_a_hundred_schedules_stay_readable_and_a_refresh_moves_nothing(rig, server, page):
    serve = Serve(rig)
    for number in range(100):
        add_by_api(serve, probe_for(server, name=f"probe-{number:02}", regions=["local"]))
    server.behaviour = fail
    serve.run_schedule("probe-99")
    app = App(page, serve).open("#/?problems=most")
    app.sees("Down: m from local, for ", "problems=most, which is ignored")
    assert page.evaluate("document.querySelectorAll('.problem-list > li').length") == 5
    shown = page.card("Targets by region").text
    assert ("probe-99" in shown, "probe-98" in shown) == (True, False)

    app.press("Show all 100 schedules")
    app.press("Show all 100 problems")
    assert app.address == "#/?problems=all&schedules=all"
    link = app.control("probe-50")
    app.driver.execute_script("arguments[0].focus()", link)
    place = "document.activeElement.getBoundingClientRect().top"
    before = page.evaluate(place)
    server.behaviour = None
    serve.run_schedule("probe-00")
    wait_until(
        lambda: page.evaluate("document.querySelectorAll('.problem-list > li').length") == 99
    )
    assert app.focused == link
    assert page.evaluate(place) == pytest.approx(before, abs=1)
