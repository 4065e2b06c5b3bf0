"""The web app's list of runs, and its comparison."""

import json
import sqlite3

import pytest

from processes import wait_until
from serve_process import SHORT, Serve, spec_for
from synthetic_history import HOUR_US, fill
from test_app_shell import READER, serve_with_tokens
from test_embeddings import embed
from test_run_list import FEW, MISSED, copy_first_run, run_named, unix_us
from web_app import DESKTOP_WIDTH, MARKUP, PHONE_WIDTH, App

ROWS = """
return [...document.querySelectorAll('.run-table tbody tr')].map((row) => [
  Number(row.querySelector('input').ariaLabel.split(' ').pop()),
  row.innerText.replace(/\\s+/g, ' '),
  row.getBoundingClientRect().top + scrollY]);
"""

IS_FOCUSED_ROW_COVERED = """
const row = document.activeElement.closest('tr').getBoundingClientRect();
return row.bottom > document.querySelector('.list-footer').getBoundingClientRect().top + 1;
"""


def rows(app):
    """The text of each, by its run's number."""
    return {number: text for number, text, _ in app.driver.execute_script(ROWS)}


def lists(app, numbers):
    try:
        wait_until(lambda: list(rows(app)) == list(numbers))
    except AssertionError:
        raise AssertionError(f"wanted {list(numbers)} at {app.address}:\n{app.text}") from None


def places_of_rows(app):
    places = []
    for width in (PHONE_WIDTH, DESKTOP_WIDTH):
        app.page.set_width(width)
        places.append([(number, top) for number, _, top in app.driver.execute_script(ROWS)])
    return places


def test_every_run_is_reached_with_its_verdict_and_a_long_sweep_is_one_row(rig, server, page):
    run_named(rig, server, "first")
    copy_first_run(rig, [("copy", "ok", {})] * 58)
    run_named(rig, server, "slow", *MISSED, status=3)
    run_named(rig, server, "wide", "--sweep", "concurrency=1,2")
    with sqlite3.connect(rig.store) as store:
        sweep = store.execute("SELECT key FROM runs WHERE id = 61").fetchone()
    copy_first_run(rig, [("wide", "ok", {})] * 49)
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE runs SET parent = ? WHERE id > 63", sweep)
    serve = serve_with_tokens(rig)
    app = App(page, serve).open("#/runs", token=READER)

    lists(app, range(61, 36, -1))
    assert "sweep, 51 steps" in rows(app)[61]
    latency = serve.run(60)["ttft_ms"][0]
    shown = rows(app)[60].replace("*", " ").split()
    assert shown[:5] == ["slow", "#60", "✗", "SLO", "missed"]
    assert [float(text) for text in shown[6:8]] == pytest.approx(
        [latency["p50"], latency["p95"]], rel=0.01
    )
    assert (shown[8], "complete" in shown) == ("3/3", False)
    app.sees("* Too few samples")

    app.press_by_keyboard("Pick run 60")
    app.press_by_keyboard("Older")
    lists(app, range(36, 11, -1))
    app.type_keys("ENTER")
    lists(app, range(11, 0, -1))
    app.control("Pick run 1").send_keys(" ")
    app.driver.back()
    lists(app, range(36, 11, -1))
    app.reload()
    lists(app, range(36, 11, -1))
    app.press("Newer")
    lists(app, range(61, 36, -1))
    assert app.control("Pick run 60").is_selected()
    assert app.control("Newer").get_attribute("aria-disabled") == "true"

    app.press_by_keyboard("Compare")
    app.sees("What was compared")
    assert app.address == "#/compare?runs=60%2C1"
    app.driver.back()
    for number in range(59, 52, -1):
        app.control(f"Pick run {number}").send_keys(" ")
    app.sees("At most 8 runs can be compared.")
    assert not app.control("Pick run 53").is_selected()
    for width in (PHONE_WIDTH, DESKTOP_WIDTH):
        page.set_width(width)
        assert page.find(".list-footer").size["height"] < 60, "it has one line"
        app.control("Pick run 61").send_keys("")
        for _ in range(30):
            app.type_keys("TAB")
            assert not app.driver.execute_script(IS_FOCUSED_ROW_COVERED)
    app.press_by_keyboard("Clear picks")
    app.sees("Pick two or more")


