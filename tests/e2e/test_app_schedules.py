"""The web app's list of schedules, and one schedule with its slots."""

import json
import sqlite3
from contextlib import closing

from processes import wait_until
from serve_process import Serve, probe_for
from web_app import MARKUP, App

CHANGES = {"New schedule", "Run now", "Pause", "Resume", "Edit", "Remove"}


def fail(handler, _):
    handler.reply(503, {"error": {"message": MARKUP}})
    return True


def slots(app):
    """Newest first, as outcome, run and detail."""
    rows = "[...document.querySelectorAll('[aria-label=Slots] tbody tr')]"
    return app.page.evaluate(f"{rows}.map(({{cells}}) => [1, 2, 3].map(n => cells[n].textContent))")


def changes_offered(app):
    return CHANGES & set(app.control_names())


def test_a_schedule_is_run_paused_resumed_and_removed_by_keyboard(rig, server, page):
    serve = Serve(rig, token="full")
    app = App(page, serve).open("#/schedules")
    app.sees("No schedules yet")
    assert app.control("New schedule").get_attribute("hash") == "#/new?as=schedule"
    app.check_screen()

    budgeted = {"cron": "0 3 29 2 *", "budget": {"tokens": 90000}}
    serve.add(probe_for(server, name="größe", schedule=budgeted))
    app.sees("0 of 90,000 tokens", "no result yet")
    app.press_by_keyboard("größe")
    app.sees("No slot has come yet")
    app.press_by_keyboard("Run now")
    wait_until(lambda: slots(app) == [["✓ ok", "#1", "asked for by hand"]])
    app.sees("TTFT p50")
    app.check_screen()
    links = [
        app.control(name).get_attribute("hash") for name in ("Edit", "Its runs", "Its history")
    ]
    name = "gr%C3%B6%C3%9Fe"
    assert links == [f"#/schedules/{name}/edit", f"#/runs?name={name}", f"#/history?name={name}"]

    app.press_by_keyboard("Pause")
    app.choose("For how long", "1 hour")
    app.press_by_keyboard("Pause")
    wait_until(lambda: app.focused == app.control("Resume"))
    paused = serve.get(f"schedules/{name}")
    assert round(paused["paused_until"] - paused["paused_at"]) == 3600
    serve.stop()
    app.type_keys("ENTER")
    app.sees("Could not resume größe: serve cannot be reached")
    serve.start()
    app.type_keys("ENTER")
    wait_until(lambda: app.focused == app.control("Pause"))
    assert serve.get(f"schedules/{name}")["state"] == "active"

    app.press_by_keyboard("Remove")
    app.press_by_keyboard("Cancel")
    assert serve.get("schedules")["schedules"]
    app.press_by_keyboard("Remove")
    page.driver.back()
    app.no_longer_sees("Remove the schedule")
    page.driver.forward()
    app.press_by_keyboard("Remove")
    app.press_by_keyboard("Remove the schedule")
    app.sees("No schedules yet")
    app.open(f"#/schedules/{name}")
    app.sees("there is no schedule named 'größe'")


def test_each_slot_shows_its_verdict_or_why_it_was_skipped(rig, server, page):
    serve = Serve(rig)
    serve.add(probe_for(server, slo="ttft p50 < 0.001ms"))
    serve.run_schedule("probe")
    server.behaviour = fail
    serve.run_schedule("probe")
    with closing(sqlite3.connect(rig.store, timeout=60)) as store, store:
        store.executemany(
            "INSERT INTO slots (schedule, due_at_us, count, skipped, is_settled)"
            " VALUES ('probe', ?, ?, ?, 1)",
            [((10**9 + n) * 10**6, 1 if n else 4, f"reason {n} {MARKUP}") for n in range(30)],
        )
    app = App(page, serve).open("#/schedules")
    app.sees("down, m in local: ", MARKUP)
    assert page.find(".slot-strip").text.split() == ["–"] * 14 + ["✗", "▼"]
    app.check_screen()

    app.press("probe")
    app.sees("alert firing", "reason 29")
    assert [slot[:2] for slot in slots(app)[:2]] == [["▼ down", "#2"], ["✗ SLO missed", "#1"]]
    wait_until(lambda: slots(app)[1][2].startswith("ttft p50 < 0.001ms in local"))
    assert slots(app)[-1] == ["– skipped", "", f"reason 7 {MARKUP}"]
    app.check_screen()

    app.press_by_keyboard("Older")
    app.sees("also the 3 before it")
    assert app.focused == app.control("Older")
    app.reload()
    app.sees("also the 3 before it")
    assert [slot[2].split()[1] for slot in slots(app)] == list("6543210")

    app.press("Newest")
    link = app.control("#2")
    app.tab_to("#2")
    place = link.rect
    serve.run_schedule("probe")
    app.sees("Leave this table to see newer slots.")
    assert link.rect == place
    app.tab_to("Its runs")
    app.control("#3")

    app.open("#/schedules/probe?before=yesterday")
    app.sees("before: expected Unix microseconds, not 'yesterday'")


def test_a_control_that_cannot_be_used_is_not_offered(rig, server, page):
    path = rig.write("probe.yaml", json.dumps(probe_for(server)))
    serve = Serve(rig, path, "--read-token-file", rig.write("reader", "reader"), token="full")
    app = App(page, serve).open("#/schedules/probe")
    app.sees("It comes from a file that serve was started with")
    assert changes_offered(app) == {"Run now", "Pause"}

    serve.add(probe_for(server, name="long", load={"rate": 1, "duration": "10m"}))
    serve.ttfleet("schedule", "run", "long")
    app = App(page, serve)
    for address, text in (
        ("#/schedules", "long"),
        ("#/schedules/long", "Next start"),
        ("#/", "#1"),
    ):
        app.open(address, token="reader")
        app.sees(text)
        assert changes_offered(app) == set()
        assert "Stop run 1" not in app.control_names()
