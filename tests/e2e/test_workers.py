"""With --workers an agent measures on several loops, and sends and reports what one would."""

import contextlib
import json
import os
import signal
import sqlite3
import threading

import pytest

from mock_llm_server import Handler
from processes import wait_until
from serve_process import Serve, spec_for

THREE = ["--workers", 3]


@pytest.fixture
def released():
    event = threading.Event()
    yield event
    event.set()


def hold_requests(server, released):
    server.behaviour = lambda _, request: request in server.log and not released.wait(60)


def answer_in_waves(server, count):
    """Each request waits for that many, so all the loops have some."""
    barrier = threading.Barrier(count)

    def behave(_, request):
        if request in server.log:
            barrier.wait(30)

    server.behaviour = behave


def answer_options(server, respond):
    """Gives a list that grows with each such request."""
    log = []

    class WithOptions(Handler):
        def do_OPTIONS(self):
            log.append(self.path)
            respond(self)

    server.RequestHandlerClass = WithOptions
    return log


def query(rig, statement):
    with contextlib.closing(sqlite3.connect(f"file:{rig.store}?mode=ro", uri=True)) as store:
        return [row[0] for row in store.execute(statement)]


def workers_used(rig):
    events = query(rig, "SELECT strain_json FROM run_agents ORDER BY run, name")
    return [json.loads(event)["workers"] for event in events]


def ids(records):
    return sorted(record["request_id"] for record in records)


def served_ids(server):
    return sorted(request.id for request in server.log)


def test_three_workers_send_the_same_requests_as_one(rig, server):
    spec = spec_for(
        server,
        prompt={"tokens": {"dist": "uniform", "min": 20, "max": 200}},
        output={"tokens": {"dist": "uniform", "min": 2, "max": 20}},
        load={"rate": 300, "requests": 100},
        seed=7,
    )
    sequences = []
    for workers in (1, 3):
        server.requests.clear()
        run = rig.run("--workers", workers, spec=spec)
        assert ids(run.records) == served_ids(server)
        assert (run.summary["all"]["ok"], len(run.summary["agents"])) == (100, 1)
        served = {request.id: request for request in server.log}
        for record in run.records:
            request = served[record["request_id"]]
            assert record["output_tokens"] == request.output_tokens
            assert record["ttft_ms"] >= (request.first_token - request.arrived) * 1000
        sequences.append(
            {
                r["request_id"].split("-", 1)[1]: (r["input_tokens"], r["output_tokens"])
                for r in run.records
            }
        )
    assert sequences[0] == sequences[1]
    due = [
        query(rig, f"SELECT due_us FROM records WHERE run = {run} ORDER BY conversation")
        for run in (1, 2)
    ]
    assert due[0] == due[1]
    assert workers_used(rig) == [1, 3]


@pytest.mark.parametrize("scheme", ["server", "https_server"])
def test_every_request_finds_a_connection_that_the_preflight_opened(
    rig, request, certificate, scheme
):
    server = request.getfixturevalue(scheme)
    options = answer_options(server, lambda handler: handler.reply(204, ""))
    answer_in_waves(server, 8)
    load = {"concurrency": 8, "requests": 40}
    run = rig.run(*THREE, spec=spec_for(server, target={"ca_file": str(certificate)}, load=load))
    assert [(record["status"], record["reused"]) for record in run.records] == [("ok", True)] * 40
    assert (len(server.connections), len(options)) == (8, 7)


def test_a_quota_that_counts_openings_is_asked_only_once(rig, server):
    options = answer_options(
        server, lambda handler: handler.reply(204, "", {"X-RateLimit-Limit": 9})
    )
    run = rig.run(*THREE, spec=spec_for(server, load={"concurrency": 9, "requests": 9}))
    assert (run.summary["all"]["ok"], len(options)) == (9, 1)


def test_a_cap_on_concurrency_holds_for_all_loops_together(rig, server):
    answer_in_waves(server, 4)
    run = rig.run(
        *THREE, spec=spec_for(server, load={"rate": 2000, "concurrency": 4, "requests": 40})
    )
    assert run.summary["all"]["ok"] == 40
    assert len({request.peer for request in server.log}) == 4


def test_a_token_limit_holds_for_all_loops_together(rig, server):
    spec = spec_for(server, load={"concurrency": 6, "duration": "1h"}, limits={"tokens": 2000})
    run = rig.run(*THREE, spec=spec, status=4)
    assert ids(run.records) == served_ids(server)
    assert 1500 < sum(each.input_tokens + each.output_tokens for each in server.requests) <= 2000


def test_each_turn_carries_its_own_answers_and_each_request_has_its_capture(rig, server):
    answer_in_waves(server, 6)
    spec = spec_for(server, load={"concurrency": 6, "requests": 18}, capture="all")
    run = rig.run(*THREE, "--turns", 3, spec=spec)
    served = {request.id: request for request in server.log}
    turns = {(r["conversation"], r["turn"]): served[r["request_id"]] for r in run.records}
    for conversation in range(6):
        said = [message["content"] for message in turns[conversation, 3].body["messages"]]
        assert said[1::2] == [turns[conversation, turn].answer for turn in (1, 2)]
    assert sorted(query(rig, "SELECT request_id FROM captures")) == served_ids(server)