def test_filters_are_in_the_address_and_each_can_be_removed(rig, server, page):
    odd = f"a/b #c ?d %e &f {MARKUP} {'x' * 120}"
    run_named(rig, server, "Llama", gpu="h100")
    run_named(rig, server, "other", *MISSED, status=3, gpu="l4", note=odd)
    fill(rig.store, "probe", [unix_us("2026-03-02 09:05") + n * 12 * HOUR_US for n in range(4)], 2)
    app = App(page, Serve(rig)).open("#/runs")
    lists(app, [6, 5, 4, 3, 2, 1])

    app.press(f"Filter by note={odd}")
    lists(app, [2])
    app.reload()
    lists(app, [2])
    app.check_screen()
    app.press_by_keyboard(f"Remove label: note={odd}")
    app.fill("Label", "gpu=h100\n")
    lists(app, [6, 5, 4, 3, 1])
    app.fill("Search", "llAMA")
    lists(app, [1])
    assert app.focused == app.field("Search")
    app.choose("Status", "SLO missed")
    app.sees("No runs match")
    app.press("Clear filters")
    lists(app, [6, 5, 4, 3, 2, 1])
    assert app.field("Search").get_attribute("value") == ""

    app.choose("Name", "other")
    lists(app, [2])
    app.choose("Name", "Any name")
    app.choose("Time", "Last 7 days")
    lists(app, [2, 1])
    app.choose("Time", "Between dates")
    app.field("To (UTC)").send_keys("03032026")
    app.field("From (UTC)").send_keys("03032026")
    lists(app, [6, 5])

    app.open("#/runs?name=probe&hour=10&weekday=tue&timezone=Europe/Madrid")
    lists(app, [5])
    app.press("Remove Tuesdays")
    lists(app, [5, 3])
    app.press("Remove 10:00–10:59")
    lists(app, [6, 5, 4, 3])

    app.open("#/runs?hour=25")
    app.sees("Cannot show the runs", "expected an hour from 0 to 23")
    app.check_screen()


def test_rows_stay_in_place_as_runs_end_arrive_and_go_and_through_a_restart(rig, server, page):
    serve = Serve(rig, token="secret")
    app = App(page, serve).open("#/runs")
    app.sees("No runs yet", "Start a run")
    app.check_screen()
    short = spec_for(server, name="short", load=FEW)
    serve.ended(serve.detach(short))
    lists(app, [1])
    targets = [{"name": name, "url": server.url, "model": "m"} for name in ("east", "west")]
    long = {**SHORT, "name": "long", "targets": targets, "load": {"rate": 5, "duration": "5m"}}
    serve.under_load(serve.detach(long))
    app.press("Show 1 newer run")
    lists(app, [2, 1])
    wait_until(lambda: "running" in rows(app)[2] and app.has("progress"))
    app.check_screen()
    app.press("Pick run 1")
    places = places_of_rows(app)

    assert serve.request("POST", "runs/2/stop")[0] == 200
    serve.ended(2)
    serve.stop()
    app.sees("No answer")
    serve.start()
    for _ in range(3):
        serve.ended(serve.detach(short))
    serve.ttfleet("runs", "rm", 1)
    app.sees("Show 3 newer runs", "ok, but incomplete", "removed")
    app.no_longer_sees("No answer", "out of date")
    assert places_of_rows(app) == places
    assert app.focused == app.control("Pick run 1")
    app.press_by_keyboard("Show 3 newer runs")
    lists(app, [5, 4, 3, 2])


