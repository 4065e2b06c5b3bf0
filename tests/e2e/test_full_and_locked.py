"""An agent that has all the runs that it takes, and a store that another process has locked."""

import contextlib
import json
import sqlite3

from processes import wait_until
from serve_process import Serve, spec_for

RUNS_AN_AGENT_TAKES = 8
SOAK = {"rate": 5, "arrival": "constant", "duration": "10m"}
TWO_REQUESTS = {"requests": 2}


def submit(serve, spec, **options):
    status, text = serve.request("POST", "runs", {"spec": spec, **options})
    assert status == 201, text
    return json.loads(text)["id"]


def test_the_ninth_shared_run_waits_for_room_and_blocks_no_other(rig, server):
    def submit_shared(region, load, **options):
        return submit(serve, spec_for(server, shared=True, regions=[region], load=load), **options)

    serve = Serve(rig, regions=["eu", "us"])
    soaks = [submit_shared("eu", SOAK) for _ in range(RUNS_AN_AGENT_TAKES)]
    for soak in soaks:
        serve.under_load(soak)
    ninth = submit_shared("eu", TWO_REQUESTS)

    impatient = serve.ended(submit_shared("eu", TWO_REQUESTS, wait=1))
    assert (impatient["state"], impatient["requests"]) == ("failed", 0)
    assert "no room for another run" in impatient["reason"]
    assert serve.ended(submit_shared("us", TWO_REQUESTS))["state"] == "complete"
    assert serve.run(ninth)["state"] == "waiting"

    serve.ttfleet("stop", soaks[0])
    run = serve.ended(ninth)
    assert (run["state"], run["ok"]) == ("complete", 2)
    assert {serve.run(soak)["state"] for soak in soaks[1:]} == {"running"}


def test_more_shared_runs_than_an_agent_takes_are_due_at_once_and_all_run(rig, server):
    """They wait for an agent that is not there yet, so that all find it free at one instant."""
    serve = Serve(rig, regions=["us"])
    spec = spec_for(server, shared=True, regions=["eu"], load=TWO_REQUESTS)
    numbers = [submit(serve, spec) for _ in range(2 * RUNS_AN_AGENT_TAKES + 1)]
    rig.agent("eu")
    runs = [serve.ended(number) for number in numbers]
    assert [(run["state"], run["ok"]) for run in runs] == [("complete", 2)] * len(numbers)
    assert len({request.id for request in server.log}) == len(server.log) == 2 * len(numbers)


@contextlib.contextmanager
def locked_store(rig):
    with contextlib.closing(sqlite3.connect(rig.store, timeout=30, isolation_level=None)) as store:
        store.execute("BEGIN IMMEDIATE")
        yield


def assert_has_each_request_once(rig, server, number):
    stored = sorted(record["request_id"] for record in rig.stored_records(number))
    assert stored == sorted(request.id for request in server.log)


def test_a_run_goes_on_and_ends_while_the_store_is_locked_and_loses_nothing(rig, server):
    """Its load lasts 25 s, which is longer than any one wait of SQLite's for a lock."""
    serve = Serve(rig, regions=["eu"])
    load = {"rate": 8, "arrival": "constant", "requests": 200}
    number = serve.under_load(submit(serve, spec_for(server, load=load)))
    with locked_store(rig):
        serve.process.says("has locked the store")
        wait_until(lambda: len(server.log) == 200, 60)
        run = serve.run(number)
        assert run["state"] == "running"
        assert run["requests"] < 200
    run = serve.ended(number)
    assert (run["state"], run["ok"]) == ("complete", 200)
    assert "is free again" in serve.process.err
    assert_has_each_request_once(rig, server, number)


def test_serve_stops_while_the_store_is_locked_and_gets_the_records_afterwards(rig, server):
    serve = Serve(rig, regions=["eu"])
    load = {"rate": 10, "arrival": "constant", "requests": 100}
    number = serve.under_load(submit(serve, spec_for(server, load=load)))
    with locked_store(rig):
        serve.process.says("has locked the store")
        serve.stop()
    serve.start()
    run = serve.ended(number)
    assert (run["state"], run["ok"]) == ("complete", 100)
    assert_has_each_request_once(rig, server, number)
