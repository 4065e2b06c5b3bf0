"""What a restarted `serve` carries on with: live counts, sampling, sweeps and waiting runs."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

from processes import wait_until
from serve_process import Serve, spec_for

SOAK = {"rate": 100, "arrival": "constant", "duration": "10m"}
CLIENTS_KEY = "clients-own-secret"
SERVES_KEY = "serves-own-secret"


def in_store(rig, statement):
    with closing(sqlite3.connect(rig.store)) as store, store:
        return store.execute(statement).fetchall()


def count_stored_submissions(rig):
    tables = "SELECT run_key FROM submissions UNION SELECT run_key FROM submission_files"
    return len(in_store(rig, tables))


class Gate:
    """Holds the server's answers while `closes` says so, until it is opened for good."""

    def __init__(self, closes):
        self.closes = closes
        self.reached = threading.Event()
        self.opened = threading.Event()

    def __call__(self, _handler, request):
        if self.closes(request):
            self.reached.set()
            self.opened.wait()


def test_live_counts_carry_on_from_what_is_stored(rig, server):
    gate = Gate(lambda request: request in server.log[30:])

    def fail_every_third(handler, request):
        gate(handler, request)
        fails = request in server.log[2::3]
        if fails:
            handler.reply(500, {"error": "no"})
        return fails

    def live_view():
        progress = serve.run(number)["progress"]
        rows = [(row["ended"], row["failed"], bool(row["ttft_p50_ms"])) for row in progress["rows"]]
        return rows, progress["errors"], progress["fraction"], "restart" in progress["text"]

    server.behaviour = fail_every_third
    serve = Serve(rig, regions=["eu"])
    number = serve.detach(spec_for(server, load={"concurrency": 1, "requests": 60}))
    wait_until(lambda: live_view() == ([(30, 10, True)], 10, 0.5, False))
    serve.process.kill()
    serve.start()
    wait_until(lambda: live_view() == ([(30, 10, True)], 10, 0.5, False))

    first_gate, gate = gate, Gate(lambda request: request in server.log[45:])
    first_gate.opened.set()
    wait_until(lambda: live_view() == ([(45, 15, True)], 15, 0.75, False))
    gate.opened.set()
    assert serve.ended(number)["requests"] == 60


def test_a_sweep_goes_on_with_its_file_its_budget_and_a_key_of_serve(rig, server):
    gate = server.behaviour = Gate(lambda request: request in server.log[5:6])
    allowing = ["--allow-key", "OWN_KEY=127.0.0.1"]
    serve = Serve(rig, *allowing, regions=["eu"], env={"OWN_KEY": SERVES_KEY})
    prompts = rig.write("prompts.txt", "Tell me about owls.\n")
    spec = spec_for(
        server,
        target={"api_key_env": "OWN_KEY"},
        prompt={"file": prompts.name},
        output={"tokens": 100},
        load={"requests": 4},
        limits={"tokens": 1700},
    )
    server.itl = 0
    number = serve.detach(spec, "--no-preflight", "--sweep", "concurrency=1,1,1,1,1,1")
    assert gate.reached.wait(60)
    serve.stop()
    prompts.unlink()
    assert count_stored_submissions(rig) == 1
    assert not any(SERVES_KEY.encode() in file.read_bytes() for file in rig.store.parent.iterdir())
    gate.opened.set()
    serve.start(*allowing)

    assert "limit" in serve.ended(number)["reason"]
    steps = rig.stored_summary(number)["sweep"]["steps"]
    assert [step["all"]["ok"] for step in steps[:3]] == [4, 4, 4]
    assert len(steps) == 4
    assert sum(request.input_tokens + request.output_tokens for request in server.log) <= 1700
    assert all("owls" in request.text for request in server.log)
    assert {request.headers["Authorization"] for request in server.log} == {f"Bearer {SERVES_KEY}"}
    assert count_stored_submissions(rig) == 0


def test_a_search_that_was_between_two_steps_keeps_its_bounds(rig, server):
    """Each step is two requests, and only the second step fails."""
    gate = Gate(lambda request: len(server.log) == 6 and request not in server.log)

    def fail_second_step(handler, request):
        gate(handler, request)
        fails = request in server.log[2:4]
        if fails:
            handler.reply(500, {"error": "no"})
        return fails

    server.behaviour = fail_second_step
    serve = Serve(rig)
    load = {"rate": 100, "arrival": "constant", "requests": 2}
    number = serve.detach(spec_for(server, load=load, slo=["errors < 1%"]), "--find-capacity")
    assert gate.reached.wait(60)
    serve.process.kill()
    gate.opened.set()
    # As if it had been killed a moment earlier, before the fourth step had its agents.
    in_store(rig, "DELETE FROM run_agents WHERE run = (SELECT max(id) FROM runs)")
    serve.start()

    assert serve.ended(number)["state"] == "complete"
    sweep = rig.stored_summary(number)["sweep"]
    steps = sorted(sweep["steps"], key=lambda step: step["id"])
    assert [step["value"] for step in steps] == [100, 200, 141, 168, 183, 191]
    assert [step["value"] for step in steps if step["all"]["ok"] != 2] == [200]
    assert sweep["capacity"]["fails_at"] == 200


