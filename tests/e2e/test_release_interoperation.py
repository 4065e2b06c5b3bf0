"""This build works with each release: as its agent, coordinator, client and successor."""

import json
from collections import Counter

import pytest

from make_fixture import store_interrupted_run
from processes import json_lines, wait_until
from serve_process import Serve, spec_for

pytestmark = pytest.mark.compatibility

PARTS = [
    {"name": "short", "weight": 3, "tokens": {"dist": "uniform", "min": 20, "max": 60}},
    {"name": "long", "weight": 1, "tokens": {"dist": "lognormal", "mean": 300, "stddev": 90}},
]
STAGES = [{"rate": 30, "duration": "500ms"}, {"rate": 90, "duration": "500ms", "ramp": True}]
WORKLOADS = {
    "weights": {
        "regions": {"old": 2, "new": 1},
        "prompt": {"tokens": {"dist": "normal", "mean": 80, "stddev": 20, "min": 30}},
        "load": {"rate": 100, "arrival": "gamma", "requests": 60, "warmup": 6},
    },
    "stages": {
        "prompt": {"tokens": {"dist": "mix", "parts": PARTS}},
        "output": {"tokens": 6, "hang_up": {"share": "20%", "after": 2}},
        "load": {"stages": STAGES},
    },
    "conversations": {
        "prompt": {"tokens": 30, "turns": 3, "prefix": {"tokens": 80, "groups": 3}},
        "load": {"concurrency": 2, "requests": 24},
    },
    "prompt-file": {"prompt": {"file": "prompts.txt"}, "load": {"rate": 50, "requests": 10}},
    "trace": {"prompt": {}, "output": {}, "load": {"trace": "trace.jsonl"}},
}
# What the plan alone decides about a request, whichever version sends it.
PLANNED_FIELDS = [
    "region",
    "warmup",
    "stage",
    "part",
    "prefix_group",
    "conversation",
    "turn",
    "status",
    "asked_input_tokens",
    "asked_output_tokens",
]


@pytest.fixture(params=["old-coordinator", "new-coordinator"])
def sides(request, rig, old):
    """The coordinator's rig, and that of the other version."""
    return (old, rig) if request.param == "old-coordinator" else (rig, old)


def write_workload_files(rig):
    rig.write("prompts.txt", "¿uno?\ndos\ntres\n")
    rows = [{"timestamp": 20 * n, "input_length": 40 + n, "output_length": 3} for n in range(20)]
    rig.write("trace.jsonl", "\n".join(map(json.dumps, rows)))


def planned_requests(records):
    return Counter(tuple(record[field] for field in PLANNED_FIELDS) for record in records)


def due_times(run):
    return sorted(record["due"] - run.summary["run"]["started_at"] for record in run.records)


def assert_matches_the_server(records, server):
    served = {request.id: request for request in server.log}
    assert sorted(record["request_id"] for record in records) == sorted(served)
    assert len(served) == len(server.log)
    for record in records:
        if record["status"] == "ok":
            request = served[record["request_id"]]
            assert record["input_tokens"] == request.input_tokens
            assert record["output_tokens"] == request.output_tokens


def run_over_tls(coordinator, server, workload, agent_rigs):
    """With one agent in each region, which joins by the invite that lies in the folder."""
    server.requests.clear()
    run = coordinator.coordinate(2, "--fleet", "fleet", spec=spec_for(server, **workload))
    run.says("waiting for")
    agents = [rig.start_agent(f"fleet-{region}.invite") for region, rig in agent_rigs.items()]
    run.wait()
    for agent in agents:
        agent.popen.terminate()
        agent.wait()
    assert_matches_the_server(run.records, server)
    assert [(agent["state"], agent["missing"]) for agent in run.summary["agents"]] == [
        ("done", 0)
    ] * 2
    return run


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_mixed_fleet_sends_what_the_release_alone_does(rig, old, server, name):
    write_workload_files(rig)
    for region in ("old", "new"):
        old.invite(region)
    workload = WORKLOADS[name]
    expected = run_over_tls(old, server, workload, {"old": old, "new": old})
    assert {record["region"] for record in expected.records} == {"old", "new"}
    for coordinator in (old, rig):
        run = run_over_tls(coordinator, server, workload, {"old": old, "new": rig})
        assert planned_requests(run.records) == planned_requests(expected.records)
        if "concurrency" not in workload["load"]:
            assert due_times(run) == pytest.approx(due_times(expected), abs=0.001)


