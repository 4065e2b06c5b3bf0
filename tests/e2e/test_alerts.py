"""Alerts as someone on call gets them, at a webhook and through a real Alertmanager."""

import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from alert_receivers import news_of
from processes import fetch, free_port, wait_until
from serve_process import Serve, spec_for
from web_app import App

FIRING = [("firing", "m", "local", "down")]
RESOLVED = [("resolved", "m", "local", "ok")]


def probe(server, every="1s", **more):
    """One request in each region, so that a run is wholly inside an outage or outside it."""
    load = {"concurrency": 1, "requests": 1}
    keys = {"name": "probe", "target": {"name": "m"}, "load": load, "schedule": {"every": every}}
    return spec_for(server, **{**keys, **more})


def fail(handler, _):
    handler.reply(503, {"error": {"message": "<!channel> overloaded"}})
    return True


def hold_requests(server, in_preflight=True):
    """Gives two events: one is set once a request is held, and setting the other lets all go."""
    arrived, released = threading.Event(), threading.Event()

    def hold(_, request):
        if in_preflight or not request.id.startswith("preflight"):
            arrived.set()
            released.wait(90)

    server.behaviour = hold
    return arrived, released


def judged_runs(serve):
    """A schedule starts a run only when it has judged the one before."""
    return [slot["run"] for slot in serve.slots("probe") if slot["run"]][:-1]


def let_runs_pass(serve, count=2):
    wanted = len(judged_runs(serve)) + count
    wait_until(lambda: len(judged_runs(serve)) >= wanted, 90)


def news_of_probes(webhook):
    """On a busy machine a schedule of one second may also skip its slots, and say so."""
    news = [[alert for alert in alerts if alert[1] != "skipping"] for alerts in webhook.news]
    return [alerts for alerts in news if alerts]


def told(webhook, *news):
    """Waits for that many messages, checks them, and gives the last."""
    wait_until(lambda: len(news_of_probes(webhook)) >= len(news), 90)
    assert news_of_probes(webhook) == list(news)
    return [message for message in webhook.messages if news[-1][0] in news_of(message)][-1]


def forwarded(alertmanager, *statuses):
    wait_until(lambda: alertmanager.notifications.get(("m", "local")) == list(statuses), 90)


def serve_both(rig, webhook, alertmanager):
    serve = Serve(rig, "--webhook", webhook.url, "--alertmanager", alertmanager.url)
    serve.flags += ["--webhook", webhook.url, "--alertmanager", alertmanager.url]
    return serve


def test_an_outage_without_an_slo_reaches_both_receivers(rig, server, webhook, alertmanager):
    serve = serve_both(rig, webhook, alertmanager)
    server.behaviour = fail
    serve.add(probe(server))
    message = told(webhook, FIRING)
    headline, line, link = message["text"].splitlines()
    assert headline == "probe is down in run 1"
    assert line.startswith("- m in local: down: ")
    assert "503" in line
    assert "&lt;!channel&gt; overloaded" in line
    assert link == message["url"] == f"{serve.url}/#/runs/1"
    assert "overloaded" in fetch(link)
    forwarded(alertmanager, "firing")
    alert = alertmanager.receiver.messages[0]["alerts"][0]
    labels = {"alertname": "TtfleetProbe", "schedule": "probe", "target": "m", "region": "local"}
    assert alert["labels"] == labels
    assert alert["annotations"]["cause"] == message["alerts"][0]["cause"]
    assert alert["generatorURL"] == link

    server.behaviour = None
    assert told(webhook, FIRING, RESOLVED)["text"].startswith("probe is ok again in run")
    forwarded(alertmanager, "firing", "resolved")
    assert ("m", "local") not in alertmanager.firing


