"""What scripts could rely on in a release is still there. More may come, and words may change."""

import json
import re
import shlex
import shutil
import signal
import urllib.parse
from pathlib import Path

import jsonschema
import pytest
import yaml

from mock_llm_server import MockServer
from processes import Rig, free_port, json_lines, wait_until
from serve_process import Serve, spec_for

pytestmark = pytest.mark.compatibility

EVERY_KEY = Path(__file__).parent / "fixtures/every-spec-key.yaml"
# docs/results.md says that the fields inside these may change.
UNSTABLE_OBJECTS = {"plan", "trends", "symptoms"}
METRICS_PAGE = "vllm:num_requests_waiting 2\nvllm:num_requests_running 4\n"


def fields_of(value, path=""):
    """Each (path, type) in a JSON value. A null has no type, and an integer is also a number."""
    yield path, "present"
    if isinstance(value, dict):
        yield path, "object"
        for key, member in value.items():
            yield from fields_of({} if key in UNSTABLE_OBJECTS else member, f"{path}.{key}")
    elif isinstance(value, list):
        yield path, "array"
        for item in value:
            yield from fields_of(item, f"{path}[]")
    elif value is not None:
        types = {bool: ["boolean"], int: ["integer", "number"], float: ["number"], str: ["string"]}
        yield from ((path, name) for name in types[type(value)])


def assert_keeps_fields(now, then, what):
    assert sorted(set(fields_of(then)) - set(fields_of(now))) == [], what


def test_a_field_that_is_gone_or_of_another_type_is_noticed():
    then = {"runs": [{"id": 1, "cost": 0.5, "reason": None}]}
    assert_keeps_fields({"runs": [{"id": 2, "cost": 1, "reason": "", "new": 1}]}, then, "more")
    for run in (
        {"id": 1, "cost": 0.5},
        {"id": "1", "cost": 0.5, "reason": None},
        {"id": 1.0, "cost": 0.5, "reason": None},
        {"id": 1, "cost": None, "reason": None},
    ):
        with pytest.raises(AssertionError):
            assert_keeps_fields({"runs": [run]}, then, "changed")


def flags_in(help_text):
    """As the words of a command line, with a value for each flag that takes one."""
    flags = re.findall(r"^  (--[\w-]+)( \S)?", help_text, re.MULTILINE)
    assert len(flags) == help_text.count("\n  --") > 0
    return [[flag, "1"] if takes_value else [flag] for flag, takes_value in flags]


def test_each_command_takes_each_flag(rig, old):
    """--help ends a command line that was understood up to there."""
    commands = re.findall(r"^  ([a-z]+)  ", old.ttfleet("--help").out, re.MULTILINE)
    assert {"run", "sim"} < set(commands)
    for program, *words in [["ttfleet-agent"], *(["ttfleet", name] for name in commands)]:
        rig.start(rig.programs / program, *words, "--no-such-flag", "--help").wait(2)
        for flag in flags_in(old.start(old.programs / program, *words, "--help").wait().out):
            rig.start(rig.programs / program, *words, *flag, "--help").wait()
    assert rig.ttfleet("--version").out.startswith("ttfleet ")
    assert rig.start_agent("--version").wait().out.startswith("ttfleet-agent ")


def documented_spec_keys(release):
    """The first column of each table that has the heading Key."""
    text = "".join(
        (release.source / "docs" / page).read_text() for page in ("spec.md", "schedules.md")
    )
    rows = "".join(re.findall(r"^\| Key \|.*\n((?:\|.*\n)+)", text, re.MULTILINE)).splitlines()
    return {key for row in rows for key in re.findall(r"`(\w+)`", row.split("|")[1])}