def test_a_fleet_folder_of_the_release_still_invites_and_revokes(rig, old, server):
    old.invite("revoked")
    old.ttfleet("fleet", "revoke", "revoked", "--fleet", "fleet")
    run = rig.coordinate(1, "--fleet", "fleet", spec=spec_for(server))
    assert "revoked" in old.start_agent("fleet-revoked.invite").wait(1).err
    old.start_agent(rig.invite("invited"))
    assert {record["region"] for record in run.wait().records} == {"invited"}


@pytest.mark.parametrize(
    ("budget", "limits", "state"),
    [
        ({"tokens": 5}, {"cost": 9000}, "spent"),
        ({"cost": 5}, {"tokens": 9000}, "spent"),
        ({"cost": 9000}, {"tokens": 5}, "active"),
    ],
)
def test_a_schedule_learns_which_limit_was_too_small_for_the_preflight(
    sides, server, budget, limits, state
):
    coordinator, other = sides
    serve = Serve(coordinator, regions=["eu"], agent_rig=other)
    priced = {"price": {"input": 1e6, "output": 1e6}}
    schedule = {"every": "1s", "budget": budget}
    serve.add(spec_for(server, name="probe", schedule=schedule, limits=limits, target=priced))
    serve.process.says("fell short")
    assert serve.get("schedules/probe")["state"] == state
    assert server.requests == []


def test_the_command_line_drives_a_serve_of_the_other_version(sides, server):
    coordinator, client = sides
    serve = Serve(coordinator, token="secret")
    env = {"TTFLEET_URL": serve.url, "TTFLEET_TOKEN": "secret", "KEY": "sk-client"}

    def ask(*words, status=0):
        return client.ttfleet(*words, status=status, env=env).out

    write_workload_files(client)
    spec = spec_for(server, name="a", target={"api_key_env": "KEY"}, prompt={"file": "prompts.txt"})
    run = client.run("--requests", 6, "--slo", "ttft p95 < 1ms", spec=spec, status=3, env=env)
    assert_matches_the_server(run.records, server)
    assert run.summary["all"]["ok"] == 6
    assert {request.headers["Authorization"] for request in server.log} == {"Bearer sk-client"}
    sweep = client.run("--requests", 2, "--sweep", "concurrency=1,2", spec=spec, env=env)
    assert [step["all"]["ok"] for step in sweep.summary["sweep"]["steps"]] == [2, 2]

    assert json_lines(ask("report", 1, "--format", "jsonl")) == run.records
    assert "ttft p95 < 1ms" in ask("report", 1)
    assert server.url in ask("runs")
    assert "local" in ask("agents")
    assert "local" in ask("history", "a", "--by", "day")
    assert "local" in ask("compare", 1, 1, "--fail-over", "errors 1%")
    ask("report", 99, status=2)

    soak = serve.spec_file(spec_for(server, load={"rate": 20, "duration": "60s"}))
    number = serve.under_load(int(ask("run", soak, "--detach")))
    ask("stop", number)
    assert serve.ended(number)["state"] == "incomplete"

    ask("schedule", "add", soak, "--name", "later", "--cron", "@yearly")
    assert "later" in ask("schedule", "list")
    assert "later" in ask("schedule", "list", "later")
    ask("schedule", "rm", "later")
    assert serve.get("schedules")["schedules"] == []


def test_a_spool_of_the_release_is_delivered(rig, old, server):
    served = store_interrupted_run(old, server)

    def stored_ids():
        return sorted(record["request_id"] for record in rig.stored_records("killed@last"))

    assert len(stored_ids()) < len(served)
    serve = Serve(rig, regions=["us"])
    rig.agent("eu", "--state", "spool")
    wait_until(lambda: stored_ids() == served)
    assert serve.ended("killed@last")["state"] == "complete"


def test_a_run_and_a_schedule_go_on_across_an_upgrade_of_serve(rig, old, server):
    serve = Serve(old, regions=["eu", "us"])
    load = {"rate": 40, "arrival": "constant", "duration": "5s"}
    number = serve.under_load(serve.detach(spec_for(server, load=load)))
    rig.write("prompts.txt", "remembered\n")
    probe = spec_for(server, name="probe", prompt={"file": "prompts.txt"}, slo="errors < 1%")
    serve.add(probe, "--every", "1s")
    serve.stop()
    (rig.folder / "prompts.txt").unlink()
    serve.rig = rig
    serve.start()
    run = serve.ended(number)
    assert (run["state"], run["ok"]) == ("complete", 200)
    wait_until(lambda: any(slot["met"] for slot in serve.slots("probe")))
    assert any(request.text.endswith("remembered") for request in server.log)