def test_runs_that_waited_go_on_in_order_unless_they_need_a_key_that_is_gone(rig, server):
    serve = Serve(rig, "--allow-key", "OWN_KEY=127.0.0.1", env={"OWN_KEY": SERVES_KEY})
    soak = serve.under_load(serve.detach(spec_for(server, load=SOAK)))

    def submit(*flags, **target):
        spec = serve.spec_file(spec_for(server, target=target, load={"requests": 2}))
        return int(serve.ttfleet("run", spec, "--detach", *flags, env={"KEY": CLIENTS_KEY}).out)

    first = submit()
    sweep = submit("--sweep", "concurrency=1,2")
    with_key = f"target:\n  url: {server.url}?key={CLIENTS_KEY}\nload: {{requests: 2}}"
    replaced = rig.write("replaced.yaml", with_key)
    last = int(serve.ttfleet("run", replaced, "--detach", "--url", server.url).out)
    reasons = {
        submit(api_key_env="KEY"): "while it waited, and it cannot go on: its client's key KEY was",
        submit("--sweep", "concurrency=1,2", api_key_env="KEY"): "before its last step, and it",
        submit(headers={"X-Api-Key": CLIENTS_KEY}): "a value in `headers` may be a key",
        submit(url=f"{server.url}?code=abc"): "a value in `url` may be a key",
        submit(api_key_env="OWN_KEY"): "serve has no key OWN_KEY",
    }
    serve.process.kill()
    for file in rig.store.parent.iterdir():
        assert CLIENTS_KEY.encode() not in file.read_bytes()
        assert SERVES_KEY.encode() not in file.read_bytes()
    serve.start()

    for number, reason in reasons.items():
        assert reason in serve.run(number)["reason"]
    assert [serve.run(number)["state"] for number in (soak, first)] == ["running", "waiting"]
    serve.ttfleet("stop", soak)
    runs = [serve.ended(number) for number in (first, sweep, last)]
    assert [(run["state"], run["requests"]) for run in runs] == [
        ("complete", 2),
        ("complete", 4),
        ("complete", 2),
    ]
    assert runs[0]["ended_at"] < runs[1]["ended_at"] < runs[2]["ended_at"]
    assert count_stored_submissions(rig) == 0


def mean_queue_length(rig):
    metrics = rig.stored_summary(1).get("server_metrics")
    return metrics["mean_waiting"] if metrics else 0


def start_by_client(serve, spec):
    serve.detach(spec)


def start_by_schedule(serve, spec):
    serve.add(spec, "--every", "1s")


@pytest.mark.parametrize("start", [start_by_client, start_by_schedule])
def test_a_servers_metrics_are_sampled_again(rig, server, start):
    server.metrics_page = "vllm:num_requests_waiting 2\n"
    serve = Serve(rig, regions=["eu"])
    target = {"metrics_url": f"{server.url}/metrics"}
    start(serve, spec_for(server, name="soak", target=target, load={"rate": 5, "duration": "10m"}))
    wait_until(lambda: server.log and mean_queue_length(rig) == 2)
    serve.process.kill()
    server.metrics_page = "vllm:num_requests_waiting 7\n"
    serve.start()

    wait_until(lambda: 2 < mean_queue_length(rig) < 7)
    assert [run["state"] for run in serve.get("runs")["runs"]] == ["running"]


def test_a_scheduled_run_whose_prompts_have_changed_takes_no_new_agent(rig, server):
    """The new agent would send other prompts than the rest of the run has."""
    rig.write("prompts.txt", "Tell me about owls.\n")
    spec = spec_for(
        server,
        name="soak",
        prompt={"file": "prompts.txt"},
        load={"rate": 5, "duration": "10m"},
        schedule={"every": "1s"},
    )
    file = rig.write("soak.yaml", json.dumps(spec))
    serve = Serve(rig, file, regions=["eu"])
    wait_until(lambda: server.log)
    serve.process.kill()
    serve.start(file)
    assert "no new agent" not in serve.process.err

    serve.process.kill()
    rig.write("prompts.txt", "Tell me about bats.\n")
    serve.start(file)
    assert "can take no new agent" in serve.process.err
    assert "its prompts or its trace have changed" in serve.process.err
    stored = serve.run(1)["requests"]
    wait_until(lambda: serve.run(1)["requests"] > stored)
    assert all("owls" in request.text for request in server.log)
