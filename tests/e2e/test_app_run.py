"""The web app's screen of one run: live, as a report, cut to a window, and request by request."""

import json
import sqlite3
import threading
from urllib.parse import parse_qsl

import pytest

from processes import frozen, json_lines, wait_until
from serve_process import Serve, spec_for
from web_app import DESKTOP_WIDTH, MARKUP, PHONE_WIDTH, App

FULL = "the-full-token"
READER = "the-read-token"
CHART = "TTFT over time"
CANVAS = f"document.querySelector('canvas[aria-label=\"{CHART}\"]')"
CHART_ID = f"Chart.getChart({CANVAS}).id"
CHART_TOP = f"{CANVAS}.getBoundingClientRect().top"
FILLS_ITS_BOX = f"Chart.getChart({CANVAS})?.width === {CANVAS}?.parentNode.clientWidth"
ENDLESS = {"concurrency": 2, "duration": "10m"}

LISTED_IDS = "[...document.querySelectorAll('.run-requests tbody a')].map((link) => link.innerText)"

# Each later view says that it took 30 s of CPU time, as that of a long soak might.
CLAIM_COSTLY_VIEWS = """
const parse = Response.prototype.json;
Response.prototype.json = async function () {
  const answer = await parse.call(this);
  return 'cpu_ms' in answer ? {...answer, cpu_ms: 30000} : answer;
};
"""


def query_of(app):
    return dict(parse_qsl(app.address.partition("?")[2]))


def answer_rows(page):
    """The cells of each region's row in the top card."""
    rows = "[...document.querySelectorAll('.run-answer tbody tr')]"
    return page.evaluate(f"{rows}.map(({{cells}}) => [...cells].map((cell) => cell.innerText))")


def last_charted_second(page):
    return max(x for series in page.series(CHART).values() for x in series["x"])


def sees_listed(page, records):
    wait_until(lambda: page.evaluate(LISTED_IDS) == [each["request_id"] for each in records])


def drag_over_chart(page, pointer):
    """Leftwards and up; a swipe to the right would be the browser's way back.

    It gives the scroll position at the start."""
    actions = pytest.importorskip("selenium.webdriver.common.actions.action_builder")
    builder = actions.ActionBuilder(page.driver, mouse=actions.PointerInput(pointer, pointer))
    canvas = page.evaluate(CANVAS)
    page.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", canvas)
    builder.pointer_action.move_to(canvas, 200, 100).pointer_down()
    builder.pointer_action.move_to(canvas, -100, -100).pointer_up()
    scrolled = page.evaluate("scrollY")
    builder.perform()
    return scrolled


def downloaded(app, name, folder):
    """The file's name and text."""
    folder.mkdir()
    saving = {"behavior": "allow", "downloadPath": str(folder)}
    app.driver.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
    app.press("Download")
    app.press(name)
    [file] = wait_until(lambda: list(folder.glob("*run-*[!d]")))
    wait_until(lambda: not app.has("dialog"))
    return file.name, file.read_text()


def check_a_hung_target_has_no_current_latency(app, server):
    thawed = threading.Event()
    server.behaviour = lambda *_: not thawed.wait()
    try:
        wait_until(lambda: all("last answer" in row[0] for row in answer_rows(app.page)))
        cells = [cell for row in answer_rows(app.page) for cell in row[3:]]
        assert [cell.split()[0] for cell in cells] == ["was"] * 4
        app.check_screen()
    finally:
        thawed.set()
    app.no_longer_sees("last answer")


def check_the_charts_stay_drawn(app):
    page, drawn = app.page, app.page.charts
    assert CHART in drawn
    for change in (
        lambda: page.set_width(PHONE_WIDTH),
        lambda: page.set_theme("dark"),
        lambda: page.set_width(DESKTOP_WIDTH),
        page.printed_text,
        lambda: (app.press("Requests"), app.sees("1 to 50"), app.press("Report")),
    ):
        change()
        wait_until(lambda: page.evaluate(FILLS_ITS_BOX) and page.charts == drawn)