def test_each_target_gets_its_own_requests_and_discovered_model(rig, server, other_server):
    servers = {"one": server, "other": other_server}
    for name, each in servers.items():
        each.models = [name]
        answer_in_waves(each, 3)
    targets = [{"name": name, "url": each.url} for name, each in servers.items()]
    spec = {"targets": targets, "load": {"concurrency": 3, "requests": 12}}
    run = rig.run(*THREE, "--prompt-tokens", 20, "--output-tokens", 3, spec=spec)
    for name, each in servers.items():
        assert ids(r for r in run.records if r["target"] == name) == served_ids(each)
        assert [request.body["model"] for request in each.log] == [name] * 12


def test_a_model_that_is_named_in_the_path_reaches_every_loop(rig, server):
    class Gemini(Handler):
        def do_GET(self):
            self.reply(200, {"models": [{"name": "models/found"}]})

    server.RequestHandlerClass = Gemini
    barrier = threading.Barrier(3)
    server.behaviour = lambda handler, _: barrier.wait(30) >= 0 and not handler.reply(500, "no")
    target = ["--url", server.url, "--api", "gemini", "--no-preflight"]
    run = rig.start_run(*THREE, *target, "--concurrency", 3, "--requests", 3)
    run.popen.wait(60)
    assert [record["http_status"] for record in run.records] == [500] * 3
    assert ["/models/found:" in request.path for request in server.log] == [True] * 3


def test_ctrl_c_cancels_the_requests_of_every_loop(rig, server, released):
    hold_requests(server, released)
    run = rig.start_run(*THREE, spec=spec_for(server, load={"concurrency": 7, "duration": "1h"}))
    wait_until(lambda: len(server.log) == 7)
    run.popen.send_signal(signal.SIGINT)
    assert [record["status"] for record in run.wait(1).records] == ["cancelled"] * 7
    assert ids(run.records) == served_ids(server)


def test_ctrl_c_ends_an_opening_that_hangs(rig, server, released):
    options = answer_options(server, lambda _: released.wait(60))
    run = rig.start_run(*THREE, spec=spec_for(server, load={"concurrency": 7, "duration": "1h"}))
    wait_until(lambda: options)
    run.popen.send_signal(signal.SIGINT)
    assert "it was interrupted" in run.wait(1).err
    assert not server.log


def test_the_end_of_its_lease_cancels_every_loop_of_an_agent(rig, server, released):
    hold_requests(server, released)
    agent = rig.agent("eu", *THREE)
    spec = spec_for(server, load={"concurrency": 5, "duration": "1h"}, lease="2s")
    run = rig.coordinate(1, spec=spec)
    wait_until(lambda: len(server.log) == 5)
    run.kill()
    agent.says("ended after 5 requests: its lease ended")


def test_agents_with_and_without_workers_share_a_run(rig, server):
    rig.agent("eu", *THREE)
    rig.agent("us")
    run = rig.coordinate(2, spec=spec_for(server, load={"concurrency": 12, "requests": 60})).wait()
    assert ids(run.records) == served_ids(server)
    assert [agent["recorded"] for agent in run.summary["agents"]] == [30, 30]
    assert workers_used(rig) == [3, 1]


def test_serve_uses_as_many_workers_as_each_run_can(rig, server):
    serve = Serve(rig, *THREE)
    for users in (1, 2, 8):
        spec = spec_for(server, load={"concurrency": users, "requests": 8})
        assert serve.ended(serve.detach(spec))["state"] == "complete"
    assert workers_used(rig) == [1, 2, 3]


def test_auto_takes_the_cores_that_it_may_run_on(rig, server):
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    spec = spec_for(server, load={"concurrency": 4, "requests": 4})
    rig.run("--workers", "auto", spec=spec, under=one_core)
    assert workers_used(rig) == [1]


def test_the_flag_is_refused_where_it_is_wrong_or_would_do_nothing(rig, server):
    run = ["run", "--url", server.url, "--workers"]
    for value in (0, 65, 1.5, "all"):
        error = rig.ttfleet(*run, value, status=2).err
        assert f"--workers: '{value}' is not `auto`, or a whole number from 1 to 64" in error
    assert "from 1 to 64" in rig.agent("eu", "--workers", 0).wait(2).err
    for elsewhere in (["--on", server.url], ["--listen", rig.address]):
        error = rig.ttfleet(*run, 2, *elsewhere, status=2).err
        assert "give --workers to each ttfleet-agent" in error
    error = rig.ttfleet("serve", "--listen", rig.address, *THREE, status=2).err
    assert "--workers goes with --local-agent" in error
    assert not server.requests