def test_a_miss_gives_its_rule_and_value_after_enough_runs(rig, server, webhook):
    serve = Serve(rig, "--webhook", webhook.url, "--public-url", "https://fleet.example/a/")
    serve.add(probe(server, slo=["ttft p50 < 5ms"], alerts={"after": 3}))
    message = told(webhook, [("firing", "m", "local", "missed")])
    (alert,) = (alert for alert in message["alerts"] if alert["kind"] == "probe")
    (record,) = rig.stored_records(3)
    assert (alert["rule"], alert["bound"], alert["unit"]) == ("ttft p50 < 5ms", 5, "ms")
    assert alert["value"] == pytest.approx(record["ttft_ms"], abs=0.001)
    assert "- m in local: SLO missed: ttft p50 &lt; 5ms was " in message["text"]
    assert message["url"] == "https://fleet.example/a/#/runs/3"
    assert serve.get("schedules/probe")["misses_slo"]


def test_a_target_whose_model_is_discovered_keeps_one_alert(rig, server, webhook):
    serve = Serve(rig, "--webhook", webhook.url)
    serve.add({**probe(server), "target": {"url": server.url}})
    let_runs_pass(serve, 1)
    (cell,) = rig.stored_summary(1)["verdict"]["cells"]
    server.model_list_error = {"error": {"message": "no such key"}}
    firing = [("firing", cell["target"], "local", "down")]
    assert "no such key" in told(webhook, firing)["text"]
    server.model_list_error = None
    told(webhook, firing, [("resolved", cell["target"], "local", "ok")])


def test_a_failing_region_that_vanishes_has_not_recovered(rig, server, webhook):
    """The schedule names no regions, so its runs know nothing of the one that has gone."""
    serve = Serve(rig, "--webhook", webhook.url, regions=["ap", "eu"])

    def fail_in_ap(handler, request):
        is_from_ap = request.headers["User-Agent"].endswith("region/ap")
        return is_from_ap and not request.id.startswith("preflight") and fail(handler, request)

    server.behaviour = fail_in_ap
    spec = probe(server, slo=["errors < 1%"], load={"concurrency": 2, "requests": 2})
    serve.add(spec)
    news = [[("firing", "m", "ap", "down")]]
    told(webhook, *news)
    serve.agents["ap"].popen.terminate()
    news.append([("changed", "m", "ap", "no_data")])
    told(webhook, *news)
    let_runs_pass(serve)
    assert serve.get("schedules/probe")["misses_slo"]
    assert not any(slot["met"] for slot in serve.slots("probe"))

    serve.add({**spec, "regions": ["eu"]}, "--replace")
    told(webhook, *news, [("closed", "m", "ap", "no_data")])
    wait_until(lambda: not serve.get("schedules/probe")["misses_slo"], 90)


def test_with_every_agent_dead_an_alert_goes_long_before_the_deadline(rig, server, webhook):
    serve = Serve(rig, "--webhook", webhook.url, regions=["ap", "eu"])
    for agent in serve.agents.values():
        agent.kill()
    wait_until(lambda: not serve.get("agents")["agents"])
    serve.add(probe(server, regions=["ap", "eu"], load={"concurrency": 2, "requests": 2}))
    message = told(webhook, [("firing", "m", region, "no_data") for region in ("ap", "eu")])
    assert message["text"].splitlines()[:2] == [
        "probe has no data",
        "- m in ap, eu: no data: it had no agent",
    ]
    rig.agent("eu")
    wait_until(lambda: len(news_of_probes(webhook)) == 2, 90)
    assert news_of_probes(webhook)[1] == [("resolved", "m", "eu", "ok")]


def test_a_run_that_is_stopped_by_hand_changes_nothing(rig, server, webhook):
    serve = Serve(rig, "--webhook", webhook.url)
    arrived, released = hold_requests(server)
    serve.add(probe(server))
    assert arrived.wait(90)
    serve.ttfleet("stop", 1)
    released.set()
    let_runs_pass(serve)
    assert serve.run(1)["status"] == "no_data"
    assert news_of_probes(webhook) == []