def test_live_charts_outlast_a_restart_and_become_the_report_in_place(rig, server, page):
    serve = Serve(rig, regions=["eu"])
    spec = spec_for(server, load=ENDLESS, slo=["ttft p50 < 20s"], name="soak")
    server.ttft = 0.05
    serve.detach(spec, "--agents", 2)
    app = App(page, serve).open("#/runs/last")
    app.sees("Run 1: soak", "Waiting to start")
    assert app.address == "#/runs/1"
    app.check_screen()

    agent = rig.agent("us")
    app.sees("Running: ", "in flight: Every SLO is met.", "met so far")
    wait_until(lambda: page.charts.get(CHART) == ["eu p50", "us p50"])
    assert not app.has(".verdict.good, main .status.good")
    with frozen(agent.popen.pid):
        app.sees("not heard from")
        eu, us = answer_rows(page)
        assert (us[0], us[3:]) == ("us ○ not heard from", ["–", "–"])
        assert serve.run(1)["progress"]["rows"][1]["ttft_p50_ms"] is None
        assert float(eu[3].split()[0].replace(",", "")) >= 50
    app.no_longer_sees("not heard from")
    check_a_hung_target_has_no_current_latency(app, server)

    app.press_by_keyboard("eu p50")
    chart, focused, seconds = page.evaluate(CHART_ID), app.focused, last_charted_second(page)
    serve.process.kill()
    serve.start()
    wait_until(lambda: last_charted_second(page) > seconds)
    app.no_longer_sees("No answer", "out of date")
    assert app.focused == focused

    page.driver.execute_script(CLAIM_COSTLY_VIEWS)
    app.sees("The report is renewed every 10 min.")
    app.press_by_keyboard("Stop run 1")
    app.sees("Stop run 1, soak?")
    page.evaluate("scrollTo(0, 200)")
    top = page.evaluate(CHART_TOP)
    page.evaluate("document.querySelector('dialog .primary').click()")
    app.sees("so this is partial", "✓ met")
    assert (page.evaluate(CHART_ID), page.charts[CHART]) == (chart, ["eu p50"])
    assert page.evaluate(CHART_TOP) == pytest.approx(top, abs=2)
    assert "so far" not in app.text
    regions = serve.get("runs/1/report")["regions"]
    assert [row[1] for row in answer_rows(page)] == [
        f"{regions[name]['requests']:,}" for name in ("eu", "us")
    ]


def test_a_window_and_a_request_are_in_an_address_that_a_reader_can_open(rig, server, page):
    def fail_every_tenth(handler, request):
        fails = request in server.log[9::10]
        if fails:
            handler.reply(500, {"error": {"message": MARKUP}})
        return fails

    server.behaviour = fail_every_tenth
    files = ["--token-file", rig.write("token", FULL), "--read-token-file", rig.write("r", READER)]
    serve = Serve(rig, *files, token=FULL)
    load = {"rate": 40, "arrival": "constant", "requests": 80}
    serve.ended(serve.detach(spec_for(server, load=load, capture="all", name="a/b #1")))
    app = App(page, serve).open("#/runs/1")
    app.sees("72 of 80 requests succeeded")
    app.check_screen()
    check_the_charts_stay_drawn(app)

    drag_over_chart(page, "mouse")
    cut = wait_until(lambda: query_of(app))
    app.sees(f"Window: {cut['from']} to {cut['to']}", "Only the window from")
    name, text = downloaded(app, "JSON Lines", rig.folder / "downloads")
    assert name == f"run-1-a-b-1-from-{cut['from']}-to-{cut['to']}.jsonl"
    assert 5 < len(json_lines(text)) < 50
    app.press("Requests")
    sees_listed(page, json_lines(text))

    app.fill("To", "never\n")
    app.sees("the window's end, 'never', is neither")
    app.press("Download")
    app.press("CSV")
    app.sees("Could not download run-1-a-b-1-", "-to-never.csv: the window's end")
    app.press("Dismiss")
    app.press_by_keyboard("Whole run")
    app.sees("1 to 50 of 80 requests")
    app.press_by_keyboard("TTFT (ms)")
    slowest_first = serve.get("runs/1/records?sort=-ttft_ms&limit=80")["records"]
    sees_listed(page, slowest_first[:50])
    assert app.focused.accessible_name == "TTFT (ms)"
    app.press_by_keyboard("Next page")
    sees_listed(page, slowest_first[50:])
    app.fill("Search", "no such text")
    app.sees("No request matches")
    app.press("Show all requests")
    app.choose("Outcome", "failed")
    app.sees("8 requests", MARKUP)
    app.check_screen()

    app.press("Report")
    wait_until(lambda: CHART in page.charts)
    scrolled = drag_over_chart(page, "touch")
    wait_until(lambda: page.evaluate("scrollY") > scrolled)
    assert "from" not in query_of(app)
    failed = serve.get("runs/1/report")["failed"][0]["request_id"]
    app.control(failed).send_keys("\n")
    app.sees(f"Request {failed}", "Prompt, as sent", json.dumps({"error": {"message": MARKUP}}))
    app.reload()
    app.sees("Error body", "until it ended")
    app.check_screen()

    reader = App(page, serve).open(app.address, token=READER)
    reader.sees(f"Request {failed}", "the read-only token does not see captures")
    assert "Prompt, as sent" not in reader.text
    reader.type_keys("ESCAPE")
    reader.control("Download")
    assert "request" not in query_of(reader)
    assert not {"Run again", "Remove"} & set(reader.control_names())


