"""The API's description against the table of routes, and against real answers."""

import json

import jsonschema

from processes import wait_until
from route_table import read_routes
from serve_process import Serve, spec_for


def test_it_has_just_the_routes_and_parameters_that_serve_takes(rig):
    api = Serve(rig).get("openapi.json")
    shared = api["components"]["parameters"]

    def query_of(operation):
        given = operation.get("parameters", [])
        whole = [shared[each["$ref"].split("/")[-1]] if "$ref" in each else each for each in given]
        return {parameter["name"] for parameter in whole if parameter["in"] == "query"}

    described = {
        (method.upper(), path): query_of(operation)
        for path, operations in api["paths"].items()
        for method, operation in operations.items()
    }
    assert {("GET", "/"): set(), **described} == read_routes()


def test_each_route_answers_as_its_description_says(rig, server):
    serve = Serve(rig, regions=["eu"])
    api = serve.get("openapi.json")
    spec = spec_for(server, name="probe", schedule={"every": "1s"}, slo="errors < 1%")
    soak = spec_for(server, shared=True, load={"rate": 20, "duration": 60})
    unseen = {(method, path) for path, methods in api["paths"].items() for method in methods}

    def check(method, route, path=None, body=None):
        route = route if route.startswith("/") else f"/api/v1/{route}"
        status, text = serve.request(method.upper(), path or route, body)
        content = api["paths"][route][method]["responses"][str(status)]["content"]
        unseen.discard((method, route))
        if "application/json" in content:
            schema = {**content["application/json"]["schema"], "components": api["components"]}
            jsonschema.validate(json.loads(text), schema)

    for schema in api["components"]["schemas"].values():
        schema["additionalProperties"] = False
    check("post", "runs", body={"spec": soak, "keys": {"default": {"key": "first"}}})
    serve.under_load(1)
    check("get", "runs/{run}", "runs/1")
    check("post", "runs/{run}/keys", "runs/1/keys", {"keys": {"default": {"key": "second"}}})
    check("post", "runs/{run}/stop", "runs/1/stop")
    check("post", "schedules", body={"spec": spec})
    wait_until(lambda: any(slot["met"] for slot in serve.slots("probe")))
    for route in ("/healthz", "/metrics", "openapi.json", "agents", "runs", "schedules"):
        check("get", route)
    check("get", "runs/{run}/report", "runs/2/report")
    request_id = serve.get("runs/2/report")["slowest"][0]["request_id"]
    check("get", "runs/{run}/requests", f"runs/2/requests?id={request_id}")
    for part in ("view", "records", "spec"):
        check("get", f"runs/{{run}}/{part}", f"runs/2/{part}")
    for route in ("server", "spec.schema.json", "presets", "history"):
        check("get", route)
    for checked in (spec, soak, {"target": {}}):
        check("post", "check", body={"spec": checked})
    check("get", "schedule-specs/{name}", "schedule-specs/probe")
    check("get", "comparison", "comparison?before=1&after=2")
    check("get", "history/{name}", "history/probe")
    check("get", "schedules/{name}", "schedules/probe")
    check("post", "schedules/{name}/pause", "schedules/probe/pause?for=1h")
    wait_until(lambda: all(slot["state"] in ("ran", "skipped") for slot in serve.slots("probe")))
    check("post", "schedules/{name}/run", "schedules/probe/run")
    serve.agents["eu"].kill()
    wait_until(lambda: serve.get("agents")["departed"])
    for route in ("status", "access", "agents"):
        check("get", route)
    check("post", "session")
    check("delete", "session")
    check("delete", "agents/{name}", "agents/eu")
    check("post", "schedules/{name}/resume", "schedules/probe/resume")
    check("post", "notes", body={"text": "deployed"})
    check("get", "notes")
    check("delete", "notes/{note}", "notes/1")
    serve.ended(1)
    check("delete", "runs/{run}", "runs/1")
    check("delete", "schedules/{name}", "schedules/probe")
    serve.stop()
    rig.ttfleet("fleet", "init", "--fleet", "fleet")
    serve.start("--fleet", "fleet")
    check("post", "invites", body={"name": "paris", "region": "eu", "coordinator": rig.address})
    check("get", "invites")
    check("delete", "invites/{name}", "invites/paris")
    assert unseen == set()
