"""`ttfleet status` and GET /status: what is wrong now, and never green without the data."""

import itertools
import json
import sqlite3
import time
from contextlib import closing

import pytest

from processes import wait_until
from serve_process import Serve, probe_for

ALL_IS_WELL, NO_ANSWER, FAILING, UNKNOWN = 0, 1, 3, 4


def fail(handler, _):
    handler.reply(503, {"error": {"message": "<b>overloaded\x1b[2J"}})
    return True


def screen(serve, status):
    return " ".join(serve.ttfleet("status", status=status).out.split())


def healthy(rig, server, *flags, regions=(), **keys):
    serve = Serve(rig, *flags, regions=regions)
    serve.add(probe_for(server, **keys))
    serve.run_schedule("probe")
    serve.problems()
    return serve


def test_it_is_green_only_once_everything_has_been_measured(rig, server):
    serve = Serve(rig)
    assert "Not all is known: no schedule." in screen(serve, UNKNOWN)
    serve.add(probe_for(server))
    assert "no result yet probe" in screen(serve, UNKNOWN)
    serve.run_schedule("probe")
    assert screen(serve, ALL_IS_WELL) == "All is well: 1 schedule, and 1 agent in 1 region."

    serve.add(probe_for(server, slo="ttft p50 < 1m"), "--replace")
    assert "its spec has changed since" in screen(serve, UNKNOWN)
    assert statuses(serve) == [("stale", False)]
    serve.run_schedule("probe")
    serve.problems()

    serve.ttfleet("schedule", "pause", "probe")
    assert "until it is resumed" in screen(serve, UNKNOWN)
    serve.stop()
    assert screen(serve, NO_ANSWER) == ""


def test_an_outage_is_pending_then_firing_then_recovering(rig, server):
    load = {"concurrency": 2, "requests": 2}
    rules = {"after": 2, "clear_after": 2}
    serve = healthy(rig, server, regions=["eu", "us"], load=load, alerts=rules)
    server.behaviour = fail
    before = time.time()
    serve.run_schedule("probe")
    first = serve.problems("down", "down")
    assert [(each["region"], each["alert"], each["run"]) for each in first] == [
        ("eu", "pending", 2),
        ("us", "pending", 2),
    ]
    assert before <= first[0]["since"] <= time.time()

    serve.run_schedule("probe")
    serve.stop()
    serve.start()
    second = serve.problems("down", "down")[0]
    assert (second["alert"], second["since"], second["run"]) == ("firing", first[0]["since"], 3)
    shown = screen(serve, FAILING)
    assert "down probe: m from eu, us, for " in shown
    assert "alert firing run 3: " in shown
    assert "<b>overloaded" in shown
    assert "\x1b" not in shown
    printed = json.loads(serve.ttfleet("status", "--format", "json", status=FAILING).out)
    assert printed["problems"][0] == second

    server.behaviour = None
    serve.run_schedule("probe")
    serve.problems("recovering", "recovering")
    assert statuses(serve) == [("recovering", True)] * 2
    serve.run_schedule("probe")
    serve.problems()


def test_a_result_is_stale_once_a_slot_has_passed_without_one(rig, server):
    serve = healthy(rig, server)
    serve.stop()
    with closing(sqlite3.connect(rig.store)) as store, store:
        after_leap_day = int(time.time() + 5 * 366 * 86400) * 10**6
        columns = "schedule, due_at_us, skipped, is_settled"
        store.execute(f"INSERT INTO slots ({columns}) VALUES ('probe', ?, '', 1)", [after_leap_day])
    serve.start()
    assert serve.problems("stale")[0]["run"] == 1
    assert "the slots since have given no result" in screen(serve, UNKNOWN)
    wait_until(lambda: statuses(serve) == [("stale", False)])


def test_a_spent_budget_and_a_region_that_never_came_are_faults(rig, server):
    serve = Serve(rig)
    serve.add(probe_for(server, regions=["local", "mars"], load={"concurrency": 2, "requests": 2}))
    assert serve.problems("no_agent", "no_result")[0]["region"] == "mars"
    budgeted = {"cron": "0 3 29 2 *", "budget": {"tokens": 2000}}
    serve.add(probe_for(server, schedule=budgeted), "--replace")
    while serve.get("schedules/probe")["state"] == "active":
        serve.run_schedule("probe")
    assert serve.problems("spent")[0]["alert"] == "firing"
    assert statuses(serve) == [("spent", False)]
    assert "budget" in serve.ttfleet("schedule", "run", "probe", status=2).err


def test_undelivered_alerts_are_a_fault_and_their_url_stays_secret(rig, server, webhook):
    serve = healthy(rig, server, "--webhook", f"{webhook.url}/s3cret")
    webhook.status = 500
    server.behaviour = fail
    serve.run_schedule("probe")
    problem = serve.problems("alerts_failing", "down")[0]
    assert (problem["name"], "undelivered messages: 1" in problem["cause"]) == ("webhook", True)
    assert "s3cret" not in screen(serve, FAILING)
    webhook.status = 400
    serve.problems("alerts_failing", "alerts_dropped", "down")