def test_a_spent_budget_alerts_until_it_is_raised(rig, server, webhook):
    serve = Serve(rig, "--webhook", webhook.url)
    serve.add(probe(server, schedule={"every": "1s", "budget": {"tokens": 150}}))
    firing = [("firing", "budget_spent", None, "no_data")]
    assert "of 150 tokens" in told(webhook, firing)["text"]
    serve.add(probe(server), "--replace")
    told(webhook, firing, [("resolved", "budget_spent", None, "ok")])


def test_a_schedule_that_keeps_skipping_alerts(rig, server, webhook):
    serve = Serve(rig, "--webhook", webhook.url)
    _, released = hold_requests(server)
    serve.detach(spec_for(server, name="blocker", load={"concurrency": 1, "requests": 1}))
    serve.add(probe(server, "2s"))
    assert news_of(webhook.message(1)) == [("firing", "skipping", None, "no_data")]
    assert "the run 'blocker' is ahead of it" in webhook.message(1)["text"]
    released.set()
    assert news_of(webhook.message(2)) == [("resolved", "skipping", None, "ok")]


def test_reminders_go_until_the_schedule_is_removed(rig, server, webhook, alertmanager):
    serve = serve_both(rig, webhook, alertmanager)
    server.behaviour = fail
    serve.add(probe(server, alerts={"remind": "2s"}))
    wait_until(lambda: [("reminder", "m", "local", "down")] in news_of_probes(webhook), 90)
    forwarded(alertmanager, "firing")
    serve.ttfleet("schedule", "rm", "probe")
    wait_until(lambda: news_of_probes(webhook)[-1] == [("closed", "m", "local", "down")])
    assert webhook.messages[-1]["text"].startswith("probe was removed, so its alerts are closed")
    forwarded(alertmanager, "firing", "resolved")


def test_a_pause_closes_alerts_and_they_fire_anew_after_it(rig, server, webhook, alertmanager):
    serve = serve_both(rig, webhook, alertmanager)
    server.behaviour = fail
    serve.add(probe(server))
    told(webhook, FIRING)
    forwarded(alertmanager, "firing")
    serve.ttfleet("schedule", "pause", "probe")
    closed = [("closed", "m", "local", "down")]
    assert told(webhook, FIRING, closed)["text"].startswith("probe was paused")
    forwarded(alertmanager, "firing", "resolved")
    serve.stop()
    serve.start()
    serve.ttfleet("schedule", "resume", "probe")
    told(webhook, FIRING, closed, FIRING)
    forwarded(alertmanager, "firing", "resolved", "firing")


def test_messages_wait_for_a_receiver_across_a_crash(rig, server, webhook, alertmanager):
    serve = serve_both(rig, webhook, alertmanager)
    webhook.status = 503
    server.behaviour = fail
    serve.add(probe(server))
    forwarded(alertmanager, "firing")
    server.behaviour = None
    forwarded(alertmanager, "firing", "resolved")
    assert webhook.attempts
    serve.process.kill()
    serve.start()
    webhook.status = 200
    told(webhook, FIRING, RESOLVED)
    serve.stop()
    serve.start()
    let_runs_pass(serve)
    told(webhook, FIRING, RESOLVED)


def test_an_alert_outlasts_restarts_and_is_told_once(rig, server, webhook, alertmanager):
    serve = serve_both(rig, webhook, alertmanager)
    server.behaviour = fail
    serve.add(probe(server))
    told(webhook, FIRING)
    forwarded(alertmanager, "firing")
    serve.stop()
    alertmanager.process.kill()
    alertmanager.start()
    assert alertmanager.firing == set()
    serve.start()
    wait_until(lambda: ("m", "local") in alertmanager.firing)
    let_runs_pass(serve)
    server.behaviour = None
    told(webhook, FIRING, RESOLVED)
    wait_until(lambda: ("m", "local") not in alertmanager.firing)


@pytest.mark.parametrize("signal", ["terminate", "kill"])
def test_a_restart_in_the_middle_of_a_run_pages_nobody(rig, server, webhook, signal):
    serve = Serve(rig, "--webhook", webhook.url)
    arrived, released = hold_requests(server)
    serve.add(probe(server))
    assert arrived.wait(90)
    getattr(serve.process.popen, signal)()
    serve.process.popen.wait(90)
    released.set()
    serve.start("--webhook", webhook.url)
    let_runs_pass(serve)
    assert serve.run(1)["status"] == "no_data"
    assert news_of_probes(webhook) == []


