"""Changing a schedule while `serve` runs: pause, resume, run, and files that are read again."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

from processes import wait_until
from serve_process import Serve, probe_for

EACH_SECOND = {"every": "1s"}


def paused_slots(serve):
    return [slot for slot in serve.slots("probe") if slot["skipped"] == "it was paused"]


def let_paused_slots_pass(serve):
    count = len(paused_slots(serve))
    wait_until(lambda: len(paused_slots(serve)) >= count + 2)


def wait_for_rest(serve):
    wait_until(lambda: all(slot["state"] in ("ran", "skipped") for slot in serve.slots("probe")))


def wait_for_new_run(serve, name="probe"):
    runs = serve.get(f"schedules/{name}")["runs"]
    wait_until(lambda: serve.get(f"schedules/{name}")["runs"] > runs)


def hold_requests(server):
    """Setting the event lets them go."""
    released = threading.Event()
    server.behaviour = lambda *_: not released.wait(90)
    return released


def write_probe(rig, server, **keys):
    return rig.write("probe.yaml", json.dumps(probe_for(server, **keys)))


@pytest.mark.parametrize("source", ["file", "api"])
def test_a_pause_outlasts_a_restart_a_reload_and_a_new_spec(rig, server, source):
    files = [write_probe(rig, server, schedule=EACH_SECOND)] if source == "file" else []
    serve = Serve(rig, *files)
    if not files:
        serve.add(probe_for(server, schedule=EACH_SECOND))
    wait_for_new_run(serve)
    assert "until it is resumed" in serve.ttfleet("schedule", "pause", "probe").out
    wait_for_rest(serve)
    paused = serve.get("schedules/probe")
    sent = len(server.requests)
    assert (paused["state"], paused["next"], paused["paused_until"]) == ("paused", [], None)

    serve.process.kill()
    serve.start(*files)
    let_paused_slots_pass(serve)
    changed = {"every": "1s", "deadline": "5m"}
    if files:
        serve.reload()
        write_probe(rig, server, schedule=changed)
        serve.reload()
    else:
        serve.add(probe_for(server, schedule=changed), "--replace")
    let_paused_slots_pass(serve)
    now = serve.get("schedules/probe")
    assert (now["paused_at"], now["runs"]) == (paused["paused_at"], paused["runs"])
    assert len(server.requests) == sent
    assert "skipped: it was paused" in serve.ttfleet("schedule", "show", "probe").out

    assert "(active)" in serve.ttfleet("schedule", "resume", "probe").out
    wait_for_new_run(serve)


def test_new_labels_are_no_new_workload(rig, server):
    serve = Serve(rig, write_probe(rig, server, labels={"build": "1"}))
    serve.run_schedule("probe")
    serve.problems()
    write_probe(rig, server, labels={"build": "2"})
    assert "reloaded" in serve.reload()
    assert serve.get("status")["problems"] == []
    write_probe(rig, server, labels={"build": "2"}, output={"tokens": 7})
    serve.reload()
    serve.problems("stale")


@pytest.mark.parametrize("way", ["replace", "reload", "restart"])
def test_the_cost_that_was_spent_does_not_pass_into_another_currency(rig, server, way):
    def priced_in(currency):
        spec = probe_for(server)
        spec["target"]["price"] = {"input": 1000, "output": 1000, "currency": currency}
        return spec

    def spent_after_a_change_to(currency):
        rig.write("probe.yaml", json.dumps(priced_in(currency)))
        if way == "replace":
            serve.add(priced_in(currency), "--replace")
        elif way == "reload":
            serve.reload()
        else:
            serve.stop()
            serve.start(*files)
        return serve.get("schedules/probe")["spent"]

    files = [] if way == "replace" else [rig.write("probe.yaml", json.dumps(priced_in("USD")))]
    serve = Serve(rig, *files)
    if not files:
        serve.add(priced_in("USD"))
    serve.run_schedule("probe")
    spent = serve.get("schedules/probe")["spent"]
    assert spent["cost"] > 0
    assert spent_after_a_change_to("usd") == spent
    assert spent_after_a_change_to("JPY") == {**spent, "cost": 0}


def test_a_pause_for_a_time_ends_by_itself(rig, server):
    serve = Serve(rig)
    serve.add(probe_for(server, schedule=EACH_SECOND))
    pause = ["schedule", "pause", "probe", "--format", "json", "--for"]
    hour = json.loads(serve.ttfleet(*pause, "1h").out)
    assert hour["paused_until"] - hour["paused_at"] == pytest.approx(3600, abs=1)
    assert 0 <= hour["next_at"] - hour["paused_until"] < 1
    wait_for_rest(serve)
    serve.ttfleet(*pause, "2s")
    wait_for_new_run(serve)
    assert serve.get("schedules/probe")["paused_at"] is None


def test_a_pause_skips_a_waiting_slot_and_closes_the_alerts(rig, server, webhook):
    serve = Serve(rig, "--webhook", webhook.url, regions=["eu"])
    serve.add(probe_for(server, regions=["eu"]))
    serve.agents["eu"].kill()
    wait_until(lambda: serve.get("agents")["agents"] == [])
    assert "waiting to start" in serve.ttfleet("schedule", "run", "probe").out
    webhook.message(1)
    serve.ttfleet("schedule", "pause", "probe")
    wait_until(lambda: paused_slots(serve))
    webhook.message(2)
    assert webhook.news == [[(event, "m", "eu", "no_data")] for event in ("firing", "closed")]


def test_a_run_by_hand_is_a_slot_like_any_other(rig, server):
    serve = Serve(rig)
    serve.add(probe_for(server, slo="errors < 1%", schedule={"cron": "0 3 29 2 *", "jitter": "1h"}))
    planned = serve.get("schedules/probe")["next"]
    serve.ttfleet("schedule", "pause", "probe")
    released = hold_requests(server)
    serve.ttfleet("schedule", "run", "probe")
    wait_until(lambda: server.requests and serve.slots("probe")[0]["state"] == "running")
    assert "run 1, in progress" in serve.ttfleet("schedule", "show", "probe").out
    assert "never overlap" in serve.ttfleet("schedule", "run", "probe", status=2).err
    released.set()
    wait_for_rest(serve)
    serve.ttfleet("schedule", "resume", "probe")
    assert "run 1, asked for by hand, SLO met" in serve.ttfleet("schedule", "show", "probe").out
    schedule = serve.get("schedules/probe")
    assert (schedule["runs"], schedule["next"]) == (1, planned)
    assert schedule["spent"]["tokens"] > 0


def test_wrong_calls_are_refused_with_their_cause(rig, server):
    serve = Serve(rig)
    serve.add(probe_for(server))
    for words, cause in [
        (["pause", "nothing"], "no schedule named 'nothing'"),
        (["resume", "nothing"], "no schedule named 'nothing'"),
        (["run", "nothing"], "no schedule named 'nothing'"),
        (["show"], "with a schedule's name"),
        (["pause", "probe", "--for", "30"], "with a unit"),
        (["pause", "probe", "--for", "0s"], "above 0"),
        (["pause", "probe", "--for", "soon"], "soon"),
        (["run", "probe", "--for", "1h"], "--for goes with `schedule pause`"),
        (["run", "probe", "--rate", "5"], "--rate goes with `schedule add`"),
    ]:
        assert cause in serve.ttfleet("schedule", *words, status=2).err
    schedule = serve.get("schedules/probe")
    assert (schedule["state"], schedule["slots"]) == ("active", [])


def test_a_reload_takes_every_file_or_none(rig, server):
    other = rig.write("other.yaml", json.dumps(probe_for(server, name="other")))
    serve = Serve(rig, write_probe(rig, server), other)
    serve.add(probe_for(server, name="taken"))
    serve.run_schedule("probe")
    before = serve.get("schedules")
    assert "reloaded the schedule files" in serve.reload()
    assert serve.get("schedules") == before

    write_probe(rig, server, schedule={"cron": "0 4 29 2 *"}, output={"tokens": 7})
    for content, cause in [
        ("name: [other", "other.yaml"),
        (json.dumps(probe_for(server, name="other", lod={})), "did you mean 'load'"),
        (json.dumps(probe_for(server)), "another file has a schedule named probe"),
        (json.dumps(probe_for(server, name="taken")), "added by a client"),
    ]:
        rig.write("other.yaml", content)
        assert cause in serve.reload()
        assert serve.get("schedules") == before
        failure = serve.problems("reload_failed", "no_result", "no_result")[0]
        assert (cause in failure["cause"], "other.yaml" in failure["cause"]) == (True, True)

    rig.write("other.yaml", json.dumps(probe_for(server, name="other")))
    serve.reload()
    serve.problems("stale", "no_result", "no_result")
    after = serve.get("schedules/probe")
    assert (after["when"], after["runs"]) == ("0 4 29 2 * in UTC", 1)
    assert after["spent"] == before["schedules"][0]["spent"]
    run = serve.run_schedule("probe")["run"]
    assert [record["output_tokens"] for record in rig.stored_records(run)] == [7]


@pytest.mark.parametrize("is_back_before_the_end", [False, True])
def test_a_renamed_schedule_keeps_the_run_that_it_had_begun(rig, server, is_back_before_the_end):
    serve = Serve(rig, write_probe(rig, server))
    released = hold_requests(server)
    serve.ttfleet("schedule", "run", "probe")
    wait_until(lambda: server.requests)
    write_probe(rig, server, name="renamed")
    assert "probe: no file has this schedule any more" in serve.reload()
    assert [each["name"] for each in serve.get("schedules")["schedules"]] == ["renamed"]
    if not is_back_before_the_end:
        released.set()
        serve.run_schedule("renamed")
    write_probe(rig, server)
    serve.reload()
    released.set()
    wait_for_rest(serve)
    schedule = serve.get("schedules/probe")
    assert [slot["run"] for slot in schedule["slots"]] == [1]
    server.behaviour = None
    serve.run_schedule("probe")
    twice = serve.get("schedules/probe")["spent"]["tokens"]
    assert schedule["spent"]["tokens"] == pytest.approx(twice / 2, rel=0.2)


def test_the_totals_are_those_of_the_slots(rig, server):
    serve = Serve(rig)
    serve.add(probe_for(server, schedule=EACH_SECOND))
    wait_for_new_run(serve)
    serve.ttfleet("schedule", "pause", "probe")
    let_paused_slots_pass(serve)
    serve.add(probe_for(server), "--replace")
    wait_for_rest(serve)
    with closing(sqlite3.connect(rig.store, timeout=60)) as store, store:
        store.execute("DELETE FROM slots WHERE due_at_us = (SELECT max(due_at_us) FROM slots)")
    schedule = serve.get("schedules/probe")
    skipped = [slot["count"] for slot in schedule["slots"] if slot["skipped"]]
    assert schedule["skips"] == sum(skipped) > 0
    assert schedule["runs"] == len(schedule["slots"]) - len(skipped)

    serve.ttfleet("schedule", "rm", "probe")
    serve.add(probe_for(server))
    schedule = serve.get("schedules/probe")
    assert (schedule["runs"], schedule["skips"], schedule["state"]) == (0, 0, "active")


def test_slots_have_their_runs_verdicts_and_come_in_pages(rig, server):
    serve = Serve(rig)
    serve.add(probe_for(server))
    serve.run_schedule("probe")
    server.behaviour = lambda handler, _: handler.reply(503, {}) or True
    serve.run_schedule("probe")
    server.behaviour = None
    serve.add(probe_for(server, load={"rate": 20, "duration": "10m"}), "--replace")
    serve.ttfleet("schedule", "run", "probe")
    wait_until(lambda: serve.slots("probe")[-1]["run"])
    serve.under_load(3)
    assert serve.slots("probe")[-1]["status"] is None
    serve.request("POST", "runs/3/stop")
    wait_for_rest(serve)
    slots = serve.slots("probe")
    assert [(slot["status"], slot["incomplete"]) for slot in slots] == [
        ("ok", None),
        ("down", None),
        ("ok", "it was stopped by hand"),
    ]
    assert "run 2, asked for by hand, down" in serve.ttfleet("schedule", "show", "probe").out

    with closing(sqlite3.connect(rig.store, timeout=60)) as store, store:
        store.execute("UPDATE runs SET status = NULL")
    newest = serve.get("schedules/probe?limit=2")
    oldest = serve.get(f"schedules/probe?limit=2&before={newest['next_before']}")
    assert (oldest["slots"] + newest["slots"], oldest["next_before"]) == (slots, None)
    for wrong in ("-1", "nan", "1e99", "12s"):
        status, text = serve.request("GET", f"schedules/probe?before={wrong}")
        assert (status, "before: expected" in text) == (400, True)
