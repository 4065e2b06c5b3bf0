"""The routes that help to write a spec: its schema, the presets, a check, and stored specs."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from serve_process import Serve, probe_for, spec_for

REPOSITORY = Path(__file__).parents[2]
PRICE = {"input": 1000, "output": 2000, "currency": "USD"}
SECRET = "a-secret-that-must-not-show"


def post(serve, path, body, status=200):
    answered, text = serve.request("POST", path, body)
    assert answered == status, text
    return json.loads(text)


def check(serve, spec, **more):
    return post(serve, "check", {"spec": spec, **more})


def documented_specs():
    """The examples, and each block of YAML in the docs that names a target."""
    files = [
        *REPOSITORY.glob("docs/examples/*.yaml"),
        REPOSITORY / "tests/e2e/fixtures/every-spec-key.yaml",
    ]
    texts = [path.read_text() for path in files]
    for page in REPOSITORY.glob("docs/**/*.md"):
        blocks = re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
        texts += [block for block in blocks if re.search(r"^targets?:", block, re.MULTILINE)]
    return [spec for text in texts for spec in yaml.safe_load_all(text)]


def test_the_schema_accepts_documented_specs_and_presets_and_rejects_mistakes(rig):
    serve = Serve(rig)
    schema = serve.get("spec.schema.json")
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    presets = serve.get("presets")["presets"]
    assert [*(each["name"] for each in presets), None] == schema["properties"]["preset"]["enum"]
    further_forms = {"alerts": {"remind": "never"}, "load": {"trace": {"file": "t"}}}
    specs = [*documented_specs(), *(preset["spec"] for preset in presets), further_forms]
    assert len(specs) > 40
    for spec in specs:
        validator.validate(spec)
    for mistake in [
        "tagret: {}",
        "targets: [{ulr: x}]",
        "target: {api: soap}",
        "target: {stream: maybe}",
        "prompt: {tokens: {dist: mix, parts: [{tokens: {men: 1}}]}}",
        "load: {concurrency: 0}",
        "load: {rate: fast}",
        "load: {duration: 3 weeks}",
        "load: {trace: {flie: t}}",
    ]:
        assert not validator.is_valid(yaml.safe_load(mistake)), mistake


def test_a_check_estimates_runs_sweeps_and_schedules_and_sends_nothing(rig, server):
    serve = Serve(rig, regions=["eu", "us"])
    load = {"rate": 2, "duration": "10s", "arrival": "constant"}
    spec = spec_for(server, target={"price": PRICE}, load=load)
    assert check(serve, spec)["estimate"] == {
        **{"regions": 2, "steps": 1, "requests": 20, "input_tokens": 400, "output_tokens": 60},
        **{"cost": pytest.approx(0.52), "currency": "USD", "duration_s": 10},
        **{"cost_by_the_hour": None, "is_open_ended": False, "has_more_steps": False},
    }
    swept = check(serve, spec, sweep="rate=2,4")["estimate"]
    assert (swept["steps"], swept["requests"], swept["duration_s"]) == (2, 60, 20)
    assert check(serve, spec_for(server))["estimate"]["cost"] is None
    rented = spec_for(server, target={"price": {"hour": 36}}, load=load)
    swept = check(serve, rented, sweep="rate=2,4")["estimate"]
    assert (swept["cost"], swept["cost_by_the_hour"]) == (None, pytest.approx(0.2))
    assert check(serve, {**rented, "load": None})["estimate"]["cost_by_the_hour"] is None

    doubtful = {**spec, "regions": ["eu", "mars"], "limits": {"tokens": 99, "cost": 0.1}}
    kinds = [warning["kind"] for warning in check(serve, doubtful)["warnings"]]
    assert kinds == ["no_agent", "token_limit", "cost_limit"]

    hourly = check(serve, {**spec, "name": "hourly", "schedule": {"every": "1h"}})["schedule"]
    assert (hourly["runs_per_day"], len(hourly["next"]), hourly["replaces"]) == (24, 5, False)
    assert (serve.get("runs")["runs"], serve.get("schedules")["schedules"]) == ([], [])
    assert server.requests == []


def test_a_check_gives_the_error_of_the_real_request_and_its_place(rig, server):
    serve = Serve(rig)
    secret_header = {"headers": {"Authorization": SECRET}}
    for path, spec, key, line in [
        ("runs", "target: {url: localhost}\nload: {rate: fast}", "load.rate", None),
        ("runs", spec_for(server, slo=["errors < 1%", "soon"]), "slo[1]", None),
        ("runs", "name: a\nload: {rate: 1\n", None, 3),
        ("runs", "name: a\nname: b\n", None, 2),
        ("schedules", probe_for(server, schedule={"cron": "61 * * * *"}), "schedule.cron", None),
        ("schedules", probe_for(server, target=secret_header), None, None),
    ]:
        answer = check(serve, spec)
        error = answer["error"]
        assert (error["key"], error["line"], answer["estimate"]) == (key, line, None)
        assert error["text"] == post(serve, path, {"spec": spec}, 400)["error"]
        assert error["text"].endswith(error["cause"])

    serve.add(probe_for(server))
    assert check(serve, probe_for(server))["error"]["key"] == "name"
    assert check(serve, probe_for(server), replace=True)["schedule"]["replaces"]


def test_a_check_uses_no_file_command_or_credentials_of_serve(rig, server):
    env = {"ALLOWED": SECRET, "OTHER": SECRET, "AWS_REGION": "eu-west-9"}
    env |= {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": SECRET}
    serve = Serve(rig, "--allow-key", "ALLOWED=127.0.0.1", env=env)
    path = str(rig.write("private.txt", SECRET))
    trace = rig.folder / "the-command-ran"
    for key, more in [
        ("target.api_key_command", {"target": {"api_key_command": f"touch {trace}; echo k"}}),
        ("target.api_key_file", {"target": {"api_key_file": path}}),
        ("target.api_key_env", {"target": {"api_key_env": "OTHER"}}),
        ("target.headers.X-Key", {"target": {"headers": {"X-Key": "${OTHER}"}}}),
        ("target.aws", {"target": {"aws": {"service": "bedrock"}}}),
        ("target.ca_file", {"target": {"ca_file": path}}),
        ("prompt.file", {"prompt": {"file": path}}),
        ("prompt.system_file", {"prompt": {"system_file": path}}),
        ("load.trace", {"load": {"trace": path}}),
    ]:
        for spec in (spec_for(server, **more), probe_for(server, **more)):
            answer = check(serve, spec)
            assert answer["error"]["key"] == key
            assert SECRET not in json.dumps(answer)
            assert "eu-west-9" not in json.dumps(answer)
    assert not trace.exists()

    in_url = {"url": server.url + "?key=${ALLOWED}", "api_key_env": "ALLOWED"}
    answer = check(serve, spec_for(server, target=in_url))
    assert answer["error"] is None
    assert SECRET not in json.dumps(answer)
    assert server.requests == []


def test_the_spec_of_a_run_is_masked_and_means_what_was_written(rig, server):
    serve = Serve(rig)
    text = f"""
        labels: {{build: 1.10, cached: no}}
        preset: mlperf-llama3.1-8b
        target: {{url: "{server.url}", model: 3.10, headers: {{Authorization: {SECRET}}}}}
        load: {{requests: 1, rate: 100.1}}
    """
    run = post(serve, "runs", {"spec": text, "preflight": False}, 201)["id"]
    stored = serve.get(f"runs/{run}/spec")
    target = {"url": server.url, "model": "3.10", "headers": {"Authorization": "***"}}
    assert stored["spec"] == {
        "labels": {"build": "1.10", "cached": "no"},
        "preset": "mlperf-llama3.1-8b",
        "target": {**target, "timeout": "10m"},
        "load": {"requests": 1, "rate": 100.1},
        "preflight": False,
    }
    assert (stored["masked"], stored["sweep"]) == (["target.headers.Authorization"], None)
    assert 'build: "1.10"' in stored["yaml"]
    assert "rate: 100.1\n" in stored["yaml"]
    assert SECRET not in stored["yaml"]
    assert serve.request("GET", "runs/99/spec")[0] == 404


def test_the_spec_of_a_sweep_gives_the_same_steps_in_the_same_order(rig, server):
    serve = Serve(rig)
    for load, requests in [({}, [20, 10]), ({"requests": 20}, [20, 20])]:
        spec = {**spec_for(server, preset="8k1k"), "load": load}
        first = serve.ended(
            post(serve, "runs", {"spec": spec, "sweep": "concurrency=2,1"}, 201)["id"]
        )
        stored = serve.get(f"runs/{first['id']}/spec")
        assert (stored["sweep"], stored["may_lack_steps"]) == ("concurrency=2,1", False)
        estimate = check(serve, stored["yaml"], sweep=stored["sweep"])["estimate"]
        warmups = 4 + 2
        assert (first["ok"], estimate["requests"]) == (sum(requests), sum(requests) + warmups)


def test_the_spec_of_a_schedule_has_comments_only_for_the_full_token(rig, server):
    with_secret = probe_for(server, name="filed", target={"headers": {"X-Key": SECRET}})
    tokens = ["--token-file", rig.write("t", "full"), "--read-token-file", rig.write("r", "read")]
    serve = Serve(rig, *tokens, rig.write("filed.yaml", json.dumps(with_secret)), token="full")
    text = "# a private remark\n" + yaml.safe_dump(probe_for(server))
    post(serve, "schedules", {"spec": text}, 201)
    assert serve.get("schedule-specs/probe")["yaml"] == text
    filed = serve.get("schedule-specs/filed")
    assert (filed["source"], filed["masked"]) == ("file", ["target.headers.X-Key"])
    assert SECRET not in json.dumps(filed)

    serve.token = "read"
    stored = serve.get("schedule-specs/probe")
    assert yaml.safe_load(stored["yaml"]) == stored["spec"] == probe_for(server)
    assert "remark" not in stored["yaml"]
    assert serve.request("GET", "schedule-specs/other")[0] == 404
    post(serve, "check", {"spec": text}, 403)


def test_a_schedule_lends_its_files_but_not_a_trace_to_read_otherwise(rig, server):
    serve = Serve(rig)
    trace = str(REPOSITORY / "docs/examples/trace.csv")
    spec = probe_for(server, load={"trace": trace}, prompt={}, output={})
    serve.add(spec)
    kept = {"replace": True, "files_from": "probe"}
    assert check(serve, spec, replace=True)["error"]["key"] == "load.trace"
    assert check(serve, spec, **kept)["error"] is None
    post(serve, "schedules", {"spec": {**spec, "seed": 2}, **kept}, 201)
    changed = {**spec, "load": {"trace": {"file": trace, "max_idle": "1s"}}}
    assert "needs the file" in post(serve, "schedules", {"spec": changed, **kept}, 400)["error"]
    assert "no client has added" in check(serve, spec, files_from="other")["error"]["text"]


def test_a_schedule_that_no_longer_compiles_still_gives_its_spec(rig, server):
    serve = Serve(rig, "--allow-key", "LLM_KEY=127.0.0.1", env={"LLM_KEY": SECRET})
    target = {"api_key_env": "LLM_KEY", "metrics_url": "http://localhost/metrics?team=a"}
    serve.add(probe_for(server, target=target))
    serve.stop()
    serve.start()
    assert serve.get("schedules/probe")["state"] == "broken"
    stored = serve.get("schedule-specs/probe")
    assert stored["spec"]["target"]["api_key_env"] == "LLM_KEY"
    assert stored["masked"] == ["target.metrics_url"]


def test_a_schedule_whose_name_ends_like_a_route_is_still_found(rig, server):
    serve = Serve(rig)
    serve.add(probe_for(server, name="team/spec"))
    assert serve.get("schedules/team%2Fspec")["name"] == "team/spec"
    assert serve.get("schedule-specs/team%2Fspec")["spec"]["name"] == "team/spec"