def test_it_answers_while_the_store_is_locked_and_says_so(rig, server):
    serve = healthy(rig, server)
    with closing(sqlite3.connect(rig.store, isolation_level=None, timeout=60)) as store:
        store.execute("BEGIN IMMEDIATE")
        pausing = rig.start_ttfleet("schedule", "pause", "probe", "--on", serve.url)
        serve.problems("store_locked", "paused")
        assert statuses(serve) == [("paused", False)]
        assert "another process has the store locked" in screen(serve, FAILING)
    pausing.wait()
    serve.problems("paused")


def departed(serve):
    return {agent["name"]: agent for agent in serve.get("agents")["departed"]}


def test_agents_that_left_stay_listed_across_a_restart(rig):
    serve = Serve(rig, regions=["ap", "eu", "us"])
    joined = time.time()
    serve.agents["eu"].popen.terminate()
    serve.agents["us"].kill()
    wait_until(lambda: len(departed(serve)) == 2)
    left = departed(serve)
    assert (left["eu"]["state"], left["us"]["state"]) == ("stopped", "lost")
    assert "goodbye" in left["eu"]["reason"]
    assert joined - 30 <= left["us"]["last_seen_at"] <= time.time()

    serve.process.kill()
    serve.start()
    wait_until(lambda: [agent["name"] for agent in serve.get("agents")["agents"]] == ["ap"])
    assert departed(serve) == left
    assert "said goodbye" in serve.ttfleet("agents").out
    problems = serve.problems("no_agent", "no_agent", "no_schedule")
    assert [(each["region"], each["since"]) for each in problems[:2]] == [
        (name, left[name]["last_seen_at"]) for name in ("eu", "us")
    ]

    rig.agent("eu")
    assert "no agent that has left" in serve.ttfleet("agents", "rm", "ap", status=2).err
    serve.ttfleet("agents", "rm", "us")
    serve.problems("no_schedule")
    assert departed(serve) == {}


def test_a_lost_agent_is_a_fault_until_another_takes_its_place(rig):
    serve = Serve(rig, regions=["eu"])
    joining = ["--coordinator", rig.address, "--region", "eu", "--name"]
    second = rig.start_agent(*joining, "second")
    wait_until(lambda: len(serve.get("agents")["agents"]) == 2)
    second.kill()
    assert serve.problems("agent_lost", "no_schedule")[0]["subject"] == "second in eu"
    rig.start_agent(*joining, "third")
    serve.problems("no_schedule")
    assert departed(serve)["second"]["state"] == "replaced"


def cells(serve):
    return serve.get("status")["schedules"][0]["cells"]


def statuses(serve):
    return [(cell["status"], cell["is_current"]) for cell in cells(serve)]


def test_many_failed_requests_are_a_fault_unless_an_slo_allows_them(rig, server):
    serve = Serve(rig)
    probe = probe_for(server, load={"concurrency": 1, "requests": 4})
    turns = itertools.count()
    server.behaviour = lambda handler, body: next(turns) % 2 == 1 and fail(handler, body)
    serve.add(probe)
    serve.run_schedule("probe")
    serve.stop()
    serve.start()
    (problem,) = serve.problems("errors")
    assert (problem["cause"].split(";")[0], problem["alert"]) == ("2 of 4 requests failed", None)
    assert statuses(serve) == [("errors", True)]

    for bound, status, miss in (
        (60, "ok", None),
        (10, "missed", {"rule": "errors < 10%", "value": 50, "bound": 10, "unit": "%"}),
    ):
        serve.add({**probe, "slo": f"errors < {bound}%"}, "--replace")
        serve.run_schedule("probe")
        (cell,) = cells(serve)
        assert (cell["status"], cell["latest"]["miss"]) == (status, miss)
        assert cell["latest"]["requests"] == {"count": 4, "failed": 2}


def test_each_cell_has_the_latency_of_its_own_region_and_keeps_it_across_a_restart(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    serve.add(probe_for(server, regions=["us", "eu"], load={"concurrency": 2, "requests": 6}))
    assert [(cell["region"], cell["status"], cell["latest"]) for cell in cells(serve)] == [
        ("eu", "no_result", None),
        ("us", "no_result", None),
    ]
    serve.run_schedule("probe")
    measured = cells(serve)
    records = rig.stored_records()
    for cell in measured:
        waits = [each["ttft_ms"] for each in records if each["region"] == cell["region"]]
        latest = cell["latest"]
        assert (cell["status"], latest["run"], latest["latency"]["count"]) == ("ok", 1, len(waits))
        assert min(waits) <= latest["latency"]["p50_ms"] <= latest["latency"]["p95_ms"]
        assert latest["latency"]["p95_ms"] <= max(waits)
        assert latest["at"] == pytest.approx(serve.run(1)["started_at"], abs=0.001)
    serve.stop()
    serve.start()
    wait_until(lambda: cells(serve) == measured)

    server.behaviour = fail
    serve.run_schedule("probe")
    assert statuses(serve) == [("down", True), ("down", True)]
    assert cells(serve)[0]["latest"]["latency"] is None
    serve.agents["us"].kill()
    wait_until(lambda: statuses(serve) == [("down", True), ("no_agent", False)])