def test_an_agent_that_is_restarted_amid_its_only_request_pages_nobody(rig, server, webhook):
    serve = Serve(rig, "--webhook", webhook.url, regions=["eu"])
    arrived, released = hold_requests(server, in_preflight=False)
    serve.add(probe(server, slo=["errors < 1%"]))
    assert arrived.wait(90)
    rig.agent("eu", "--state", "replacement")
    wait_until(lambda: len(serve.get("agents")["agents"]) == 2)
    serve.agents["eu"].popen.terminate()
    serve.agents["eu"].wait()
    released.set()
    let_runs_pass(serve)
    assert [record["status"] for record in rig.stored_records(1)] == ["cancelled"]
    assert news_of_probes(webhook) == []


def test_a_restart_while_a_slot_waits_pages_nobody(rig, server, webhook):
    serve = Serve(rig, "--webhook", webhook.url)
    arrived, released = hold_requests(server)
    serve.detach(spec_for(server, load={"concurrency": 1, "requests": 1}))
    assert arrived.wait(90)
    serve.add(probe(server))
    wait_until(lambda: serve.slots("probe"))
    serve.process.kill()
    released.set()
    serve.start("--webhook", webhook.url)
    let_runs_pass(serve)
    assert news_of_probes(webhook) == []


def test_a_message_that_is_refused_does_not_block_the_next(rig, server, webhook):
    serve = Serve(rig, "--webhook", webhook.url)
    webhook.status = 400
    server.behaviour = fail
    serve.add(probe(server))
    serve.process.says("dropped a message that the webhook refused 3 times")
    webhook.status = 200
    server.behaviour = None
    told(webhook, RESOLVED)


def test_what_0_1_0_had_not_delivered_is_delivered_and_its_miss_resolved(rig, server, webhook):
    rig.store.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).parent / "fixtures/0.1.0/ttfleet.db", rig.store)
    with closing(sqlite3.connect(rig.store)) as store, store:
        store.execute(
            "UPDATE schedules SET misses_slo = 1, untold = ? WHERE name = 'probe'",
            ["probe misses its SLO in run 9: errors < 1%"],
        )
    serve = Serve(rig, "--webhook", webhook.url)
    assert webhook.message(1)["text"] == "probe misses its SLO in run 9: errors &lt; 1%"
    serve.add(probe(server, slo=["errors < 1%"]), "--replace")
    assert told(webhook, RESOLVED)["text"].startswith("probe meets its SLO again")


def test_with_a_token_the_link_asks_for_it_and_opens_the_report(rig, server, webhook, page):
    serve = Serve(rig, "--webhook", webhook.url, token="right")
    server.behaviour = fail
    serve.add(probe(server))
    link = told(webhook, FIRING)["url"]
    serve.ttfleet("schedule", "rm", "probe")
    app = App(page, serve)
    page.go_to(link)
    app.fill("Token", "right\n")
    app.sees("How it was measured", "overloaded")
    assert app.address == "#/runs/1"


@pytest.mark.parametrize(
    ("flag", "url", "problem"),
    [
        ("--webhook", "ftp://127.0.0.1/secret", "expected an http or https URL"),
        ("--webhook", "${NOT_SET}", "NOT_SET"),
        ("--alertmanager", "http://127.0.0.1:1/?secret", "expected a URL with no '?' or '#'"),
        ("--public-url", "https://me:secret@127.0.0.1", "leave out the user and password"),
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(rig, flag, url, problem):
    address = ["--http", f"127.0.0.1:{free_port()}"]
    refusal = rig.ttfleet("serve", "--local-agent", *address, flag, url, status=2).err
    assert flag in refusal
    assert problem in refusal
    assert "secret" not in refusal