def test_a_sweep_leads_to_its_steps_and_back_and_is_removed_as_a_whole(rig, server, page):
    serve = Serve(rig)
    serve.detach(spec_for(server, load={"duration": "10m"}), "--sweep", "concurrency=1,2")
    app = App(page, serve).open("#/runs/1")
    app.sees("Running step 1", "1 (so far)")
    app.check_screen()
    app.press("concurrency 1 (running)")
    app.sees("Run 2: ", "Running: ", "Over time")
    assert "Remove" not in app.control_names()
    app.press("Stop run 2")
    app.press("Stop run 2")
    app.sees("so this is partial")
    app.press("‹ Its sweep")
    app.sees("Run 1: ", "1 (cut short)")
    assert app.address == "#/runs/1"
    app.open("#/runs/1?from=1s")
    app.sees("a window cuts a single run")
    app.press("Show the whole run")
    app.sees("1 (cut short)")
    assert app.control("Run again").get_attribute("hash") == "#/new?run=1"

    wait_until(app.control("Remove").is_enabled)
    app.press_by_keyboard("Remove")
    app.press_by_keyboard("Remove run 1")
    app.sees("Run 1 is removed.")
    app.open("#/runs/2")
    app.sees("Cannot show run 2", "no such run")
    app.check_screen()


def test_a_run_that_never_started_and_one_of_embeddings_show_only_what_they_have(rig, server, page):
    serve = Serve(rig)
    server.behaviour = lambda handler, _: handler.reply(401, {"error": MARKUP}) or True
    serve.ended(serve.detach(spec_for(server, load={"requests": 2})))
    app = App(page, serve).open("#/runs/1?tab=nonsense")
    app.sees("Down in local", MARKUP, "the tab “nonsense”, which is not one of")
    assert "Requests" not in app.control_names()
    app.check_screen()

    vectors = {"data": [{"index": 0, "embedding": [0.5]}], "usage": {"prompt_tokens": 20}}
    server.behaviour = lambda handler, _: handler.reply(200, vectors) or True
    target = {"url": f"{server.url}/embeddings", "model": "m"}
    serve.ended(serve.detach({"target": target, "load": {"requests": 3}}))
    app.open("#/runs/2")
    app.press("All requests, slowest first")
    sees_listed(page, serve.get("runs/2/records?sort=-e2e_ms")["records"])
    assert "TTFT" not in app.text

    with sqlite3.connect(rig.store) as store:
        store.execute(
            "UPDATE runs SET plan_json = json_set(plan_json, '$.simulated', json('true'))"
        )
    app.open("#/runs/2?to=1h")
    app.sees("The server was simulated.")
    assert downloaded(app, "CSV", rig.folder / "downloads")[0].startswith("simulated-run-2-")