def test_runs_that_a_status_left_unjudged_are_owned_up_to(rig, server, page):
    run_named(rig, server, "huge")
    with sqlite3.connect(rig.store) as store:
        store.execute("UPDATE run_agents SET measured = 2000000")
        store.execute("UPDATE runs SET status = NULL, ttft_json = NULL")
    app = App(page, Serve(rig)).open("#/runs")
    app.sees("not judged")
    app.choose("Status", "SLO missed")
    app.sees("Left out for lack of a verdict: 1 run.")


def test_embeddings_are_listed_by_e2e_and_compared_again_when_one_ends(rig, server, page):
    server.behaviour = embed
    serve = Serve(rig)
    spec = {"name": "vectors", "target": {"url": f"{server.url}/embeddings", "model": "m"}}
    serve.ended(serve.detach({**spec, "load": FEW}))
    serve.under_load(serve.detach({**spec, "load": {"rate": 5, "duration": "5m"}}))
    app = App(page, serve).open("#/runs")
    lists(app, [2, 1])
    latency = serve.run(1)["e2e_ms"][0]
    shown = rows(app)[1].replace("*", " ").split("(E2E, not TTFT)")[1].replace(",", "").split()
    # A figure has three significant digits, or two decimals.
    assert [float(text) for text in shown[:2]] == pytest.approx(
        [latency["p50"], latency["p95"]], rel=0.0051, abs=0.0051
    )
    assert "(E2E, not TTFT) – –" in rows(app)[2]

    app.open("#/compare?runs=1,2")
    app.sees("A run is still going.", "What was compared")
    before = serve.get("comparison?runs=1&runs=2")["warnings"]
    assert serve.request("POST", "runs/2/stop")[0] == 200
    serve.ended(2)
    after = serve.get("comparison?runs=1&runs=2")["warnings"]
    assert after != before
    app.sees(*after)
    app.no_longer_sees("A run is still going.", *(set(before) - set(after)))


def test_a_comparison_changes_its_baseline_leads_to_its_runs_and_says_what_it_refuses(
    rig, server, page
):
    run_named(rig, server, "old", note=MARKUP)
    run_named(rig, server, "new", *MISSED, status=3)
    for name in ("narrow", "wide"):
        run_named(rig, server, name, "--sweep", "concurrency=1,2")
    serve = Serve(rig)
    app = App(page, serve).open("#/compare?runs=1,2")
    answer = serve.get("comparison?runs=1&runs=2")
    old, new = (run["title"] for run in answer["runs"])
    app.sees(answer["answers"][0]["text"], f"{new} against the baseline, {old}", "SLO missed")
    app.check_screen()

    app.tab_to("Baseline")
    app.type_keys("DOWN")
    app.sees(f"{old} against the baseline, {new}")
    assert (app.address, app.focused) == ("#/compare?runs=2%2C1", app.field("Baseline"))
    files = {}
    for title in ("HTML", "Markdown", "JSON"):
        address = app.control(f"Download {title}").get_attribute("href")
        files[title] = serve.request("GET", address.removeprefix(serve.url))[1]
    assert [run["id"] for run in json.loads(files["JSON"])["runs"]] == [2, 1]
    assert files["Markdown"].startswith("### ttfleet compare")
    assert files["HTML"].lower().startswith("<!doctype html")
    app.press_by_keyboard("#1 old")
    wait_until(lambda: app.address == "#/runs/1")

    app.open("#/compare?runs=3,99,6")
    app.sees("There is no run 99")
    app.check_screen()
    app.press("Compare the others")
    app.sees("Steps of")
    assert app.control("Run 7").get_attribute("href").endswith("#/runs/7")
    for runs, cause in {
        "1,3": "the first is a single run, and the second is a sweep of the load",
        "1": "takes 2 to 8 runs, and the address has 1",
        "1,1": "has run 1 twice",
        "1,last": "“last” is not a run's number",
    }.items():
        page.evaluate(f"location.hash = '#/compare?runs={runs}'")
        app.sees(cause)
        assert "Download JSON" not in app.control_names()
