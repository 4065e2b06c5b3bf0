"""In a scheduled run, the failure of a target or a region is a result, and the others go on."""

import json
import threading

import pytest

from mock_llm_server import MockServer
from processes import frozen, wait_until
from serve_process import SHORT, Serve, probe_for

PROBE = {"concurrency": 1, "requests": 3, "warmup": 0}


@pytest.fixture
def other_server():
    server = MockServer()
    yield server
    server.stop()


def add_probe(serve, servers):
    """Its next slot is far off, so it runs only when told to: three requests a region."""
    targets = [{"name": name, "url": each.url, "model": "m"} for name, each in servers.items()]
    schedule = {"cron": "0 0 29 2 *"}
    regions = list(serve.agents)
    load = {**PROBE, "concurrency": len(regions), "requests": 3 * len(regions)}
    spec = {"name": "probe", "targets": targets, "load": load, "schedule": schedule, **SHORT}
    serve.add({**spec, "regions": regions})


def start_probe(serve):
    serve.ttfleet("schedule", "run", "probe")
    return wait_until(lambda: serve.get("runs")["runs"])[0]["id"]


def summary_of(serve, number):
    serve.ended(number)
    return serve.rig.stored_summary(number)


def statuses(summary):
    cells = summary["verdict"]["cells"]
    return {(cell["target"], cell["region"]): cell["status"] for cell in cells}


def requests_to(summary, target, region):
    group = summary["targets"][target]["regions"][region]
    return group["ok"], sum(group["errors"].values()), group["unsent"]


def test_a_target_that_fails_its_preflight_is_down_and_the_other_is_measured(
    rig, server, other_server
):
    def refuse_the_us(handler, request):
        if request.headers["User-Agent"].endswith("us"):
            handler.reply(403, {"error": {"message": "not in your country"}})
            return True
        return False

    other_server.behaviour = refuse_the_us
    serve = Serve(rig, regions=["eu", "us"])
    add_probe(serve, {"good": server, "bad": other_server})
    number = start_probe(serve)
    summary = summary_of(serve, number)

    assert statuses(summary) == {
        ("good", "eu"): "ok",
        ("good", "us"): "ok",
        ("bad", "eu"): "ok",
        ("bad", "us"): "down",
    }
    assert requests_to(summary, "good", "us") == (3, 0, 0)
    assert requests_to(summary, "bad", "us") == (0, 1, 2)
    assert "not in your country" in summary["verdict"]["text"]
    assert "not in your country" in serve.ttfleet("report", number).out


def test_a_target_that_hangs_does_not_hold_the_other_up(rig, server, other_server):
    released = threading.Event()
    other_server.behaviour = lambda *_: not released.wait(60)
    serve = Serve(rig, regions=["eu"])
    add_probe(serve, {"good": server, "slow": other_server})
    number = start_probe(serve)
    wait_until(lambda: len(server.log) == 3)
    assert other_server.log == []
    released.set()

    summary = summary_of(serve, number)
    assert requests_to(summary, "good", "eu") == requests_to(summary, "slow", "eu") == (3, 0, 0)
    assert summary["run"]["state"] == "complete"


def test_a_target_that_hangs_after_its_preflight_is_down_long_before_its_timeout(
    rig, server, other_server
):
    released = threading.Event()
    other_server.behaviour = lambda _, request: request in other_server.log and released.wait(600)
    serve = Serve(rig)
    servers = {"good": server, "hung": other_server}
    targets = [
        {"name": name, "url": each.url, "model": "m", "timeout": "10m"}
        for name, each in servers.items()
    ]
    serve.add({"name": "probe", "targets": targets, "load": PROBE, **SHORT}, "--every", "10s")
    summary = summary_of(serve, wait_until(lambda: serve.get("runs")["runs"])[0]["id"])
    released.set()
    assert statuses(summary) == {("good", "local"): "ok", ("hung", "local"): "down"}
    assert requests_to(summary, "hung", "local") == (0, 1, 2)
    assert "the schedule could wait no longer" in summary["verdict"]["text"]


def refuse(handler, _):
    handler.reply(401, {"error": {"message": "the key service is down"}})
    return True


@pytest.mark.parametrize("load", [{"rate": 20, "arrival": "constant"}, {"concurrency": 2}])
def test_a_timed_run_sends_again_once_a_preflight_passes(rig, server, load):
    serve = Serve(rig, regions=["eu"])
    serve.add(probe_for(server, load={**load, "duration": "10m"}))
    number = serve.under_load(start_probe(serve))
    serve.agents["eu"].popen.terminate()
    serve.agents["eu"].wait()
    server.behaviour = refuse
    rig.agent("eu")
    wait_until(lambda: rig.stored_summary(number)["all"]["errors"])
    sent = len(server.log)
    server.behaviour = None
    wait_until(lambda: len(server.log) > sent + 20)
    serve.ttfleet("stop", number)

    summary = summary_of(serve, number)
    assert summary["all"]["errors"] == {"http": 1}
    if "rate" in load:
        due = 20 * (summary["run"]["ended_at"] - summary["run"]["started_at"])
        assert 0 < summary["all"]["unsent"] < due - len(server.log)
    assert len({request.id for request in server.log}) == len(server.log)