def test_each_spec_key_is_taken(rig, old, release, certificate):
    """An unknown key is an error, so a spec that passes `check` has none."""
    specs = list(yaml.safe_load_all(EVERY_KEY.read_text()))
    covered = {path.split(".")[-1] for path, _ in fields_of(specs)}
    assert {"url", "errors_for", "cron"} < documented_spec_keys(release) <= covered
    shutil.copytree(release.source / "docs/examples", rig.folder, dirs_exist_ok=True)
    examples = sorted(rig.folder.glob("*.yaml"))
    files = [rig.write(f"spec{index}.json", json.dumps(spec)) for index, spec in enumerate(specs)]
    keys = ["LLM_KEY", "APP_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]
    for file in examples + files:
        for version in (old, rig):
            version.ttfleet("check", file, env=dict.fromkeys(keys, "unused"))
    rig.ttfleet("check", rig.write("wrong.yaml", "target: {url: localhost, no_key: 1}"), status=2)


def fail_one_model(handler, request):
    if fails := request.body["model"] == "broken":
        handler.reply(500, "down")
    return fails


def test_each_exit_status_keeps_its_meaning(rig, old, server):
    server.behaviour = fail_one_model
    limited = rig.write("limited.yaml", "limits: {tokens: 300}")
    run = f"run --url {server.url} --prompt-tokens 20 --output-tokens 2"
    for version, store in ((old, "old.db"), (rig, "new.db")):
        for status, line in [
            (0, f"{run} --requests 3 --slo 'errors < 1%'"),
            (1, f"{run} --requests 1 --model broken --no-preflight --slo 'errors < 1%'"),
            (1, f"run --url 127.0.0.1:{free_port()}"),
            (2, f"{run} --rate -1"),
            (3, f"{run} --requests 3 --slo 'ttft p50 < 1ms'"),
            (4, f"{run} {limited} --requests 99 --slo 'ttft p50 < 1ms'"),
            (0, "report 2"),
            (2, "report 99"),
            (0, "compare 1 1 --fail-over 'errors 1%'"),
            (3, "compare 1 2 --fail-over 'errors 1%'"),
            (2, "history nobody"),
            (2, "no-such-command"),
        ]:
            version.ttfleet(*shlex.split(line), "--db", store, status=status)
        version.start_agent("--no-such-flag").wait(2)
        interrupted = version.start_run("--duration", 60, "--db", store, spec=spec_for(server))
        earlier = len(server.log)
        wait_until(lambda earlier=earlier: len(server.log) > earlier + 2)
        interrupted.popen.send_signal(signal.SIGINT)
        interrupted.wait(4)


def write_varied_runs(rig, server):
    """Runs that between them give each part of a summary."""
    simulator = rig.simulator("--ttft", "1ms", "--itl", "1ms", "--errors", "5%")
    priced = {"url": simulator, "price": {"input": 3, "output": 15}}
    lengths = {"dist": "uniform", "min": 50, "max": 2000}
    parts = [
        {"name": "a", "weight": 1, "tokens": lengths},
        {"name": "b", "weight": 1, "tokens": 30},
    ]
    chat = {
        "name": "chat",
        "target": priced,
        "prompt": {"tokens": {"dist": "mix", "parts": parts}, "turns": 2, "prefix": {"tokens": 99}},
        "output": {"tokens": 3},
        "load": {"stages": [{"rate": rate, "duration": "1s"} for rate in (80, 160)]},
        "slo": ["ttft p50 < 1ms every 1s", "errors < 50%"],
    }
    for region in ("eu", "us"):
        rig.agent(region, "--timezone", "Asia/Tokyo")
    rig.coordinate(2, spec=chat).wait(3)
    rig.run("--requests", 9, spec=spec_for(server, name="chat"))
    scraped = {"name": "scraped", "url": server.url, "metrics_url": f"{server.url}/metrics"}
    rig.run("--rate", 9, "--duration", 1, spec={"targets": [scraped, {"name": "b", **priced}]})
    rig.run("--requests", 2, "--sweep", "concurrency=1,2", spec=spec_for(server))
    search = ["--find-capacity", "--rate", 50, "--requests", 3, "--slo", "ttft p95 < 20s"]
    rig.run(*search, spec=spec_for(server, limits={"tokens": 400}), status=4)
    broken = ["--model", "broken", "--no-preflight", "--requests", 1]
    rig.run(*broken, spec=spec_for(server), status=1)


@pytest.fixture(scope="module")
def store_of_release(release, tmp_path_factory):
    rig, server = Rig(tmp_path_factory.mktemp("store")).using(release.programs), MockServer()
    server.behaviour = fail_one_model
    server.metrics_page = METRICS_PAGE
    try:
        write_varied_runs(rig, server)
    finally:
        rig.close()
        server.stop()
    return rig.store


@pytest.fixture
def outputs(rig, old, store_of_release):
    """Gives what this build and the release print, each from its own copy of the store."""
    for name in ("new.db", "old.db"):
        shutil.copy(store_of_release, rig.folder / name)

    def run_both(line):
        words = shlex.split(line)
        return rig.ttfleet(*words, "--db", "new.db").out, old.ttfleet(*words, "--db", "old.db").out

    return run_both


def only_fields_of(then, now):
    return [{key: new[key] for key in old} for old, new in zip(then, now, strict=True)]


def drop_size_warning(fields):
    """A run is no longer warned of its size alone, so it may now have no finding at all."""
    if "findings" in fields:
        fields["findings"] = [
            item for item in fields["findings"] if item["code"] != "too_few_samples"
        ]
    return fields


def test_a_store_of_the_release_opens_whole_and_gives_each_field(rig, outputs):
    now, then = (json.loads(text)["runs"] for text in outputs("runs --format json"))
    counts = [{key: run[key] for key in ("id", "name", "state", "requests", "ok")} for run in then]
    assert only_fields_of(counts, now) == counts
    rig.write("chat.jsonl", outputs("report 1 --format jsonl")[1])
    lines = [
        "runs --format json",
        "report 1 --format vllm",
        "report 1 --from 500ms --to 1.5s --format json",
        "report chat.jsonl --format json",
        "compare 1 1 --fail-over 'ttft p50 10%' --fail-over 'errors 1%' --format json",
        "compare chat.jsonl chat@last --format json",
        "history chat --timezone local --format json",
        "history chat --metric errors --by day --format json",
    ]
    for number in (run["id"] for run in counts):
        lines.append(f"report {number} --format json")
        now, then = map(json_lines, outputs(f"report {number} --format jsonl"))
        assert only_fields_of(then, now) == then
    for line in lines:
        now, then = outputs(line)
        assert_keeps_fields(json.loads(now), json.loads(then, object_hook=drop_size_warning), line)
    assert json.loads(outputs("report 1 --format json")[1], object_hook=drop_size_warning)[
        "findings"
    ]

    now, then = (text.splitlines()[0].split(",") for text in outputs("report 1 --format csv"))
    assert set(then) <= set(now)
    for line in ("report 1 --format md", "report 1 --format html", "history chat --format html"):
        assert all("chat" in text for text in outputs(line))


def test_a_new_run_gives_each_field_of_a_record(rig, old, server):
    then, now = (version.run("--requests", 3, spec=spec_for(server)) for version in (old, rig))
    assert_keeps_fields(now.records, then.records, "run --records")
    assert set(then.summary) <= set(now.summary)


def use_each_route(rig, server, store):
    """Gives the status and text of each answer, by method and route, and the commands' JSON."""
    serve = Serve(rig, "--db", store, "--timezone", "Asia/Tokyo")
    answers = {}

    def call(method, route, body=None, query=""):
        route = route if route.startswith("/") else f"/api/v1/{route}"
        path = route.format(run=1, name="probe") + query
        answers[method, route] = serve.request(method.upper(), path, body)

    soak = spec_for(server, shared=True, load={"rate": 20, "duration": 60})
    call("post", "runs", {"spec": soak, "preflight": True, "wait": 60, "agents": 1})
    wait_until(lambda: any(row["ttft_p50_ms"] for row in serve.run(1)["progress"]["rows"]))
    wait_until(lambda: serve.get("agents")["agents"][0]["clock_error_ms"] is not None)
    wait_until(lambda: serve.get("agents")["agents"][0]["cpu"] is not None)
    for route in ("runs/{run}", "agents"):
        call("get", route)
    call("post", "runs/{run}/stop")
    serve.ended(1)
    schedule = {"every": "1s", "budget": {"tokens": 1e6}}
    probe = spec_for(
        server, name="probe", schedule=schedule, slo="errors < 1%", load={"requests": 3}
    )
    probe["target"]["price"] = {"input": 1, "output": 2}  # without one, no cost is known
    call("post", "schedules", {"spec": probe, "replace": True})
    wait_until(lambda: any(slot["met"] for slot in serve.slots("probe")))
    for route in ("/healthz", "/metrics", "openapi.json", "schedules", "schedules/{name}"):
        call("get", route)
    call("get", "runs", query="?limit=1&name=run")
    call("get", "runs/{run}/report", query="?format=json&from=0s&to=1s")
    call(
        "get", "comparison", query="?before=1&after=2&fail_over=" + urllib.parse.quote("errors 1%")
    )
    call("get", "history/{name}", query="?metric=e2e&percentile=50&by=day&timezone=local&from=1d")
    listings = (["agents"], ["schedule", "list"], ["schedule", "list", "probe"])
    printed = [json.loads(serve.ttfleet(*words, "--format", "json").out) for words in listings]
    call("delete", "schedules/{name}")
    printed.append(json.loads(serve.request("GET", "runs/99")[1]))
    serve.stop()
    return answers, printed


def parameters_of(api):
    return {
        (method, route, parameter["name"])
        for route, methods in api["paths"].items()
        for method, operation in methods.items()
        for parameter in operation.get("parameters", [])
        if parameter.get("in") == "query"
    } | {("body", name) for name in api["components"]["schemas"]["Submission"]["properties"]}


def prometheus_names(page):
    """Each metric with its type, and each series' name with each of its labels."""
    types = set(re.findall(r"^# TYPE (\S+) (\S+)", page, re.MULTILINE))
    series = re.findall(r"^(\w+)\{(.*)\}", page, re.MULTILINE)
    return types | {
        (name, label) for name, labels in series for label in re.findall(r'(\w+)="', labels)
    }


def test_each_route_answers_with_each_field(rig, old, server):
    then, printed_then = use_each_route(old, server, "old.db")
    now, printed_now = use_each_route(rig, server, "new.db")
    for new, released in zip(printed_now, printed_then, strict=True):
        assert_keeps_fields(new, released, "a command's JSON, or an error's")

    api, api_now = (
        json.loads(answers["get", "/api/v1/openapi.json"][1]) for answers in (then, now)
    )
    assert parameters_of(api) - parameters_of(api_now) == set()
    for route, methods in api["paths"].items():
        for method, operation in methods.items():
            (status, text), (old_status, old_text) = now[method, route], then[method, route]
            assert status == old_status < 300, (method, route, text)
            if route == "/metrics":
                assert ("ttfleet_requests_total", "status") in prometheus_names(old_text)
                assert prometheus_names(old_text) - prometheus_names(text) == set()
            elif route != "/api/v1/openapi.json":
                content = operation["responses"][str(status)]["content"]["application/json"]
                schema = {**content["schema"], "components": api["components"]}
                jsonschema.validate(json.loads(text), schema)
                # A summary's fields depend on its run's timing; the test of the store holds them.
                if not route.endswith(("/report", "/comparison")):
                    assert_keeps_fields(json.loads(text), json.loads(old_text), (method, route))