def test_a_timed_run_whose_preflight_never_passes_counts_all_that_was_due(rig, server):
    server.behaviour = refuse
    serve = Serve(rig)
    serve.add(probe_for(server, load={"rate": 10, "arrival": "constant", "duration": "3s"}))
    summary = summary_of(serve, start_probe(serve))
    assert (summary["verdict"]["status"], server.log) == ("down", [])
    assert (summary["all"]["errors"], summary["all"]["unsent"]) == ({"http": 1}, 29)
    assert summary["run"]["ended_at"] - summary["run"]["started_at"] >= 3


def history_by_region(serve):
    rows = json.loads(serve.ttfleet("history", "probe", "--format", "json").out)["rows"]
    return {row["region"]: row for row in rows}


def test_regions_that_discover_different_models_are_each_measured(rig, server):
    server.models_of = lambda headers: ["new" if headers["User-Agent"].endswith("eu") else "old"]
    serve = Serve(rig, regions=["eu", "us"])
    spec = probe_for(server, load={"concurrency": 2, "requests": 2})
    del spec["target"]["model"]
    serve.add(spec)
    assert summary_of(serve, start_probe(serve))["verdict"]["status"] == "ok"
    serve.process.says("different models")
    models = {region: row["model"] for region, row in history_by_region(serve).items()}
    assert models == {"eu": "new", "us": "old"}


def test_a_region_that_vanishes_has_no_data_though_the_spec_names_none(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    serve.add(probe_for(server, load={"concurrency": 2, "requests": 2}, slo="errors < 1%"))
    assert serve.run_schedule("probe")["met"]
    serve.agents["us"].kill()
    wait_until(lambda: len(serve.get("agents")["agents"]) == 1)
    summary = summary_of(serve, serve.run_schedule("probe")["run"])
    assert statuses(summary) == {("m", "eu"): "ok", ("m", "us"): "no_data"}
    runs = history_by_region(serve)["us"]["all"]["runs"]
    assert (runs["ok"], runs["no_data"]) == (1, 1)


def test_a_region_that_refuses_the_run_has_no_data_and_says_why(rig, server):
    serve = Serve(rig, regions=["eu"])
    serve.agents["us"] = rig.agent("us", "--allow-target", "other.example")
    wait_until(lambda: len(serve.get("agents")["agents"]) == 2)
    add_probe(serve, {"good": server})
    summary = summary_of(serve, start_probe(serve))

    assert statuses(summary) == {("good", "eu"): "ok", ("good", "us"): "no_data"}
    assert "agent us refused the run" in summary["verdict"]["text"]
    assert "--allow-target" in summary["verdict"]["text"]


def test_a_region_that_freezes_has_no_data_and_the_other_is_measured(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    add_probe(serve, {"good": server})
    with frozen(serve.agents["us"].popen.pid):
        summary = summary_of(serve, start_probe(serve))
    assert statuses(summary) == {("good", "eu"): "ok", ("good", "us"): "no_data"}
    assert len(server.log) == 3


def test_a_probe_waits_for_an_agent_that_said_goodbye(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    add_probe(serve, {"good": server})
    serve.agents["us"].popen.terminate()
    serve.process.says("said goodbye")
    serve.ttfleet("schedule", "run", "probe")
    rig.agent("us")
    number = wait_until(lambda: serve.get("runs")["runs"])[0]["id"]
    summary = summary_of(serve, number)
    assert (summary["verdict"]["status"], summary["run"]["state"]) == ("ok", "complete")
    assert len(server.log) == 6


@pytest.mark.parametrize(("held", "states"), [(1, ["shutdown", "done"]), (3, ["done"])])
def test_an_agent_that_is_stopped_amid_a_probe_lets_its_request_finish(rig, server, held, states):
    released = threading.Event()
    server.behaviour = lambda *_: len(server.log) == held and not released.wait(60)
    serve = Serve(rig, regions=["eu"])
    add_probe(serve, {"good": server})
    number = start_probe(serve)
    wait_until(lambda: len(server.log) == held)
    serve.agents["eu"].popen.terminate()
    rig.agent("eu").says("joined")
    released.set()

    summary = summary_of(serve, number)
    assert (summary["run"]["state"], summary["regions"]["eu"]["ok"]) == ("complete", 3)
    assert [agent["state"] for agent in summary["agents"]] == states


def test_a_probe_that_hangs_does_not_keep_an_agent_from_stopping(rig, server):
    released = threading.Event()
    server.behaviour = lambda _, request: request in server.log and released.wait(60)
    serve = Serve(rig, regions=["eu"])
    add_probe(serve, {"good": server})
    number = start_probe(serve)
    wait_until(lambda: server.log)
    serve.agents["eu"].popen.terminate()
    serve.agents["eu"].wait()
    released.set()
    assert [row["status"] for row in rig.stored_records(number)] == ["cancelled"]


def test_a_run_typed_by_hand_still_fails_before_its_start(rig, server, other_server):
    other_server.behaviour = lambda handler, _: handler.reply(403, "no") or True
    serve = Serve(rig, regions=["eu"])
    targets = [{"name": "good", "url": server.url}, {"name": "bad", "url": other_server.url}]
    number = serve.detach({"targets": targets, "load": PROBE, **SHORT})
    assert serve.ended(number)["state"] == "failed"
    assert server.log == []
